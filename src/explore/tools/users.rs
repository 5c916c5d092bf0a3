//! Who else relies on a function. It is asked once there is a fix, when the searches may be spent, so it
//! comes with the code.

use std::ops::ControlFlow;

use super::{Page, grep};
use crate::index::symbols::SymbolKind;
use crate::index::{Codebase, Field, seems_to_define, seems_to_import};
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Lines};
use crate::util::text::counted;

/// A name that more files have is hardly this function's alone.
const MAX_FILES: usize = 25;
const MAX_USES: usize = 5;

/// For up to `count` of the functions that lie within `lines` or hold them, the longest first.
pub fn show(
    codebase: &Codebase,
    file: FileId,
    (first, last): Lines,
    count: usize,
    page: &mut Page,
) {
    let outline = codebase.outline(file);
    let mut functions = Vec::from_iter(
        outline
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == SymbolKind::Function),
    );
    let shared = |start: u32, end: u32| (end.min(last) + 1).saturating_sub(start.max(first));
    functions.retain(|symbol| {
        shared(symbol.start_line, symbol.end_line) * 2
            > (symbol.end_line - symbol.start_line).min(last - first)
    });
    functions.sort_by_key(|symbol| std::cmp::Reverse(shared(symbol.start_line, symbol.end_line)));
    for symbol in functions
        .into_iter()
        .filter(|_| codebase.role(file) == Role::Source)
        .take(count)
    {
        let name = symbol.short_name();
        let mut files = codebase.files_with(Field::Text, name);
        files.retain(|&other| codebase.role(other) == Role::Source);
        files.sort_by_key(|&other| other.abs_diff(file));
        let matcher = grep::matcher_builder()
            .word(true)
            .fixed_strings(true)
            .build(name)
            .ok();
        let Some(matcher) = matcher.filter(|_| (1..=MAX_FILES).contains(&files.len())) else {
            continue;
        };
        let mut uses = Vec::new();
        let _ = grep::search(codebase, &matcher, &files, usize::MAX, |hits| {
            let is_own = |number: u32| {
                hits.file == file && (symbol.start_line..=symbol.end_line).contains(&number)
            };
            let is_use = |(number, line): &(u32, String)| {
                let is_comment = ["//", "# ", "* ", "/*"]
                    .iter()
                    .any(|start| line.trim_start().starts_with(start));
                !is_own(*number)
                    && !is_comment
                    && !seems_to_import(line)
                    && !seems_to_define(line, name)
            };
            uses.extend(
                hits.lines
                    .iter()
                    .filter(|hit| is_use(hit))
                    .map(|(number, line)| (hits.file, *number, line.clone())),
            );
            ControlFlow::Continue(())
        });
        if !page.line(&format!(
            "[Outside tests, `{name}` is named on {}.]",
            counted(uses.len(), "other line")
        )) {
            return;
        }
        let mut previous = None;
        for (user, number, line) in uses.iter().take(MAX_USES) {
            let path = codebase.snapshot().path(*user);
            if previous.replace(user) != Some(user) {
                page.line(path);
            }
            page.code_line(path, *number, line.trim_start());
        }
    }
}
