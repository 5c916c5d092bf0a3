//! The result of one investigation, with all that showing it needs.

use serde::Serialize;
use serde_json::{Value, json};

use super::Remarks;
use super::draft::AffectedFile;
use super::validate::Diagnosis;
use crate::index::symbols::Language;
use crate::locate::{FoundBy, SuspectFile, Suspects};
use crate::model::Usage;
use crate::repo::snapshot::{FileId, Snapshot};

const LEADS: usize = 5;
/// After this many, a lead far behind the best one only makes the list longer.
const LEAST_LEADS: usize = 3;
const LEAST_SHARE_OF_BEST: f64 = 0.05;
const EXCERPT_LINES: u32 = 7;

#[derive(Debug)]
pub enum Outcome {
    Diagnosed(Diagnosis),
    Inconclusive {
        reason: Reason,
        question: Option<String>,
    },
    /// No model was asked.
    SuspectsOnly,
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Diagnosed(_) => "diagnosed",
            Self::Inconclusive { .. } => "inconclusive",
            Self::SuspectsOnly => "suspects_only",
        }
    }

    pub fn inconclusive(reason: Reason) -> Self {
        Self::Inconclusive {
            reason,
            question: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NeedsInformation,
    NotThisCode,
    FailedValidation,
    Refuted,
    Budget,
}

#[derive(Debug)]
pub struct Finding {
    pub outcome: Outcome,
    pub commit: Option<String>,
    pub suspects: Suspects,
    /// The few suspects that people are shown.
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

#[derive(Debug)]
pub struct Lead {
    pub path: String,
    /// `None` for a file in which no function stands out.
    pub function: Option<Function>,
    pub reasons: Vec<String>,
    pub found_by: FoundBy,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub start_line: u32,
    pub end_line: u32,
    pub excerpt_line: u32,
    pub excerpt: String,
}

impl Finding {
    /// The result with no model.
    pub fn of_suspects(suspects: Suspects, snapshot: &Snapshot) -> Self {
        Self {
            outcome: Outcome::SuspectsOnly,
            commit: snapshot.commit(),
            leads: leads(&suspects, snapshot),
            suspects,
            explorer: None,
            steps: Vec::new(),
            is_outside: false,
            checks: Vec::new(),
            withheld: None,
            remarks: Remarks::default(),
            usage: Usage::default(),
        }
    }

    pub fn main_citation(&self) -> Option<&AffectedFile> {
        match &self.outcome {
            Outcome::Diagnosed(diagnosis) => Some(&diagnosis.affected_files[0].place),
            _ => None,
        }
    }

    /// Whether an earlier record's main citation shares a line with ours, wherever it has moved.
    pub fn cites_the_same_as(&self, record: &Value) -> bool {
        let theirs = record["diagnosis"]["affected_files"][0]["quote"]
            .as_str()
            .unwrap_or_default();
        // A line such as `return None` stands in many places.
        let tells = |line: &&str| line.len() > 15 || *line == theirs.trim();
        let ours = self
            .main_citation()
            .into_iter()
            .flat_map(|place| place.quote.lines());
        ours.map(str::trim)
            .filter(tells)
            .any(|line| theirs.lines().any(|other| other.trim() == line))
    }

    /// Whether the comment asks the reporter for something.
    pub fn is_asking(&self) -> bool {
        match &self.outcome {
            Outcome::Diagnosed(_) => false,
            Outcome::Inconclusive { reason, question } => {
                question.is_some() || *reason == Reason::NeedsInformation
            }
            Outcome::SuspectsOnly => self.leads.is_empty(),
        }
    }

    /// What the bot stores: the JSON, and what the operator may want to look up.
    pub fn to_record(&self) -> Value {
        let mut record = self.to_json();
        record["checks"] = json!(self.checks);
        record
    }

    pub fn to_json(&self) -> Value {
        let (reason, question, diagnosis) = match &self.outcome {
            Outcome::Diagnosed(diagnosis) => (None, None, Some(diagnosis)),
            Outcome::Inconclusive { reason, question } => (Some(reason), question.as_ref(), None),
            Outcome::SuspectsOnly => (None, None, None),
        };
        let mut json = json!({
            "version": 1,
            "outcome": self.outcome.name(),
            "reason": reason,
            "question": question,
            "commit": self.commit,
            "vague": self.suspects.vague,
            "notes": self.suspects.notes,
            "suspects": self.suspects.files,
            "symbols": self.suspects.symbols,
            "diagnosis": diagnosis,
        });
        json["usage"] = json!(self.usage);
        json
    }
}

/// The best functions, and among them any top file that has none, such as a template.
fn leads(suspects: &Suspects, snapshot: &Snapshot) -> Vec<Lead> {
    if suspects.vague {
        return Vec::new();
    }
    let functions = suspects.symbols.iter().take(LEADS).map(|symbol| {
        let (first, last) = symbol.window(EXCERPT_LINES);
        let text = snapshot.read(symbol.file).unwrap_or_default();
        let lines: Vec<_> = text
            .lines()
            .take(last as usize)
            .skip(first as usize - 1)
            .collect();
        let function = Function {
            name: symbol.name.clone(),
            start_line: symbol.start_line,
            end_line: symbol.end_line,
            excerpt_line: first,
            excerpt: lines.join("\n"),
        };
        (
            symbol.score,
            Lead {
                path: symbol.path.clone(),
                function: Some(function),
                reasons: symbol.reasons.clone(),
                found_by: symbol.found_by,
            },
        )
    });
    let has_function = |file: FileId| suspects.symbols.iter().any(|symbol| symbol.file == file);
    let stands_alone = |suspect: &&SuspectFile| {
        let is_first = suspect.file == suspects.files[0].file;
        !has_function(suspect.file) && (is_first || Language::from_path(&suspect.path).is_none())
    };
    let files = suspects
        .files
        .iter()
        .take(LEADS)
        .filter(stands_alone)
        .map(|suspect| {
            (
                suspect.score_as_function(),
                Lead {
                    path: suspect.path.clone(),
                    function: None,
                    reasons: suspect.reasons.clone(),
                    found_by: FoundBy::Search,
                },
            )
        });
    let mut leads: Vec<_> = functions
        .chain(files)
        .filter(|(_, lead)| !lead.reasons.is_empty())
        .collect();
    leads.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = leads
        .first()
        .map_or(0.0, |best| best.0 * LEAST_SHARE_OF_BEST);
    leads.truncate(
        leads
            .partition_point(|(score, _)| *score >= least)
            .max(LEAST_LEADS),
    );
    leads
        .into_iter()
        .take(LEADS)
        .map(|(_, lead)| lead)
        .collect()
}
