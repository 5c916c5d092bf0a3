//! What a caller may keep of a run while it is under way, and what it remembers of earlier ones.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;

use super::error::RunError;
use crate::diagnosis::Record;
use crate::explore::Exploration;
use crate::model::meter::Spent;

#[async_trait]
pub trait Hooks: Sync {
    /// Called as soon as an exploration is paid for, so that a later attempt need not pay again.
    async fn checkpoint(&self, _exploration: &Exploration) -> Result<(), RunError> {
        Ok(())
    }

    /// Called with the calls that the explorer had made when its model failed.
    async fn keep_unfinished(&self, _exploration: &Exploration) {}

    /// The earlier issues whose posted diagnosis is of this file, each with its record.
    async fn diagnosed_in(&self, _path: &str) -> Vec<(u64, Record)> {
        Vec::new()
    }

    /// Called before tests are run, which may take minutes.
    fn stand_aside(&self) {}

    fn step_took(&self, _step: &'static str, _time: Duration) {}

    fn spent(&self, _spent: Spent) {}
}

pub struct NoHooks;

impl Hooks for NoHooks {}

/// Keeps the checkpoint in memory, for a caller that has no database.
#[async_trait]
impl Hooks for Mutex<Option<Exploration>> {
    async fn checkpoint(&self, exploration: &Exploration) -> Result<(), RunError> {
        *self.lock().expect("no panic under this lock") = Some(exploration.clone());
        Ok(())
    }
}
