//! `grep`: a regular expression over the snapshot, likeliest files first, stopping at a cap.

use std::ops::ControlFlow;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, sinks};
use ignore::overrides::OverrideBuilder;
use rayon::prelude::*;

use super::Page;
use super::paths::{read, resolve};
use crate::index::Codebase;
use crate::repo::role::is_lock_file;
use crate::repo::snapshot::FileId;
use crate::util::secrets;
use crate::util::text::counted;

const MAX_HITS: usize = 50;
/// This applies where there are too many hits in all, so that one file cannot fill the page.
const MAX_HITS_PER_FILE: usize = 8;
const MAX_HITS_WITH_CODE: usize = 4;
const WHOLE_FUNCTION_LINES: u32 = 25;
const LINES_AROUND: (u32, u32) = (2, 6);
const LIKELY_FILES: usize = 3;
const MAX_HITS_IN_LIKELY_FILE: usize = 30;
/// Of one file. Those that are not shown are placed in their functions.
const MAX_KEPT_HITS: usize = 500;
const MAX_NAMED_FUNCTIONS: usize = 12;
/// Batches start small, since the suspects often fill the page, and grow to keep every core busy.
const BATCH_SIZES: (usize, usize) = (32, 2048);

/// The lines of one file that match.
pub struct Hits {
    pub file: FileId,
    pub lines: Vec<(u32, String)>,
    pub total: usize,
}

pub fn run(
    codebase: &Codebase,
    search_order: &[FileId],
    suspects: &[FileId],
    pattern: &str,
    path: &str,
    page: &mut Page,
) -> Result<(), String> {
    let files = scope(codebase, search_order, path)?;
    let mut builder = matcher_builder();
    // A capital in one alternative says nothing of how the others are spelled.
    builder
        .case_smart(true)
        .case_insensitive(pattern.contains('|'));
    let matcher = builder.build(pattern).or_else(|_| {
        page.note(
            "[That is no valid one-line regular expression, so it was searched as plain text.]",
        );
        builder
            .fixed_strings(true)
            .build(pattern)
            .map_err(|_| "A pattern cannot span lines.")
    })?;
    let mut found = Vec::new();
    let mut counted_hits = 0;
    let mut flow = search(codebase, &matcher, &files, MAX_KEPT_HITS, |hits| {
        if counted_hits >= MAX_HITS {
            return ControlFlow::Break(());
        }
        counted_hits += hits.lines.len().min(MAX_HITS_PER_FILE);
        found.push(hits);
        ControlFlow::Continue(())
    });
    // The highest number of hits from each file with which all files fit.
    let fits = |&per_file: &usize| {
        found
            .iter()
            .map(|hits| hits.lines.len().min(per_file))
            .sum::<usize>()
            <= MAX_HITS
    };
    let per_file = (MAX_HITS_PER_FILE..=MAX_HITS)
        .rev()
        .find(fits)
        .unwrap_or(MAX_HITS_PER_FILE);
    // The hits in the likeliest files are what was searched for, however many the others have.
    let is_likely = |hits: &Hits| {
        suspects
            .iter()
            .take(LIKELY_FILES)
            .any(|&file| file == hits.file)
    };
    let has_few = found.iter().map(|hits| hits.total).sum::<usize>() <= MAX_HITS_WITH_CODE;
    let count = |hits: &Hits| match is_likely(hits) {
        _ if has_few => usize::MAX,
        true => per_file.max(MAX_HITS_IN_LIKELY_FILE),
        false => per_file,
    };
    if has_few {
        found
            .iter_mut()
            .for_each(|hits| add_code_around(codebase, hits));
    }
    if found
        .iter()
        .try_for_each(|hits| show(codebase, hits, count(hits), page))
        .is_break()
    {
        flow = ControlFlow::Break(());
    }
    if flow.is_break() {
        page.note("[Cut: there are more hits. Narrow the pattern, or give a path.]");
    } else if found.is_empty() {
        page.note(&format!("No match in {}.", counted(files.len(), "file")));
    }
    Ok(())
}

/// With so few hits, the next call would be to read them.
fn add_code_around(codebase: &Codebase, hits: &mut Hits) {
    let (outline, text) = (
        codebase.outline(hits.file),
        codebase.snapshot().read(hits.file).unwrap_or_default(),
    );
    let around = |&(line, _): &(u32, _)| {
        let function = outline
            .enclosing(line)
            .filter(|symbol| symbol.end_line - symbol.start_line < WHOLE_FUNCTION_LINES);
        function.map_or(
            line.saturating_sub(LINES_AROUND.0)..=line + LINES_AROUND.1,
            |symbol| symbol.start_line..=symbol.end_line,
        )
    };
    let ranges = Vec::from_iter(hits.lines.iter().map(around));
    let wanted = (1..)
        .zip(text.lines())
        .filter(|(number, _)| ranges.iter().any(|range| range.contains(number)));
    hits.lines = wanted.map(|(number, line)| (number, line.into())).collect();
    hits.total = hits.lines.len();
}

