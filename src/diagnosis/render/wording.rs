//! The sentences that the terminal and the comment share.

use super::Venue;
use crate::diagnosis::finding::{Finding, Outcome, Reason};
use crate::text::counted;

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
        Reason::Budget => "The model used up its calls or its time without reaching a conclusion.",
    }
}

/// The model's own question or, where it has none, what usually settles a report.
pub fn question(reason: Reason, asked: Option<&str>) -> Option<&str> {
    asked.or((reason != Reason::NotThisCode).then_some(WHAT_WOULD_HELP))
}

pub fn what_was_checked(finding: &Finding, venue: Venue) -> &'static str {
    match (&finding.outcome, venue) {
        (Outcome::Diagnosed(_), _) => {
            "The cited paths, lines and quotes were checked against the code; the reasoning was not, and no person reviewed it."
        }
        (Outcome::Inconclusive { .. }, _) => "No person reviewed this.",
        (Outcome::SuspectsOnly, Venue::Issue) => {
            "No model read the code and no person reviewed this. For a full diagnosis, the bot's operator can set BUGSLEUTH_EXPLORER."
        }
        (Outcome::SuspectsOnly, Venue::CommandLine) => {
            "No model read the code. For a full diagnosis, set BUGSLEUTH_EXPLORER=chat:MODEL and BUGSLEUTH_EXPLORER_URL."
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
