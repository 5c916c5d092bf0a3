//! What all work on stored jobs needs.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::investigate::{Retry, RunError};
use crate::store::{Job, LeaseError};

/// How often to look for retries that have come due, for other replicas' deliveries, and to try a
/// failing database again.
pub const POLL: Duration = Duration::from_secs(1);

pub fn span(job: &Job) -> tracing::Span {
    let trigger = &job.trigger;
    let issue = format!("{}#{}", trigger.repository.name, trigger.issue);
    // At the level of errors, so that the ids stay whichever level the operator logs at.
    tracing::error_span!("job", id = job.lease.job, delivery = trigger.delivery, %issue, attempt = job.attempts)
}

/// Repeats a write for as long as the database fails, since what it records has been paid for.
pub async fn persist<Write: Future<Output = Result<(), LeaseError>>>(
    write: impl Fn() -> Write,
) -> Result<(), LeaseError> {
    loop {
        match write().await {
            Err(LeaseError::Database(error)) => {
                tracing::error!("cannot write to the database: {error}")
            }
            result => return result,
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Runs work as a task of its own, so that a panic in it is an error like any other.
pub async fn isolated<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, RunError> {
    match AbortOnDropHandle::new(tokio::spawn(work.in_current_span())).await {
        // Only shutting down cancels a task. That is no failure, so the job must not end.
        Err(error) if error.is_cancelled() => std::future::pending().await,
        joined => joined.map_err(|panic| RunError::internal(Retry::Never, panic)),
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
        assert!(error.retry == Retry::Never && error.to_string().contains("out of bounds"));
    }
}
