//! The files that a report points at outright: by a path, a stack frame or a name that they define.

use super::feature_table::FeatureTable;
use super::features::OfFile;
use super::frames::Located;
use super::lexical::stem;
use super::paths::Paths;
use super::query::rarity;
use crate::index::terms::{Term, parts};
use crate::index::{Codebase, Field};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::clues::{Clues, Zone};
use crate::report::names::Name;
use crate::util::text::WordList;

const MAX_PLACES: usize = 200;
/// A path or a name that fits more files than this points at none of them.
const MAX_NAMESAKES: usize = 30;

/// A name that more source files hold is not rare.
const MAX_USERS: usize = 10;

/// Returns the lines that the report links to.
pub fn score_places(clues: &Clues, paths: &Paths, table: &mut FeatureTable) -> Vec<(FileId, u32)> {
    let mut lines = Vec::new();
    for place in clues.places.iter().take(MAX_PLACES) {
        let files = paths.matching(&place.path);
        for &file in files.iter().filter(|_| files.len() <= MAX_NAMESAKES) {
            let named = &mut table.rows[file][OfFile::Named];
            *named = named.max(1.0 / files.len() as f32);
            lines.extend(place.line.map(|line| (file, line)));
            if files.len() <= 2 {
                table.explain(file, OfFile::Named, "the report names this file".into());
            }
        }
    }
    lines
}

pub fn score_frames(frames: &[Located], table: &mut FeatureTable) {
    let mut innermost_first: Vec<_> = frames.iter().collect();
    innermost_first.sort_by_key(|frame| frame.rank);
    for frame in innermost_first {
        let row = &mut table.rows[frame.file];
        row[OfFile::Frame] = row[OfFile::Frame].max(closeness(frame));
        row[OfFile::FirstFrame] = row[OfFile::FirstFrame].max(f32::from(frame.rank == 0));
        row[OfFile::InTrace] = 1.0;
        table.explain(frame.file, OfFile::Frame, frame_reason(frame));
    }
}

pub fn closeness(frame: &Located) -> f32 {
    2.0 / (2.0 + frame.rank as f32)
}

pub fn frame_reason(frame: &Located) -> String {
    match &frame.quote {
        Some(code) => format!("holds the text “{}”", crate::util::text::clip(code, 60)),
        None => format!("frame {} of the stack trace", frame.rank + 1),
    }
}

pub fn score_names(codebase: &Codebase, clues: &Clues, table: &mut FeatureTable) {
    for name in &clues.names {
        let files = definers(codebase, &name.name);
        let holders = codebase.files_with(Field::Text, &name.name);
        let rarity = rarity(holders.len(), table.rows.len());
        let is_source = |file: &&FileId| codebase.role(**file) == Role::Source;
        let users: Vec<_> = holders.iter().filter(is_source).collect();
        let is_compound = parts(&name.name).nth(1).is_some();
        if users.len() <= MAX_USERS && (is_compound || name.zone == Zone::Span) {
            for &&file in &users {
                table.rows[file][OfFile::UsesRareName] +=
                    prominence(name.zone) / users.len() as f32;
                if is_compound && users.len() <= 3 && !files.contains(&file) {
                    table.explain(file, OfFile::UsesRareName, format!("uses `{}`", name.name));
                }
            }
        }
        let members = members(codebase, name, &files);
        if let (Some(owner), 1..=2) = (&name.owner, members.len()) {
            for &file in &members {
                table.rows[file][OfFile::DefinesMember] +=
                    prominence(name.zone) / members.len() as f32;
                table.explain(
                    file,
                    OfFile::DefinesName,
                    format!("defines `{owner}.{}`", name.name),
                );
            }
        }
        // The report's `len` or `key` is hardly the one that some file here defines.
        let is_everyday = !is_compound
            && members.is_empty()
            && is_everyday(&name.name, holders.len(), table.rows.len());
        if is_everyday || !(1..=MAX_NAMESAKES).contains(&files.len()) {
            continue;
        }
        let feature = match name.zone {
            Zone::Title | Zone::Span | Zone::Prose => OfFile::DefinesProseName,
            Zone::Block => OfFile::DefinesCodeName,
        };
        for &file in &files {
            let share = 1.0 / files.len() as f32;
            let rarest = &mut table.rows[file][OfFile::DefinesRarestName];
            *rarest = rarest.max(prominence(name.zone) * rarity * share.sqrt());
            table.rows[file][feature] += share;
            table.rows[file][OfFile::DefinesName] += share * prominence(name.zone);
            if files.len() <= 3 {
                table.explain(
                    file,
                    OfFile::DefinesName,
                    format!("defines `{}`", name.name),
                );
            }
        }
    }
}

/// Of a name of one word.
fn is_everyday(name: &str, holders: usize, files: usize) -> bool {
    static OF_ANY_PROGRAM: WordList = WordList::new(
        "len key keys value values of get set map list dict str int range print main test name type data item items size length new log",
    );
    OF_ANY_PROGRAM.contains(name)
        || (name.starts_with(char::is_lowercase) && holders > 30 && holders * 5 > files)
}

pub fn prominence(zone: Zone) -> f32 {
    match zone {
        Zone::Title => 1.0,
        Zone::Span => 0.6,
        Zone::Prose => 0.5,
        Zone::Block => 0.3,
    }
}

fn definers(codebase: &Codebase, name: &str) -> Vec<FileId> {
    let files = codebase
        .postings(Term::defining(name))
        .into_iter()
        .map(|(file, _)| file);
    files
        .filter(|&file| codebase.role(file) == Role::Source)
        .collect()
}

/// Those of a name's definers that also define its owner, or are the module of that name.
fn members(codebase: &Codebase, name: &Name, files: &[FileId]) -> Vec<FileId> {
    let Some(owner) = name.owner.as_deref().filter(|_| !files.is_empty()) else {
        return Vec::new();
    };
    let owners: foldhash::HashSet<_> = definers(codebase, owner).into_iter().collect();
    let is_module =
        |file| Term::lowercase(stem(codebase.snapshot().path(file))) == Term::lowercase(owner);
    files
        .iter()
        .copied()
        .filter(|&file| owners.contains(&file) || is_module(file))
        .collect()
}
