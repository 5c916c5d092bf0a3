//! The picked files, each with as many of its symbols as its part of the budget allows.

use std::cmp::Reverse;
use std::sync::Arc;

use super::budget::largest_fitting;
use super::selection::{Pick, PickReason};
use crate::index::Codebase;
use crate::index::symbols::{Outline, Symbol, SymbolKind};
use crate::locate::Suspects;
use crate::repo::snapshot::FileId;
use crate::util::text::{clip, one_line};
use crate::util::tokens;

const SIGNATURE_CHARS: usize = 90;
/// Only the best few are marked, because a mark on most symbols would tell the reader nothing.
const MARKED_SYMBOLS: usize = 12;

pub(super) fn render(
    codebase: &Codebase,
    picks: &[Pick],
    suspects: Option<&Suspects>,
    lengths: &[u32],
    budget: usize,
) -> String {
    let heading = match suspects {
        Some(suspects) if suspects.vague => "## Key files, and weak matches for the report (*)\n",
        Some(_) => "## Suspect files and their neighbours (* marks a suspect function)\n",
        None => "## Key files\n",
    };
    let listings: Vec<Listing> = picks
        .iter()
        .map(|pick| Listing::new(codebase, pick, suspects))
        .collect();
    let source_files = lengths.iter().filter(|&&length| length > 0).count();
    let footer = |shown: usize| {
        let shown = picks[..shown].iter().filter(|pick| lengths[pick.file] > 0);
        match source_files - shown.count() {
            0 => String::new(),
            hidden => format!("+{hidden} more source files\n"),
        }
    };
    largest_fitting(listings.len(), budget, |count| {
        if count == 0 {
            return String::new();
        }
        let footer = footer(count);
        let tokens_left =
            budget.saturating_sub(tokens::estimate(heading) + tokens::estimate(&footer));
        format!(
            "{heading}{}{footer}",
            divide_budget(&listings[..count], tokens_left)
        )
    })
}

/// Every file gets its title, and the rest of the budget is divided by weight. Files that need
/// least for their weight go first, so that what they leave unused passes to the others.
fn divide_budget(listings: &[Listing], budget: usize) -> String {
    let titles: Vec<String> = listings.iter().map(|listing| listing.text(0)).collect();
    let mut spare = budget.saturating_sub(titles.iter().map(|title| tokens::estimate(title)).sum());
    let mut weight_left: usize = listings.iter().map(|listing| listing.weight).sum();
    let mut order: Vec<usize> = (0..listings.len()).collect();
    order.sort_by_key(|&index| listings[index].rows.len() * 100 / listings[index].weight);

    let mut texts = titles;
    for index in order {
        let listing = &listings[index];
        let least = tokens::estimate(&texts[index]);
        let file_budget = least + spare / weight_left * listing.weight;
        texts[index] =
            largest_fitting(listing.rows.len(), file_budget, |count| listing.text(count));
        spare = (spare + least).saturating_sub(tokens::estimate(&texts[index]));
        weight_left -= listing.weight;
    }
    texts.concat()
}

struct Listing {
    title: String,
    weight: usize,
    outline: Arc<Outline>,
    /// One for each symbol of the outline.
    rows: Vec<SymbolRow>,
    /// Indices of the rows in the order in which they earn a place; a parent before its child.
    order: Vec<usize>,
}

struct SymbolRow {
    parent: Option<usize>,
    depth: usize,
    suspect_rank: Option<usize>,
}

impl Listing {
    fn new(codebase: &Codebase, pick: &Pick, suspects: Option<&Suspects>) -> Self {
        let (note, weight) = match pick.reason {
            PickReason::Suspect(rank) => (format!(" (suspect {rank})"), 3 + 12 / rank),
            PickReason::ImportedBy(rank) => (format!(" (imported by suspect {rank})"), 2),
            PickReason::Imports(rank) => (format!(" (imports suspect {rank})"), 2),
            PickReason::Key => (String::new(), 2),
        };
        let marked = suspects.iter().flat_map(|suspects| &suspects.symbols);
        let marked: Vec<_> = marked.take(MARKED_SYMBOLS).collect();
        let outline = codebase.outline(pick.file);
        let rows = rows(&outline.symbols, |symbol| {
            marked.iter().position(|suspect| {
                (suspect.file, suspect.start_line, &suspect.name)
                    == (pick.file, symbol.start_line, &symbol.name)
            })
        });
        Self {
            title: format!("{}{note}\n", one_line(codebase.snapshot().path(pick.file))),
            weight,
            order: by_importance(&outline.symbols, &rows),
            outline,
            rows,
        }
    }

