//! A backtest's result: what the bot would have done on each bug, beside its real fix.

use std::fmt;
use std::ops::Add;

use indexmap::IndexMap;
use serde::Serialize;

use super::case::Case;
use super::score::{CaseScore, denial};
use super::summary::Summary;
use crate::diagnosis::Record;
use crate::util::text::counted;

/// Its JSON is that of `eval`, with more fields.
#[derive(Serialize)]
pub struct Scored<'a> {
    /// Of the oldest bugs, as far as the backtest came.
    #[serde(flatten)]
    pub summary: Summary,
    /// In the order of the summary's cases.
    pub verdicts: Vec<Judged<'a>>,
    /// It includes the runs that failed, and the one that stopped the backtest.
    pub cost: Cost,
    pub not_scored: usize,
    pub stopped_by: Option<String>,
    /// How the bugs were chosen.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Judged<'a> {
    pub id: &'a str,
    pub verdict: Verdict,
    /// A run that failed has neither this nor a record.
    #[serde(flatten)]
    pub posting: Option<Posting>,
    pub cost: Cost,
    #[serde(skip)]
    pub case: &'a Case,
    #[serde(skip)]
    pub record: Option<Record>,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// It says that this code has no such bug, whatever places it names.
    Denied,
    Wrong,
    Failed,
    /// It names no place.
    Silent,
    /// It names a file of the fix, but not first.
    Near,
    Right,
}

/// Whether a result would reach its issue.
#[derive(Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case", tag = "posting", content = "reason")]
pub enum Posting {
    #[strum(to_string = "posted")]
    Unasked,
    #[strum(to_string = "posted if asked")]
    IfAsked,
    /// With what suggests a vulnerability.
    #[strum(to_string = "held")]
    Held(String),
    #[strum(to_string = "kept as a draft")]
    Draft,
    /// With the reason.
    #[strum(to_string = "not posted")]
    Never(String),
}

#[derive(Clone, Copy, Serialize)]
pub struct Cost {
    /// Absent where a price is not known.
    pub usd: Option<f64>,
    /// A request whose answer never came counts at the most that it can have cost.
    pub is_upper_bound: bool,
}

impl Verdict {
    pub fn of(score: &CaseScore, record: Option<&Record>) -> Self {
        let Some(record) = record else {
            return Self::Failed;
        };
        match score.file_rank {
            _ if denial(record).is_some() => Self::Denied,
            _ if score.best_files.is_empty() => Self::Silent,
            None => Self::Wrong,
            Some(1) => Self::Right,
            Some(_) => Self::Near,
        }
    }
}

impl Cost {
    pub const NOTHING: Self = Self::exactly(Some(0.0));

    pub const fn exactly(usd: Option<f64>) -> Self {
        Self {
            usd,
            is_upper_bound: false,
        }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            usd: self.usd.zip(more.usd).map(|(usd, more)| usd + more),
            is_upper_bound: self.is_upper_bound || more.is_upper_bound,
        }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(2);
        match self.usd {
            None => write!(formatter, "unknown"),
            Some(usd) if self.is_upper_bound => write!(formatter, "at most ${usd:.digits$}"),
            Some(usd) => write!(formatter, "${usd:.digits$}"),
        }
    }
}

impl Scored<'_> {
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.verdicts.iter().flat_map(|judged| &judged.record)
    }

    pub fn misses_first(&self) -> Vec<(&Judged<'_>, &CaseScore)> {
        let mut all: Vec<_> = self.verdicts.iter().zip(&self.summary.cases).collect();
        all.sort_by_key(|(judged, _)| judged.verdict);
        all
    }

    /// What to say before any figure, if the backtest did not come to its end.
    pub fn warning(&self) -> Option<String> {
        let scored = self.verdicts.len();
        self.stopped_by.as_ref().map(|error| {
            let all = counted(scored + self.not_scored, "bug");
            format!("The backtest stopped after {scored} of {all}: {error}")
        })
    }

    pub fn in_words(&self) -> String {
        let best_first = self.misses_first().into_iter().rev();
        let (unasked, others): (Vec<_>, Vec<_>) = self
            .verdicts
            .iter()
            .partition(|judged| judged.posting == Some(Posting::Unasked));
        let mut text = format!(
            "Of {}: {}. With no maintainer asking, it would have posted on {}, and been right on {}.",
            counted(self.verdicts.len(), "bug"),
            tally(best_first.map(|(judged, _)| judged.verdict)),
            unasked.len(),
            unasked
                .iter()
                .filter(|judged| judged.verdict == Verdict::Right)
                .count()
        );
        let others = tally(others.iter().flat_map(|judged| &judged.posting));
        if !others.is_empty() {
            text += &format!(" The other results: {others}.");
        }
        if let Some(model) = self.records().find_map(|record| record.explorer.as_ref()) {
            text += &format!(" The model was {model}, and its cost {}.", self.cost);
        }
        text.extend(
            self.summary
                .proofs_in_words()
                .map(|proofs| format!(" {proofs}")),
        );
        text
    }
}

/// Such as "2 right, 1 wrong", in the order in which each first comes.
fn tally(words: impl Iterator<Item = impl ToString>) -> String {
    let mut counts = IndexMap::<_, usize>::new();
    for word in words {
        *counts.entry(word.to_string()).or_default() += 1;
    }
    let counts = counts.iter().map(|(word, count)| format!("{count} {word}"));
    counts.collect::<Vec<_>>().join(", ")
}
