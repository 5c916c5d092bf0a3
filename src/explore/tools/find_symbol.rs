//! `find_symbol`: a name's definitions with their code, and where it is used.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Page, grep};
use crate::index::symbols::{Language, Symbol, SymbolKind, declared, outline_name};
use crate::index::terms::{Analyzer, Term, identifiers};
use crate::index::{Codebase, Field, seems_to_define};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;

/// A common name in a large repository could have thousands of files parsed.
pub const TIME_LIMIT: Duration = Duration::from_secs(20);
const MAX_DEFINITIONS: usize = 20;
const DEFINITIONS_WITH_CODE: usize = 3;
const CODE_LINES: u32 = 150;
const MAX_FILES_READ: usize = 100;
const MAX_USES: usize = 15;
const USES_PER_FILE: usize = 4;
const OUT_OF_TIME: &str = "[Cut: the search ran out of time. grep with a path finds the rest.]";

pub fn run(
    codebase: &Codebase,
    search_order: &[FileId],
    name: &str,
    deadline: Instant,
    page: &mut Page,
) -> Result<(), String> {
    let name = outline_name(name).ok_or("That holds no name. Give one such as Cart.total.")?;
    let short_name = name.rsplit('.').next().unwrap_or(&name);
    let files = holders(codebase, search_order, short_name);
    let worth_parsing = worth_parsing(codebase, &files, short_name);
    let (found, is_late) = definitions(codebase, &worth_parsing, &name, deadline);
    let found = if found.is_empty() && !is_late {
        by_their_look(codebase, &files, short_name)
    } else {
        found
    };
    if found.is_empty() && !is_late {
        // A definition in a form that we do not know is then among the mentions.
        page.note(&format!("No outline has {name}."));
    }
    show_definitions(codebase, &found, page);
    if is_late {
        return Err(OUT_OF_TIME.into());
    }
    show_uses(codebase, &files, short_name, &found, deadline, page)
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

/// The definitions that share the longest ending with `name`, since its first parts may be a
/// package or a subclass, which an outline does not spell. Also tells whether time ran out.
pub(super) fn definitions(
    codebase: &Codebase,
    files: &[FileId],
    name: &str,
    deadline: Instant,
) -> (Vec<(FileId, Symbol)>, bool) {
    let shared_parts = |symbol: &Symbol| {
        let pairs = symbol.name.rsplit('.').zip(name.rsplit('.'));
        pairs.take_while(|(theirs, ours)| theirs == ours).count()
    };
    let all_parts = name.split('.').count();
    let mut found = Vec::new();
    let mut best = 1;
    for batch in files.chunks(8) {
        if best == all_parts && found.len() > MAX_DEFINITIONS {
            break;
        } else if Instant::now() >= deadline {
            return (found, true);
        }
        let outlines: Vec<_> = batch
            .par_iter()
            .map(|&file| (file, codebase.outline(file)))
            .collect();
        for (file, outline) in outlines {
            for symbol in &outline.symbols {
                let parts = shared_parts(symbol);
                if parts > best {
                    best = parts;
                    found.clear();
                }
                if parts == best && found.len() <= MAX_DEFINITIONS {
                    found.push((file, symbol.clone()));
                }
            }
        }
    }
    (found, false)
}

/// The lines that look like its definition, in files that have no outline or only part of one. Each
/// is taken to run to the next line that is indented no deeper.
fn by_their_look(codebase: &Codebase, files: &[FileId], name: &str) -> Vec<(FileId, Symbol)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let in_file = |&file: &FileId| {
        let text = codebase.snapshot().read_with_secrets(file).ok()?;
        let mut lines = (1..).zip(text.lines());
        let (start_line, first) =
            lines.find(|(_, line)| line.contains(name) && seems_to_define(line, name))?;
        let body = lines.filter(|(_, line)| !line.trim().is_empty());
        let inside =
            body.take_while(|(_, line)| indent(line) > indent(first) || line.trim() == "{");
        let end_line = inside.last().map_or(start_line, |(number, _)| number);
        let symbol = Symbol {
            name: format!("{name}, by its look"),
            kind: SymbolKind::Function,
            start_line,
            end_line,
            signature: String::new(),
        };
        Some((file, symbol))
    };
    let code = files
        .iter()
        .filter(|&&file| codebase.role(file) != Role::Doc);
    code.take(MAX_FILES_READ)
        .filter_map(in_file)
        .take(DEFINITIONS_WITH_CODE)
        .collect()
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
    deadline: Instant,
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
        if Instant::now() >= deadline {
            return ControlFlow::Break(());
        } else if hits.total == 0 {
            return ControlFlow::Continue(());
        } else if shown >= MAX_USES || (shown == 0 && !page.line("\nMentioned in:")) {
            return ControlFlow::Break(());
        }
        shown += hits.lines.len().min(USES_PER_FILE);
        grep::show(codebase, &hits, USES_PER_FILE, page)
    });
    if flow.is_break() && Instant::now() >= deadline {
        page.note(OUT_OF_TIME);
    } else if flow.is_break() {
        page.note("[Cut: there are more mentions; grep with a path finds them.]");
    } else if shown == 0 {
        page.note("It is mentioned nowhere else.");
    }
    Ok(())
}
