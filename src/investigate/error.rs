//! The one error of a run. It says whether to try again, and what the issue may be told.

use std::fmt::Display;
use std::time::Duration;

use crate::index::NoText;
use crate::model::{ModelError, ModelErrorKind};
use crate::repo::SnapshotError;
use crate::repo::mirror::FetchError;
use crate::report::EmptyReport;

const UNEXPECTED: &str = "Something went wrong in bugsleuth. The operator's log has the reason.";

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct RunError {
    pub retry: Retry,
    /// The cause and the remedy, as Markdown that is safe to post.
    pub public: String,
    /// For the operator. It may name paths and hosts, and quote a server.
    detail: String,
    /// Whether the model's key, credit or name is at fault, so that any other run would fail too.
    pub fails_every_run: bool,
}

/// Whether another attempt may succeed, by what has failed. `bot/policy/retry.rs` has the waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    Never,
    /// The database or the forge's API.
    Service,
    /// The forge has asked for this wait.
    RateLimit(Duration),
    Fetch,
    Model,
}

impl RunError {
    pub fn new(retry: Retry, public: impl Into<String>, detail: impl Display) -> Self {
        Self {
            retry,
            public: public.into(),
            detail: format!("{detail:#}"),
            fails_every_run: false,
        }
    }

    /// One about which the readers can do nothing.
    pub fn internal(retry: Retry, detail: impl Display) -> Self {
        Self::new(retry, UNEXPECTED, detail)
    }
}

impl From<ModelError> for RunError {
    fn from(error: ModelError) -> Self {
        use ModelErrorKind::*;
        let public = match error.kind {
            Unreachable | TimedOut | Busy => {
                return Self::new(Retry::Model, "The model did not answer.", error);
            }
            BadKey => "The model's provider refused the key. The operator needs to check it.",
            NoQuota => "The model's quota is spent. The operator needs to add credit.",
            UnknownModel => {
                "The model was not found. The operator needs to check its name and URL."
            }
            ContextTooSmall => {
                "The model's context window is too small. The operator's log says what to change."
            }
            Rejected | Garbled => {
                "The model's server gave no usable answer. The operator's log has the cause."
            }
            Refused => "The model declined to answer. The operator can choose another.",
        };
        Self {
            fails_every_run: matches!(error.kind, BadKey | NoQuota | UnknownModel),
            ..Self::new(Retry::Never, public, error)
        }
    }
}

impl From<FetchError> for RunError {
    fn from(error: FetchError) -> Self {
        let (retry, public) = match error {
            FetchError::Empty => (
                Retry::Never,
                "The repository has no commits, so there is no code to read. If the code lives elsewhere, name its repository under `code` in `.github/bugsleuth.yml`.",
            ),
            FetchError::Missing | FetchError::Refused => (
                Retry::Never,
                "The code could not be fetched. The bot needs read access to the contents.",
            ),
            FetchError::Unreachable(_) | FetchError::Storage(_) => (
                Retry::Fetch,
                "The code could not be fetched. The operator's log has the reason.",
            ),
        };
        Self::new(retry, public, format!("cannot fetch the code: {error}"))
    }
}

impl From<SnapshotError> for RunError {
    fn from(error: SnapshotError) -> Self {
        let public = match error {
            SnapshotError::TooManyFiles => {
                "The repository has over a million files, which is more than bugsleuth reads."
            }
            _ => UNEXPECTED,
        };
        Self::new(Retry::Never, public, anyhow::Error::new(error))
    }
}

impl From<NoText> for RunError {
    fn from(error: NoText) -> Self {
        Self::new(
            Retry::Never,
            "The repository has no text files, or `never_read` hides them all.",
            error,
        )
    }
}

impl From<EmptyReport> for RunError {
    fn from(error: EmptyReport) -> Self {
        Self::new(
            Retry::Never,
            "The issue has no text. Describe the bug in it.",
            error,
        )
    }
}

impl From<serde_json::Error> for RunError {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(Retry::Never, error)
    }
}
