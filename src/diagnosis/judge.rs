//! From an explorer's write-up to the outcome: structure it, challenge it, and claim no more
//! confidence than the evidence gives.

use std::sync::Arc;

use super::draft::Level;
use super::outcome::{Outcome, Reason};
use super::record::Record;
use super::second_opinion::{self, Verdict};
use super::structure::{Structured, Structurer};
use super::validate::{Diagnosis, Difference};
use crate::explore::Exploration;
use crate::history::{Past, Shipped};
use crate::index::Codebase;
use crate::model::{Allowance, Model, ModelError};
use crate::report::follow_up::Rejection;
use crate::util::blocking;
use crate::util::progress::Progress;

/// The locator has the right file among this many about nine times in ten.
const PLAUSIBLE_SUSPECTS: usize = 10;

#[derive(Clone, Copy)]
pub struct Trust {
    pub second_opinion: bool,
    pub min_confidence: Level,
}

pub struct Judge<'a> {
    pub structurer: &'a Model,
    /// Gives the second opinion.
    pub critic: &'a Model,
    pub trust: Trust,
    pub past: &'a Arc<Past>,
    /// For the whole run, exploration included.
    pub allowance: Allowance,
    pub progress: &'a Progress,
}

impl Judge<'_> {
    /// `record` holds the suspects, and gains the outcome.
    pub async fn conclude(
        &self,
        record: &mut Record,
        exploration: &Exploration,
        codebase: &Arc<Codebase>,
    ) -> Result<(), ModelError> {
        record.explorer = Some(exploration.explorer.clone());
        record.steps = exploration.steps();
        record.usage = exploration.usage;
        record.unread_comments = exploration.unread_comments;
        let Some(markdown) = &exploration.markdown else {
            record.outcome = Outcome::inconclusive(Reason::Budget);
            return Ok(());
        };
        let language = record.report.language.clone();
        let structurer = |record: &Record| Structurer {
            model: self.structurer,
            markdown,
            language: language.as_deref(),
            codebase,
            past: self.past,
            allowance: self.allowance.less(&record.usage),
            progress: self.progress,
        };
        if let Some(question) = &record.report.follow_up.question {
            let report = &record.report;
            let thread = [
                &report.body,
                &report.discussion,
                &report.logs,
                &question.text,
            ]
            .map(String::as_str)
            .concat();
            let structured = structurer(record).reply(&exploration.shown, thread).await?;
            let Some(reply) = note(structured, record) else {
                return Ok(());
            };
            record.outcome = Outcome::Answered;
            if !record.reply.insert(reply).revises_diagnosis {
                return Ok(());
            }
        }
        let shown = (!record.is_outside).then_some(&exploration.shown);
        let structured = structurer(record).diagnosis(shown).await?;
        let repairs = structured.failures.len();
        match note(structured, record) {
            Some((Outcome::Diagnosed(diagnosis), _)) => {
                self.weigh(diagnosis, repairs, record, exploration, codebase)
                    .await?
            }
            Some((outcome, explanation)) => {
                if matches!(
                    outcome,
                    Outcome::Inconclusive {
                        reason: Reason::NotThisCode,
                        ..
                    }
                ) {
                    record.explanation = explanation;
                    record.leads.clear();
                }
                record.outcome = outcome;
            }
            None => {}
        }
        Ok(())
    }

    /// Decides whether a diagnosis is shown, and with what confidence.
    async fn weigh(
        &self,
        mut diagnosis: Diagnosis,
        repairs: usize,
        record: &mut Record,
        exploration: &Exploration,
        codebase: &Arc<Codebase>,
    ) -> Result<(), ModelError> {
        if record.report.omits_code {
            diagnosis.omit_code();
        }
        record
            .checks
            .push("The paths, lines and quotes match the code.".into());

        let mut verdict = None;
        if self.trust.second_opinion {
            self.progress.step(&format!(
                "Asking {} for a second opinion",
                self.critic.name()
            ));
            let codebase = codebase.clone();
            let window = exploration
                .window
                .unwrap_or(u64::MAX)
                .min(self.critic.window());
            let (report, past) = (record.report.clone(), self.past.clone());
            let brief;
            (brief, diagnosis) = blocking::run(move || {
                (
                    second_opinion::brief(&report, &diagnosis, &codebase, &past, window),
                    diagnosis,
                )
            })
            .await;
            let (opinion, usage) =
                second_opinion::ask(self.critic, brief, self.allowance.less(&record.usage)).await?;
            record.usage += usage;
            record.checks.push(format!(
                "Second opinion: {:?}. {}",
                opinion.verdict, opinion.evidence
            ));
            verdict = Some(opinion.verdict);
        }
        let suspects = record.suspects.files.iter().take(PLAUSIBLE_SUSPECTS);
        let is_suspected = diagnosis.affected_files.first().is_none_or(|cause| {
            !record.suspects.vague && suspects.into_iter().any(|it| it.path == cause.place.path)
        });
        let mut doubts = doubts(repairs, verdict, is_suspected);
        if let Some((fix, (_, release))) =
            diagnosis.fixed_in.clone().zip(self.past.reported.clone())
        {
            let codebase = codebase.clone();
            let has_it = move || {
                Some(
                    Shipped::at(codebase.ancestors()?, release)?
                        .has(fix.named.commit.parse().ok()?),
                )
            };
            if blocking::run(has_it).await == Some(true) {
                doubts.push("the reported release has that commit already".into());
            }
        }
        let rejections = &record.report.follow_up.rejections;
        if rejections
            .iter()
            .any(|rejection| is_disputed(&diagnosis, rejection))
        {
            doubts.push("a maintainer has rejected a diagnosis of these lines".into());
        }
        diagnosis.lower_confidence(doubts);
        if verdict == Some(Verdict::Refuted) {
            record.withheld = Some(diagnosis);
            record.outcome = Outcome::inconclusive(Reason::Refuted);
        } else {
            record.outcome = Outcome::Diagnosed(diagnosis);
            self.withhold_if_doubtful(record);
        }
        Ok(())
    }

    pub fn withhold_if_doubtful(&self, record: &mut Record) {
        let is_doubtful = |diagnosis: &&Diagnosis| diagnosis.confidence < self.trust.min_confidence;
        if let Some(diagnosis) = record.diagnosis().filter(is_doubtful).cloned() {
            record.checks.push(format!(
                "Withheld: the confidence is only {}.",
                diagnosis.confidence
            ));
            record.withheld = Some(diagnosis);
            record.outcome = Outcome::inconclusive(Reason::NeedsInformation);
        }
    }
}

