//! A conversation that can only grow. Providers reject or re-bill one whose start has changed.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub struct Conversation {
    system: String,
    tools: Vec<ToolSpec>,
    /// The JSON Schema that replies must follow.
    schema: Option<Value>,
    turns: Vec<Turn>,
    usage: Usage,
}

pub(super) enum Turn {
    User(String),
    /// As received, so that reasoning and signatures go back untouched.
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
pub struct Reply {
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tool_calls: u64,
    pub turns: u64,
    /// With the cached ones.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tool_calls += more.tool_calls;
        self.turns += more.turns;
        // A server may claim any number.
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

impl Conversation {
    pub fn with_tools(system: String, tools: Vec<ToolSpec>) -> Self {
        Self {
            system,
            tools,
            schema: None,
            turns: Vec::new(),
            usage: Usage::default(),
        }
    }

    pub fn with_schema(system: String, schema: Value) -> Self {
        Self {
            schema: Some(schema),
            ..Self::with_tools(system, Vec::new())
        }
    }

    pub fn say(&mut self, text: String) {
        self.turns.push(Turn::User(text));
    }

    pub fn answer(&mut self, call: &ToolCall, text: String) {
        self.turns.push(Turn::ToolResult {
            call_id: call.id.clone(),
            text,
        });
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub(super) fn record(&mut self, reply: &Reply) {
        self.turns.push(Turn::Assistant(reply.raw.clone()));
        self.usage += Usage {
            turns: 1,
            tool_calls: reply.calls.len() as u64,
            ..reply.usage
        };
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
