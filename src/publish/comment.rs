//! The form of our comments: hidden markers, a result, and in the first comment the status lines.
//!
//! A comment says what it holds and rests on, so it is understood with no database.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::basis::Basis;
use super::beside::{self, Beside};
use super::status::HELD;
use crate::render::Phrases;
use crate::trigger::{Cause, Trigger};

const MARKER: &str = "<!-- bugsleuth -->";
const REPLY_MARKER: &str = "<!-- bugsleuth:reply ";
const DIAGNOSIS_MARKER: &str = "<!-- bugsleuth:diagnosis -->";
const BASIS_MARKER: &str = "<!-- bugsleuth:basis ";
/// Always written, and found from the end, since a result may quote the same text.
const STATUS_MARKER: &str = "<!-- bugsleuth:status -->";

/// Which of our comments on an issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    First,
    /// To the question in the comment with this id.
    ReplyTo(u64),
}

#[derive(Clone, Debug)]
pub struct OurComment {
    pub id: u64,
    pub slot: Slot,
    pub text: String,
}

/// A result or an answer as it stands in a comment.
#[derive(Clone, Debug)]
pub struct Posted {
    pub text: String,
    pub is_diagnosis: bool,
    pub basis: Basis,
}

impl Slot {
    /// Anyone can write a marker, so the author must be checked as well.
    pub fn marked_in(body: &str) -> Option<Self> {
        if body.starts_with(MARKER) {
            return Some(Self::First);
        }
        let (question, _) = marker_at(body, REPLY_MARKER)?;
        question.parse().ok().map(Self::ReplyTo)
    }

    pub fn for_trigger(trigger: &Trigger) -> Self {
        let question = trigger.comment.filter(|_| trigger.cause == Cause::Question);
        question.map_or(Self::First, Self::ReplyTo)
    }
}

/// The words of a marker at the start of the text, and what follows it.
fn marker_at<'a>(text: &'a str, start: &str) -> Option<(&'a str, &'a str)> {
    let (words, rest) = text.strip_prefix(start)?.split_once("-->")?;
    Some((words.trim(), rest.trim_start()))
}

impl OurComment {
    /// What stands before the status lines, and those. A reply has either, and only a result has a footer.
    fn halves(&self) -> (&str, &str) {
        let body = self.text.split_once("-->").map_or("", |(_, body)| body);
        let (result, status) = match self.slot {
            Slot::First => body.rsplit_once(STATUS_MARKER).unwrap_or((body, "")),
            Slot::ReplyTo(_) if body.contains("\n<sub>") => (body, ""),
            Slot::ReplyTo(_) => ("", body),
        };
        (result.trim(), status.trim())
    }

    pub(super) fn marked_result(&self) -> &str {
        self.halves().0
    }

    pub fn result(&self) -> Option<Posted> {
        let result = self.marked_result();
        let after_marker = result.strip_prefix(DIAGNOSIS_MARKER).map(str::trim_start);
        let rest = after_marker.unwrap_or(result);
        let (words, text) = marker_at(rest, BASIS_MARKER).unzip();
        let text = text.unwrap_or(rest);
        (!text.is_empty()).then(|| Posted {
            text: text.into(),
            is_diagnosis: after_marker.is_some(),
            basis: Basis::of_text(text, words),
        })
    }

    pub(super) fn rests_on_own_code_alone(&self) -> bool {
        !self.marked_result().contains(BASIS_MARKER)
    }

    pub fn status(&self) -> &str {
        self.ending().0
    }

    pub(super) fn beside(&self) -> Beside {
        Beside::from_words(self.ending().1)
    }

    /// The status lines, and the words of the marker that may follow them.
    fn ending(&self) -> (&str, &str) {
        let all = self.halves().1;
        let mut markers = all
            .rmatch_indices(beside::MARKER)
            .map(|(start, _)| all.split_at(start));
        let found = markers.find(|(status, _)| status.is_empty() || status.ends_with('\n'));
        let (status, rest) = found.unwrap_or((all, ""));
        (
            status.trim(),
            marker_at(rest, beside::MARKER).map_or("", |(words, _)| words),
        )
    }

    /// Whether it stands for a held result, or has one that outsiders must not read.
    pub(super) fn tells_of_hold(&self) -> bool {
        self.status_says(HELD) || (self.result()).is_some_and(|result| result.basis.is_sensitive)
    }

    /// In whichever language the repository had when it was written.
    pub fn status_says(&self, english: &str) -> bool {
        !self.status().is_empty() && Phrases::is_said_in(self.status(), english)
    }
}

impl Posted {
    /// With the markers that say what it is.
    pub(super) fn marked(&self) -> String {
        let blocks = [
            self.is_diagnosis.then(|| DIAGNOSIS_MARKER.into()),
            (self.basis.to_words()).map(|words| format!("{BASIS_MARKER}{words} -->")),
            Some(self.text.trim().into()),
        ];
        Vec::from_iter(blocks.into_iter().flatten()).join("\n\n")
    }
}

pub fn without_diffs(markdown: &str) -> String {
    let diffs: Vec<_> = Parser::new(markdown)
        .into_offset_iter()
        .filter(|(event, _)| {
            matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if &**language == "diff")
        })
        .map(|(_, range)| range)
        .collect();
    let mut text = markdown.to_owned();
    for range in diffs.into_iter().rev() {
        text.replace_range(range, "");
    }
    text
}

/// The comment's whole text, or `None` if it would be empty. The result has its markers.
pub fn compose(slot: Slot, result: Option<&str>, status: &[String]) -> Option<String> {
    if result.is_none() && status.is_empty() {
        return None;
    }
    let marker = match slot {
        Slot::First => MARKER.to_owned(),
        Slot::ReplyTo(question) => format!("{REPLY_MARKER}{question} -->"),
    };
    let mut blocks = vec![&*marker];
    blocks.extend(result.map(str::trim));
    blocks.extend((slot == Slot::First).then_some(STATUS_MARKER));
    blocks.extend(status.iter().map(|line| line.trim()));
    Some(blocks.join("\n\n"))
}

/// What a reader sees of our comment.
pub fn without_markers(body: &str) -> String {
    let is_marker = |block: &&str| block.starts_with("<!-- bugsleuth") && block.ends_with("-->");
    let body = body.replace("\r\n", "\n");
    let blocks = body.split("\n\n").filter(|block| !is_marker(block));
    Vec::from_iter(blocks).join("\n\n")
}