pub fn matcher_builder() -> RegexMatcherBuilder {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .size_limit(2 << 20);
    builder
}

fn scope(codebase: &Codebase, search_order: &[FileId], path: &str) -> Result<Vec<FileId>, String> {
    let snapshot = codebase.snapshot();
    let all = search_order
        .iter()
        .copied()
        .filter(|&file| codebase.length(file) > 0)
        // A lock file has a line for every common word. It is searched only when it is named.
        .filter(|&file| !is_lock_file(snapshot.path(file)));
    if let Some(file) = snapshot.find(path) {
        return read(snapshot, file).map(|_| vec![file]);
    }
    match resolve(snapshot, path) {
        Ok(below) => Ok(all.filter(|file| below.contains(file)).collect()),
        Err(_) if path.contains(['*', '{']) => {
            // Models write `*/src/*` for any depth, as `find -path` has it.
            let any_depth: Vec<_> = path
                .split('/')
                .map(|name| if name == "*" { "**" } else { name })
                .collect();
            let glob = OverrideBuilder::new("")
                .add(&any_depth.join("/"))
                .and_then(|globs| globs.build())
                .map_err(|error| format!("{error}."))?;
            Ok(all
                .filter(|&file| !glob.matched(snapshot.path(file), false).is_ignore())
                .collect())
        }
        Err(error) => Err(error),
    }
}

/// Hands `found` each file that matches, in the order of `files`, until it has had enough.
pub fn search(
    codebase: &Codebase,
    matcher: &RegexMatcher,
    mut files: &[FileId],
    per_file: usize,
    mut found: impl FnMut(Hits) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut batch_size = BATCH_SIZES.0;
    while let Some(batch) = files
        .split_off(..batch_size.min(files.len()))
        .filter(|batch| !batch.is_empty())
    {
        let hits: Vec<_> = batch
            .par_iter()
            .map_init(Searcher::new, |searcher, &file| {
                search_file(codebase, searcher, matcher, file, per_file)
            })
            .flatten_iter()
            .collect();
        hits.into_iter().try_for_each(&mut found)?;
        batch_size = (batch_size * 2).min(BATCH_SIZES.1);
    }
    ControlFlow::Continue(())
}

fn search_file(
    codebase: &Codebase,
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    file: FileId,
    limit: usize,
) -> Option<Hits> {
    let text = codebase.snapshot().read_with_secrets(file).ok()?;
    // Looking for secrets costs as much as the search, so it is kept for the files with a match.
    matcher
        .is_match(text.as_bytes())
        .ok()
        .filter(|&found| found)?;
    let text = secrets::withhold(text);
    let mut hits = Hits {
        file,
        lines: Vec::new(),
        total: 0,
    };
    let sink = sinks::UTF8(|number, line| {
        hits.total += 1;
        if hits.lines.len() < limit {
            hits.lines.push((number as u32, line.to_owned()));
        }
        Ok(true)
    });
    searcher.search_slice(matcher, text.as_bytes(), sink).ok()?;
    (hits.total > 0).then_some(hits)
}

/// Writes one file's first hits under the functions that hold them; breaks when the page is full.
pub fn show(codebase: &Codebase, hits: &Hits, count: usize, page: &mut Page) -> ControlFlow<()> {
    let go_on = |fits: bool| {
        if fits {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let path = codebase.snapshot().path(hits.file);
    let outline = codebase.outline(hits.file);
    go_on(page.line(path))?;
    let mut current = None;
    let mut text = None;
    let (shown, rest) = hits.lines.split_at(count.min(hits.lines.len()));
    for (number, line) in shown {
        let place = outline.enclosing(*number).map(|symbol| {
            format!(
                " in {} ({}-{})",
                symbol.name, symbol.start_line, symbol.end_line
            )
        });
        if place != current {
            go_on(page.line(place.as_deref().unwrap_or(" at the top level")))?;
            current = place;
        }
        go_on(page.code_line(path, *number, line))?;
        // A statement that goes on gets its next line too, which saves the model a call.
        if line.trim_end().ends_with(['(', '='])
            && shown.iter().all(|(other, _)| *other != number + 1)
        {
            let text =
                text.get_or_insert_with(|| codebase.snapshot().read(hits.file).unwrap_or_default());
            go_on(page.code(path, text, number + 1, number + 1).is_none())?;
        }
    }
    let more = hits.total - shown.len();
    let mut holders: Vec<_> = rest
        .iter()
        .filter_map(|(number, _)| outline.enclosing(*number))
        .collect();
    holders.dedup();
    let names: Vec<_> = holders
        .iter()
        .take(MAX_NAMED_FUNCTIONS)
        .map(|symbol| {
            format!(
                "{} ({}-{})",
                symbol.short_name(),
                symbol.start_line,
                symbol.end_line
            )
        })
        .collect();
    let place = match holders.len() {
        0 => "in this file".into(),
        count if count > names.len() => format!("in {} and others", names.join(", ")),
        _ => format!("in {}", names.join(", ")),
    };
    go_on(more == 0 || page.line(&format!(" [{more} more {place}]")))
}
