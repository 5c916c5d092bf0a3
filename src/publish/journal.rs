//! Where an issue's history is kept: in the database, or only in the thread itself.

use std::time::Duration;

use async_trait::async_trait;

use super::circumstances::Circumstances;
use super::comment::{OurComment, Slot};
use super::history::History;
use super::status::Status;
use super::wanted::Wanted;
use crate::investigate::RunError;

#[derive(Clone, Copy)]
pub struct Pace {
    pub write_interval: Duration,
    /// The wait for the later look, within which a write that timed out has landed or never will.
    pub recheck_after: Duration,
}

/// One issue's history, as one job or one look sees it.
#[async_trait]
pub trait Journal: Send + Sync {
    async fn history(&self, thread: &[OurComment]) -> Result<History, RunError>;

    /// Says how the job stands, in place of what it has said before.
    async fn set_status(&self, status: &Status) -> Result<(), RunError>;

    /// Waits until the forge's limits allow another write.
    async fn wait_for_turn(&self) -> Result<(), RunError>;

    /// Takes the comments for us alone, or keeps them, and returns for how long. `None`
    /// if someone else is writing them.
    async fn lock(&self) -> Result<Option<Duration>, RunError> {
        Ok(Some(Duration::MAX))
    }

    async fn unlock(&self) {}

    /// Notes how the repository is now. Its other issues may have to change with it.
    async fn observe(&self, _now: &Circumstances) -> Result<(), RunError> {
        Ok(())
    }

    /// Returns whether this is to be the issue on which maintainers are told of private code.
    async fn start_telling(&self) -> Result<bool, RunError> {
        Ok(false)
    }

    /// A command has asked for a comment, and ours was dismissed or deleted.
    async fn start_afresh(&self) -> Result<(), RunError> {
        Ok(())
    }

    /// The slot's comment is gone, and its earlier versions with it.
    async fn forget_comment(&self, _: Slot) -> Result<(), RunError> {
        Ok(())
    }

    /// This comment's deletion is in doubt.
    async fn doom(&self, _comment: u64) -> Result<(), RunError> {
        Ok(())
    }

    /// Fails if the lock is lost. The write sends the content of the entries in `shown`. If the comment in
    /// `may_miss` is then not there, that is no sign that someone has deleted it.
    async fn before_write(&self, _shown: &[i64], _may_miss: Option<Slot>) -> Result<(), RunError> {
        Ok(())
    }

    /// A write that is in doubt may still land.
    async fn after_write(&self, is_in_doubt: bool) -> Result<(), RunError>;

    /// The thread is as it should be.
    async fn settle(&self, _wanted: &Wanted) -> Result<(), RunError> {
        Ok(())
    }
}
