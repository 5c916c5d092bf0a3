//! What a job keeps of its run while that is under way.

use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::task::persist;
use crate::bot::metrics::Metrics;
use crate::diagnosis::Record;
use crate::explore::Exploration;
use crate::investigate::{Hooks, RunError};
use crate::model::meter::Spent;
use crate::store::{Job, Store};

pub(super) struct JobHooks<'a> {
    pub job: &'a Job,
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

    async fn diagnosed_in(&self, path: &str) -> Vec<(u64, Record)> {
        self.store
            .citing(&self.job.trigger, path)
            .await
            .unwrap_or_default()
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
