//! The list of wire formats. To add one, write a file beside `chat.rs` that defines a `FORMAT`,
//! and give it a variant and a prefix here.

mod adapter;
mod chat;
mod messages;
mod responses;

use std::str::FromStr;

use url::Url;

pub(super) use self::adapter::TurnRequest;
use self::adapter::WireFormat;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Messages,
}

impl Wire {
    pub(super) fn format(self) -> &'static WireFormat {
        match self {
            Self::Chat => &chat::FORMAT,
            Self::Responses => &responses::FORMAT,
            Self::Messages => &messages::FORMAT,
        }
    }

    pub fn default_url(self) -> Url {
        self.format().default_url()
    }

    /// The provider's usual key variable, which may go to its own URL only.
    pub fn key_variable(self) -> &'static str {
        self.format().key_variable
    }
}

/// A model as the operator names it, such as `chat:qwen3`.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelName {
    pub wire: Wire,
    pub name: String,
}

impl FromStr for ModelName {
    type Err = String;

    fn from_str(setting: &str) -> Result<Self, String> {
        let (wire, name) = match setting.trim().split_once(':').filter(|(_, name)| !name.is_empty()) {
            Some(("chat", name)) => (Wire::Chat, name),
            Some(("openai", name)) => (Wire::Responses, name),
            Some(("anthropic", name)) => (Wire::Messages, name),
            _ => return Err("write it as openai:MODEL, anthropic:MODEL, or chat:MODEL for any OpenAI-compatible server".into()),
        };
        Ok(Self {
            wire,
            name: name.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mangled_reply_is_an_error_or_has_no_more_calls_than_were_sent() {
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

    #[test]
    fn each_format_carries_an_image_in_its_own_way() {
        use crate::model::{Allowance, Conversation, ToolUse};
        let image = crate::util::image::Image::new(b"GIF89a\x40\x01\x40\x01\0\0\0;").unwrap();
        let (data, url) = (image.base64.to_string(), image.data_url());
        let mut conversation =
            Conversation::with_tools(String::new(), Vec::new(), Allowance::default());
        let before = conversation.size();
        conversation.show("Look.".into(), vec![image.clone()]);
        assert!(conversation.size() > before + image.tokens());
        for (wire, pointer, expected) in [
            (
                Wire::Chat,
                "/messages/1/content/0",
                serde_json::json!({"type": "image_url", "image_url": {"url": url}}),
            ),
            (
                Wire::Responses,
                "/input/0/content/0",
                serde_json::json!({"type": "input_image", "image_url": url, "detail": "auto"}),
            ),
            (
                Wire::Messages,
                "/messages/0/content/0",
                serde_json::json!({"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": data}}),
            ),
        ] {
            let next = TurnRequest {
                model: "m",
                url: &"http://127.0.0.1/v1".parse().unwrap(),
                conversation: &conversation,
                tool_use: ToolUse::Allowed,
                reply_tokens: 100,
            };
            assert_eq!(
                (wire.format().request)(&next).pointer(pointer),
                Some(&expected)
            );
        }
    }
}
