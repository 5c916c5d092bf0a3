//! Why a model gave no reply.

use std::time::Duration;

/// A smaller number in an error is a status or a version, and no count of tokens.
const MIN_STATED: u64 = 1_000;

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

/// An error as the server or the network gave it. `Endpoint::explain` adds the model and the
/// remedy.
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

    /// Whether the server objects to the limit of `sent` tokens on the reply. That limit may also
    /// be more than the account's credit or its tokens for one minute.
    pub fn blames_reply_limit(&self, sent: u64) -> bool {
        let words = self.detail.to_lowercase().replace(['_', ' '], "");
        let names_it = [
            "maxtokens",
            "completiontokens",
            "outputtokens",
            "maxnewtokens",
        ]
        .iter()
        .any(|name| words.contains(name));
        let is_too_large = words.contains("requesttoolarge");
        match self.kind {
            ModelErrorKind::Rejected => {
                names_it || is_too_large || numbers(&self.detail).contains(&sent)
            }
            ModelErrorKind::NoQuota => names_it,
            ModelErrorKind::Busy => is_too_large,
            _ => false,
        }
    }

    /// The limit that the server would take, as the largest number that it names below `sent`.
    pub fn stated_reply_limit(&self, sent: u64) -> Option<u64> {
        let numbers = numbers(&self.detail).into_iter();
        numbers
            .filter(|number| (MIN_STATED..sent).contains(number))
            .max()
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
    pub(super) message: String,
}

impl ModelError {
    pub(super) fn may_be_about_images(&self) -> bool {
        use ModelErrorKind::{ContextTooSmall, Refused, Rejected};
        let words = self.message.to_lowercase();
        matches!(self.kind, Rejected | Refused | ContextTooSmall)
            || ["image", "vision", "multimodal"]
                .iter()
                .any(|word| words.contains(word))
    }
}

/// Each server words it differently, but the number that follows or precedes these is the window.
fn window_in(error_text: &str) -> Option<u64> {
    let after = [
        "context length is",
        "context size",
        "context window of",
        "prompt length is",
        "tokens allowed",
    ]
    .iter()
    .find_map(|phrase| error_text.split_once(phrase));
    match (after, error_text.split_once(" maximum")) {
        (Some((_, rest)), _) => numbers(rest).first().copied(),
        (None, Some((before, _))) => numbers(before).last().copied(),
        (None, None) => None,
    }
    .filter(|&window| window >= MIN_STATED)
}

/// The numbers that stand as words, and so not the digits inside a key or a request's id.
fn numbers(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter_map(|word| word.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_is_read_from_each_servers_error() {
        for error_text in [
            "HTTP 400: request (9100 tokens) exceeds the available context size (8192 tokens)",
            "HTTP 400: This model's maximum context length is 8192 tokens. However, you requested 9100",
            "HTTP 400: prompt is too long: 9100 tokens > 8192 maximum",
            "HTTP 400: The input token count (9100) exceeds the maximum number of tokens allowed (8192)",
            "HTTP 400: This model's maximum prompt length is 8192 but the request contains 9100 tokens",
        ] {
            assert_eq!(window_in(error_text), Some(8192), "{error_text}");
        }
        assert_eq!(window_in("HTTP 400: input exceeds the maximum"), None);
    }
}
