//! A fresh conversation that sees only the report, the diagnosis and the cited code, and tries to
//! refute the diagnosis.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;

use super::draft;
use super::draft::ReportKind;
use super::validate::{Citation, Diagnosis};
use crate::explore::quote_report;
use crate::history::{Diffs, Past};
use crate::index::Codebase;
use crate::model::{Allowance, Conversation, Model, ModelError, ModelErrorKind, ToolUse, Usage};
use crate::report::Report;
use crate::util::{text, tokens};

/// Around a citation that stands in no function, and the most around one that does.
const MARGINS: (u32, u32) = (15, 60);
const MAX_PART_TOKENS: u64 = 6_000;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Opinion {
    // Anthropic's models take a field named `reasoning` for an attempt to draw out their own, and
    // decline. A model without a schema mode may still choose that name.
    /// The lines and facts that decide the verdict, in a few sentences.
    #[serde(default, alias = "reasoning")]
    pub evidence: String,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Upheld,
    Unsure,
    Refuted,
}

pub fn brief(
    report: &Report,
    diagnosis: &Diagnosis,
    codebase: &Codebase,
    past: &Past,
    window: u64,
) -> String {
    let budget = MAX_PART_TOKENS.min(window / 5) as usize;
    let kind = match diagnosis.kind {
        ReportKind::Bug => "",
        ReportKind::FeatureRequest => {
            "This is no bug but a feature request, and the cited code is where it would go. "
        }
        ReportKind::IntendedBehaviour => "This is no bug: the cited code does it on purpose. ",
        ReportKind::AlreadyFixed => "The commit below has fixed this bug already. ",
        ReportKind::Duplicate => "The issue below reports the same bug. ",
    };
    let mut claim = format!("{kind}{}\n", diagnosis.root_cause);
    for change in &diagnosis.proposed_changes {
        let _ = writeln!(
            claim,
            "\nProposed in {}: {}",
            change.proposal.path, change.proposal.description
        );
    }
    claim.extend(diagnosis.patch.iter().map(|patch| &*patch.text));
    if let Some(issue) = diagnosis.duplicate_of.and_then(|number| past.issue(number)) {
        claim += &format!(
            "\n{}",
            quote_report(&issue.report, budget / 3).replacen(
                "# Bug report",
                "## The earlier issue",
                1
            )
        );
    }
    let fix = diagnosis.fixed_in.as_ref();
    if let Some((_, commit)) =
        fix.and_then(|fix| Diffs::default().show(codebase, &fix.named.commit, &[]))
    {
        claim += &format!("\n## The commit\n{}", tokens::shorten(&commit, budget / 2));
    }
    let each = budget / diagnosis.affected_files.len().max(1);
    let code = diagnosis
        .affected_files
        .iter()
        .map(|citation| tokens::shorten(&surroundings(citation, codebase), each));
    format!(
        "{}\n# Diagnosis\n{}\n# Cited code\n{}",
        quote_report(report, budget),
        tokens::shorten(&claim, budget),
        code.collect::<Vec<_>>().join("\n")
    )
}

fn surroundings(Citation { place, .. }: &Citation, codebase: &Codebase) -> String {
    let file = codebase.snapshot().find(&place.path).expect("validated");
    let around = |margin| {
        (
            place.start_line.saturating_sub(margin),
            place.end_line + margin,
        )
    };
    let (first, last) = match codebase.outline(file).enclosing(place.start_line) {
        Some(symbol) => {
            let (first, last) = around(MARGINS.1);
            (
                symbol.start_line.max(first),
                symbol.end_line.clamp(place.end_line, last),
            )
        }
        None => around(MARGINS.0),
    };
    let mut shown = format!(
        "{}, cited at lines {}-{}: {}\n",
        place.path, place.start_line, place.end_line, place.reason
    );
    let code = codebase.snapshot().read(file).unwrap_or_default();
    for (number, line) in (1..=last)
        .zip(code.lines())
        .filter(|&(number, _)| number >= first)
    {
        let _ = writeln!(shown, "{number}: {}", text::clip(line, 300));
    }
    shown
}

/// No usable answer upholds nothing and refutes nothing.
pub async fn ask(
    model: &Model,
    brief: String,
    allowance: Allowance,
) -> Result<(Opinion, Usage), ModelError> {
    let schema = draft::strict_schema::<Opinion>();
    let mut conversation =
        Conversation::with_schema(include_str!("prompts/second_opinion.md"), schema, allowance);
    conversation.say(brief);
    let reply = match model.reply(&mut conversation, ToolUse::Allowed).await {
        Err(error)
            if matches!(
                error.kind,
                ModelErrorKind::Refused | ModelErrorKind::ContextTooSmall
            ) =>
        {
            None
        }
        reply => reply?,
    };
    let opinion =
        reply.and_then(|reply| Opinion::deserialize(draft::object_in(&reply.text).ok()?).ok());
    let none = || Opinion {
        evidence: "No usable answer came.".into(),
        verdict: Verdict::Unsure,
    };
    Ok((opinion.unwrap_or_else(none), conversation.usage()))
}
