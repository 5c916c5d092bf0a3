//! Whether, and when, a failed attempt is made again.

use std::time::Duration;

use crate::github::ApiError;
use crate::repo::mirror::FetchError;
use crate::store::Ending;

/// With the waits below, about two and a half hours.
pub const MAX_ATTEMPTS: u32 = 20;
const MAX_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// GitHub's limits are hourly, so a longer wait is a mistake in its answer.
const MAX_REQUESTED_WAIT: Duration = Duration::from_secs(60 * 60);

/// The least wait after which the cause may have passed, or `None` if it is here to stay.
pub fn passes_after(error: &anyhow::Error) -> Option<Duration> {
    if let Some(error) = error.downcast_ref::<ApiError>() {
        return error.retry_after();
    }
    let is_passing = error.is::<sqlx::Error>()
        || matches!(
            error.downcast_ref(),
            Some(FetchError::Unreachable(_) | FetchError::Storage(_))
        );
    is_passing.then_some(Duration::ZERO)
}

pub fn ending(cause: &anyhow::Error, attempts: u32) -> Ending {
    let error = format!("{cause:#}");
    match passes_after(cause) {
        Some(requested) if attempts < MAX_ATTEMPTS => {
            let backoff = Duration::from_secs(2u64.pow(attempts.saturating_sub(1)));
            let wait = backoff
                .min(MAX_BACKOFF)
                .max(requested.min(MAX_REQUESTED_WAIT));
            Ending::Retry { wait, error }
        }
        _ => Ending::Failed { error },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In seconds, until the job is given up.
    fn waits(error: impl Into<anyhow::Error>) -> Vec<u64> {
        let error = error.into().context("while working");
        let wait = |attempts| match ending(&error, attempts) {
            Ending::Retry { wait, .. } => Some(wait.as_secs()),
            _ => None,
        };
        (1..1000).map_while(wait).collect()
    }

    #[test]
    fn waits_double_up_to_a_cap_and_then_end() {
        let waits = waits(FetchError::Unreachable("reset".into()));
        assert_eq!(waits[..4], [1, 2, 4, 8]);
        assert_eq!((waits.len(), waits.last()), (19, Some(&900)));
    }

    #[test]
    fn a_rate_limit_is_waited_out_and_a_lasting_fault_is_not_retried() {
        assert_eq!(
            waits(ApiError::RateLimited {
                wait: Duration::from_secs(90)
            })[0],
            90
        );
        assert_eq!(
            waits(ApiError::RateLimited {
                wait: Duration::MAX
            })[0],
            3600
        );
        assert!(waits(FetchError::Empty).is_empty());
    }
}
