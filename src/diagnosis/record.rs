//! All that one run was given, found and cost. Every view is a pure function of it.

use anyhow::bail;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::draft::Level;
use super::leads::{self, Lead};
use super::outcome::{CapScope, NoModel, Outcome, Reason};
use super::policy::Policy;
use super::proof::Proof;
use super::remarks::Remarks;
use super::validate::Reply;
use super::validate::{Citation, Diagnosis};
use crate::locate::{FoundBy, SuspectFile, SuspectSymbol, Suspects};
use crate::model::Usage;
use crate::repo::parts::Part;
use crate::repo::snapshot::{Lines, Snapshot};
use crate::repo::web::WebPages;
use crate::report::Report;

const VERSION: u64 = 2;

/// It is stored. A field that is added needs a default, and any other change a new version.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub version: u64,
    pub report: Report,
    pub policy: Policy,
    /// Without them, places are named but not linked.
    pub web: Option<WebPages>,
    pub commit: Option<String>,
    /// The other repositories that were read, and those that could not be.
    pub parts: Vec<Part>,
    pub unread_code: Vec<String>,
    /// How many of the report's comments the explorer had no room for.
    pub unread_comments: usize,
    /// In UTC.
    pub date: Option<jiff::civil::Date>,
    /// The branch or tag that was asked for, which later runs on new evidence read too.
    pub reference: Option<String>,
    pub outcome: Outcome,
    /// Why the model takes the cause to be outside this code.
    pub explanation: Option<String>,
    /// The answer to the report's question. The outcome is then that of its revised diagnosis.
    pub reply: Option<Reply>,
    pub suspects: Suspects,
    pub leads: Vec<Lead>,
    /// The model that investigated, if one did.
    pub explorer: Option<String>,
    /// Its tool calls.
    pub steps: Vec<String>,
    /// Whether the write-up came from elsewhere, so that we cannot know what its author saw.
    pub is_outside: bool,
    /// What the checks and the second opinion said. It may quote a model.
    pub checks: Vec<String>,
    /// A diagnosis that was refuted or too doubtful to show.
    pub withheld: Option<Diagnosis>,
    pub remarks: Remarks,
    pub usage: Usage,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            version: VERSION,
            report: Report::default(),
            policy: Policy::default(),
            web: None,
            commit: None,
            parts: Vec::new(),
            unread_code: Vec::new(),
            unread_comments: 0,
            date: None,
            reference: None,
            explanation: None,
            reply: None,
            outcome: Outcome::SuspectsOnly(NoModel::NotRecorded),
            suspects: Suspects::default(),
            leads: Vec::new(),
            explorer: None,
            steps: Vec::new(),
            is_outside: false,
            checks: Vec::new(),
            withheld: None,
            remarks: Remarks::default(),
            usage: Usage::default(),
        }
    }
}

impl Record {
    /// What is known before a model is asked. Blocks.
    pub fn from_suspects(suspects: Suspects, snapshot: &Snapshot) -> Self {
        let text_of = |path: &str| {
            snapshot
                .find(path)
                .and_then(|file| snapshot.read(file).ok())
                .unwrap_or_default()
        };
        Self {
            commit: snapshot.commit(),
            parts: snapshot.parts.clone(),
            unread_code: snapshot.unread.clone(),
            leads: leads::choose(&suspects, text_of),
            suspects,
            ..Self::default()
        }
    }

    /// Reads any version that a release has stored.
    pub fn from_json(json: &str) -> anyhow::Result<Self> {
        let stored: Value = serde_json::from_str(json)?;
        match stored["version"].as_u64() {
            Some(1) => Ok(Version1::deserialize(stored)?.into()),
            Some(VERSION) => Ok(Self::deserialize(stored)?),
            _ => bail!("a newer release of bugsleuth wrote this record: upgrade this one"),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain data")
    }

    /// With its changes in words only.
    pub fn without_code(&self) -> Self {
        let mut record = self.clone();
        if let Some(diagnosis) = record.diagnosis_mut() {
            diagnosis.omit_code();
        }
        record
    }

    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        match &self.outcome {
            Outcome::Diagnosed(diagnosis) => Some(diagnosis),
            _ => None,
        }
    }

    pub fn diagnosis_mut(&mut self) -> Option<&mut Diagnosis> {
        match &mut self.outcome {
            Outcome::Diagnosed(diagnosis) => Some(diagnosis),
            _ => None,
        }
    }

    /// As it was before its write-up was judged, but for what the checks have said.
    pub fn without_diagnosis(&self) -> Self {
        Self {
            outcome: Outcome::SuspectsOnly(NoModel::NotRecorded),
            ..self.clone()
        }
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.diagnosis()?.proof.as_deref()
    }

    pub fn can_be_bisected(&self) -> bool {
        (self.proof()).is_some_and(|proof| proof.has_failing_test() && proof.origin.is_none())
    }

