//! One piece of feedback, whatever it was read from.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::report::trace::{Frame, Trace};

/// Issues and reviews are written so differently that each has its own classifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Issues,
    #[default]
    Reviews,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Crash,
    Bug,
    Feature,
    Question,
    Other,
    /// It is in a language that the classifier does not know, and no model has read it.
    #[schemars(skip)]
    Unsorted,
}

/// It has no field for who wrote it, or on which device, so neither can reach any output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The id that the item came with, or `FILE:NUMBER` if it had none.
    pub id: serde_json::Value,
    /// Whether the id came with it, and so names it in every export.
    pub has_own_id: bool,
    /// How many items just like it came before it in its file.
    #[serde(default)]
    pub twin: u32,
    /// A log's time and process, where they give no date but still tell one event from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    pub source: Source,
    /// The package or the bundle id.
    #[serde(default)]
    pub app: Option<String>,
    pub title: String,
    /// Empty for a rating with no text, and for a crash log.
    pub text: String,
    pub rating: Option<u8>,
    pub version: Option<String>,
    pub date: Option<Timestamp>,
    /// As the store gives it, such as `de` or `pt_BR`.
    pub language: Option<String>,
    pub crash: Option<Crash>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    /// The root cause's type or signal, such as `java.lang.IllegalStateException` or `EXC_BAD_ACCESS`.
    pub exception: String,
    pub message: String,
    /// The frames that it is grouped by, innermost first. They are the app's own, or the first few
    /// of any code if the app has none.
    pub frames: Vec<Frame>,
    /// Whether the frames' names or addresses mean something only within one build.
    pub is_obscured: bool,
    /// The exception and its frames as text for people and models, with nothing else of the log.
    /// Fingerprints are made from it, so its wording must not change.
    pub trace: String,
    /// The same for the locator. Crashes that the first release stored lack it.
    #[serde(default)]
    pub parsed: Option<Trace>,
    /// What tells it from others, where its frames do not.
    #[serde(default)]
    pub detail: Option<String>,
}
