//! Talking to language models. It knows nothing of bugs or repositories.
//!
//! `wire/` has one file for each wire format, and says how to add another.

mod conversation;
mod endpoint;
mod error;
mod headers;
mod http;
mod learned;
pub mod meter;
mod usage;
mod wire;

pub use self::conversation::{Completion, Conversation, Stop, ToolCall, ToolSpec, ToolUse};
pub use self::endpoint::Endpoint;
use self::error::RequestError;
pub use self::error::{ModelError, ModelErrorKind};
pub use self::headers::ExtraHeaders;
pub use self::http::RequestLimits;
pub use self::learned::{Learned, MIN_WINDOW};
use self::learned::{MIN_REPLY_TOKENS, Sizes};
pub use self::usage::{Allowance, Price, Prices, Usage};
pub use self::wire::ModelName;
use crate::util::tokens;

/// How often one turn is asked for again with a lower limit on its reply.
const MAX_SHORTENINGS: usize = 3;

pub struct Model {
    http: http::Client,
    endpoint: Endpoint,
    reply_tokens: u64,
    price: Option<Price>,
    window: u64,
}

impl Model {
    pub fn new(endpoint: Endpoint, limits: RequestLimits, prices: &Prices) -> anyhow::Result<Self> {
        Ok(Self {
            http: http::Client::new(limits)?,
            price: prices.find(&endpoint.model.name),
            endpoint,
            window: limits.window.unwrap_or(u64::MAX),
            reply_tokens: limits.reply_tokens.into(),
        })
    }

    pub fn name(&self) -> &str {
        &self.endpoint.model.name
    }

    pub fn price(&self) -> Option<Price> {
        self.price
    }

    /// The longest reply that `allowance` leaves after a prompt of this size.
    pub fn affordable(&self, allowance: Allowance, prompt: u64) -> u64 {
        allowance
            .less_exchange(prompt, 0, self.price)
            .reply_tokens(self.price)
    }

    /// The context window in tokens, as the operator has set it.
    pub fn window(&self) -> u64 {
        self.window
    }

    /// The context window, which the server's refusals may have shown to be smaller than was set.
    pub fn window_after(&self, learned: &Learned) -> u64 {
        learned.window.unwrap_or(u64::MAX).min(self.window)
    }

    /// Asks for the next turn and appends it to the conversation. Asks nothing, and gives `None`,
    /// where the run's caps leave no room for a reply.
    pub async fn reply(
        &self,
        conversation: &mut Conversation,
        tool_use: ToolUse,
    ) -> Result<Option<Completion>, ModelError> {
        loop {
            let reply = self.reply_as_is(conversation, tool_use).await;
            // Each server has its own words and status for an image that it does not take.
            let is_refused = match &reply {
                Ok(reply) => reply.is_none(),
                Err(error) => error.may_be_about_images(),
            };
            if !(is_refused && conversation.withdraw_images()) {
                return reply;
            }
        }
    }

    async fn reply_as_is(
        &self,
        conversation: &mut Conversation,
        tool_use: ToolUse,
    ) -> Result<Option<Completion>, ModelError> {
        let size = conversation.size();
        let wanted = self
            .reply_tokens
            .min(self.affordable(conversation.allowance(), size));
        if wanted < MIN_REPLY_TOKENS {
            return Ok(None);
        }
        let cost_of = |reply_tokens| {
            self.price
                .map_or(0.0, |price| price.exchange_cost(size, reply_tokens))
        };
        let pending = meter::Pending::book(cost_of(wanted));
        let reply = self.request_turn(conversation, tool_use, wanted).await;
        match &reply {
            Ok(reply) if reply.usage.input_tokens > 0 => {
                pending.settle(
                    &reply.usage,
                    self.price.map_or(0.0, |price| price.cost(&reply.usage)),
                );
            }
            Ok(reply) => pending.settle(
                &reply.usage,
                cost_of(tokens::estimate(&reply.raw.to_string()) as u64),
            ),
            // The provider may have done the work, and bill it.
            Err(error)
                if matches!(
                    error.kind,
                    ModelErrorKind::TimedOut | ModelErrorKind::Garbled | ModelErrorKind::Refused
                ) => {}
            Err(_) => pending.cancel(),
        }
        let reply = reply.map_err(|error| self.endpoint.explain(error))?;
        conversation.append_reply(&reply, self.price);
        Ok(Some(reply))
    }

    async fn request_turn(
        &self,
        conversation: &mut Conversation,
        tool_use: ToolUse,
        wanted: u64,
    ) -> Result<Completion, RequestError> {
        let prompt = conversation.size();
        let mut shortenings = 0;
        loop {
            let window = self.window_after(&conversation.learned);
            let reply = wanted
                .min(conversation.learned.reply_tokens.unwrap_or(u64::MAX))
                .min(window.saturating_sub(prompt));
            // The prompt is refused here, because some servers would silently drop its start.
            if reply < MIN_REPLY_TOKENS {
                let detail = format!("a prompt of about {prompt} tokens");
                return Err(ModelErrorKind::ContextTooSmall.with(detail));
            }
            let sizes = Sizes {
                prompt,
                reply,
                window,
            };
            match self
                .endpoint
                .send(&self.http, conversation, tool_use, reply)
                .await
            {
                Err(error)
                    if conversation.learned.note(&error, sizes)
                        && shortenings < MAX_SHORTENINGS =>
                {
                    shortenings += 1;
                }
                result => return result,
            }
        }
    }
}
