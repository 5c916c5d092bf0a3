//! Why a model gave no reply, and what the operator can do about it.

use std::time::Duration;

use secrecy::ExposeSecret;

use super::Endpoint;
use crate::util::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelErrorKind {
    Unreachable,
    TimedOut,
    /// Rate limits, overload and server errors.
    Busy,
    BadKey,
    NoQuota,
    UnknownModel,
    ContextTooSmall,
    Rejected,
    /// The answer is not in the wire format.
    Garbled,
    /// The model or its content filter declined.
    Refused,
}

/// A fault before it is tied to an endpoint.
#[derive(Debug)]
pub(super) struct RequestError {
    pub kind: ModelErrorKind,
    pub detail: String,
    pub retry_after: Option<Duration>,
}

impl RequestError {
    pub fn stated_window(&self) -> Option<u64> {
        window_in(&self.detail)
    }
}

impl ModelErrorKind {
    pub(super) fn with(self, detail: impl Into<String>) -> RequestError {
        RequestError {
            kind: self,
            detail: detail.into(),
            retry_after: None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Unreachable | Self::Busy)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ModelErrorKind,
    message: String,
}

impl ModelError {
    pub(super) fn new(endpoint: &Endpoint, error: RequestError) -> Self {
        let Endpoint {
            model,
            url,
            key,
            setting,
        } = endpoint;
        let (cause, remedy) = match error.kind {
            ModelErrorKind::Unreachable => (
                "cannot be reached",
                format!("check that its server runs, and {setting}_URL"),
            ),
            ModelErrorKind::TimedOut => (
                "did not answer in time",
                "check its server, or raise BUGSLEUTH_MODEL_TIMEOUT".into(),
            ),
            ModelErrorKind::Busy => ("is overloaded or failing", "try again later".into()),
            ModelErrorKind::BadKey if key.is_none() => {
                ("needs a key", format!("set {setting}_API_KEY"))
            }
            ModelErrorKind::BadKey => ("refused the key", format!("check {setting}_API_KEY")),
            ModelErrorKind::NoQuota => ("has no quota left", "add credit with its provider".into()),
            ModelErrorKind::UnknownModel => (
                "was not found",
                format!(
                    "check the name in {setting}, and that {setting}_URL ends where the API starts, as in /v1"
                ),
            ),
            ModelErrorKind::ContextTooSmall => (
                "has too small a context window",
                "enlarge it, or give its size in BUGSLEUTH_CONTEXT_TOKENS".into(),
            ),
            ModelErrorKind::Rejected => (
                "rejected the request",
                format!("check that {setting} names a model with tool calls and JSON output"),
            ),
            ModelErrorKind::Garbled => (
                "sent something that is not a reply",
                format!("check that {setting}_URL is the base URL of its API"),
            ),
            ModelErrorKind::Refused => (
                "declined to answer",
                format!("name another model in {setting}"),
            ),
        };
        // Servers quote a wrong key back.
        let detail = match key {
            Some(key) => error.detail.replace(key.expose_secret(), "[key]"),
            None => error.detail,
        };
        let message = format!(
            "the model {} at {} {cause} ({}); {remedy}",
            model.name,
            url.origin().ascii_serialization(),
            text::clip(&text::one_line(&detail), 300),
        );
        Self {
            kind: error.kind,
            message,
        }
    }
}

/// Each server words it differently, but the number that follows or precedes these is the window.
fn window_in(complaint: &str) -> Option<u64> {
    let numbers = |text: &str| -> Vec<u64> {
        text.split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    let after = ["context length is", "context size", "context window of"]
        .iter()
        .find_map(|phrase| complaint.split_once(phrase));
    match (after, complaint.split_once(" maximum")) {
        (Some((_, rest)), _) => numbers(rest).first().copied(),
        (None, Some((before, _))) => numbers(before).last().copied(),
        (None, None) => None,
    }
    .filter(|&window| window >= 1_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_is_read_from_each_servers_complaint() {
        for complaint in [
            "HTTP 400: request (9100 tokens) exceeds the available context size (8192 tokens)",
            "HTTP 400: This model's maximum context length is 8192 tokens. However, you requested 9100",
            "HTTP 400: prompt is too long: 9100 tokens > 8192 maximum",
        ] {
            assert_eq!(window_in(complaint), Some(8192), "{complaint}");
        }
        assert_eq!(window_in("HTTP 400: input exceeds the maximum"), None);
    }
}
