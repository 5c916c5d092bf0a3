//! The figures of a run, each with its 95% confidence interval.

use std::collections::BTreeMap;

use serde::Serialize;

use super::score::{CaseScore, DiagnosisScore};

/// The normal distribution's 97.5th percentile.
use crate::diagnosis::ProofStatus;

const Z: f64 = 1.96;
const CONFIDENCE_BANDS: u32 = 5;

#[derive(Serialize)]
pub struct Summary {
    version: u32,
    pub overall: Scores,
    pub by_language: BTreeMap<String, Scores>,
    pub bm25: FileScores,
    /// File hit@1 in the third of the cases with the highest confidence.
    pub confident_third: Option<Figure>,
    pub calibration: Vec<Band>,
    /// File hit@1 where the report was called vague.
    pub vague: Option<Figure>,
    /// File hit@1 where the bot would post its suspects unasked.
    pub posted_unasked: Option<Figure>,
    /// How often the explorer's first message shows a line that the fix changed.
    pub first_message_shows_fix: Option<Figure>,
    /// How often its test is in a file that the fix changed, where that changed an existing one.
    pub first_message_shows_test: Option<Figure>,
    pub first_message_median_tokens: usize,
    pub diagnoses: Option<Diagnoses>,
    /// The ids of the cases whose first file is wrong.
    misses: Vec<String>,
    pub cases: Vec<CaseScore>,
}

/// A figure is absent where no case counts towards it.
#[derive(Serialize)]
pub struct Scores {
    pub cases: usize,
    pub failed: usize,
    #[serde(flatten)]
    pub files: FileScores,
    pub all_files_at_5: Option<Figure>,
    pub function_hit_at_10: Option<Figure>,
    pub all_functions_at_10: Option<Figure>,
}

#[derive(Serialize)]
pub struct FileScores {
    pub file_hit_at_1: Option<Figure>,
    pub file_hit_at_5: Option<Figure>,
    pub file_hit_at_10: Option<Figure>,
    pub mrr: Option<Figure>,
}

/// The cases whose confidence lies in one fifth of the scale.
#[derive(Serialize)]
pub struct Band {
    pub confidence: f64,
    pub file_hit_at_1: Figure,
}

#[derive(Serialize)]
pub struct Diagnoses {
    pub diagnosed: Option<Figure>,
    pub names_gold_file: Option<Figure>,
    pub names_gold_lines: Option<Figure>,
    pub tool_calls: Option<Figure>,
    pub tokens: Option<Figure>,
    pub cost_usd: Option<Figure>,
    /// How many proofs have each status.
    pub proofs: BTreeMap<ProofStatus, usize>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figure {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub cases: usize,
}

impl Summary {
    pub fn proofs_in_words(&self) -> Option<String> {
        let counts = self.diagnoses.as_ref()?.proofs.iter().rev();
        let counts: Vec<_> = counts
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        (!counts.is_empty()).then(|| format!("Proofs: {}.", counts.join(", ")))
    }

