//! `read_file`: numbered lines of one file.

use super::paths::{read, resolve};
use super::{Page, users};
use crate::index::Codebase;
use crate::index::symbols::SymbolKind;
use crate::util::tokens;

/// A result may run over its budget by this part of it, if that completes the range.
const SLACK_DIVISOR: usize = 5;
const NUMBER_TOKENS: usize = 4;
const MAX_LISTED_FUNCTIONS: usize = 25;
const FUNCTIONS_WITH_USERS: usize = 2;

pub fn run(
    codebase: &Codebase,
    path: &str,
    start_line: Option<u32>,
    end_line: Option<u32>,
    page: &mut Page,
) -> Result<(), String> {
    let snapshot = codebase.snapshot();
    resolve(snapshot, path)?;
    let file = snapshot
        .find(path)
        .ok_or_else(|| format!("{path}/ is a folder, not a file."))?;
    let text = read(snapshot, file)?;
    let count = text.lines().count() as u32;
    let first = start_line.unwrap_or(1);
    let last = end_line.unwrap_or(count).min(count);
    if count == 0 {
        return Err(format!("{path} is empty."));
    } else if first > last {
        return Err(format!(
            "{path} has lines 1 to {count}; ask for a range within them."
        ));
    }
    page.note(&format!("{path} ({count} lines)"));
    let slack = page.tokens_left() / SLACK_DIVISOR;
    let cut = page.code(path, &text, first, last).and_then(|cut| {
        // A few lines more cost less than another call.
        let rest: Vec<_> = text
            .lines()
            .take(last as usize)
            .skip(cut as usize - 1)
            .collect();
        if tokens::estimate(&rest.join("\n")) + NUMBER_TOKENS * rest.len() > slack {
            return Some(cut);
        }
        page.allow_more(2 * slack);
        page.code(path, &text, cut, last)
    });
    if let Some(cut) = cut {
        page.note(&format!(
            "[Cut: lines {cut}-{last} are not shown. Ask with start_line and end_line.]"
        ));
        // Without this, finding the right part of a long file costs a call per page.
        let outline = codebase.outline(file);
        let functions: Vec<_> = outline
            .symbols
            .iter()
            .filter(|symbol| {
                symbol.kind == SymbolKind::Function && (cut..=last).contains(&symbol.start_line)
            })
            .take(MAX_LISTED_FUNCTIONS)
            .map(|symbol| format!("{} {}", symbol.short_name(), symbol.start_line))
            .collect();
        if !functions.is_empty() {
            page.note(&format!(
                "[The next functions and their lines: {}]",
                functions.join(", ")
            ));
        }
    } else {
        users::show(codebase, file, (first, last), FUNCTIONS_WITH_USERS, page);
    }
    Ok(())
}