    /// Whether the suspects are worth posting unasked: likely right, and news to the reporter.
    pub fn has_confident_suspects(&self) -> bool {
        // The locator's score is the chance that the fix changes the file.
        let least_score = match self.policy.min_confidence {
            Level::Low => 0.75,
            Level::Medium => 0.8,
            Level::High => 0.85,
        };
        let is_news = self
            .leads
            .first()
            .is_some_and(|lead| lead.found_by == FoundBy::Search);
        is_news
            && self
                .suspects
                .files
                .first()
                .is_some_and(|best| best.score >= least_score)
    }

    pub fn main_citation(&self) -> Option<&Citation> {
        self.diagnosis()?.affected_files.first()
    }

    /// The daily cap that kept the models out of this run, if one did.
    pub fn cap(&self) -> Option<CapScope> {
        match self.outcome {
            Outcome::SuspectsOnly(NoModel::Capped(scope)) => Some(scope),
            _ => None,
        }
    }

    /// The places that the comment names, in its order. Scores count these and no others.
    pub fn named_places(&self) -> Vec<(&str, Option<Lines>)> {
        let Some(diagnosis) = self.diagnosis() else {
            let lines = |lead: &Lead| {
                lead.function
                    .as_ref()
                    .map(|function| (function.start_line, function.end_line))
            };
            return self
                .leads
                .iter()
                .map(|lead| (&*lead.path, lines(lead)))
                .collect();
        };
        let places = diagnosis.citations().map(|citation| &citation.place);
        places
            .map(|place| (&*place.path, Some((place.start_line, place.end_line))))
            .collect()
    }

    pub fn named_files(&self) -> IndexSet<&str> {
        self.named_places()
            .into_iter()
            .map(|(path, _)| path)
            .collect()
    }

    /// Of all the files that the comment or the reply names, those to be changed included.
    pub fn named_paths(&self) -> IndexSet<&str> {
        let changes = self.diagnosis().into_iter().flat_map(Diagnosis::changes);
        let runs = self.proof().into_iter().flat_map(|proof| &proof.runs);
        let cited = self.reply.iter().flat_map(Reply::citations);
        let mut paths = if self.is_a_result() {
            self.named_files()
        } else {
            IndexSet::new()
        };
        paths.extend(changes.map(|change| &*change.proposal.path));
        let fix = self.diagnosis().and_then(|found| found.fixed_in.as_ref());
        paths.extend(fix.iter().flat_map(|fix| &fix.files).map(String::as_str));
        paths.extend(runs.filter_map(|run| run.file.as_deref()));
        paths.extend(cited.map(|citation| &*citation.place.path));
        paths
    }

    /// Whether the two main citations share a line, wherever it has moved.
    pub fn cites_the_same_as(&self, other: &Self) -> bool {
        let both = self.main_citation().zip(other.main_citation());
        both.is_some_and(|(ours, theirs)| ours.shares_a_line_with(&theirs.place.quote))
    }

    /// Whether it is a result on the report, and not only the answer to a question.
    pub fn is_a_result(&self) -> bool {
        self.report.follow_up.question.is_none()
            || self
                .reply
                .as_ref()
                .is_some_and(|reply| reply.revises_diagnosis)
    }

    /// The result that stands, of an issue's records with the newest first. As in the comment, a
    /// diagnosis outlasts a later run that found none.
    pub fn standing<'a>(records: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        records
            .into_iter()
            .filter(|record| record.is_a_result())
            .min_by_key(|record| record.diagnosis().is_none())
    }

    /// What the comment asks the reporter, in the model's own words.
    pub fn question_to_reporter(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Inconclusive { question, .. } => question.as_deref(),
            _ => None,
        }
    }

    /// Whether the comment asks the reporter for something.
    pub fn is_asking(&self) -> bool {
        match &self.outcome {
            Outcome::Diagnosed(_) | Outcome::Answered => false,
            Outcome::Inconclusive { reason, question } => {
                question.is_some() || *reason == Reason::NeedsInformation
            }
            Outcome::SuspectsOnly(_) => self.leads.is_empty() && !self.suspects.has_no_code,
        }
    }
}

/// The JSON of `bugsleuth diagnose`, with the checks. It has no report, excerpts, diffs or remarks.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Version1 {
    reason: Option<Reason>,
    question: Option<String>,
    commit: Option<String>,
    vague: bool,
    notes: Vec<String>,
    suspects: Vec<SuspectFile>,
    symbols: Vec<SuspectSymbol>,
    diagnosis: Option<Diagnosis>,
    usage: Usage,
    checks: Vec<String>,
}

impl From<Version1> for Record {
    fn from(old: Version1) -> Self {
        let suspects = Suspects {
            vague: old.vague,
            notes: old.notes,
            files: old.suspects,
            symbols: old.symbols,
            ..Suspects::default()
        };
        let outcome = match (old.diagnosis, old.reason) {
            (Some(diagnosis), _) => Outcome::Diagnosed(diagnosis),
            (None, Some(reason)) => Outcome::Inconclusive {
                reason,
                question: old.question,
            },
            (None, None) => Outcome::SuspectsOnly(NoModel::NotRecorded),
        };
        Self {
            outcome,
            commit: old.commit,
            leads: leads::choose(&suspects, |_| String::new()),
            suspects,
            checks: old.checks,
            usage: old.usage,
            ..Self::default()
        }
    }
}