    pub fn new(cases: Vec<CaseScore>, with_model: bool) -> Self {
        let all: Vec<_> = cases.iter().collect();
        let mut by_language: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for score in &cases {
            by_language
                .entry(score.language.clone())
                .or_default()
                .push(score);
        }
        let mut by_confidence = all.clone();
        by_confidence.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let band = |score: &CaseScore| {
            ((score.confidence * f64::from(CONFIDENCE_BANDS)) as u32).min(CONFIDENCE_BANDS - 1)
        };
        let calibration = by_confidence
            .chunk_by(|a, b| band(a) == band(b))
            .filter_map(|case_scores| {
                Some(Band {
                    confidence: Figure::mean(case_scores.iter().map(|score| score.confidence))?
                        .value,
                    file_hit_at_1: Figure::share(case_scores.iter().copied().map(is_right))?,
                })
            });
        let mut sizes: Vec<_> = cases
            .iter()
            .map(|score| score.first_message_tokens)
            .collect();
        sizes.sort_unstable();
        Self {
            version: 1,
            overall: Scores::new(&all),
            by_language: by_language
                .into_iter()
                .map(|(language, case_scores)| (language, Scores::new(&case_scores)))
                .collect(),
            bm25: FileScores::new(
                &cases
                    .iter()
                    .map(|score| score.bm25_file_rank)
                    .collect::<Vec<_>>(),
            ),
            confident_third: Figure::share(
                by_confidence
                    .iter()
                    .copied()
                    .take(cases.len().div_ceil(3))
                    .map(is_right),
            ),
            calibration: calibration.collect(),
            vague: Figure::share(cases.iter().filter(|score| score.vague).map(is_right)),
            posted_unasked: Figure::share(
                cases
                    .iter()
                    .filter(|score| score.posted_unasked)
                    .map(is_right),
            ),
            first_message_shows_fix: Figure::share(
                cases.iter().map(|score| score.first_message_shows_fix),
            ),
            first_message_shows_test: Figure::share(
                cases
                    .iter()
                    .filter_map(|score| score.first_message_shows_test),
            ),
            first_message_median_tokens: sizes.get(sizes.len() / 2).copied().unwrap_or(0),
            diagnoses: with_model.then(|| Diagnoses::new(&cases)),
            misses: cases
                .iter()
                .filter(|score| !is_right(score))
                .map(|score| score.id.clone())
                .collect(),
            cases,
        }
    }
}

pub fn is_right(score: &CaseScore) -> bool {
    score.file_rank == Some(1)
}

fn within(rank: Option<usize>, limit: usize) -> bool {
    rank.is_some_and(|rank| rank <= limit)
}

impl Scores {
    fn new(case_scores: &[&CaseScore]) -> Self {
        Self {
            cases: case_scores.len(),
            failed: case_scores
                .iter()
                .filter(|score| score.error.is_some())
                .count(),
            files: FileScores::new(
                &case_scores
                    .iter()
                    .map(|score| score.file_rank)
                    .collect::<Vec<_>>(),
            ),
            all_files_at_5: Figure::share(case_scores.iter().map(|score| score.all_files_within_5)),
            function_hit_at_10: Figure::share(
                case_scores
                    .iter()
                    .map(|score| within(score.function_rank, 10)),
            ),
            all_functions_at_10: Figure::share(
                case_scores
                    .iter()
                    .filter_map(|score| score.all_functions_within_10),
            ),
        }
    }
}

impl FileScores {
    pub fn new(ranks: &[Option<usize>]) -> Self {
        let hit = |limit| Figure::share(ranks.iter().map(|&rank| within(rank, limit)));
        let mrr = Figure::mean(
            ranks
                .iter()
                .map(|rank| rank.map_or(0.0, |rank| 1.0 / rank as f64)),
        );
        Self {
            file_hit_at_1: hit(1),
            file_hit_at_5: hit(5),
            file_hit_at_10: hit(10),
            mrr: mrr.map(|mrr| Figure {
                high: mrr.high.min(1.0),
                ..mrr
            }),
        }
    }
}

impl Diagnoses {
    fn new(case_scores: &[CaseScore]) -> Self {
        let ran = || {
            case_scores
                .iter()
                .filter_map(|score| score.diagnosis.as_ref())
        };
        let of_diagnosed = |test: fn(&DiagnosisScore) -> bool| {
            Figure::share(ran().filter(|run| run.diagnosed).map(test))
        };
        let mut proofs = BTreeMap::new();
        for status in ran().filter_map(|run| run.proof) {
            *proofs.entry(status).or_default() += 1;
        }
        Self {
            proofs,
            diagnosed: Figure::share(
                case_scores
                    .iter()
                    .map(|score| score.diagnosis.as_ref().is_some_and(|run| run.diagnosed)),
            ),
            names_gold_file: of_diagnosed(|run| run.names_gold_file),
            names_gold_lines: of_diagnosed(|run| run.names_gold_lines),
            tool_calls: Figure::mean(ran().map(|run| run.tool_calls)),
            tokens: Figure::mean(ran().map(|run| run.tokens)),
            cost_usd: Figure::mean(ran().filter_map(|run| run.cost_usd)),
        }
    }
}

impl Figure {
    /// With Wilson's interval, which holds up for few cases and for shares near 0 or 1.
    fn share(outcomes: impl Iterator<Item = bool>) -> Option<Self> {
        let Self { value, cases, .. } = Self::mean(outcomes.map(f64::from))?;
        let padding = Z * Z / cases as f64;
        let centre = (value + padding / 2.0) / (1.0 + padding);
        let margin = (padding * (value * (1.0 - value) + padding / 4.0)).sqrt() / (1.0 + padding);
        Some(Self {
            value,
            low: (centre - margin).clamp(0.0, value),
            high: (centre + margin).clamp(value, 1.0),
            cases,
        })
    }

    /// Of values that are never negative.
    fn mean(values: impl Iterator<Item = f64>) -> Option<Self> {
        let values: Vec<_> = values.collect();
        let count = values.len() as f64;
        let value = values.iter().sum::<f64>() / count;
        let variance = values
            .iter()
            .map(|each| (each - value).powi(2))
            .sum::<f64>()
            / (count - 1.0).max(1.0);
        let margin = Z * (variance / count).sqrt();
        (count > 0.0).then(|| Self {
            value,
            low: (value - margin).max(0.0),
            high: value + margin,
            cases: values.len(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_has_wilsons_interval() {
        let figure = Figure::share((0..10).map(|index| index < 8)).unwrap();
        assert_eq!(
            format!("{:.3} {:.3} {:.3}", figure.low, figure.value, figure.high),
            "0.490 0.800 0.943"
        );
    }

    #[test]
    fn an_unlisted_answer_counts_as_a_miss() {
        let scores = FileScores::new(&[Some(1), Some(2), Some(10), None]);
        let values = [
            scores.file_hit_at_1,
            scores.file_hit_at_5,
            scores.file_hit_at_10,
            scores.mrr,
        ];
        assert_eq!(
            values.map(|figure| figure.unwrap().value),
            [0.25, 0.5, 0.75, 0.4]
        );
    }
}
