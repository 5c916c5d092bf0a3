//! Gathers the evidence for one report: first from the index, for every file, and then from the
//! text of the few dozen that it favours.

use rayon::prelude::*;

use super::catalogs::{self, Entry};
use super::features::{self, FILE_FEATURES, FileRow, OfFile};
use super::frames::{self, Located};
use super::messages::Matcher;
use super::paths::Paths;
use super::query::Query;
use super::reading::Reading;
use super::sheet::{Sheet, best_by};
use super::{LISTED, graph, history, lexical, mentions};
use crate::index::Codebase;
use crate::index::terms::Analyzer;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::report::Report;
use crate::report::clues::Clues;

/// The parts of [`Sheet::rough`], with their weights.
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
/// And how many for leading in one feature.
const SOURCE_QUOTAS: [(OfFile, usize); 9] = [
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
const OTHER_QUOTAS: [(OfFile, usize); 2] = [(OfFile::Frame, 3), (OfFile::Named, 3)];
const LEADERS: usize = 5;
const MAX_TEMPLATES: usize = 20;

pub struct Inquiry<'a> {
    pub(super) codebase: &'a Codebase,
    pub(super) clues: Clues,
    pub(super) query: Query,
    pub(super) matcher: Matcher,
    pub(super) frames: Vec<Located>,
    pub(super) linked_lines: Vec<(FileId, u32)>,
    pub(super) entries: Vec<Entry>,
    pub(super) sheet: Sheet,
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub file: FileId,
    /// Scaled, in the order of [`FILE_FEATURES`].
    pub features: Vec<f32>,
    pub(super) reading: Reading,
}

impl<'a> Inquiry<'a> {
    pub fn gather(codebase: &'a Codebase, report: &Report) -> Self {
        let snapshot = codebase.snapshot();
        let (past, (clues, query, mut sheet)) = rayon::join(
            || codebase.history(),
            || {
                let clues = Clues::of(report, &issue_templates(snapshot));
                let query = Query::new(codebase, &clues);
                let mut sheet = Sheet::new(snapshot.files().len());
                lexical::score_words(codebase, &query, &mut sheet.rows);
                lexical::score_paths(codebase, &query, &mut sheet.rows);
                (clues, query, sheet)
            },
        );
        let (matcher, paths) = (Matcher::new(&clues), Paths::new(snapshot));
        let frames = frames::locate(codebase, &paths, &clues.traces);
        let linked_lines = mentions::score_places(&clues, &paths, &mut sheet);
        mentions::score_frames(&frames, &mut sheet);
        mentions::score_names(codebase, &clues, &mut sheet);
        history::score(past, &query, &mut sheet);

        let readable: Vec<_> = (0..snapshot.files().len())
            .filter(|&file| codebase.length(file) > 0)
            .collect();
        let with_role = |roles: &[Role]| -> Vec<FileId> {
            readable
                .iter()
                .copied()
                .filter(|&file| roles.contains(&codebase.role(file)))
                .collect()
        };
        let (sources, resources) = (with_role(&[Role::Source]), with_role(&[Role::Resource]));
        let others = with_role(&[
            Role::Test,
            Role::Example,
            Role::Doc,
            Role::Vendored,
            Role::Generated,
        ]);
        let entries = catalogs::score(codebase, &matcher, &resources, &mut sheet);
        score_roughly(
            if sources.is_empty() {
                &readable
            } else {
                &sources
            },
            &mut sheet,
        );
        let by_words =
            |roles: &[Role]| leaders(&with_role(roles), |file| sheet.rows[file][OfFile::Words]);
        let (tests, guides) = (
            by_words(&[Role::Test]),
            by_words(&[Role::Test, Role::Doc, Role::Example]),
        );
        let best = leaders(&sources, |file| sheet.rough[file]);
        graph::score_tested(codebase, &tests, &sources, &mut sheet);
        history::score_companions(past, &guides, &mut sheet);

        let files = choose(&sheet, &sources, [&resources, &others]);
        let ((), readings) = rayon::join(
            || {
                graph::score_links(codebase, &files, &best, &mut sheet);
                graph::score_folders(codebase, &files, &mut sheet);
                lexical::score_candidates(
                    codebase,
                    &clues,
                    &query,
                    &sources,
                    &files,
                    &mut sheet.rows,
                );
            },
            || -> Vec<_> {
                let read = |analyzer: &mut _, &file| {
                    Reading::of(
                        &snapshot.read(file).unwrap_or_default(),
                        &query,
                        &matcher,
                        analyzer,
                    )
                };
                files
                    .par_iter()
                    .with_min_len(4)
                    .map_init(Analyzer::default, read)
                    .collect()
            },
        );
        let mut rows: Vec<_> = (files.iter().zip(&readings))
            .map(|(&file, reading)| {
                reading.score(&query, &mut sheet.rows[file]);
                sheet.rows[file].0.to_vec()
            })
            .collect();
        features::scale(FILE_FEATURES, &mut rows, |row| {
            sources.is_empty() || codebase.role(files[row]) == Role::Source
        });
        let candidates = (files.into_iter().zip(rows).zip(readings))
            .map(|((file, mut features), reading)| {
                // A template or a style sheet that matches far better than any code may pass it all.
                let limit = if codebase.role(file) == Role::Resource {
                    1.25
                } else {
                    1.0
                };
                features
                    .iter_mut()
                    .for_each(|value| *value = value.min(limit));
                Candidate {
                    file,
                    features,
                    reading,
                }
            })
            .collect();
        Self {
            codebase,
            clues,
            query,
            matcher,
            frames,
            linked_lines,
            entries,
            sheet,
            candidates,
        }
    }
}

