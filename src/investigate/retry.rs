//! Whether and when a job that has failed is tried again.

use std::time::Duration;

use super::error::Retry;

/// With the default waits, about two and a half hours.
pub const MAX_ATTEMPTS: u32 = 20;
/// A model has had retries of its own, and an attempt may cost money: fewer, and further apart.
const MAX_MODEL_ATTEMPTS: u32 = 5;
const MODEL_WAIT_FACTOR: u32 = 30;
const MAX_WAIT_FACTOR: u32 = 15 * 60;
/// A failing fetch is kept off the issue for this many attempts, a few seconds in all.
const QUIET_ATTEMPTS: u32 = 3;

/// The wait before the next attempt, or `None` if there is to be none.
pub fn next_wait(retry: Retry, attempts: u32, first_wait: Duration) -> Option<Duration> {
    let backoff = |factor: u32| {
        let doubled = factor.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1)));
        first_wait * doubled.min(MAX_WAIT_FACTOR)
    };
    let (max_attempts, wait) = match retry {
        Retry::Never => return None,
        Retry::Service | Retry::Fetch => (MAX_ATTEMPTS, backoff(1)),
        Retry::RateLimit(wait) => (MAX_ATTEMPTS, backoff(1).max(wait)),
        Retry::Model => (MAX_MODEL_ATTEMPTS, backoff(MODEL_WAIT_FACTOR)),
    };
    (attempts < max_attempts).then_some(wait)
}

/// Whether the wait for the next attempt is long enough that the issue should be told.
pub fn is_worth_telling(retry: Retry, attempts: u32) -> bool {
    retry == Retry::Model || (retry == Retry::Fetch && attempts > QUIET_ATTEMPTS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::investigate::RunError;
    use crate::repo::mirror::FetchError;

    /// In seconds, until the job is given up.
    fn waits(retry: Retry) -> Vec<u64> {
        let wait = |attempts| next_wait(retry, attempts, Duration::from_secs(1));
        (1..1000)
            .map_while(wait)
            .map(|wait| wait.as_secs())
            .collect()
    }

    #[test]
    fn waits_double_up_to_a_cap_and_then_end() {
        let waits = waits(RunError::from(FetchError::Unreachable("reset".into())).retry);
        assert_eq!(waits[..4], [1, 2, 4, 8]);
        assert_eq!((waits.len(), waits.last()), (19, Some(&900)));
    }

    #[test]
    fn a_rate_limit_is_waited_out_and_a_lasting_fault_is_not_retried() {
        assert_eq!(waits(Retry::RateLimit(Duration::from_secs(90)))[0], 90);
        assert_eq!(waits(Retry::Model), [30, 60, 120, 240]);
        assert!(waits(RunError::from(FetchError::Empty).retry).is_empty());
    }
}
