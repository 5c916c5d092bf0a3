//! The sentences that the terminal and the comment share.

use super::inert;
use super::phrases::Phrases;
use crate::diagnosis::Level;
use crate::diagnosis::{CapScope, Diagnosis, NoModel};
use crate::diagnosis::{Outcome, Reason, Record};
use crate::model::Usage;
use crate::util::text;

pub const NO_CODE: &str = "The repository has no source code. If the code lives elsewhere, name its repository under `code` in `.github/bugsleuth.yml`.";
pub const TOO_VAGUE: &str = "The report says too little to point at any code.";
pub const WHAT_WOULD_HELP: &str =
    "The exact error message or stack trace, or the steps that lead to it.";
pub const SUSPECTS_CAVEAT: &str =
    "Ranked by how well the code matches the report. These are leads, not a diagnosis.";

/// What of the issue no model has read.
pub fn unread(record: &Record) -> Vec<String> {
    let mut unread = record.report.unread.clone();
    if record.unread_comments > 0 {
        unread.push(format!("{} of the comments", record.unread_comments));
    }
    unread
}

/// Whether to say that the code may live elsewhere.
pub fn lacks_code(record: &Record) -> bool {
    record.suspects.has_no_code && record.diagnosis().is_none()
}

pub const CITATIONS_CHECKED: &str = "The cited paths, lines and quotes were checked against the code; the reasoning was not, and no person reviewed it.";
pub const NO_CITATION: &str = "This answer cites no code, and no person reviewed it.";
pub const MAX_SENTENCE_CHARS: usize = 400;

/// Where a result is read, which decides how to ask for another.
#[derive(Clone, Copy, PartialEq)]
pub enum Venue {
    Issue,
    CommandLine,
}

pub fn cap_name(scope: CapScope) -> &'static str {
    match scope {
        CapScope::Overall => "The bot's daily cap",
        CapScope::Repository => "This repository's daily cap",
        CapScope::Reporter => "The daily cap for one reporter",
    }
}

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

pub const NO_MODEL: &str = "No model read the code and no person reviewed this.";
pub const NO_MODEL_NAMED: &str = "No model read the code and no person reviewed this. For a full diagnosis, the bot's operator can set BUGSLEUTH_EXPLORER.";

pub fn what_was_checked(record: &Record, venue: Venue) -> &'static str {
    match (&record.outcome, venue) {
        (Outcome::Diagnosed(_), _) if record.is_outside => {
            "The report was written elsewhere. Its paths, lines and quotes were checked against the code; whether its author had read them was not, nor was the reasoning, and no person reviewed it."
        }
        (Outcome::Answered, _)
            if record
                .reply
                .as_ref()
                .is_some_and(|reply| reply.citations().is_empty()) =>
        {
            NO_CITATION
        }
        (Outcome::Diagnosed(_) | Outcome::Answered, _) => CITATIONS_CHECKED,
        (Outcome::Inconclusive { .. }, _) => "No person reviewed this.",
        (Outcome::SuspectsOnly(NoModel::NotNamed), Venue::Issue) => NO_MODEL_NAMED,
        (Outcome::SuspectsOnly(_), Venue::Issue) => NO_MODEL,
        (Outcome::SuspectsOnly(NoModel::Forbidden), Venue::CommandLine) => {
            "No model read the code, since the repository's configuration has `use_model: false`."
        }
        (Outcome::SuspectsOnly(NoModel::Capped(_)), Venue::CommandLine) => {
            "No model read the code, since a daily cap is reached."
        }
        (Outcome::SuspectsOnly(_), Venue::CommandLine) => {
            "No model read the code. For a full diagnosis, set BUGSLEUTH_EXPLORER to openai:MODEL, anthropic:MODEL, or chat:MODEL with BUGSLEUTH_EXPLORER_URL."
        }
    }
}

pub fn effort(record: &Record) -> String {
    let Usage {
        tool_calls,
        input_tokens,
        output_tokens,
        ..
    } = record.usage;
    match (tool_calls, input_tokens.saturating_add(output_tokens)) {
        (1, 0) => "1 tool call".into(),
        (_, 0) => format!("{tool_calls} tool calls"),
        (1, _) => format!("1 tool call, {input_tokens} tokens in and {output_tokens} out"),
        _ => format!("{tool_calls} tool calls, {input_tokens} tokens in and {output_tokens} out"),
    }
}

/// For the operator: what a run costs is not for the issue's readers.
pub fn effort_and_cost(record: &Record) -> String {
    let cost = record
        .usage
        .cost_usd
        .map(|cost| format!(", about ${cost:.4}"));
    effort(record) + &cost.unwrap_or_default()
}

pub fn level(level: Level, phrases: &Phrases) -> &str {
    match level {
        Level::Low => phrases.say("low"),
        Level::Medium => phrases.say("medium"),
        Level::High => phrases.say("high"),
    }
}

pub fn confidence(diagnosis: &Diagnosis, phrases: &Phrases) -> String {
    let mut text = level(diagnosis.confidence, phrases).to_owned();
    if let Some(in_change) = diagnosis.change_confidence {
        text = phrases.fill(
            "{} in the cause, {} in the change",
            &[&text, level(in_change, phrases)],
        );
    }
    let doubts: Vec<_> = diagnosis
        .doubts
        .iter()
        .map(|doubt| phrases.say(doubt))
        .collect();
    if doubts.is_empty() {
        text
    } else {
        format!("{text} ({})", doubts.join("; "))
    }
}

/// For a record whose question has no reply.
pub fn why_unanswered(record: &Record) -> &'static str {
    match record.outcome {
        Outcome::Inconclusive { reason, .. } => why_inconclusive(reason),
        Outcome::SuspectsOnly(NoModel::Forbidden) => {
            "A question needs a model, and the repository has `use_model: false`."
        }
        Outcome::SuspectsOnly(NoModel::Capped(_)) => {
            "A daily cap is reached. Ask again after midnight UTC."
        }
        _ => "A question needs a model, and the bot's operator has named none.",
    }
}

/// What an answer has done to the earlier result, if anything.
pub fn revision(record: &Record) -> Option<&'static str> {
    record
        .reply
        .as_ref()
        .filter(|reply| reply.revises_diagnosis)?;
    Some(match record.diagnosis() {
        Some(_) => "This changes the diagnosis, which has been updated.",
        None => "This puts the diagnosis in doubt, but no new one was confirmed.",
    })
}

pub fn sentence(foreign: &str) -> String {
    inert::text(&text::clip(foreign, MAX_SENTENCE_CHARS))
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