    /// The title and the `count` most important symbols, in source order.
    fn text(&self, count: usize) -> String {
        let mut shown = self.order[..count].to_vec();
        shown.sort_unstable();
        let mut text = self.title.clone();
        let mut last_owner = None;
        for index in shown {
            let symbol = &self.outline.symbols[index];
            let row = &self.rows[index];
            let mut indent = "  ".repeat(row.depth + 1);
            let owner = unstated_owner(symbol).filter(|_| row.parent.is_none());
            if let Some(owner) = owner {
                if last_owner != Some(owner) {
                    text += &format!("{indent}in {}:\n", one_line(owner));
                }
                indent += "  ";
            }
            if row.parent.is_none() {
                last_owner = owner;
            } else if last_owner.is_some() {
                indent += "  ";
            }
            let mark = if row.suspect_rank.is_some() { "* " } else { "" };
            text += &format!("{indent}{mark}{}", row_text(symbol));
        }
        if count < self.rows.len() {
            text += &format!("  +{} more\n", self.rows.len() - count);
        }
        text
    }
}

fn rows(symbols: &[Symbol], suspect_rank: impl Fn(&Symbol) -> Option<usize>) -> Vec<SymbolRow> {
    let mut open: Vec<usize> = Vec::new();
    let rows = symbols.iter().enumerate().map(|(index, symbol)| {
        let holds = |outer: &Symbol| {
            let inner_name = symbol.name.strip_prefix(&outer.name);
            symbol.end_line <= outer.end_line
                && inner_name.is_some_and(|name| name.starts_with('.'))
        };
        while open.pop_if(|outer| !holds(&symbols[*outer])).is_some() {}
        let row = SymbolRow {
            parent: open.last().copied(),
            depth: open.len(),
            suspect_rank: suspect_rank(symbol),
        };
        open.push(index);
        row
    });
    rows.collect()
}

/// Suspects come first. Among the rest, a longer symbol is taken to be more important.
fn by_importance(symbols: &[Symbol], rows: &[SymbolRow]) -> Vec<usize> {
    let mut ranked: Vec<usize> = (0..symbols.len()).collect();
    ranked.sort_by_cached_key(|&index| {
        let symbol = &symbols[index];
        let row = &rows[index];
        let is_local = row
            .parent
            .is_some_and(|parent| symbols[parent].kind == SymbolKind::Function);
        let is_private =
            symbol.short_name().starts_with('_') || symbol.signature.starts_with("private ");
        let importance = match symbol.kind {
            _ if symbol.name.starts_with("tests.") => 0,
            SymbolKind::Constant => 1,
            SymbolKind::Function if is_local || is_private => 4,
            SymbolKind::Function => 12,
            SymbolKind::Type => 24,
        };
        let length = symbol.end_line - symbol.start_line + 3;
        (
            row.suspect_rank.unwrap_or(usize::MAX),
            Reverse(importance * length),
        )
    });
    let mut order = Vec::new();
    let mut is_placed = vec![false; symbols.len()];
    for index in ranked {
        let lineage = std::iter::successors(Some(index), |&index| rows[index].parent);
        let unplaced: Vec<usize> = lineage.filter(|&index| !is_placed[index]).collect();
        for index in unplaced.into_iter().rev() {
            is_placed[index] = true;
            order.push(index);
        }
    }
    order
}

/// What qualifies a symbol where its signature does not say, as for a method in a Rust `impl`.
fn unstated_owner(symbol: &Symbol) -> Option<&str> {
    let (owner, name) = symbol.name.rsplit_once('.')?;
    let (before_name, _) = symbol.signature.split_once(name).unwrap_or_default();
    (!before_name.contains(owner)).then_some(owner)
}

fn row_text(symbol: &Symbol) -> String {
    let signature = one_line(&clip(&symbol.signature, SIGNATURE_CHARS));
    match (symbol.start_line, symbol.end_line) {
        (start, end) if start == end => format!("{start} {signature}\n"),
        (start, end) => format!("{start}-{end} {signature}\n"),
    }
}

/// The lines of `file` that are, but for their closing punctuation, a signature in `map`.
pub(super) fn quoted_lines(codebase: &Codebase, file: FileId, map: &str) -> Vec<u32> {
    let text = codebase.snapshot().read(file).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    let quoted = |symbol: &Symbol| {
        let shown = clip(&symbol.signature, SIGNATURE_CHARS);
        let is_shown = |line: &&str| one_line(line).trim_end_matches([' ', ':', ';', '{']) == shown;
        (symbol.start_line..=symbol.end_line)
            .find(|&line| lines.get(line as usize - 1).is_some_and(is_shown))
    };
    let outline = codebase.outline(file);
    let listed = outline
        .symbols
        .iter()
        .filter(|symbol| map.contains(&format!(" {}", row_text(symbol))));
    listed.filter_map(quoted).collect()
}
