//! Talking to language models. It knows nothing of bugs or repositories.
//!
//! `wire/` has one file for each wire format, and says how to add another.

mod conversation;
mod endpoint;
mod error;
mod http;
pub mod meter;
mod usage;
mod wire;

use std::sync::atomic::{AtomicU64, Ordering};

pub use self::conversation::{Conversation, Reply, Stop, ToolCall, ToolSpec, ToolUse};
pub use self::endpoint::Endpoint;
use self::error::RequestError;
pub use self::error::{ModelError, ModelErrorKind};
pub use self::http::RequestLimits;
pub use self::usage::{Allowance, Price, Prices, Usage};
pub use self::wire::ModelName;
use crate::util::tokens;

/// A reply with less room than this could say nothing of use.
const MIN_REPLY_TOKENS: u64 = 100;
/// The instructions and the tools alone take half of this.
pub const MIN_WINDOW: u64 = 3_000;

pub struct Model {
    http: http::Client,
    endpoint: Endpoint,
    reply_tokens: u64,
    price: Option<Price>,
    /// The context window in tokens: as set, or as learned from the server's refusals.
    window: AtomicU64,
}

impl Model {
    pub fn new(endpoint: Endpoint, limits: RequestLimits, prices: &Prices) -> anyhow::Result<Self> {
        Ok(Self {
            http: http::Client::new(limits)?,
            price: prices.find(&endpoint.model.name),
            endpoint,
            window: limits.window.unwrap_or(u64::MAX).into(),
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

    pub fn window(&self) -> u64 {
        self.window.load(Ordering::Relaxed)
    }

    /// Asks for the next turn and appends it to the conversation. Asks nothing, and gives `None`,
    /// where the run's caps leave no room for a reply.
    pub async fn reply(
        &self,
        conversation: &mut Conversation,
        tool_use: ToolUse,
    ) -> Result<Option<Reply>, ModelError> {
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
        let mut reply = self.request_turn(conversation, tool_use, wanted).await;
        if let Err(error) = &reply
            && error.kind == ModelErrorKind::ContextTooSmall
        {
            let stated = error
                .stated_window()
                .filter(|&stated| stated < self.window());
            if size.saturating_add(MIN_REPLY_TOKENS) <= self.window() {
                let window = stated.unwrap_or(size / 4 * 3).max(MIN_WINDOW);
                self.window.fetch_min(window, Ordering::Relaxed);
            }
            // Some servers count the longest allowed reply against the window, so asking for a
            // shorter one may succeed.
            if stated.is_some_and(|stated| {
                size.saturating_add(MIN_REPLY_TOKENS) <= stated && stated - size < wanted
            }) {
                reply = self.request_turn(conversation, tool_use, wanted).await;
            }
        }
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
        conversation: &Conversation,
        tool_use: ToolUse,
        wanted: u64,
    ) -> Result<Reply, RequestError> {
        let size = conversation.size();
        let reply_tokens = wanted.min(self.window().saturating_sub(size));
        // The prompt is refused here, because some servers would silently drop its start.
        if reply_tokens < MIN_REPLY_TOKENS {
            return Err(
                ModelErrorKind::ContextTooSmall.with(format!("a prompt of about {size} tokens"))
            );
        }
        self.endpoint
            .send(&self.http, conversation, tool_use, reply_tokens)
            .await
    }
}
