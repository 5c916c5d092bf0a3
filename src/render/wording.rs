//! The sentences that the terminal and the comment share.

use super::Venue;
use crate::diagnosis::Diagnosis;
use crate::diagnosis::{Finding, Outcome, Reason};
use crate::util::text::counted;

pub const TOO_VAGUE: &str = "The report says too little to point at any code.";
pub const WHAT_WOULD_HELP: &str =
    "The exact error message or stack trace, or the steps that lead to it.";
pub const SUSPECTS_CAVEAT: &str =
    "Ranked by how well the code matches the report. These are leads, not a diagnosis.";

pub fn why_inconclusive(reason: Reason) -> &'static str {
    match reason {
        Reason::NeedsInformation => "The report and the code were not enough to name a cause.",
        Reason::NotThisCode => "The cause does not seem to be in this repository's code.",
        Reason::FailedValidation => {
            "The model's answer failed the checks against the code, so it is withheld."
        }
        Reason::Refuted => {
            "A second look at the code refuted the model's answer, so it is withheld."
        }
        Reason::Budget => {
            "The model used up its calls, its tokens or its time without reaching a conclusion."
        }
    }
}

/// The model's own question or, where the report lacked something, what usually settles one.
pub fn question(reason: Reason, asked: Option<&str>) -> Option<&str> {
    asked.or((reason == Reason::NeedsInformation).then_some(WHAT_WOULD_HELP))
}

pub fn what_was_checked(finding: &Finding, venue: Venue) -> &'static str {
    match (&finding.outcome, venue) {
        (Outcome::Diagnosed(_), _) if finding.is_outside => {
            "The report was written elsewhere. Its paths, lines and quotes were checked against the code; whether its author had read them was not, nor was the reasoning, and no person reviewed it."
        }
        (Outcome::Diagnosed(_), _) => {
            "The cited paths, lines and quotes were checked against the code; the reasoning was not, and no person reviewed it."
        }
        (Outcome::Inconclusive { .. }, _) => "No person reviewed this.",
        (Outcome::SuspectsOnly, Venue::Issue { has_model: true }) => {
            "No model read the code and no person reviewed this."
        }
        (Outcome::SuspectsOnly, Venue::Issue { has_model: false }) => {
            "No model read the code and no person reviewed this. For a full diagnosis, the bot's operator can set BUGSLEUTH_EXPLORER."
        }
        (Outcome::SuspectsOnly, Venue::CommandLine) => {
            "No model read the code. For a full diagnosis, set BUGSLEUTH_EXPLORER to openai:MODEL, anthropic:MODEL, or chat:MODEL with BUGSLEUTH_EXPLORER_URL."
        }
    }
}

pub fn effort(finding: &Finding) -> String {
    let usage = finding.usage;
    let calls = counted(usage.tool_calls as usize, "tool call");
    match usage.input_tokens.saturating_add(usage.output_tokens) {
        0 => calls,
        _ => format!(
            "{calls}, {} tokens in and {} out",
            usage.input_tokens, usage.output_tokens
        ),
    }
}

/// For the operator: what a run costs is not for the issue's readers.
pub fn effort_and_cost(finding: &Finding) -> String {
    let cost = finding
        .usage
        .cost_usd
        .map(|cost| format!(", about ${cost:.4}"));
    effort(finding) + &cost.unwrap_or_default()
}

pub fn confidence(diagnosis: &Diagnosis) -> String {
    match &diagnosis.doubts[..] {
        [] => diagnosis.confidence.to_string(),
        doubts => format!("{} ({})", diagnosis.confidence, doubts.join("; ")),
    }
}

pub fn place(path: &str, first: u32, last: u32) -> String {
    if first == last {
        format!("{path}:{first}")
    } else {
        format!("{path}:{first}-{last}")
    }
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
