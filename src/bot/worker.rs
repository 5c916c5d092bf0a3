//! Takes jobs from the queue, one at a time, and records how each attempt ended.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::{Bot, job, retry};
use crate::store::{Ending, Job, Step};

/// How often to look for retries that have come due, and to try a failing database again.
const POLL: Duration = Duration::from_secs(1);

pub async fn work(bot: Arc<Bot>, step: Step) {
    loop {
        // Subscribed before looking, so that a job stored in between is not missed.
        let changed = bot.queue_changed.notified();
        match bot.store.claim(step).await {
            Ok(Some(job)) => {
                let issue = format!("{}#{}", job.request.repository_name, job.request.issue);
                let span = tracing::info_span!("job", id = job.id, %issue, attempt = job.attempts);
                attempt(&bot, step, job).instrument(span).await;
                continue;
            }
            Ok(None) => {}
            Err(error) => tracing::error!("cannot read the queue: {error}"),
        }
        tokio::time::timeout(POLL, changed).await.ok();
    }
}

async fn attempt(bot: &Arc<Bot>, step: Step, job: Job) {
    let (id, attempts) = (job.id, job.attempts);
    let task = {
        let bot = bot.clone();
        async move {
            anyhow::ensure!(
                attempts <= retry::MAX_ATTEMPTS,
                "interrupted too many times"
            );
            match step {
                Step::Authorize => job::authorize(&bot, &job).await,
                Step::Diagnose => job::diagnose(&bot, &job).await,
            }
        }
    };
    let ending = isolated(task)
        .await
        .unwrap_or_else(|error| retry::ending(&error, attempts));
    // Left as running, the job would hold up its issue until the next start.
    while let Err(error) = bot.store.end_attempt(id, &ending).await {
        tracing::error!("cannot record the attempt: {error}");
        tokio::time::sleep(POLL).await;
    }
    match ending {
        Ending::Authorized => tracing::info!("command accepted"),
        Ending::Refused => tracing::info!("command refused: its author lacks the triage role"),
        Ending::Done => tracing::info!("job done"),
        Ending::Retry { wait, error } => {
            tracing::warn!(
                "trying again in {}: {error}",
                humantime::format_duration(wait)
            );
        }
        Ending::Failed { error } => tracing::error!("job failed: {error}"),
    }
    bot.queue_changed.notify_waiters();
}

/// Runs work as a task of its own, so that a panic in it is an error like any other.
pub async fn isolated<T: Send + 'static>(
    work: impl Future<Output = anyhow::Result<T>> + Send + 'static,
) -> anyhow::Result<T> {
    match tokio::spawn(work.in_current_span()).await {
        // Only shutting down cancels a task. That is no failure, so the job must not end.
        Err(error) if error.is_cancelled() => std::future::pending().await,
        joined => joined?,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_fails_its_job_and_spares_the_worker() {
        let error = isolated::<()>(async { panic!("out of bounds") })
            .await
            .unwrap_err();
        let ending = retry::ending(&error, 1);
        assert!(matches!(ending, Ending::Failed { error } if error.contains("out of bounds")));
    }
}
