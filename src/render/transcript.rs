//! A whole investigation as Markdown for a person to read.

use super::inert;
use crate::explore::{Exploration, Phase, TranscriptEntry};

/// `checks` are what happened to the explorer's report afterwards.
pub fn transcript(exploration: &Exploration, checks: &[String]) -> String {
    let mut calls = 0;
    let mut parts = vec![format!(
        "# Investigation by {}",
        inert::code(&exploration.explorer)
    )];
    parts.extend(
        exploration
            .commit
            .as_ref()
            .map(|commit| format!("Commit {}", inert::code(commit))),
    );
    for entry in &exploration.transcript {
        let (heading, text) = match entry {
            TranscriptEntry::Prompt { text } => ("To the explorer".into(), text),
            TranscriptEntry::Reply { text } => ("From the explorer".into(), text),
            TranscriptEntry::Call {
                phase,
                summary,
                result,
                ..
            } => {
                calls += 1;
                let phase = match phase {
                    Phase::Explore => "explore",
                    Phase::DeepDive => "deep dive",
                    Phase::Report => "report",
                };
                (
                    format!("Call {calls} ({phase}): {}", inert::code(summary)),
                    result,
                )
            }
        };
        parts.push(format!("## {heading}\n\n{}", inert::block("text", text)));
    }
    if !checks.is_empty() {
        parts.push(format!(
            "## Checks\n\n{}",
            inert::block("text", &checks.join("\n"))
        ));
    }
    parts.join("\n\n") + "\n"
}
