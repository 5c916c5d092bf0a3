//! The later look for a doubled comment, on each issue that we wrote to or meant to.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::context::{JobContext, share_rate_limit};
use super::task::{POLL, isolated, span};
use crate::bot::exit::EarlyExit;
use crate::bot::policy::comment::Slot;
use crate::investigate::Retry;
use crate::store::Job;

pub async fn keep_rechecking(context: Arc<JobContext>) {
    let store = &context.store;
    let retry_after = context.settings.recheck_after.max(Duration::from_secs(2));
    loop {
        let Ok(Some((job, again_at))) = store.claim_recheck(retry_after).await else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        let span = span(&job);
        match isolated(recheck(context.clone(), job.clone()))
            .instrument(span.clone())
            .await
        {
            Ok(Err(EarlyExit::Error(error))) if error.retry != Retry::Never => {
                share_rate_limit(store, &job, &error).await;
                tracing::warn!(parent: &span, "cannot check the comment yet: {error}");
            }
            _ => {
                store.rechecked(job.lease.job, again_at).await.ok();
                tracing::debug!(parent: &span, "comment checked");
            }
        }
    }
}

async fn recheck(context: Arc<JobContext>, job: Job) -> Result<(), EarlyExit> {
    let thread = context.thread(&job).await?;
    let mut slots = vec![Slot::Result, Slot::for_trigger(&job.trigger)];
    slots.dedup();
    for slot in slots {
        thread
            .delete_all_but_oldest(&thread.ours_in(slot).await?)
            .await?;
    }
    Ok(())
}
