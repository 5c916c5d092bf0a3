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
use super::releases::ReleaseEvidence;
use super::sheet::FeatureTable;
use super::shortlist::{self, Kinds, leaders};
use super::{graph, history, lexical, mentions};
use crate::index::Codebase;
use crate::index::terms::Analyzer;
use crate::repo::releases::Releases;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::report::Report;
use crate::report::clues::Clues;

/// A template or a style sheet that matches far better than any code may pass it all.
const RESOURCE_LIMIT: f32 = 1.25;
const MAX_TEMPLATES: usize = 20;

pub struct Evidence<'a> {
    pub(super) codebase: &'a Codebase,
    pub(super) clues: Clues,
    pub(super) query: Query,
    pub(super) substance: f32,
    pub(super) matcher: Matcher,
    pub(super) frames: Vec<Located>,
    pub(super) from_releases: ReleaseEvidence,
    pub(super) linked_lines: Vec<(FileId, u32)>,
    pub(super) entries: Vec<Entry>,
    pub(super) sheet: FeatureTable,
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub file: FileId,
    /// Scaled, in the order of [`FILE_FEATURES`].
    pub features: Vec<f32>,
    pub(super) reading: Reading,
}

impl<'a> Evidence<'a> {
    pub fn gather(codebase: &'a Codebase, report: &Report, releases: &Releases) -> Self {
        let snapshot = codebase.snapshot();
        let (past, (clues, query, mut sheet)) = rayon::join(
            || codebase.history(),
            || {
                let clues = Clues::from_report(report, &issue_templates(snapshot));
                let query = Query::new(codebase, &clues);
                let mut sheet = FeatureTable::new(snapshot.files().len());
                lexical::score_words(codebase, &query, &mut sheet.rows);
                lexical::score_paths(codebase, &query, &mut sheet.rows);
                (clues, query, sheet)
            },
        );
        let matcher = Matcher::new(&clues);
        let paths = Paths::new(snapshot);
        let mut frames = frames::locate(codebase, &paths, &clues.traces);
        let from_releases = ReleaseEvidence::gather(releases, snapshot, &mut frames);
        let linked_lines = mentions::score_places(&clues, &paths, &mut sheet);
        mentions::score_frames(&frames, &mut sheet);
        mentions::score_names(codebase, &clues, &mut sheet);
        history::score(past, &query, &mut sheet);

        let kinds = Kinds::of(codebase);
        let entries = catalogs::score(codebase, &matcher, &kinds.resources, &mut sheet);
        shortlist::score_roughly(&kinds, &mut sheet);
        let by_words = |files| leaders(files, |file| sheet.rows[file][OfFile::Words]);
        let tests = by_words(&kinds.tests);
        let guides = by_words(&kinds.guides);
        let best = leaders(&kinds.sources, |file| sheet.rough[file]);
        graph::score_tested(codebase, &tests, &kinds.sources, &mut sheet);
        history::score_companions(past, &guides, &mut sheet);

        let files = shortlist::choose(&sheet, &kinds, &from_releases.changed);
        let ((), readings) = rayon::join(
            || {
                graph::score_links(codebase, &files, &best, &mut sheet);
                graph::score_folders(codebase, &files, &mut sheet);
                let rows = &mut sheet.rows;
                lexical::score_candidates(codebase, &clues, &query, &kinds.sources, &files, rows);
            },
            || read_all(snapshot, &files, &query, &matcher),
        );
        for (&file, reading) in files.iter().zip(&readings) {
            reading.score(&query, &mut sheet.rows[file]);
        }
        let rows = scaled_rows(codebase, &files, &sheet);
        let candidates = files
            .into_iter()
            .zip(rows)
            .zip(readings)
            .map(|((file, features), reading)| Candidate {
                file,
                features,
                reading,
            })
            .collect();
        Self {
            substance: query.substance(),
            codebase,
            clues,
            query,
            matcher,
            frames,
            from_releases,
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
    let templates = snapshot
        .below(".github")
        .filter(is_template)
        .chain(snapshot.find("ISSUE_TEMPLATE.md"));
    let texts: Vec<_> = templates
        .take(MAX_TEMPLATES)
        .filter_map(|file| snapshot.read(file).ok())
        .collect();
    texts.join("\n")
}

fn read_all(
    snapshot: &Snapshot,
    files: &[FileId],
    query: &Query,
    matcher: &Matcher,
) -> Vec<Reading> {
    let read = |analyzer: &mut _, &file| {
        let text = snapshot.read(file).unwrap_or_default();
        Reading::of(&text, query, matcher, analyzer)
    };
    let files = files.par_iter().with_min_len(4);
    files.map_init(Analyzer::default, read).collect()
}

fn scaled_rows(codebase: &Codebase, files: &[FileId], sheet: &FeatureTable) -> Vec<Vec<f32>> {
    let roles: Vec<_> = files.iter().map(|&file| codebase.role(file)).collect();
    let has_source = roles.contains(&Role::Source);
    let mut rows: Vec<_> = files
        .iter()
        .map(|&file| sheet.rows[file].0.to_vec())
        .collect();
    features::scale(FILE_FEATURES, &mut rows, |row| {
        !has_source || roles[row] == Role::Source
    });
    for (row, role) in rows.iter_mut().zip(roles) {
        let limit = if role == Role::Resource {
            RESOURCE_LIMIT
        } else {
            1.0
        };
        row.iter_mut().for_each(|value| *value = value.min(limit));
    }
    rows
}
