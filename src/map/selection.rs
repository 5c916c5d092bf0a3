//! Chooses the files that the map shows. Only these are parsed, so the choice rests on paths,
//! lengths and the word index.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::index::imports::{Resolver, ancestors, import_name, split_folder};
use crate::index::symbols::Language;
use crate::index::{Codebase, Field};
use crate::locate::Suspects;
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;

/// One file is picked for each so many tokens. With fewer, a file would show little more than its
/// path.
const TOKENS_PER_FILE: usize = 160;
const FEWEST_FILES: usize = 4;
const MOST_FILES: usize = 40;
/// How many of the longest files are looked up in the word index.
const SHORTLIST: usize = 400;
/// Neighbours are sought around this many suspects.
const LEADING_SUSPECTS: usize = 3;
const MOST_SUSPECTS: usize = 8;
const LEAST_CHANCE: f64 = 0.05;
/// How many possible importers of each leading suspect are parsed to confirm the import.
const IMPORTERS_CHECKED: usize = 4;
const ENTRY_POINTS: [&str; 6] = ["main", "lib", "index", "app", "cli", "server"];

pub(super) struct Pick {
    pub file: FileId,
    pub reason: PickReason,
}

/// Each number is the rank of a suspect, from 1.
#[derive(Clone, Copy)]
pub(super) enum PickReason {
    Suspect(usize),
    ImportedBy(usize),
    Imports(usize),
    Key,
}

impl Pick {
    pub fn is_suspect(&self) -> bool {
        matches!(self.reason, PickReason::Suspect(_))
    }
}

/// Each file's length in words, or 0 if it is not the project's own source code.
pub(super) fn source_lengths(codebase: &Codebase) -> Vec<u32> {
    let snapshot = codebase.snapshot();
    (0..snapshot.files().len())
        .map(|file| match codebase.role(file) {
            Role::Source => codebase.length(file),
            _ => 0,
        })
        .collect()
}

/// Suspects, then their neighbours, then key files, for as long as the budget has room.
pub(super) fn pick(
    codebase: &Codebase,
    resolver: &Resolver,
    lengths: &[u32],
    suspects: Option<&Suspects>,
    budget: usize,
) -> Vec<Pick> {
    let max_files = (budget / TOKENS_PER_FILE).clamp(FEWEST_FILES, MOST_FILES);
    let mut picks = Vec::new();
    if let Some(suspects) = suspects {
        let (for_suspects, for_neighbours) = if suspects.vague {
            (max_files / 2, 0)
        } else {
            (likely(suspects).min(max_files * 3 / 5 + 1), max_files)
        };
        picks.extend(
            (1..=for_suspects)
                .zip(&suspects.files)
                .map(|(rank, suspect)| Pick {
                    file: suspect.file,
                    reason: PickReason::Suspect(rank),
                }),
        );
        parse_all(codebase, &picks);
        if for_neighbours > 0 {
            let neighbours = neighbours(codebase, resolver, lengths, &picks, suspects);
            add_new(&mut picks, neighbours, max_files);
        }
    }
    // Beside good suspects, files that have nothing to do with the report are noise.
    let is_placed = suspects.is_some_and(|suspects| !suspects.vague) && picks.len() >= FEWEST_FILES;
    if picks.len() < max_files && !is_placed {
        let key_files = key_files(codebase, lengths).into_iter();
        add_new(
            &mut picks,
            key_files.map(|file| Pick {
                file,
                reason: PickReason::Key,
            }),
            max_files,
        );
    }
    parse_all(codebase, &picks);
    picks
}

/// How many suspects are worth an outline.
fn likely(suspects: &Suspects) -> usize {
    let count = suspects
        .files
        .iter()
        .filter(|suspect| suspect.score >= LEAST_CHANCE)
        .count();
    count.clamp(LEADING_SUSPECTS, MOST_SUSPECTS)
}

fn add_new(picks: &mut Vec<Pick>, candidates: impl IntoIterator<Item = Pick>, max_files: usize) {
    for candidate in candidates {
        if picks.len() < max_files && picks.iter().all(|pick| pick.file != candidate.file) {
            picks.push(candidate);
        }
    }
}

fn parse_all(codebase: &Codebase, picks: &[Pick]) {
    picks
        .par_iter()
        .for_each(|pick| drop(codebase.outline(pick.file)));
}

