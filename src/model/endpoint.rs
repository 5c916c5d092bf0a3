//! Where a model is served: sends it a request, and tells the operator what to change if that fails.

use std::cmp::Reverse;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::error::{ModelError, ModelErrorKind, RequestError};
use super::wire::{ModelName, TurnRequest};
use super::{Completion, Conversation, ExtraHeaders, ToolUse, http};
use crate::util::text;

#[derive(Clone)]
pub struct Endpoint {
    pub model: ModelName,
    pub url: Url,
    pub key: Option<SecretString>,
    pub headers: ExtraHeaders,
    /// The variable that names this model, for messages that say what to mend.
    pub setting: &'static str,
}

impl Endpoint {
    pub(super) async fn send(
        &self,
        client: &http::Client,
        conversation: &mut Conversation,
        tool_use: ToolUse,
        reply_tokens: u64,
    ) -> Result<Completion, RequestError> {
        let format = self.model.wire.format();
        let path = (format.path)(&self.url);
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        let add_headers = |request| self.headers.add_to((format.add_headers)(request, key));
        loop {
            let next = TurnRequest {
                model: &self.model.name,
                url: &self.url,
                conversation,
                tool_use,
                reply_tokens,
            };
            let mut body = (format.request)(&next);
            for complaint in &conversation.learned.complaints {
                (format.simplify)(&mut body, complaint);
            }
            match client.post(&self.url, path, &body, add_headers).await {
                Err(error)
                    if error.kind == ModelErrorKind::Rejected
                        && (format.simplify)(&mut body, &error.detail) =>
                {
                    conversation.learned.complaints.push(error.detail);
                }
                response => return (format.parse)(&response?, &next),
            }
        }
    }

    /// Servers quote a wrong key or header back.
    fn without_secrets(&self, detail: String) -> String {
        let key = self.key.iter().map(|key| (key.expose_secret(), "[key]"));
        let headers = self.headers.secrets().map(|secret| (secret, "[header]"));
        let mut secrets: Vec<_> = key.chain(headers).collect();
        // One secret may hold another, and would no longer be found with that one gone.
        secrets.sort_by_key(|(secret, _)| Reverse(secret.len()));
        secrets.iter().fold(detail, |detail, (secret, mark)| {
            detail.replace(secret, mark)
        })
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
        let detail = self.without_secrets(error.detail);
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
