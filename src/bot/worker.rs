//! Takes jobs from the queue, one at a time, holds their lease, and records how each attempt ended.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{Bot, admit, diagnose, failure};
use crate::github::ApiError;
use crate::store::{Ending, Job, Lease, LeaseLost, Step};

/// How often to look for retries that have come due, for other replicas' deliveries, and to try a
/// failing database again.
pub const POLL: Duration = Duration::from_secs(1);

pub async fn work(bot: Arc<Bot>, step: Step) {
    while !bot.stopping.is_cancelled() {
        // Subscribed before looking, so that a job stored in between is not missed.
        let changed = bot.queue_changed.notified();
        match bot.store.claim(step, bot.rules.lease).await {
            Ok(Some(job)) => attempt(&bot, step, &job).instrument(span(&job)).await,
            Ok(None) => {
                let wait = tokio::time::timeout(POLL, changed);
                bot.stopping.run_until_cancelled(wait).await;
            }
            Err(error) => {
                tracing::error!("cannot read the queue: {error}");
                tokio::time::sleep(POLL).await;
            }
        }
    }
}

pub fn span(job: &Job) -> tracing::Span {
    let request = &job.request;
    let issue = format!("{}#{}", request.repository_name, request.issue);
    // At the level of errors, so that the ids stay whichever level the operator logs at.
    tracing::error_span!("job", id = job.lease.job, delivery = request.delivery, %issue, attempt = job.attempts)
}

pub async fn attempt(bot: &Arc<Bot>, step: Step, job: &Job) {
    let task = {
        let bot = bot.clone();
        let job = job.clone();
        async move {
            anyhow::ensure!(
                job.attempts <= failure::MAX_ATTEMPTS,
                "interrupted too many times"
            );
            match step {
                Step::Authorize => {
                    bot.metrics
                        .time("authorize", admit::admit(&bot, &job))
                        .await
                }
                Step::Diagnose => diagnose::diagnose(&bot, &job).await,
            }
        }
    };
    let result = tokio::select! {
        result = isolated(task) => result,
        lost = keep(bot, job.lease) => Err(lost),
        () = bot.out_of_time.cancelled() => Ok(Ending::Released),
    };
    let ending = match result {
        Ok(ending) => ending,
        Err(error) => {
            share_rate_limit(bot, job, &error).await;
            failure::ending(&error, job.attempts, bot.rules.retry_wait)
        }
    };
    match persist(|| bot.store.end_attempt(job, &ending)).await {
        Ok(()) => {
            bot.metrics.count_attempt((&ending).into());
            log(job, &ending);
        }
        Err(error) => tracing::warn!("attempt abandoned: {error}"),
    }
    bot.queue_changed.notify_waiters();
}

/// Renews the lease, and returns only once it is lost.
async fn keep(bot: &Bot, lease: Lease) -> anyhow::Error {
    loop {
        tokio::time::sleep(bot.rules.lease / 4).await;
        match bot.store.renew(lease, bot.rules.lease).await {
            Err(error) if error.is::<LeaseLost>() => return error,
            Err(error) => tracing::warn!("cannot renew the lease: {error}"),
            Ok(()) => {}
        }
    }
}

pub async fn share_rate_limit(bot: &Bot, job: &Job, error: &anyhow::Error) {
    if let Some(ApiError::RateLimited { wait }) = error.downcast_ref() {
        // Should this fail, each replica still learns of the limit from its own next request.
        bot.store
            .pause(job.request.installation_id, *wait)
            .await
            .ok();
    }
}

fn log(job: &Job, ending: &Ending) {
    match ending {
        Ending::Admitted { .. } if job.request.command.is_some() => {
            tracing::info!("command accepted")
        }
        Ending::Admitted { .. } => tracing::debug!("job admitted"),
        Ending::Refused => tracing::info!("command refused: its author lacks the role"),
        Ending::Dropped => tracing::debug!("job dropped: the event asks for nothing"),
        Ending::Held => tracing::warn!(
            "job held: a possible vulnerability; `bugsleuth jobs show {}` prints it",
            job.lease.job
        ),
        Ending::Silent { reason } => tracing::info!("job silent: {reason}"),
        Ending::Done => tracing::info!("job done"),
        Ending::Skipped { reason } => tracing::info!("job skipped: {reason}"),
        Ending::Retry { wait, error } => {
            tracing::warn!(
                "trying again in {}: {error}",
                humantime::format_duration(*wait)
            );
        }
        Ending::Failed { error } => tracing::error!("job failed: {error}"),
        Ending::Released => tracing::info!("job returned to the queue"),
    }
}

/// Repeats a write for as long as the database fails, since what it records has been paid for.
pub async fn persist<Write: Future<Output = anyhow::Result<()>>>(
    write: impl Fn() -> Write,
) -> anyhow::Result<()> {
    loop {
        match write().await {
            Err(error) if error.is::<sqlx::Error>() => {
                tracing::error!("cannot write to the database: {error}")
            }
            result => return result,
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Runs work as a task of its own, so that a panic in it is an error like any other.
pub async fn isolated<T: Send + 'static>(
    work: impl Future<Output = anyhow::Result<T>> + Send + 'static,
) -> anyhow::Result<T> {
    match AbortOnDropHandle::new(tokio::spawn(work.in_current_span())).await {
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
        let ending = failure::ending(&error, 1, POLL);
        assert!(matches!(ending, Ending::Failed { error } if error.contains("out of bounds")));
    }
}
