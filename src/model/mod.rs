//! Talking to language models. It knows nothing of bugs or repositories.

mod chat;
mod conversation;
mod error;
mod http;

use std::str::FromStr;
use std::time::Duration;

use secrecy::SecretString;
use url::Url;

pub use self::conversation::{Conversation, Reply, Stop, ToolCall, ToolSpec, ToolUse, Usage};
pub use self::error::{Fault, ModelError};

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
}

impl Wire {
    pub fn default_url(self) -> Url {
        let url = match self {
            Self::Chat => "https://api.openai.com/v1",
        };
        url.parse().expect("a constant")
    }

    /// The provider's usual key variable, which may go to its own URL only.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Chat => "OPENAI_API_KEY",
        }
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
        match setting.trim().split_once(':') {
            Some(("chat", name)) if !name.is_empty() => Ok(Self {
                wire: Wire::Chat,
                name: name.into(),
            }),
            _ => Err("write it as chat:MODEL, for any OpenAI-compatible server".into()),
        }
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub model: ModelName,
    pub url: Url,
    pub key: Option<SecretString>,
    /// The variable that names this model, for messages that say what to mend.
    pub setting: &'static str,
}

#[derive(Clone, Copy)]
pub struct RequestLimits {
    pub timeout: Duration,
    pub retries: usize,
    pub reply_tokens: u32,
}

pub struct Model {
    http: http::Client,
    endpoint: Endpoint,
    reply_tokens: u32,
}

impl Model {
    pub fn new(endpoint: Endpoint, limits: RequestLimits) -> anyhow::Result<Self> {
        Ok(Self {
            http: http::Client::new(limits)?,
            endpoint,
            reply_tokens: limits.reply_tokens,
        })
    }

    pub fn name(&self) -> &str {
        &self.endpoint.model.name
    }

    /// Asks for the next turn and appends it to the conversation.
    pub async fn reply(
        &self,
        conversation: &mut Conversation,
        tool_use: ToolUse,
    ) -> Result<Reply, ModelError> {
        let reply = match self.endpoint.model.wire {
            Wire::Chat => chat::reply(self, conversation, tool_use).await,
        };
        let reply = reply.map_err(|problem| ModelError::new(&self.endpoint, problem))?;
        conversation.record(&reply);
        Ok(reply)
    }
}
