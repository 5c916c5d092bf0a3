//! What an error means for its job: whether and when to try again, and what the issue is told.

use std::time::Duration;

use super::config::Mistake;
use super::intake::UnknownRef;
use crate::github::ApiError;
use crate::investigate::Failure;
use crate::model::ModelErrorKind;
use crate::render::inert;
use crate::repo::TooManyFiles;
use crate::repo::mirror::FetchError;
use crate::report::EmptyReport;
use crate::store::Ending;

/// With the default waits, about two and a half hours.
pub const MAX_ATTEMPTS: u32 = 20;
/// A model has had retries of its own, and an attempt may cost money: fewer, and further apart.
const MAX_MODEL_ATTEMPTS: u32 = 5;
const MODEL_WAIT_FACTOR: u32 = 30;
const MAX_WAIT_FACTOR: u32 = 15 * 60;
/// A failing fetch is kept off the issue for this many attempts, a few seconds in all.
const QUIET_ATTEMPTS: u32 = 3;

/// The job ends with nothing to do, for this reason.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Skip(pub &'static str);

#[derive(Debug, thiserror::Error)]
#[error("the repository's {0} are more than BUGSLEUTH_MAX_REPOSITORY_SIZE")]
pub struct TooLarge(pub bytesize::ByteSize);

/// The wait before the next attempt, or `None` if there is to be none.
pub fn next_attempt(
    error: &anyhow::Error,
    attempts: u32,
    first_wait: Duration,
) -> Option<Duration> {
    let backoff = |factor: u32| {
        let doubled = factor.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1)));
        first_wait * doubled.min(MAX_WAIT_FACTOR)
    };
    if let Some(Failure::Model(error)) = error.downcast_ref() {
        return ((error.kind.is_transient() || error.kind == ModelErrorKind::TimedOut)
            && attempts < MAX_MODEL_ATTEMPTS)
            .then(|| backoff(MODEL_WAIT_FACTOR));
    }
    let is_passing = error.is::<sqlx::Error>()
        || matches!(
            error.downcast_ref(),
            Some(FetchError::Unreachable(_) | FetchError::Storage(_))
        );
    let requested = match error.downcast_ref::<ApiError>() {
        Some(error) => error.retry_after()?,
        None => is_passing.then_some(Duration::ZERO)?,
    };
    (attempts < MAX_ATTEMPTS).then(|| backoff(1).max(requested))
}

pub fn ending(cause: &anyhow::Error, attempts: u32, first_wait: Duration) -> Ending {
    let error = format!("{cause:#}");
    match next_attempt(cause, attempts, first_wait) {
        Some(wait) => Ending::Retry { wait, error },
        None if cause.is::<Skip>() => Ending::Skipped { reason: error },
        None => Ending::Failed { error },
    }
}

/// Whether the wait for the next attempt is long enough that the issue should be told.
pub fn is_worth_telling(error: &anyhow::Error, attempts: u32) -> bool {
    error.is::<Failure>() || (error.is::<FetchError>() && attempts > QUIET_ATTEMPTS)
}

pub fn public_summary(error: &anyhow::Error) -> String {
    if let Some(Mistake {
        path,
        line,
        problem,
    }) = error.downcast_ref()
    {
        format!(
            "`{path}` has a mistake on line {line}: {}. No model is asked until it is mended.",
            inert::code(problem)
        )
    } else if let Some(UnknownRef(name)) = error.downcast_ref() {
        format!(
            "There is no branch or tag {}.",
            inert::code(&crate::util::text::clip(name, 100))
        )
    } else {
        fixed_summary(error).into()
    }
}

/// An error's own text may hold paths, addresses or a server's reply.
fn fixed_summary(error: &anyhow::Error) -> &'static str {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.public_summary();
    }
    match error.downcast_ref() {
        Some(FetchError::Empty) => "The repository has no commits, so there is no code to read.",
        Some(FetchError::Missing | FetchError::Refused) => {
            "GitHub would not hand over the code. The App needs read access to the contents."
        }
        Some(FetchError::Unreachable(_) | FetchError::Storage(_)) => {
            "The code could not be fetched. The operator's log has the reason."
        }
        None if error.is::<EmptyReport>() => "The issue has no text. Describe the bug in it.",
        None if error.is::<TooLarge>() => {
            "The repository is larger than the operator's limit, BUGSLEUTH_MAX_REPOSITORY_SIZE."
        }
        None if error.is::<TooManyFiles>() => {
            "The repository has over a million files, which is more than bugsleuth reads."
        }
        None => "Something went wrong in bugsleuth. The operator's log has the reason.",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In seconds, until the job is given up.
    fn waits(error: impl Into<anyhow::Error>) -> Vec<u64> {
        let error = error.into().context("while working");
        let wait = |attempts| next_attempt(&error, attempts, Duration::from_secs(1));
        (1..1000)
            .map_while(wait)
            .map(|wait| wait.as_secs())
            .collect()
    }

    #[test]
    fn waits_double_up_to_a_cap_and_then_end() {
        let waits = waits(FetchError::Unreachable("reset".into()));
        assert_eq!(waits[..4], [1, 2, 4, 8]);
        assert_eq!((waits.len(), waits.last()), (19, Some(&900)));
    }

    #[test]
    fn a_rate_limit_is_waited_out_and_a_lasting_fault_is_not_retried() {
        let wait = Duration::from_secs(90);
        assert_eq!(waits(ApiError::RateLimited { wait })[0], 90);
        assert!(waits(FetchError::Empty).is_empty());
    }
}
