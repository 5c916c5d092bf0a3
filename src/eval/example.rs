//! One case as the rankers see it, with the answers.

use super::case::Case;
use super::clones::Clones;
use super::fit::{self, RankingList};
use crate::locate::Evidence;
use crate::locate::features::{FILE_FEATURES, Feature, FeatureGroup, SECTION_FEATURES};
use crate::locate::ranker::{Ranker, Weights};
use crate::locate::scoring::{self, FileInput, SHORTLIST};
use crate::repo::role::Role;

pub struct Example {
    pub fold: usize,
    /// The shortlist first.
    files: Vec<LabelledFile>,
    /// These two hold source files alone, since all answers are, and no other role can be learned.
    file_list: RankingList,
    /// Each row is the file's features and then the section's.
    section_list: RankingList,
}

struct LabelledFile {
    features: Vec<f32>,
    trust: f32,
    prior: f32,
    is_gold: bool,
    /// Each with whether the fix changed it.
    sections: Vec<(Vec<f32>, bool)>,
}

impl Example {
    /// With no weights to choose a shortlist by, it has no sections.
    pub fn gather(
        case: &Case,
        fold: usize,
        clones: &Clones,
        shortlisting: Option<&Weights>,
    ) -> anyhow::Result<Self> {
        let codebase = clones.codebase(case)?;
        let path = |file| codebase.snapshot().path(file);
        let evidence = Evidence::gather(&codebase, &case.report()?, &Default::default());
        let ordered = evidence.order_files(shortlisting.unwrap_or(&Weights::default()));
        let count = shortlisting.map_or(0, |_| SHORTLIST.min(ordered.len()));
        let mut example = Self {
            fold,
            files: Vec::new(),
            file_list: RankingList::default(),
            section_list: RankingList::default(),
        };
        for candidate in &ordered {
            let FileInput {
                features,
                trust,
                prior,
            } = evidence.input(candidate);
            let is_gold = case.is_gold(path(candidate.file));
            if candidate.role == Role::Source {
                example.file_list.push(features.to_vec(), is_gold);
            }
            example.files.push(LabelledFile {
                features: features.to_vec(),
                trust,
                prior,
                is_gold,
                sections: Vec::new(),
            });
        }
        for section in evidence.sections(&ordered[..count]) {
            let is_gold = case.touches(path(section.file), section.lines.0, section.lines.1);
            let candidate = ordered[section.rank_of_file];
            if candidate.role == Role::Source {
                example.section_list.push(
                    [&candidate.features[..], &section.features].concat(),
                    is_gold,
                );
            }
            example.files[section.rank_of_file]
                .sections
                .push((section.features, is_gold));
        }
        Ok(example)
    }

    /// Each file's share and whether it is right, the best first. Then, for each file with a
    /// changed section, the rank of the first such among its own.
    pub fn ranked(&self, weights: &Weights) -> (Vec<(f32, bool)>, Vec<usize>) {
        let inputs: Vec<_> = self
            .files
            .iter()
            .map(|file| FileInput {
                features: &file.features,
                trust: file.trust,
                prior: file.prior,
            })
            .collect();
        let shortlist = self
            .files
            .iter()
            .take_while(|file| !file.sections.is_empty());
        let rows: Vec<_> = shortlist
            .map(|file| file.sections.iter().map(|(row, _)| &row[..]).collect())
            .collect();
        let (shares, within_files) = scoring::shares(weights, &inputs, &rows);
        let mut ranked: Vec<_> = shares
            .into_iter()
            .zip(self.files.iter().map(|file| file.is_gold))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let section_ranks = self
            .files
            .iter()
            .zip(within_files)
            .filter_map(|(file, shares)| {
                let gold = shares
                    .iter()
                    .zip(&file.sections)
                    .filter(|(_, (_, is_gold))| *is_gold);
                let best = gold.map(|(share, _)| *share).reduce(f32::max)?;
                Some(1 + shares.iter().filter(|share| **share > best).count())
            });
        (ranked, section_ranks.collect())
    }
}

pub fn fit_files(examples: &[&Example], without: Option<FeatureGroup>) -> Weights {
    let weights = fit_lists(
        FILE_FEATURES,
        examples.iter().map(|example| &example.file_list),
        without,
    );
    Weights {
        files: named(FILE_FEATURES, &weights),
        ..Weights::default()
    }
}

/// Adds the second ranker to the first.
pub fn fit_sections(
    examples: &[&Example],
    without: Option<FeatureGroup>,
    first: Weights,
) -> Weights {
    let features = [FILE_FEATURES, SECTION_FEATURES].concat();
    let weights = fit_lists(
        &features,
        examples.iter().map(|example| &example.section_list),
        without,
    );
    let (of_file, own) = weights.split_at(FILE_FEATURES.len());
    Weights {
        file_of_section: named(FILE_FEATURES, of_file),
        sections: named(SECTION_FEATURES, own),
        ..first
    }
}

fn fit_lists<'a>(
    features: &[Feature],
    lists: impl Iterator<Item = &'a RankingList>,
    without: Option<FeatureGroup>,
) -> Vec<f32> {
    let is_used: Vec<_> = features
        .iter()
        .map(|feature| Some(feature.group) != without)
        .collect();
    let lists: Vec<_> = lists.filter(|list| list.is_gold.contains(&true)).collect();
    fit::weights(&is_used, &lists)
}

fn named(features: &[Feature], weights: &[f32]) -> Ranker {
    Ranker(
        features
            .iter()
            .map(|feature| feature.name.into())
            .zip(weights.iter().copied())
            .collect(),
    )
}
