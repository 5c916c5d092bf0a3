//! Chooses the few dozen files that are worth reading, from what the index says about all of them.

use super::feature_table::{FeatureTable, best_by};
use super::features::{FileRow, OfFile};
use super::suspects::MAX_SUSPECTS;
use crate::index::Codebase;
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;

/// The parts of [`FeatureTable::rough`], with their weights.
const ROUGH: [(OfFile, f32); 9] = [
    (OfFile::Words, 1.0),
    (OfFile::TopicalWords, 0.5),
    (OfFile::TitleWords, 0.4),
    (OfFile::Coverage, 0.4),
    (OfFile::StemWords, 0.4),
    (OfFile::DefinedWords, 0.3),
    (OfFile::DefinesName, 0.3),
    (OfFile::CommitWords, 0.4),
    (OfFile::Churn, 0.3),
];
/// How many source files become candidates by their rough score, and how many of each other kind.
const ROUGH_QUOTAS: (usize, usize) = (40, 4);
/// How many more become candidates for being the best in one feature.
const SOURCE_QUOTAS: [(OfFile, usize); 10] = [
    (OfFile::UsesRareName, 3),
    (OfFile::RecentSimilar, 3),
    (OfFile::ChangedWithGuides, 3),
    (OfFile::Frame, 8),
    (OfFile::Named, 6),
    (OfFile::DefinesName, 4),
    (OfFile::QuotedWords, 3),
    (OfFile::Shows, 4),
    (OfFile::TestedBy, 3),
    (OfFile::SimilarChanges, 4),
];
const OTHER_QUOTAS: [(OfFile, usize); 3] =
    [(OfFile::Shows, 3), (OfFile::Frame, 3), (OfFile::Named, 3)];
const LEADERS: usize = 5;

/// The files that have any text, by what they are for.
#[derive(Default)]
pub struct FilesByRole {
    pub sources: Vec<FileId>,
    pub resources: Vec<FileId>,
    /// The files that are neither source nor resources, including `tests` and `guides`.
    others: Vec<FileId>,
    pub tests: Vec<FileId>,
    /// What shows how the code is used: tests, manual pages and examples.
    pub guides: Vec<FileId>,
}

impl FilesByRole {
    pub fn new(codebase: &Codebase) -> Self {
        let mut by_role = Self::default();
        for file in (0..codebase.snapshot().files().len()).filter(|&file| codebase.length(file) > 0)
        {
            let role = codebase.role(file);
            match role {
                Role::Source => by_role.sources.push(file),
                Role::Resource => by_role.resources.push(file),
                _ => by_role.others.push(file),
            }
            by_role.tests.extend((role == Role::Test).then_some(file));
            by_role
                .guides
                .extend(matches!(role, Role::Test | Role::Doc | Role::Example).then_some(file));
        }
        by_role
    }
}

pub fn score_roughly(by_role: &FilesByRole, table: &mut FeatureTable) {
    let others = || [&by_role.resources[..], &by_role.others].concat();
    let references = &if by_role.sources.is_empty() {
        others()
    } else {
        by_role.sources.clone()
    };
    let parts =
        ROUGH.map(|(feature, weight)| (feature, weight, table.highest(references, feature)));
    let rough = |row: &FileRow| -> f32 {
        parts
            .iter()
            .map(|&(feature, weight, best)| weight * (row[feature] / best).min(1.5))
            .sum()
    };
    table.rough = table.rows.iter().map(rough).collect();
}

/// The best few, with weights that fall steeply from 1.
pub fn leaders(files: &[FileId], value: impl Fn(FileId) -> f32) -> Vec<(FileId, f32)> {
    let best = best_by(files, LEADERS, value);
    best.iter()
        .map(|&(file, value)| (file, (value / best[0].1).powi(3)))
        .collect()
}

/// `favoured` are the files that changed with a regression, and those in an area that is named.
pub fn choose(
    table: &FeatureTable,
    by_role: &FilesByRole,
    favoured: [&[FileId]; 2],
) -> Vec<FileId> {
    let sources = &by_role.sources;
    let others = [&by_role.resources[..], &by_role.others];
    let roughly_best = |files: &[FileId], count| {
        best_by(files, count, |file| table.rough[file])
            .into_iter()
            .map(|(file, _)| file)
    };
    let by_quota = |files: &[FileId], rough, quotas: &[(OfFile, usize)]| -> Vec<FileId> {
        let leading = quotas
            .iter()
            .flat_map(|&(feature, count)| table.best(files, feature, count));
        roughly_best(files, rough).chain(leading).collect()
    };
    let mut chosen = by_quota(sources, ROUGH_QUOTAS.0, &SOURCE_QUOTAS);
    chosen.extend(
        others
            .iter()
            .flat_map(|files| by_quota(files, ROUGH_QUOTAS.1, &OTHER_QUOTAS)),
    );
    chosen.extend(
        favoured
            .into_iter()
            .flat_map(|files| roughly_best(files, LEADERS)),
    );
    chosen.sort_unstable();
    chosen.dedup();
    // The list has its full length even where few files match.
    if chosen.len() < MAX_SUSPECTS {
        let others = others.concat();
        for file in
            roughly_best(&others, MAX_SUSPECTS).chain(sources.iter().chain(&others).copied())
        {
            if chosen.len() < MAX_SUSPECTS && !chosen.contains(&file) {
                chosen.push(file);
            }
        }
    }
    chosen
}
