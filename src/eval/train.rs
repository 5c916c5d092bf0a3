//! Trains the rankers, and measures them on repositories that they were not trained on.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use rayon::prelude::*;
use serde::Serialize;

use super::case::Case;
use super::clones::Clones;
use super::example::{Example, fit_files, fit_sections};
use super::fit;
use super::score::{CaseScore, Ranking};
use super::summary::{FileScores, Summary};
use crate::diagnosis::Record;
use crate::explore::Limits;
use crate::locate::Evidence;
use crate::locate::features::FeatureGroup;
use crate::locate::ranker::Weights;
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
    /// The loss in the gold function's reciprocal rank among the sections of its file.
    pub function_mrr: f64,
}

pub fn train(cases: &[Case], clones: &Clones, progress: &Progress) -> anyhow::Result<Training> {
    let folds = folds(cases);
    ensure!(
        folds.len() > 1,
        "cross-validation needs cases from two repositories or more"
    );
    let fold_of = |case: &Case| folds[&*case.repo];
    // One failed case stops the training, since weights from some cases would look like those from all.
    let gather = |by_fold: Option<&[Weights]>| {
        let examples = clones.each(cases, progress, |case| {
            let shortlisting = by_fold.map(|by_fold| &by_fold[fold_of(case)]);
            Example::gather(case, fold_of(case), clones, shortlisting)
                .with_context(|| format!("case {}", case.id))
        });
        examples.into_iter().collect::<anyhow::Result<Vec<_>>>()
    };
    progress.step(&format!(
        "Gathering features for {}",
        counted(cases.len(), "case")
    ));
    let examples = gather(None)?;
    let first = cross_fit(&examples, |examples| fit_files(examples, None));
    progress.step("Gathering the sections of their shortlists");
    let examples = gather(Some(&first))?;

    progress.step("Training");
    let fit = |without| {
        cross_fit(&examples, |examples| {
            fit_sections(examples, without, fit_files(examples, without))
        })
    };
    let mut by_fold = fit(None);
    let calibrate = |left_out: Option<usize>| {
        let kept = examples
            .iter()
            .filter(|example| Some(example.fold) != left_out);
        let outcomes =
            kept.flat_map(|example| example.ranked(&by_fold[example.fold]).0.into_iter().take(3));
        fit::calibration(&outcomes.collect::<Vec<_>>())
    };
    let all: Vec<_> = examples.iter().collect();
    let weights = Weights {
        calibration: calibrate(None),
        ..fit_sections(&all, None, fit_files(&all, None))
    };
    let calibrations: Vec<_> = (0..FOLDS).map(|fold| calibrate(Some(fold))).collect();
    by_fold
        .iter_mut()
        .zip(calibrations)
        .for_each(|(weights, calibration)| weights.calibration = calibration);

    progress.step("Cross-validating");
    let scores = clones.each(cases, progress, |case| {
        score(case, clones, &by_fold[fold_of(case)])
    });
    let cross_validated = Summary::new(scores.into_iter().collect::<anyhow::Result<_>>()?, false);

    progress.step("Weighing the groups of features");
    let with_all = held_out(&examples, &by_fold);
    let groups = FeatureGroup::ALL.map(|group| {
        let without = held_out(&examples, &fit(Some(group)));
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

/// For each fold, weights that have not seen it.
fn cross_fit(examples: &[Example], fit: impl Fn(&[&Example]) -> Weights + Sync) -> Vec<Weights> {
    let without = |fold| {
        fit(&examples
            .iter()
            .filter(|example| example.fold != fold)
            .collect::<Vec<_>>())
    };
    (0..FOLDS).into_par_iter().map(without).collect()
}

fn score(case: &Case, clones: &Clones, weights: &Weights) -> anyhow::Result<CaseScore> {
    let codebase = clones.codebase(case)?;
    let report = case.report()?;
    let suspects = Evidence::gather(&codebase, &report, &Default::default()).rank(weights);
    let record = Record {
        report,
        ..Record::from_suspects(suspects, codebase.snapshot())
    };
    Ok(CaseScore::from_record(
        case,
        &codebase,
        &record,
        Ranking::whole(&record),
        &Limits::DEFAULT,
    ))
}

/// In the order of [`GroupContribution`].
fn held_out(examples: &[Example], by_fold: &[Weights]) -> [f64; 4] {
    let mut files = Vec::new();
    let mut sections = Vec::new();
    for example in examples {
        let (ranked, section_ranks) = example.ranked(&by_fold[example.fold]);
        files.push(
            ranked
                .iter()
                .position(|(_, is_gold)| *is_gold)
                .map(|index| index + 1),
        );
        sections.extend(section_ranks.into_iter().map(Some));
    }
    let (files, sections) = (FileScores::new(&files), FileScores::new(&sections));
    [
        files.file_hit_at_1,
        files.file_hit_at_5,
        files.mrr,
        sections.mrr,
    ]
    .map(|figure| figure.map_or(0.0, |figure| figure.value))
}
