//! Gathers the evidence for one report: first from the index, for every file, and then from the
//! text of the few dozen that it favours.

use rayon::prelude::*;

use super::catalogs::{self, Entry};
use super::features::{self, FILE_FEATURES, OfFile};
use super::frames::{self, Located};
use super::messages::Matcher;
use super::paths::Paths;
use super::query::Query;
use super::reading::Reading;
use super::sheet::Sheet;
use super::{LISTED, graph, history, lexical, mentions};
use crate::index::Codebase;
use crate::index::terms::Analyzer;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::report::Report;
use crate::report::clues::Clues;

/// A first, hand-set score, which only chooses the files that are read.
const ROUGH: [(OfFile, f32); 9] = [
    (OfFile::Words, 1.0),
    (OfFile::TopicalWords, 0.5),
    (OfFile::TitleWords, 0.4),
    (OfFile::Coverage, 0.4),
    (OfFile::StemWords, 0.4),
    (OfFile::DefinedWords, 0.3),
    (OfFile::DefinesName, 0.3),
    (OfFile::Subjects, 0.4),
    (OfFile::Churn, 0.3),
];
/// How many source files become candidates for leading in one feature.
const SOURCE_QUOTAS: [(OfFile, usize); 9] = [
    (OfFile::CalledByBest, 4),
    (OfFile::Rough, 40),
    (OfFile::Frame, 8),
    (OfFile::Named, 6),
    (OfFile::DefinesName, 4),
    (OfFile::QuotedWords, 3),
    (OfFile::Shows, 4),
    (OfFile::TestedBy, 3),
    (OfFile::SimilarChanges, 4),
];
const OTHER_QUOTAS: [(OfFile, usize); 3] =
    [(OfFile::Rough, 4), (OfFile::Frame, 3), (OfFile::Named, 3)];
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
        let tests = leaders(&sheet, &with_role(&[Role::Test]), OfFile::Words);
        let guides = leaders(
            &sheet,
            &with_role(&[Role::Test, Role::Doc, Role::Example]),
            OfFile::Words,
        );
        let best = leaders(&sheet, &sources, OfFile::Rough);
        graph::score_tested(codebase, &tests, &sources, &mut sheet);
        history::score_companions(past, &best, &mut sheet);

        let read = |files: &[FileId]| -> Vec<_> {
            let read = |analyzer: &mut _, &file| Reading::of(&snapshot.read(file).unwrap_or_default(), &query, &matcher, analyzer);
            files.par_iter().with_min_len(2).map_init(Analyzer::default, read).collect()
        };
        let callers: Vec<_> = (best.iter().map(|&leader| (leader, OfFile::CalledByBest))).chain(tests.iter().take(3).map(|&test| (test, OfFile::CalledByGuides))).collect();
        let mut files: Vec<_> = callers.iter().map(|((file, _), _)| *file).collect();
        let mut readings = read(&files);
        for (&(caller, feature), reading) in callers.iter().zip(&readings) {
            graph::score_callees(codebase, caller, &reading.telling_calls(&query), feature, &mut sheet);
        }
        let mut rest = choose(&sheet, &sources, [&resources, &others]);
        rest.retain(|file| !files.contains(file));
        files.extend(&rest);
        let ((), more) = rayon::join(
            || {
                graph::score_links(codebase, &files, &best, &guides, &mut sheet);
                lexical::score_candidates(codebase, &clues, &sources, &files, &mut sheet.rows);
            },
            || read(&rest),
        );
        readings.extend(more);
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
            .map(|((file, features), reading)| Candidate {
                file,
                features,
                reading,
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
    for row in &mut sheet.rows {
        row[OfFile::Rough] = parts
            .iter()
            .map(|&(feature, weight, best)| weight * (row[feature] / best).min(1.5))
            .sum();
    }
}

fn leaders(sheet: &Sheet, files: &[FileId], feature: OfFile) -> Vec<(FileId, f32)> {
    let best = sheet.best(files, feature, LEADERS);
    let highest = sheet.highest(&best, feature);
    best.into_iter()
        .map(|file| (file, (sheet.rows[file][feature] / highest).powi(3)))
        .collect()
}

fn choose(sheet: &Sheet, sources: &[FileId], others: [&[FileId]; 2]) -> Vec<FileId> {
    let by_quota = |files: &[FileId], quotas: &[(OfFile, usize)]| -> Vec<FileId> {
        quotas
            .iter()
            .flat_map(|&(feature, count)| sheet.best(files, feature, count))
            .collect()
    };
    let mut chosen = by_quota(sources, &SOURCE_QUOTAS);
    chosen.extend(
        others
            .iter()
            .flat_map(|files| by_quota(files, &OTHER_QUOTAS)),
    );
    chosen.sort_unstable();
    chosen.dedup();
    // The list has its full length even where few files match.
    let spare = sheet.best(&others.concat(), OfFile::Rough, LISTED);
    for &file in spare
        .iter()
        .chain(sources)
        .chain(others.into_iter().flatten())
    {
        if chosen.len() >= LISTED {
            break;
        } else if !chosen.contains(&file) {
            chosen.push(file);
        }
    }
    chosen
}
