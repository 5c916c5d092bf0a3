//! `find_symbol`: a name's definitions with their code, and where it is used.

use std::ops::ControlFlow;

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Page, grep};
use crate::index::symbols::{Language, Symbol, declared};
use crate::index::terms::{Analyzer, Term, identifiers};
use crate::index::{Codebase, Field};
use crate::repo::snapshot::FileId;

const MAX_DEFINITIONS: usize = 20;
const DEFINITIONS_WITH_CODE: usize = 3;
const CODE_LINES: u32 = 150;
const MAX_USES: usize = 15;
const USES_PER_FILE: usize = 4;

pub fn run(
    codebase: &Codebase,
    search_order: &[FileId],
    name: &str,
    page: &mut Page,
) -> Result<(), String> {
    let name = dotted(name);
    let short_name = name.rsplit('.').next().unwrap_or(&name);
    let files = holders(codebase, search_order, short_name);
    let worth_parsing = worth_parsing(codebase, &files, short_name);
    let mut found = definitions(codebase, &worth_parsing, &name);
    // The qualifier may be a module or a subclass, which a file's outline does not spell.
    if found.is_empty() && short_name != name {
        found = definitions(codebase, &worth_parsing, short_name);
    }
    if found.is_empty() {
        page.note(&format!("No definition of {name} was found."));
    }
    show_definitions(codebase, &found, page);
    show_uses(codebase, &files, short_name, &found, page)
}

/// `Cart::total()` and `Cart#total` as `Cart.total`.
fn dotted(name: &str) -> String {
    let name = name.split('(').next().unwrap_or(name).trim();
    let name = name.rsplit(' ').next().unwrap_or(name);
    name.replace("::", ".")
        .replace("->", ".")
        .replace(['#', '\\'], ".")
}

/// The files that hold the name, by the word index, so that no other file need be parsed.
pub(super) fn holders(
    codebase: &Codebase,
    search_order: &[FileId],
    short_name: &str,
) -> Vec<FileId> {
    let words = identifiers(short_name).map(|(_, word)| word);
    let indexed = words.filter(|word| Analyzer::default().whole(word).is_some());
    let Some(word) = indexed.max_by_key(|word| word.len()) else {
        // A name such as `_` or `$` has no term, so any file may hold it.
        return search_order.to_vec();
    };
    let holders: HashSet<_> = codebase.files_with(Field::Text, word).into_iter().collect();
    search_order
        .iter()
        .copied()
        .filter(|file| holders.contains(file))
        .collect()
}

/// Leaves out of `holders` the C and C++ files whose outline cannot have the name.
pub(super) fn worth_parsing(
    codebase: &Codebase,
    holders: &[FileId],
    short_name: &str,
) -> Vec<FileId> {
    let postings = codebase.postings(Term::declaring(short_name));
    let declaring: HashSet<_> = postings.into_iter().map(|(file, _)| file).collect();
    let is_ruled_out = |file: &FileId| {
        !declaring.contains(file)
            && declared::covers(short_name)
            && Language::from_path(codebase.snapshot().path(*file))
                .is_some_and(Language::is_c_family)
    };
    holders
        .iter()
        .copied()
        .filter(|file| !is_ruled_out(file))
        .collect()
}

pub(super) fn definitions(
    codebase: &Codebase,
    files: &[FileId],
    name: &str,
) -> Vec<(FileId, Symbol)> {
    let is_match = |symbol: &&Symbol| {
        symbol
            .name
            .strip_suffix(name)
            .is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
    };
    let in_file = |&file: &FileId| -> Vec<_> {
        let outline = codebase.outline(file);
        outline
            .symbols
            .iter()
            .filter(is_match)
            .map(|symbol| (file, symbol.clone()))
            .collect()
    };
    let batches = files
        .chunks(8)
        .flat_map(|batch| batch.par_iter().flat_map_iter(in_file).collect::<Vec<_>>());
    batches.take(MAX_DEFINITIONS + 1).collect()
}

fn show_definitions(codebase: &Codebase, found: &[(FileId, Symbol)], page: &mut Page) {
    let lines_each = CODE_LINES / found.len().clamp(1, DEFINITIONS_WITH_CODE) as u32;
    for (rank, (file, symbol)) in found.iter().enumerate() {
        let path = codebase.snapshot().path(*file);
        let Symbol {
            name,
            start_line,
            end_line,
            ..
        } = symbol;
        if rank == MAX_DEFINITIONS
            || !page.line(&format!("{path}: {name} (lines {start_line}-{end_line})"))
        {
            return page
                .note("[Cut: there are more definitions. Qualify the name, as in Cart.total.]");
        }
        if rank < DEFINITIONS_WITH_CODE {
            let text = codebase.snapshot().read(*file).unwrap_or_default();
            let last = (*end_line).min(start_line + lines_each - 1);
            let next = page
                .code(path, &text, *start_line, last)
                .unwrap_or(last + 1);
            if next <= *end_line {
                page.note(&format!("[Cut: read_file has lines {next}-{end_line}.]"));
            }
        }
    }
}

fn show_uses(
    codebase: &Codebase,
    files: &[FileId],
    short_name: &str,
    definitions: &[(FileId, Symbol)],
    page: &mut Page,
) -> Result<(), String> {
    let matcher = grep::matcher_builder()
        .word(true)
        .fixed_strings(true)
        .build(short_name)
        .map_err(|_| "A name cannot span lines.")?;
    let mut shown = 0;
    let flow = grep::search(codebase, &matcher, files, usize::MAX, |mut hits| {
        hits.lines.retain(|(line, _)| {
            !(definitions.iter()).any(|(file, symbol)| {
                *file == hits.file && (symbol.start_line..=symbol.end_line).contains(line)
            })
        });
        hits.total = hits.lines.len();
        hits.lines.truncate(USES_PER_FILE);
        if hits.total == 0 {
            return ControlFlow::Continue(());
        } else if shown >= MAX_USES || (shown == 0 && !page.line("\nMentioned in:")) {
            return ControlFlow::Break(());
        }
        shown += hits.lines.len();
        grep::show(codebase, &hits, page)
    });
    if flow.is_break() {
        page.note("[Cut: there are more mentions; grep with a path finds them.]");
    } else if shown == 0 {
        page.note("It is mentioned nowhere else.");
    }
    Ok(())
}
