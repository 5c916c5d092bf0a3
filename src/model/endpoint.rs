//! Where a model is served: sends it a request, and tells the operator what to change if that fails.

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::error::{ModelError, ModelErrorKind, RequestError};
use super::wire::{ModelName, TurnRequest};
use super::{Conversation, Reply, ToolUse, http};
use crate::util::text;

#[derive(Clone)]
pub struct Endpoint {
    pub model: ModelName,
    pub url: Url,
    pub key: Option<SecretString>,
    /// The variable that names this model, for messages that say what to mend.
    pub setting: &'static str,
}

impl Endpoint {
    pub(super) async fn send(
        &self,
        client: &http::Client,
        conversation: &Conversation,
        tool_use: ToolUse,
        reply_tokens: u64,
    ) -> Result<Reply, RequestError> {
        let format = self.model.wire.format();
        let next = TurnRequest {
            model: &self.model.name,
            url: &self.url,
            conversation,
            tool_use,
            reply_tokens,
        };
        let path = (format.path)(&self.url);
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        let add_headers = |request| (format.add_headers)(request, key);
        let mut body = (format.request)(&next);
        let response = match client.post(&self.url, path, &body, add_headers).await {
            Err(error)
                if error.kind == ModelErrorKind::Rejected
                    && (format.simplify)(&mut body, &error.detail) =>
            {
                client.post(&self.url, path, &body, add_headers).await
            }
            response => response,
        }?;
        (format.parse)(&response, &next)
    }

    pub(super) fn explain(&self, error: RequestError) -> ModelError {
        let setting = self.setting;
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
            ModelErrorKind::BadKey if self.key.is_none() => {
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
        let detail = match &self.key {
            Some(key) => error.detail.replace(key.expose_secret(), "[key]"),
            None => error.detail,
        };
        let message = format!(
            "the model {} at {} {cause} ({}); {remedy}",
            self.model.name,
            self.url.origin().ascii_serialization(),
            text::clip(&text::one_line(&detail), 300),
        );
        ModelError {
            kind: error.kind,
            message,
        }
    }
}
