//! The two ways in which work on an issue ends early.

use crate::forge::{ForgeError, ForgeErrorKind};
use crate::investigate::{Retry, RunError};

#[derive(Debug)]
pub enum EarlyExit {
    /// There is nothing to do, for this reason.
    Skip(&'static str),
    Error(RunError),
}

impl std::fmt::Display for EarlyExit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Skip(reason) => reason.fmt(f),
            Self::Error(error) => error.fmt(f),
        }
    }
}

impl<E: Into<RunError>> From<E> for EarlyExit {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

impl From<ForgeError> for RunError {
    fn from(error: ForgeError) -> Self {
        let retry = match error.kind {
            ForgeErrorKind::RateLimited(wait) => Retry::RateLimit(wait),
            _ if error.is_transient() => Retry::Service,
            _ => Retry::Never,
        };
        Self::internal(retry, error)
    }
}