/// Adds what structuring took to the record. If it failed, that becomes the outcome.
fn note<T>(structured: Structured<T>, record: &mut Record) -> Option<T> {
    record.usage += structured.usage;
    for (draft, errors) in (1..).zip(&structured.failures) {
        record.checks.extend(
            errors
                .iter()
                .map(|error| format!("Draft {draft} failed: {error}")),
        );
    }
    structured
        .result
        .map_err(|reason| record.outcome = Outcome::inconclusive(reason))
        .ok()
}

/// Whether a maintainer's objection still stands against the cause. The explorer has read it. If it has
/// kept the lines and met the objection with another change, then the change was what was disputed.
fn is_disputed(diagnosis: &Diagnosis, rejection: &Rejection) -> bool {
    match diagnosis.differs_from(rejection) {
        Some(Difference::Nothing) => true,
        Some(Difference::Change) => rejection.why.text.is_empty(),
        Some(Difference::Cause) | None => false,
    }
}

/// A cause away from the suspects is what an explorer is for, so a second opinion can vouch for it.
fn doubts(repairs: usize, verdict: Option<Verdict>, is_suspected: bool) -> Vec<String> {
    let doubts = [
        (repairs > 0, "the first draft failed the checks"),
        (repairs > 1, "so did the second"),
        (
            verdict == Some(Verdict::Unsure),
            "a second look could not confirm it",
        ),
        (
            !is_suspected && verdict != Some(Verdict::Upheld),
            "the search did not suspect this file",
        ),
    ];
    doubts
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, doubt)| doubt.into())
        .collect()
}
