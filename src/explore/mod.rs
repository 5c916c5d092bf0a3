//! Lets a model investigate through four read-only tools and a narrowing funnel.

#[cfg_attr(not(unix), path = "agent/unsupported.rs")]
pub mod agent;
mod background;
mod briefing;
mod builtin;
mod comments;
mod context_budget;
mod excerpts;
mod funnel;
mod limits;
pub mod mcp;
mod nearest_test;
mod quote;
mod session;
mod shown;
mod tools;

use serde::{Deserialize, Serialize};

pub use self::briefing::{Briefing, Findings, briefing};
pub use self::builtin::{Paused, Task, explore, try_again};
pub use self::funnel::Phase;
pub use self::limits::Limits;
pub use self::quote::quote_report;
pub use self::shown::Shown;
use crate::model::Usage;

/// How the operator set up an `agent:` explorer.
pub struct AgentSettings {
    /// A built-in preset's name, or the path of a preset file.
    pub preset: String,
    pub model: Option<String>,
    pub url: Option<url::Url>,
    pub key: Option<secrecy::SecretString>,
}

/// What any explorer leaves behind. It is stored, so fields added later need a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exploration {
    pub commit: Option<String>,
    /// The model that explored.
    pub explorer: String,
    /// `None` where the explorer ran out of turns or time before it reported.
    pub markdown: Option<String>,
    pub shown: Shown,
    pub transcript: Vec<TranscriptEntry>,
    pub usage: Usage,
    /// The context window in tokens, if the explorer ran into it.
    #[serde(default)]
    pub window: Option<u64>,
    /// Whether the explorer took the report's images.
    #[serde(default)]
    pub saw_images: bool,
    /// How many of them it refused while it took the others.
    #[serde(default)]
    pub refused_images: usize,
    /// How many of the report's comments there was no room for.
    #[serde(default)]
    pub unread_comments: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TranscriptEntry {
    /// What we told the explorer.
    Prompt { text: String },
    /// What it said.
    Reply { text: String },
    Call {
        phase: Phase,
        /// The call in a few words, such as `read_file src/cart.py:1-40`.
        summary: String,
        /// Whether the tool ran, as opposed to being refused, repeated or misused.
        ran: bool,
        result: String,
    },
}

impl Exploration {
    /// Wraps a report that was written elsewhere, so that no code counts as shown.
    pub fn from_write_up(markdown: String, commit: Option<String>) -> Self {
        Self {
            commit,
            explorer: "an outside report".into(),
            transcript: vec![TranscriptEntry::Reply {
                text: markdown.clone(),
            }],
            markdown: Some(markdown),
            shown: Shown::default(),
            usage: Usage::default(),
            window: None,
            saw_images: false,
            refused_images: 0,
            unread_comments: 0,
        }
    }

    /// The summaries of the calls that ran.
    pub fn steps(&self) -> Vec<String> {
        let ran = self.transcript.iter().filter_map(|entry| match entry {
            TranscriptEntry::Call {
                summary, ran: true, ..
            } => Some(summary.clone()),
            _ => None,
        });
        ran.collect()
    }
}
