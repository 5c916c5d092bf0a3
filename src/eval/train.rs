//! Trains the rankers, and measures them on repositories that they were not trained on.

use std::collections::BTreeMap;

use anyhow::ensure;
use rayon::prelude::*;
use serde::Serialize;

use super::case::Case;
use super::clones::Clones;
use super::fit::{self, RankingList};
use super::score::CaseScore;
use super::summary::{FileScores, Summary};
use crate::locate::Evidence;
use crate::locate::features::{FILE_FEATURES, FUNCTION_FEATURES, Feature, FeatureGroup};
use crate::locate::ranker::{Ranker, Weights, softmax};
use crate::repo::role::Role;
use crate::util::progress::Progress;
use crate::util::text::counted;

const FOLDS: usize = 10;

pub struct Training {
    /// From all the cases.
    pub weights: Weights,
    pub cross_validated: Summary,
    pub groups: Vec<GroupContribution>,
}

/// What the cross-validated figures lose when the rankers are trained without a group of features.
#[derive(Serialize)]
pub struct GroupContribution {
    pub group: FeatureGroup,
    pub file_hit_at_1: f64,
    pub file_hit_at_5: f64,
    pub mrr: f64,
    /// The loss in the gold function's reciprocal rank among the functions of its file.
    pub function_mrr: f64,
}

/// A file or a function to be ranked, with whether the fix changed it.
struct LabelledRow {
    features: Vec<f32>,
    is_gold: bool,
    is_source: bool,
    prior: f32,
}

/// One ranking problem.
struct RankingExample {
    fold: usize,
    all: RankingList,
    priors: Vec<f32>,
    /// The source files of `all`, if one of them is right.
    training_list: Option<RankingList>,
}

pub fn train(cases: &[Case], clones: &Clones, progress: &Progress) -> anyhow::Result<Training> {
    let folds = folds(cases);
    ensure!(
        folds.len() > 1,
        "cross-validation needs cases from two repositories or more"
    );
    progress.step(&format!(
        "Gathering features for {}",
        counted(cases.len(), "case")
    ));
    let mut files = Vec::new();
    let mut functions = Vec::new();
    let gathered = clones.each(cases, progress, |case| {
        gather(case, folds[&*case.repo], clones)
    });
    for (case, examples) in cases.iter().zip(gathered) {
        // One failed case stops the training, because weights from only some cases would look like
        // those from all.
        let (file, within_files) =
            examples.map_err(|error| error.context(format!("case {}", case.id)))?;
        files.push(file);
        functions.extend(within_files);
    }

    progress.step("Training");
    let file_rankers = cross_fit(FILE_FEATURES, &files, None);
    let function_rankers = cross_fit(FUNCTION_FEATURES, &functions, None);
    let calibrate = |left_out: Option<usize>| {
        let examples = files
            .iter()
            .filter(|example| Some(example.fold) != left_out);
        let outcomes = examples.flat_map(|example| {
            example
                .ranked(FILE_FEATURES, &file_rankers[example.fold])
                .into_iter()
                .take(3)
        });
        fit::calibration(&outcomes.collect::<Vec<_>>())
    };
    let by_fold: Vec<_> = (0..FOLDS)
        .map(|fold| Weights {
            files: file_rankers[fold].clone(),
            functions: function_rankers[fold].clone(),
            calibration: calibrate(Some(fold)),
        })
        .collect();
    let weights = Weights {
        files: fit_on(FILE_FEATURES, files.iter(), None),
        functions: fit_on(FUNCTION_FEATURES, functions.iter(), None),
        calibration: calibrate(None),
    };

    progress.step("Cross-validating");
    let case_scores = clones.each(cases, progress, |case| {
        let codebase = clones.codebase(case)?;
        let report = case.report()?;
        let suspects = Evidence::gather(&codebase, &report, &Default::default())
            .rank(&by_fold[folds[&*case.repo]]);
        Ok(CaseScore::from_suspects(
            case, &codebase, &report, &suspects,
        ))
    });
    let cross_validated = Summary::new(
        case_scores.into_iter().collect::<anyhow::Result<_>>()?,
        false,
    );

    progress.step("Weighing the groups of features");
    let figures = |file_rankers: &[Ranker], function_rankers: &[Ranker]| {
        let files = held_out(FILE_FEATURES, &files, file_rankers);
        let functions = held_out(FUNCTION_FEATURES, &functions, function_rankers);
        [
            files.file_hit_at_1,
            files.file_hit_at_5,
            files.mrr,
            functions.mrr,
        ]
        .map(|figure| figure.map_or(0.0, |figure| figure.value))
    };
    let with_all = figures(&file_rankers, &function_rankers);
    let groups = FeatureGroup::ALL.map(|group| {
        let without = figures(
            &cross_fit(FILE_FEATURES, &files, Some(group)),
            &cross_fit(FUNCTION_FEATURES, &functions, Some(group)),
        );
        let [file_hit_at_1, file_hit_at_5, mrr, function_mrr] =
            std::array::from_fn(|at| with_all[at] - without[at]);
        GroupContribution {
            group,
            file_hit_at_1,
            file_hit_at_5,
            mrr,
            function_mrr,
        }
    });
    Ok(Training {
        weights,
        cross_validated,
        groups: groups.into(),
    })
}

