//! Why a request to a forge failed.

use std::time::Duration;

use http::StatusCode;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ForgeError {
    pub kind: ForgeErrorKind,
    /// For the operator. It may name addresses and quote the server.
    pub(super) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForgeErrorKind {
    /// No answer came, or none in the forge's format.
    NoAnswer,
    /// For this long.
    RateLimited(Duration),
    Rejected(StatusCode),
}

impl ForgeError {
    #[cfg(test)]
    pub fn of_kind(kind: ForgeErrorKind) -> Self {
        let message = format!("{kind:?}");
        Self { kind, message }
    }

    /// For a lookup of something that may not exist, or may not be ours to see.
    pub(super) fn unless_refused<T>(result: Result<T, Self>) -> Result<Option<T>, Self> {
        match result {
            Err(error) if !error.is_transient() => Ok(None),
            result => result.map(Some),
        }
    }

    pub(super) fn with_remedy(mut self, remedy: &str) -> Self {
        self.message += &format!(": {remedy}");
        self
    }

    pub(super) fn status(&self) -> Option<StatusCode> {
        match self.kind {
            ForgeErrorKind::Rejected(status) => Some(status),
            _ => None,
        }
    }

    /// Whether what was asked for is deleted, or out of our sight.
    pub fn is_gone(&self) -> bool {
        matches!(
            self.status(),
            Some(StatusCode::NOT_FOUND | StatusCode::GONE)
        )
    }

    pub fn lacks_a_token(&self) -> bool {
        self.status() == Some(StatusCode::UNAUTHORIZED)
    }

    /// Whether the forge may carry the request out all the same, now or a little later.
    pub fn may_have_landed(&self) -> bool {
        match self.kind {
            ForgeErrorKind::NoAnswer => true,
            ForgeErrorKind::RateLimited(_) => false,
            ForgeErrorKind::Rejected(status) => !status.is_client_error() || status == 408,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        // A 401 passes with a fresh token, or once the operator mends the key.
        self.status()
            .is_none_or(|status| !status.is_client_error() || matches!(status.as_u16(), 401 | 408))
    }
}