/// Source files one import away from a leading suspect. Those that the locator also ranked come
/// first, then those near the suspect.
fn neighbours(
    codebase: &Codebase,
    resolver: &Resolver,
    lengths: &[u32],
    picks: &[Pick],
    suspects: &Suspects,
) -> Vec<Pick> {
    let snapshot = codebase.snapshot();
    let is_new_source =
        |&file: &FileId| lengths[file] > 0 && picks.iter().all(|pick| pick.file != file);
    let mut found = Vec::new();
    for (rank, suspect) in (1..=LEADING_SUSPECTS).zip(picks) {
        let path = snapshot.path(suspect.file);
        let order = |&file: &FileId| {
            let ranked = suspects.files.iter().position(|ranked| ranked.file == file);
            let mut around = ancestors(split_folder(path).0);
            let distance = around.position(|folder| snapshot.path(file).starts_with(folder));
            (
                ranked.unwrap_or(usize::MAX),
                distance,
                Reverse(lengths[file]),
            )
        };
        let best = |mut files: Vec<FileId>| {
            files.retain(is_new_source);
            files.sort_by_cached_key(order);
            files
        };
        let imported = best(resolver.imported_by(suspect.file)).into_iter();
        let importers: Vec<FileId> = best(likely_importers(codebase, path))
            .into_par_iter()
            .take(IMPORTERS_CHECKED)
            .filter(|&file| resolver.imported_by(file).contains(&suspect.file))
            .collect();
        let imported = imported
            .map(|file| (file, PickReason::ImportedBy(rank)))
            .enumerate();
        let importers = importers
            .into_iter()
            .map(|file| (file, PickReason::Imports(rank)))
            .enumerate();
        // Counting places in each list gives every suspect, and both directions, a turn.
        found.extend(imported.chain(importers).map(|(place, (file, reason))| {
            ((order(&file).0, place + rank), Pick { file, reason })
        }));
    }
    found.sort_by_key(|&(order, _)| order);
    found.into_iter().map(|(_, pick)| pick).collect()
}

/// Files whose import lines name this one. A name such as `utils` is shared by many, so a file
/// from another folder must name the folder too.
fn likely_importers(codebase: &Codebase, path: &str) -> Vec<FileId> {
    let name = import_name(path);
    let mut files = codebase.files_with(Field::Import, name);
    let parent = ancestors(split_folder(path).0).find(|folder| split_folder(folder).1 != name);
    let parent = parent.unwrap_or_default();
    let parent_name = split_folder(parent).1;
    if !["", "src", "lib"].contains(&parent_name) {
        let mut name_parent = codebase.files_with(Field::Import, parent_name);
        name_parent.sort_unstable();
        files.retain(|file| {
            name_parent.binary_search(file).is_ok()
                || codebase.snapshot().path(*file).starts_with(parent)
        });
    }
    files
}

/// Files that are long and much imported, best first, and spread over the folders.
fn key_files(codebase: &Codebase, lengths: &[u32]) -> Vec<FileId> {
    let snapshot = codebase.snapshot();
    let mut shortlist: Vec<FileId> = (0..lengths.len())
        .filter(|&file| lengths[file] > 0)
        .collect();
    shortlist.sort_by_key(|&file| Reverse(lengths[file]));
    shortlist.truncate(SHORTLIST);

    let score = |file: FileId| {
        let path = snapshot.path(file);
        let importers = likely_importers(codebase, path).into_iter();
        let importers = importers
            .filter(|&other| other != file && lengths[other] > 0)
            .count();
        let stem = split_folder(path).1.split('.').next().unwrap_or_default();
        let is_entry_point = ENTRY_POINTS.contains(&stem) && path.matches('/').count() <= 2;
        let popularity = 1.0 + importers as f64 + if is_entry_point { 10.0 } else { 0.0 };
        // A file that cannot be parsed has only its path to show.
        let importance = if Language::from_path(path).is_some() {
            1.0
        } else {
            0.3
        };
        importance * (popularity * f64::from(lengths[file])).sqrt()
    };
    let mut scored: Vec<(f64, FileId)> = shortlist
        .par_iter()
        .map(|&file| (score(file), file))
        .collect();
    let sort = |scored: &mut [(f64, FileId)]| scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    sort(&mut scored);
    let mut taken_from: HashMap<&str, f64> = HashMap::default();
    for (score, file) in &mut scored {
        let taken = taken_from
            .entry(split_folder(snapshot.path(*file)).0)
            .or_default();
        *score /= 1.0 + *taken / 2.0;
        *taken += 1.0;
    }
    sort(&mut scored);
    scored.into_iter().map(|(_, file)| file).collect()
}
