//! A backtest in words: what the bot would have posted on each bug, beside its real fix.

use super::case::Case;
use super::score::CaseScore;
use super::summary::Summary;
use crate::util::text::counted;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Verdict {
    #[strum(to_string = "wrong")]
    Wrong,
    #[strum(to_string = "failed")]
    Failed,
    /// It names no place: the report was too vague, or the model reached no diagnosis.
    #[strum(to_string = "silent")]
    Silent,
    /// It names a file of the fix, but not first.
    #[strum(to_string = "near")]
    Near,
    #[strum(to_string = "right")]
    Right,
}

impl Verdict {
    pub fn of(score: &CaseScore) -> Self {
        match score.file_rank {
            _ if score.error.is_some() => Self::Failed,
            _ if score.best_files.is_empty() => Self::Silent,
            None => Self::Wrong,
            Some(1) => Self::Right,
            Some(_) => Self::Near,
        }
    }
}

/// `cases` are in the order of the summary's.
pub fn misses_first<'a>(
    cases: &'a [Case],
    summary: &'a Summary,
) -> Vec<(Verdict, &'a Case, &'a CaseScore)> {
    let mut judged: Vec<_> = cases
        .iter()
        .zip(&summary.cases)
        .map(|(case, score)| (Verdict::of(score), case, score))
        .collect();
    judged.sort_by_key(|(verdict, ..)| *verdict);
    judged
}

/// Whether the bot would have posted a place even if no maintainer had labelled the issue.
pub fn is_posted_unasked(score: &CaseScore) -> bool {
    score
        .diagnosis
        .as_ref()
        .map_or(score.posted_unasked, |run| run.diagnosed)
}

pub fn in_words(summary: &Summary) -> String {
    let scores = &summary.cases;
    let tally = [
        Verdict::Right,
        Verdict::Near,
        Verdict::Silent,
        Verdict::Wrong,
        Verdict::Failed,
    ]
    .into_iter()
    .filter_map(|verdict| {
        let count = scores
            .iter()
            .filter(|score| Verdict::of(score) == verdict)
            .count();
        (count > 0).then(|| format!("{count} {verdict}"))
    });
    let unasked: Vec<_> = scores
        .iter()
        .filter(|score| is_posted_unasked(score))
        .map(Verdict::of)
        .collect();
    let mut text = format!(
        "Of {}: {}. With no maintainer asking, it would have named a place on {}, and been right on {}.",
        counted(scores.len(), "bug"),
        tally.collect::<Vec<_>>().join(", "),
        unasked.len(),
        unasked
            .iter()
            .filter(|&&verdict| verdict == Verdict::Right)
            .count()
    );
    let runs: Vec<_> = scores
        .iter()
        .filter_map(|score| score.diagnosis.as_ref())
        .collect();
    if let Some(first) = runs.first() {
        let cost = runs
            .iter()
            .map(|run| run.cost_usd)
            .sum::<Option<f64>>()
            .map_or("unknown".into(), |usd| format!("${usd:.2}"));
        text += &format!(" The model was {}, and its cost {cost}.", first.model);
    }
    text
}
