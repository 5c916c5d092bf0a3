//! The wire formats, and what their adapters share.

use reqwest::RequestBuilder;
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use super::error::{ModelErrorKind, RequestError};
use super::{Conversation, Endpoint, Reply, ToolUse, chat, http, messages, responses};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Messages,
}

impl Wire {
    pub fn default_url(self) -> Url {
        let url = match self {
            Self::Chat | Self::Responses => "https://api.openai.com/v1",
            Self::Messages => "https://api.anthropic.com/v1",
        };
        url.parse().expect("a constant")
    }

    /// The provider's usual key variable, which may go to its own URL only.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "OPENAI_API_KEY",
            Self::Messages => "ANTHROPIC_API_KEY",
        }
    }
}

/// One request for the next turn.
pub(super) struct Ask<'a> {
    pub endpoint: &'a Endpoint,
    pub conversation: &'a Conversation,
    pub tool_use: ToolUse,
    pub reply_tokens: u64,
}

impl Ask<'_> {
    pub async fn send(&self, client: &http::Client) -> Result<Reply, RequestError> {
        let Endpoint { model, url, .. } = self.endpoint;
        let (path, mut request, simplify): (_, _, fn(&mut Value, &str) -> bool) = match model.wire {
            Wire::Chat => ("chat/completions", chat::request(self), chat::simplify),
            Wire::Responses => ("responses", responses::request(self), responses::simplify),
            // Anthropic's own clients take the address without its `/v1`.
            Wire::Messages if url.path().ends_with("/v1") => {
                ("messages", messages::request(self), messages::simplify)
            }
            Wire::Messages => ("v1/messages", messages::request(self), messages::simplify),
        };
        let authorize = |request| self.authorize(request);
        let response = match client.post(url, path, &request, authorize).await {
            Err(error)
                if error.kind == ModelErrorKind::Rejected
                    && simplify(&mut request, &error.detail) =>
            {
                client.post(url, path, &request, authorize).await
            }
            response => response,
        }?;
        match model.wire {
            Wire::Chat => chat::parse(&response, self.conversation.turns().len()),
            Wire::Responses => responses::parse(&response, self.reply_tokens),
            Wire::Messages => messages::parse(&response),
        }
    }

    fn authorize(&self, mut request: RequestBuilder) -> RequestBuilder {
        let is_anthropic = self.endpoint.model.wire == Wire::Messages;
        if is_anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        match &self.endpoint.key {
            Some(key) if is_anthropic => request.header("x-api-key", key.expose_secret()),
            Some(key) => request.bearer_auth(key.expose_secret()),
            None => request,
        }
    }
}

pub(super) fn missing(response: &Value, field: &str) -> RequestError {
    ModelErrorKind::Garbled.with(
        http::error_message(response).map_or_else(|| format!("it has no `{field}`"), Into::into),
    )
}

pub(super) fn count(response: &Value, pointer: &str) -> u64 {
    response
        .pointer(pointer)
        .and_then(Value::as_u64)
        .unwrap_or(0)
}

/// A call's arguments as JSON text, whether the server sends that or an object.
pub(super) fn arguments(sent: &Value) -> String {
    match sent {
        Value::String(json) => json.clone(),
        Value::Null => String::new(),
        object => object.to_string(),
    }
}

/// Local servers often leave the model's reasoning at the start of the content.
pub(super) fn visible_text(content: &Value) -> String {
    let text: String = match content {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        other => other.as_str().unwrap_or_default().into(),
    };
    let answer = match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, answer)| answer),
        None => &text,
    };
    answer.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mangled_reply_is_a_fault_or_has_no_more_calls_than_were_sent() {
        let call = serde_json::json!({
            "type": "function_call", "id": "1", "call_id": "1", "name": "grep", "arguments": "{}",
            "function": {"name": "grep", "arguments": "{}"},
        });
        let sample = serde_json::json!({
            "choices": [{"message": {"content": "<think>a</think>b", "tool_calls": [call]}, "finish_reason": "stop"}],
            "output": [call, {"type": "message", "content": [{"text": "a"}]}],
            "content": [{"type": "tool_use", "id": "1", "name": "grep", "input": {}}],
            "usage": {"prompt_tokens": 1, "input_tokens": 1, "output_tokens": 1, "cache_read_input_tokens": 1},
        });
        crate::util::testing::for_mangled_json(1000, &sample, |response| {
            let replies = [
                chat::parse(response, 0),
                responses::parse(response, 9),
                messages::parse(response),
            ];
            assert!(replies.iter().flatten().all(|reply| reply.calls.len() <= 1));
        });
    }
}
