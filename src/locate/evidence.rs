//! Gathers the evidence for one report: first from the index, for every file, and then from the
//! text of the few dozen that it favours.

use rayon::prelude::*;

use super::catalogs::{self, CatalogText};
use super::feature_table::FeatureTable;
use super::features::{self, FILE_FEATURES, OfFile};
use super::frames::{self, Located};
use super::line_matches::LineMatches;
use super::messages::Matcher;
use super::paths::Paths;
use super::query::Query;
use super::releases::ReleaseEvidence;
use super::shortlist::{self, FilesByRole, leaders};
use super::{areas, copies, graph, history, lexical, mentions, quoted};
use crate::index::Codebase;
use crate::index::terms::Analyzer;
use crate::repo::releases::Releases;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::report::Report;
use crate::report::clues::Clues;

/// Below this a report is vague. Two common words in the title reach it, and so does one rare one.
const ENOUGH_SUBSTANCE: f32 = 0.9;

/// Scaled features are capped at 1, but a resource's at this, so that a template or a style sheet
/// that matches far better than any code can come first.
const RESOURCE_LIMIT: f32 = 1.25;
const MAX_TEMPLATES: usize = 20;

pub struct Evidence<'a> {
    pub(super) codebase: &'a Codebase,
    pub(super) clues: Clues,
    pub(super) query: Query,
    pub(super) substance: f32,
    /// Whether too few of its words are the repository's for the scores to mean much.
    pub(super) is_thin: bool,
    pub(super) frames: Vec<Located>,
    pub(super) from_releases: ReleaseEvidence,
    pub(super) linked_lines: Vec<(FileId, u32)>,
    pub(super) catalog_texts: Vec<CatalogText>,
    /// Sorted. They lie in a folder that a label or a form names.
    pub(super) in_named_area: Vec<FileId>,
    pub(super) table: FeatureTable,
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub file: FileId,
    /// Scaled, in the order of [`FILE_FEATURES`].
    pub features: Vec<f32>,
    /// That of the index, unless it has turned out to be a copy of others.
    pub role: Role,
    pub(super) matches: LineMatches,
}

impl<'a> Evidence<'a> {
    pub fn gather(codebase: &'a Codebase, report: &Report, releases: &Releases) -> Self {
        let snapshot = codebase.snapshot();
        let (commits, (clues, query, mut table)) = rayon::join(
            || codebase.history(),
            || {
                let clues = Clues::from_report(report, &issue_templates(snapshot));
                let query = Query::new(codebase, &clues);
                let mut table = FeatureTable::new(snapshot.files().len());
                lexical::score_words(codebase, &query, &mut table.rows);
                lexical::score_paths(codebase, &query, &mut table.rows);
                (clues, query, table)
            },
        );
        let matcher = Matcher::new(&clues);
        let paths = Paths::new(snapshot);
        let mut frames = frames::locate(codebase, &paths, &clues.traces);
        if frames.is_empty() {
            frames = quoted::locate(codebase, &clues.quoted_code);
        }
        let from_releases = ReleaseEvidence::gather(releases, snapshot, &mut frames);
        let linked_lines = mentions::score_places(&clues, &paths, &mut table);
        mentions::score_frames(&frames, &mut table);
        mentions::score_names(codebase, &clues, &mut table);
        history::score(commits, &query, &mut table);

        let by_role = FilesByRole::new(codebase);
        let catalog_texts = catalogs::score(codebase, &matcher, &by_role.resources, &mut table);
        shortlist::score_roughly(&by_role, &mut table);
        let by_words = |files| leaders(files, |file| table.rows[file][OfFile::Words]);
        let tests = by_words(&by_role.tests);
        let guides = by_words(&by_role.guides);
        let best = leaders(&by_role.sources, |file| table.rough[file]);
        graph::score_tested(codebase, &tests, &by_role.sources, &mut table);
        history::score_companions(commits, &guides, &mut table);

        let in_named_area = areas::files_in(snapshot, &by_role.sources, &report.areas());
        let files = shortlist::choose(&table, &by_role, [&from_releases.changed, &in_named_area]);
        let ((), all_matches) = rayon::join(
            || {
                graph::score_links(codebase, &files, &best, &mut table);
                graph::score_folders(codebase, &files, &mut table);
                let rows = &mut table.rows;
                lexical::score_candidates(codebase, &clues, &query, &by_role.sources, &files, rows);
            },
            || read_all(snapshot, &files, &query, &matcher),
        );
        for (&file, matches) in files.iter().zip(&all_matches) {
            matches.score(&query, &mut table.rows[file]);
        }
        let role = |(&file, is_copy)| match codebase.role(file) {
            Role::Source if is_copy => Role::Generated,
            role => role,
        };
        let roles: Vec<_> = files
            .iter()
            .zip(copies::find(&all_matches))
            .map(role)
            .collect();
        let rows = scaled_rows(&roles, &files, &table);
        let candidates: Vec<_> = files
            .into_iter()
            .zip(rows)
            .zip(all_matches)
            .zip(roles)
            .map(|(((file, features), matches), role)| Candidate {
                role,
                file,
                features,
                matches,
            })
            .collect();
        Self {
            is_thin: query.substance() < ENOUGH_SUBSTANCE
                && candidates
                    .iter()
                    .all(|candidate| candidate.pointer() < 0.25),
            substance: query.substance(),
            codebase,
            clues,
            query,
            frames,
            from_releases,
            linked_lines,
            catalog_texts,
            in_named_area,
            table,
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
) -> Vec<LineMatches> {
    let read = |analyzer: &mut _, &file| {
        let text = snapshot.read(file).unwrap_or_default();
        LineMatches::find(&text, query, matcher, analyzer)
    };
    let files = files.par_iter().with_min_len(4);
    files.map_init(Analyzer::default, read).collect()
}

fn scaled_rows(roles: &[Role], files: &[FileId], table: &FeatureTable) -> Vec<Vec<f32>> {
    let has_source = roles.contains(&Role::Source);
    let mut rows: Vec<_> = files
        .iter()
        .map(|&file| table.rows[file].0.to_vec())
        .collect();
    features::scale(FILE_FEATURES, &mut rows, |row| {
        !has_source || roles[row] == Role::Source
    });
    for (row, &role) in rows.iter_mut().zip(roles) {
        let limit = if role == Role::Resource {
            RESOURCE_LIMIT
        } else {
            1.0
        };
        row.iter_mut().for_each(|value| *value = value.min(limit));
    }
    rows
}

impl Candidate {
    /// How far the report singles it out with no help from the words around it.
    pub(super) fn pointer(&self) -> f32 {
        let value = |feature: OfFile| self.features[feature as usize];
        // A trace names every one of its files, so only their order tells them apart.
        let place = if value(OfFile::Frame) > 0.0 {
            value(OfFile::Frame)
        } else {
            value(OfFile::Named)
        };
        place.max(value(OfFile::Emits)).max(value(OfFile::Shows))
    }
}
