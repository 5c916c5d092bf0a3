//! What a job keeps of its run while that is under way.

use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::task::persist;
use crate::bot::metrics::Metrics;
use crate::diagnosis::Record;
use crate::explore::Exploration;
use crate::forge::Repository;
use crate::investigate::{Hooks, RunError};
use crate::model::meter::Spent;
use crate::publish::{Slot, our_comments};
use crate::store::{Job, Store};

const MAX_DUPLICATES_CHECKED: usize = 5;

pub(super) struct JobHooks<'a> {
    pub job: &'a Job,
    pub repository: &'a dyn Repository,
    pub store: &'a Store,
    pub metrics: &'a Metrics,
    pub aside: &'a CancellationToken,
}

#[async_trait]
impl Hooks for JobHooks<'_> {
    async fn checkpoint(&self, exploration: &Exploration) -> Result<(), RunError> {
        let json = serde_json::to_string(exploration)?;
        Ok(persist(|| self.store.save_exploration(self.job.lease, &json)).await?)
    }

    /// An attempt that got nowhere leaves the calls of an earlier one.
    async fn keep_unfinished(&self, exploration: &Exploration) {
        if let Ok(json) = serde_json::to_string(exploration)
            && (exploration.transcript.len() > 1 || self.job.unfinished.is_none())
        {
            self.store.save_unfinished(self.job.lease, &json).await.ok();
        }
    }

    /// The run is paid for by now, so a failure here only costs a remark.
    async fn earlier_issue(&self, record: &Record) -> Option<u64> {
        let citing = self
            .store
            .citing(&self.job.trigger, &record.main_citation()?.place.path)
            .await
            .ok()?;
        let mut same: Vec<_> = citing
            .iter()
            .filter(|(_, other)| record.cites_the_same_as(other))
            .map(|(number, _)| *number)
            .collect();
        same.sort_unstable();
        for number in same.into_iter().take(MAX_DUPLICATES_CHECKED) {
            // Deleting our comment dismisses it too, and no event tells us of that.
            let ours = async {
                let issue = self.repository.issue(number).await?;
                let comments = self.repository.comments(number).await?;
                our_comments(self.repository, &issue, &comments).await
            };
            let ours = ours.await.unwrap_or_default();
            let first = ours.iter().find(|ours| ours.slot == Slot::First);
            if first
                .and_then(|first| first.result())
                .is_some_and(|result| result.is_diagnosis)
            {
                return Some(number);
            }
        }
        None
    }

    fn stand_aside(&self) {
        self.aside.cancel();
    }

    fn step_took(&self, step: &'static str, time: Duration) {
        self.metrics.record_step(step, time);
    }

    fn spent(&self, spent: Spent) {
        self.metrics.count_spend(spent);
    }
}
