//! A conversation that can only grow. Providers reject or re-bill one whose start has changed.

use serde_json::Value;

use super::{Allowance, Learned, Price, Usage};
use crate::util::image::Image;
use crate::util::tokens;

pub struct Conversation {
    system: String,
    tools: Vec<ToolSpec>,
    /// The JSON Schema that replies must follow.
    schema: Option<Value>,
    turns: Vec<Turn>,
    usage: Usage,
    /// The size in tokens: the server's last count, plus an estimate for what was added since.
    size: u64,
    allowance: Allowance,
    pub(super) learned: Learned,
}

pub(super) enum Turn {
    User(String, Vec<Image>),
    /// The turn is kept as received, so that reasoning and signatures go back untouched.
    Assistant(Value),
    ToolResult {
        call_id: String,
        text: String,
    },
}

pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ToolUse {
    Allowed,
    /// The tool list stays; the model is asked not to use it. Some servers ignore that.
    Discouraged,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON, if the model got it right.
    pub arguments: String,
}

#[derive(Debug)]
pub struct Completion {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub(super) raw: Value,
    pub(super) usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Finished,
    CutOff,
}

impl Conversation {
    pub fn with_tools(system: String, tools: Vec<ToolSpec>, allowance: Allowance) -> Self {
        let tool_size = |tool: &ToolSpec| {
            size_of_turn(tool.description) + size_of_turn(&tool.parameters.to_string())
        };
        Self {
            size: size_of_turn(&system) + tools.iter().map(tool_size).sum::<u64>(),
            system,
            tools,
            schema: None,
            turns: Vec::new(),
            usage: Usage::default(),
            allowance,
            learned: Learned::default(),
        }
    }

    /// For a conversation that takes the place of one that the server refused.
    pub fn knowing(self, learned: Learned) -> Self {
        Self { learned, ..self }
    }

    pub fn learned(&self) -> &Learned {
        &self.learned
    }

    /// The schema also goes into the prompt, for servers that have no schema mode.
    pub fn with_schema(instructions: &str, schema: Value, allowance: Allowance) -> Self {
        let system = format!("{instructions}{schema}");
        Self {
            schema: Some(schema),
            ..Self::with_tools(system, Vec::new(), allowance)
        }
    }

    pub fn say(&mut self, text: String) {
        self.show(text, Vec::new());
    }

    pub fn show(&mut self, text: String, images: Vec<Image>) {
        self.size = self
            .size
            .saturating_add(size_of_turn(&text) + size_of_images(&images));
        self.turns.push(Turn::User(text, images));
    }

    pub fn images(&self) -> usize {
        let count = |turn: &Turn| match turn {
            Turn::User(_, images) => images.len(),
            _ => 0,
        };
        self.turns.iter().map(count).sum()
    }

    /// Takes images out of a first message that has had no reply, and so is in no cache: first those
    /// in a format that not every server reads, and then all. Returns whether there were any.
    pub(super) fn withdraw_images(&mut self) -> bool {
        const NOTE: &str =
            "\n\nOf the attached images, those that you do not see could not be sent to you.";
        let [Turn::User(text, images)] = &mut self.turns[..] else {
            return false;
        };
        let Some(rarest) = images.iter().map(Image::rarity).max() else {
            return false;
        };
        let withdrawn = images.extract_if(.., |image| image.rarity() == rarest);
        self.size -= size_of_images(&withdrawn.collect::<Vec<_>>());
        if !text.ends_with(NOTE) {
            *text += NOTE;
        }
        true
    }

    pub fn answer(&mut self, call: &ToolCall, text: String) {
        self.size = self.size.saturating_add(size_of_turn(&text));
        self.turns.push(Turn::ToolResult {
            call_id: call.id.clone(),
            text,
        });
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// What is left of the run's caps.
    pub fn allowance(&self) -> Allowance {
        self.allowance
    }

    /// For going on after other work has been paid for from the same caps. The usage starts anew.
    pub fn resume_with(&mut self, allowance: Allowance) {
        (self.allowance, self.usage) = (allowance, Usage::default());
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub(super) fn append_reply(&mut self, reply: &Completion, price: Option<Price>) {
        let is_counted = reply.usage.input_tokens > 0;
        let usage = Usage {
            turns: 1,
            tool_calls: reply.calls.len() as u64,
            cost_usd: price
                .filter(|_| is_counted)
                .map(|price| price.cost(&reply.usage)),
            ..reply.usage
        };
        let reply_size = size_of_turn(&reply.raw.to_string());
        // The caps must hold on a server that counts nothing, too.
        (self.allowance, self.size) = if is_counted {
            // Reasoning that the server kept to itself is billed, but is in no later prompt.
            let replayed = usage.output_tokens.min(reply_size);
            (
                self.allowance.less(&usage),
                usage.input_tokens.saturating_add(replayed),
            )
        } else {
            (
                self.allowance.less_exchange(self.size, reply_size, price),
                self.size.saturating_add(reply_size),
            )
        };
        self.usage += usage;
        self.turns.push(Turn::Assistant(reply.raw.clone()));
    }

    /// The same for all conversations that start alike, so that they reach the same cache.
    pub(super) fn cache_key(&self) -> String {
        format!("bugsleuth-{:08x}", crc32fast::hash(self.system.as_bytes()))
    }

    pub(super) fn system(&self) -> &str {
        &self.system
    }

    pub(super) fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    pub(super) fn schema(&self) -> Option<&Value> {
        self.schema.as_ref()
    }

    pub(super) fn turns(&self) -> &[Turn] {
        &self.turns
    }
}

fn size_of_images(images: &[Image]) -> u64 {
    images.iter().map(Image::tokens).sum()
}

/// Includes the few tokens that a wire format puts around each turn.
fn size_of_turn(text: &str) -> u64 {
    tokens::estimate(text) as u64 + 10
}
