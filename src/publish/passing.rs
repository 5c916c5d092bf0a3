//! Publishing with no database, as a workflow and a one-off `triage` do. All that is known of the
//! past is what the thread itself holds.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::comment::{OurComment, Slot};
use super::exit::EarlyExit;
use super::fate::Fate;
use super::history::{Asker, Content, Entry, History};
use super::journal::{Journal, Pace};
use super::status::Status;
use super::thread::Thread;
use super::tracker::Tracker;
use crate::investigate::{RunError, retry};
use crate::store::Review;

/// A runner is paid by the minute, and the workflow can be run again.
const MAX_ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const ID: i64 = 1;

/// The history of one event.
pub struct Passing {
    slot: Slot,
    pace: Pace,
    next_write: tokio::sync::Mutex<Instant>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    asker: Option<Asker>,
    content: Option<Content>,
    review: Option<Review>,
    withdraws: bool,
    /// Once the thread has told of a hold, that lasts though we rewrite the thread.
    is_held: bool,
    is_in_doubt: bool,
    has_spoken: bool,
}

impl Passing {
    pub fn new(slot: Slot, pace: Pace) -> Arc<Self> {
        Arc::new(Self {
            slot,
            pace,
            next_write: Instant::now().into(),
            state: Mutex::default(),
        })
    }

    pub fn thread(self: &Arc<Self>, tracker: Tracker, issue: u64) -> Thread {
        Thread {
            tracker,
            issue,
            journal: self.clone(),
            is_shadow: false,
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("no panic under this lock")
    }

    /// Until it is known, it is someone who has given a command.
    pub fn set_asker(&self, asker: Asker) {
        self.state().asker = Some(asker);
    }

    /// `is_released` is whether a maintainer has asked for it to be posted whatever would hold it.
    pub async fn publish(
        &self,
        thread: &Thread,
        result: Content,
        is_released: bool,
    ) -> Result<Fate, EarlyExit> {
        self.state().review = is_released.then_some(Review::Released);
        self.state().content = Some(result);
        let mut seen = with_retries(async || thread.reopen().await?.publish().await).await?;
        Ok(seen.wanted.fates.remove(&ID).unwrap_or(Fate::Outdated))
    }

    /// Replaces a result that is posted. If someone has deleted its comment meanwhile, it stays deleted.
    pub async fn amend(&self, thread: &Thread, result: Content) -> Result<(), EarlyExit> {
        self.state().has_spoken = true;
        self.state().content = Some(result);
        with_retries(async || thread.reopen().await?.publish().await).await?;
        Ok(())
    }

    /// Nobody comes after us. So if a write may still land, we wait for it and put things right.
    pub async fn look_later(&self, thread: &Thread) -> Result<(), EarlyExit> {
        for _ in 0..MAX_ATTEMPTS {
            if !std::mem::take(&mut self.state().is_in_doubt) {
                break;
            }
            tokio::time::sleep(self.pace.recheck_after).await;
            with_retries(async || thread.reopen().await?.publish().await).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Journal for Passing {
    async fn history(&self, thread: &[OurComment]) -> Result<History, RunError> {
        let mut state = self.state();
        state.is_held |= thread.iter().any(OurComment::tells_of_hold);
        let asker = state.asker.unwrap_or(Asker::Command);
        let entry = state.content.clone().map(|content| Entry {
            id: ID,
            withdraws: state.withdraws,
            review: state.review,
            ..Entry::new(self.slot, asker, content)
        });
        Ok(History {
            entries: Vec::from_iter(entry),
            is_held: state.is_held,
            has_spoken: state.has_spoken,
            // Nothing remembers who has been told, so each maintainer who asks is.
            tells_of_private_code: asker == Asker::Maintainer,
            ..History::default()
        })
    }

    async fn set_status(&self, status: &Status) -> Result<(), RunError> {
        let mut state = self.state();
        state.withdraws |= status.withdraws();
        state.content = Some(Content::Status(status.clone()));
        Ok(())
    }

    async fn wait_for_turn(&self) -> Result<(), RunError> {
        let mut next = self.next_write.lock().await;
        tokio::time::sleep_until(*next).await;
        *next = Instant::now() + self.pace.write_interval;
        Ok(())
    }

    async fn after_write(&self, is_in_doubt: bool) -> Result<(), RunError> {
        self.state().is_in_doubt |= is_in_doubt;
        Ok(())
    }
}

/// What the queue does for a job.
pub async fn with_retries<T>(
    mut step: impl AsyncFnMut() -> Result<T, EarlyExit>,
) -> Result<T, EarlyExit> {
    for attempts in 1..MAX_ATTEMPTS {
        let error = match step().await {
            Err(EarlyExit::Error(error)) => error,
            result => return result,
        };
        let Some(wait) = retry::next_wait(error.retry, attempts, FIRST_WAIT) else {
            return Err(error.into());
        };
        tracing::warn!(
            "trying again in {}: {error}",
            humantime::format_duration(wait)
        );
        tokio::time::sleep(wait).await;
    }
    step().await
}