/// Each repository's fold: the largest first, each into the fold that has the fewest cases.
fn folds(cases: &[Case]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::<&str, usize>::new();
    cases
        .iter()
        .for_each(|case| *counts.entry(&case.repo).or_default() += 1);
    let mut repositories: Vec<_> = counts.into_iter().collect();
    repositories.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut sizes = [0; FOLDS];
    repositories
        .into_iter()
        .map(|(repository, count)| {
            let fold = (0..FOLDS).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
            sizes[fold] += count;
            (repository, fold)
        })
        .collect()
}

/// The case's candidate files, and the functions of each gold file that has a gold one.
fn gather(
    case: &Case,
    fold: usize,
    clones: &Clones,
) -> anyhow::Result<(RankingExample, Vec<RankingExample>)> {
    let codebase = clones.codebase(case)?;
    let evidence = Evidence::gather(&codebase, &case.report()?, &Default::default());
    let files = evidence.candidates.iter().map(|candidate| {
        let is_gold = case.is_gold(codebase.snapshot().path(candidate.file));
        LabelledRow {
            features: candidate.features.clone(),
            is_gold,
            is_source: codebase.role(candidate.file) == Role::Source,
            prior: evidence.prior(candidate),
        }
    });
    let weight = 1.0 / case.gold_files.len() as f32;
    let functions = case.gold_files.iter().filter_map(|path| {
        let labelled = evidence
            .functions(codebase.snapshot().find(path)?)
            .into_iter()
            .map(|function| {
                let is_gold =
                    case.touches(path, function.symbol.start_line, function.symbol.end_line);
                LabelledRow {
                    features: function.features,
                    is_gold,
                    is_source: true,
                    prior: 0.0,
                }
            });
        Some(RankingExample::new(fold, labelled.collect(), weight))
            .filter(|example| example.training_list.is_some())
    });
    Ok((
        RankingExample::new(fold, files.collect(), 1.0),
        functions.collect(),
    ))
}

impl RankingExample {
    fn new(fold: usize, labelled: Vec<LabelledRow>, weight: f32) -> Self {
        let list = |wanted: fn(&&LabelledRow) -> bool| {
            let labelled = labelled.iter().filter(wanted);
            let (rows, is_gold) = labelled
                .map(|row| (row.features.clone(), row.is_gold))
                .unzip();
            RankingList {
                rows,
                is_gold,
                weight,
            }
        };
        Self {
            fold,
            all: list(|_| true),
            priors: labelled.iter().map(|row| row.prior).collect(),
            training_list: Some(list(|row| row.is_source))
                .filter(|list| list.is_gold.contains(&true)),
        }
    }

    /// Each row's share and whether it is right, the best first.
    fn ranked(&self, features: &[Feature], ranker: &Ranker) -> Vec<(f32, bool)> {
        let scores = ranker.scores(features, self.all.rows.iter().map(Vec::as_slice));
        let scores: Vec<_> = scores
            .iter()
            .zip(&self.priors)
            .map(|(score, prior)| score + prior)
            .collect();
        let mut ranked: Vec<_> = softmax(&scores)
            .into_iter()
            .zip(self.all.is_gold.iter().copied())
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    }
}

/// For each fold, a ranker that has not seen it.
fn cross_fit(
    features: &[Feature],
    examples: &[RankingExample],
    without: Option<FeatureGroup>,
) -> Vec<Ranker> {
    let fit = |fold| {
        fit_on(
            features,
            examples.iter().filter(|example| example.fold != fold),
            without,
        )
    };
    (0..FOLDS).into_par_iter().map(fit).collect()
}

fn fit_on<'a>(
    features: &[Feature],
    examples: impl Iterator<Item = &'a RankingExample>,
    without: Option<FeatureGroup>,
) -> Ranker {
    let is_kept = |feature: &Feature| Some(feature.group) != without;
    let narrow = |row: &Vec<f32>| {
        row.iter()
            .zip(features)
            .filter(|(_, feature)| is_kept(feature))
            .map(|(value, _)| *value)
            .collect()
    };
    let lists: Vec<_> = examples
        .filter_map(|example| example.training_list.as_ref())
        .map(|list| RankingList {
            rows: list.rows.iter().map(narrow).collect(),
            is_gold: list.is_gold.clone(),
            weight: list.weight,
        })
        .collect();
    let kept: Vec<_> = features.iter().copied().filter(is_kept).collect();
    fit::ranker(&kept, &lists)
}

fn held_out(features: &[Feature], examples: &[RankingExample], rankers: &[Ranker]) -> FileScores {
    let rank = |example: &RankingExample| {
        let ranked = example.ranked(features, &rankers[example.fold]);
        ranked
            .iter()
            .position(|(_, is_gold)| *is_gold)
            .map(|index| index + 1)
    };
    FileScores::new(&examples.iter().map(rank).collect::<Vec<_>>())
}