fn issue_templates(snapshot: &Snapshot) -> String {
    let is_template = |&file: &FileId| {
        snapshot
            .path(file)
            .to_ascii_lowercase()
            .contains("issue_template")
    };
    let templates =
        (snapshot.below(".github").filter(is_template)).chain(snapshot.find("ISSUE_TEMPLATE.md"));
    let texts: Vec<_> = templates
        .take(MAX_TEMPLATES)
        .filter_map(|file| snapshot.read(file).ok())
        .collect();
    texts.join("\n")
}

fn score_roughly(rivals: &[FileId], sheet: &mut Sheet) {
    let parts = ROUGH.map(|(feature, weight)| (feature, weight, sheet.highest(rivals, feature)));
    let rough = |row: &FileRow| -> f32 {
        parts
            .iter()
            .map(|&(feature, weight, best)| weight * (row[feature] / best).min(1.5))
            .sum()
    };
    sheet.rough = sheet.rows.iter().map(rough).collect();
}

/// The best few, with weights that fall steeply from 1.
fn leaders(files: &[FileId], value: impl Fn(FileId) -> f32) -> Vec<(FileId, f32)> {
    let best = best_by(files, LEADERS, value);
    best.iter()
        .map(|&(file, value)| (file, (value / best[0].1).powi(3)))
        .collect()
}

fn choose(sheet: &Sheet, sources: &[FileId], others: [&[FileId]; 2]) -> Vec<FileId> {
    let roughly_best = |files: &[FileId], count| {
        best_by(files, count, |file| sheet.rough[file])
            .into_iter()
            .map(|(file, _)| file)
    };
    let by_quota = |files: &[FileId], rough, quotas: &[(OfFile, usize)]| -> Vec<FileId> {
        let leading = quotas
            .iter()
            .flat_map(|&(feature, count)| sheet.best(files, feature, count));
        roughly_best(files, rough).chain(leading).collect()
    };
    let mut chosen = by_quota(sources, ROUGH_QUOTAS.0, &SOURCE_QUOTAS);
    chosen.extend(
        others
            .iter()
            .flat_map(|files| by_quota(files, ROUGH_QUOTAS.1, &OTHER_QUOTAS)),
    );
    chosen.sort_unstable();
    chosen.dedup();
    // The list has its full length even where few files match.
    if chosen.len() < LISTED {
        let others = others.concat();
        for file in roughly_best(&others, LISTED).chain(sources.iter().chain(&others).copied()) {
            if chosen.len() < LISTED && !chosen.contains(&file) {
                chosen.push(file);
            }
        }
    }
    chosen
}
