//! The code in the explorer's first message. It is chosen by worth: what the report points at, then the
//! best sections, then what those call. It is shown file by file, with neighbours joined.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::Shown;
use super::tools::{Page, users};
use crate::index::Codebase;
use crate::locate::{PointedLine, SuspectSection, Suspects};
use crate::repo::snapshot::{FileId, Lines};
use crate::report::follow_up::Place;
use crate::util::tokens;

const MAX_POINTED_LINES: usize = 8;
const LINES_AROUND: u32 = 3;
/// A longer section is shown only around the line that matters most.
const MAX_LINES: u32 = 120;
const WINDOW_LINES: u32 = 60;
/// The best section is whole up to this many lines, if it takes no more than this percentage of the room.
const MAX_LINES_OF_BEST: u32 = 250;
const SHARE_FOR_BEST: usize = 65;
/// A shorter docstring costs no more than the note that it is left out.
const MIN_DOCSTRING_LINES: u32 = 4;
/// Pieces with no more lines between them are shown as one, which costs no more than a heading.
const MAX_GAP: u32 = 2;
/// A section's worth is its chance over its size to this power, so that short ones come first.
const SIZE_POWER: f64 = 0.7;
/// In percent, what is kept for the callees of the best sections, and for the users of the best.
const SHARE_FOR_CALLEES: usize = 4;
const SHARE_FOR_USERS: usize = 3;
const SECTIONS_WITH_CALLEES: usize = 2;
/// A stretch with less code says nothing by itself, unless its chance is this high.
const MIN_STRETCH_LINES: usize = 3;
const LIKELY: f64 = 0.03;

const LESS_DOCSTRING: &str = ", less its docstring";
const SAME_FILE: &str = "In the same file";

struct Piece {
    lines: Lines,
    name: String,
}

struct Excerpts<'a> {
    codebase: &'a Codebase,
    texts: HashMap<FileId, String>,
    /// The files are in the order in which they were first chosen.
    pieces: IndexMap<FileId, Vec<Piece>>,
    chosen: Shown,
    notes: Vec<String>,
    tokens_left: usize,
}

/// `cited` are the places of an earlier result, which come before all else.
pub fn excerpts(
    codebase: &Codebase,
    suspects: &Suspects,
    cited: &[Place],
    budget: usize,
) -> (String, Shown) {
    let mut excerpts = Excerpts {
        codebase,
        texts: HashMap::default(),
        pieces: IndexMap::new(),
        chosen: Shown::default(),
        notes: Vec::new(),
        tokens_left: budget - budget * SHARE_FOR_USERS / 100,
    };
    for place in cited {
        excerpts.choose_cited(place);
    }
    for pointed in suspects.pointed_lines.iter().take(MAX_POINTED_LINES) {
        excerpts.choose_pointed(pointed);
    }
    let sections = if suspects.vague {
        &[]
    } else {
        &suspects.sections[..]
    };
    if let Some(best) = sections.first() {
        excerpts.choose_best(best, budget * SHARE_FOR_BEST / 100);
    }
    // The chances are spread for a list of functions. For reading, the likeliest files count for more.
    let of_file = |file| {
        suspects
            .files
            .iter()
            .find(|suspect| suspect.file == file)
            .map_or(0.0, |suspect| suspect.score.sqrt())
    };
    let with_worth = |section: &'_ SuspectSection| {
        let ranges = excerpts.ranges(section, MAX_LINES);
        section.chance * of_file(section.file)
            / (excerpts.size(section.file, &ranges) as f64).powf(SIZE_POWER)
    };
    let mut by_worth = Vec::from_iter(sections.iter().map(with_worth).zip(sections).skip(1));
    by_worth.sort_by(|a, b| b.0.total_cmp(&a.0));
    let by_worth = || by_worth.iter().map(|(_, section)| *section);
    for section in by_worth() {
        excerpts.choose(section, MAX_LINES, budget * SHARE_FOR_CALLEES / 100);
    }
    let callees = sections
        .iter()
        .take(SECTIONS_WITH_CALLEES)
        .flat_map(|section| &section.callees);
    for section in callees.chain(by_worth()) {
        excerpts.choose(section, MAX_LINES, 0);
    }
    // What the joining adds must not cost the last file its lines.
    let mut page = Page::new(2 * budget);
    excerpts.show(&mut page);
    page.limit_to(budget * SHARE_FOR_USERS / 100);
    if let Some(best) = sections.first() {
        users::show(codebase, best.file, best.lines, 1, &mut page);
    }
    page.finish()
}

impl Excerpts<'_> {
    fn text(&mut self, file: FileId) -> &str {
        let read = || self.codebase.snapshot().read(file).unwrap_or_default();
        self.texts.entry(file).or_insert_with(read)
    }

    fn note(&mut self, note: String) {
        self.tokens_left = self.tokens_left.saturating_sub(tokens::estimate(&note) + 1);
        self.notes.push(note);
    }

    /// Returns whether all of it fits with `reserve` tokens to spare.
    fn add(&mut self, file: FileId, ranges: &[Lines], name: &str, reserve: usize) -> bool {
        let size = self.size(file, ranges);
        if size + reserve > self.tokens_left {
            return false;
        }
        self.tokens_left -= size;
        for &lines in ranges {
            self.chosen
                .add(self.codebase.snapshot().path(file), lines.0, lines.1);
            self.pieces.entry(file).or_default().push(Piece {
                lines,
                name: name.into(),
            });
        }
        true
    }

    fn choose_cited(&mut self, place: &Place) {
        let Some(file) = self.codebase.snapshot().find(&place.path) else {
            return self.note(format!("{}, which you cited, is gone.", place.path));
        };
        let text = self.text(file);
        let count = text.lines().count() as u32;
        let opening = place
            .quote
            .lines()
            .next()
            .filter(|line| !line.trim().is_empty());
        let copies = (1..)
            .zip(text.lines())
            .filter(|(_, line)| Some(*line) == opening);
        let found = copies
            .map(|(number, _)| number)
            .min_by_key(|number: &u32| number.abs_diff(place.lines.0));
        if opening.is_some() && found.is_none() {
            self.note(format!(
                "The lines that you cited in {} have changed since.",
                place.path
            ));
        }
        let line = found.unwrap_or(place.lines.0).clamp(1, count.max(1));
        let outline = self.codebase.outline(file);
        let function = outline
            .enclosing(line)
            .filter(|symbol| symbol.end_line - symbol.start_line < MAX_LINES);
        let function = function.map(|symbol| (symbol.start_line, symbol.end_line));
        let windows = [WINDOW_LINES / 3, LINES_AROUND].map(|reach| around(line, reach, count));
        let _ = function
            .into_iter()
            .chain(windows)
            .any(|lines| self.add(file, &[lines], "cited by you", 0));
    }

    fn choose_pointed(&mut self, pointed: &PointedLine) {
        let path = self.codebase.snapshot().path(pointed.file);
        let PointedLine {
            file, line, how, ..
        } = pointed;
        let count = self.text(*file).lines().count() as u32;
        match (*line > count)
            .then(|| format!("the file now has {count} lines"))
            .or(pointed.misfit.clone())
        {
            Some(misfit) => self.note(format!("{path}:{line}, {how}, no longer fits: {misfit}.")),
            None => {
                _ = self.add(
                    *file,
                    &[around(*line, LINES_AROUND, count)],
                    &format!("{how} (line {line})"),
                    0,
                )
            }
        }
    }

    /// As much of it as fits, since the cause is more often here than anywhere else.
    fn choose_best(&mut self, section: &SuspectSection, room: usize) {
        let reserve = self.tokens_left.saturating_sub(room);
        let count = self.text(section.file).lines().count() as u32;
        if !self.choose(section, MAX_LINES_OF_BEST, reserve)
            && !self.choose(section, WINDOW_LINES, 0)
        {
            let lines = around(section.focus_line, LINES_AROUND, count);
            self.add(section.file, &[lines], &name_of(section, &[lines]), 0);
        }
    }

    fn choose(&mut self, section: &SuspectSection, max_lines: u32, reserve: usize) -> bool {
        let ranges = self.ranges(section, max_lines);
        let path = self.codebase.snapshot().path(section.file);
        let is_new = ranges
            .iter()
            .any(|&(first, last)| (first..=last).any(|line| !self.chosen.contains(path, line)));
        !is_new || self.add(section.file, &ranges, &name_of(section, &ranges), reserve)
    }

    /// The lines to show: one range, two around a docstring, or none of a stretch that has no code.
    fn ranges(&mut self, section: &SuspectSection, max_lines: u32) -> Vec<Lines> {
        let (start, end) = section.lines;
        let text = self.text(section.file);
        let Some(name) = &section.name else {
            let code = (1..=end)
                .zip(text.lines())
                .skip(start as usize - 1)
                .filter(|(_, line)| is_code(line))
                .map(|(number, _)| number);
            let code = Vec::from_iter(code);
            let says_enough = code.len() >= MIN_STRETCH_LINES || section.chance >= LIKELY;
            return Vec::from_iter(
                code.first()
                    .copied()
                    .zip(code.last().copied())
                    .filter(|_| says_enough),
            );
        };
        let docstring = docstring(text, section.lines);
        let body_start = docstring.map_or(start, |(_, last)| last + 1);
        // It has every option's name, and so matches most reports, but only passes them on.
        let (max_lines, window) = if name == "main" {
            (WINDOW_LINES / 2, WINDOW_LINES / 2)
        } else {
            (max_lines, WINDOW_LINES)
        };
        if end - body_start >= max_lines {
            let last = (section
                .focus_line
                .saturating_sub(window / 2)
                .max(body_start)
                + window
                - 1)
            .min(end);
            return vec![(last + 1 - window, last)];
        }
        match docstring {
            Some((first, _)) => vec![(start, first - 1), (body_start, end)],
            None => vec![section.lines],
        }
    }

    /// In tokens, of the lines that are not chosen yet, with their numbers and a heading.
    fn size(&mut self, file: FileId, ranges: &[Lines]) -> usize {
        let path = self.codebase.snapshot().path(file);
        self.text(file);
        let lines = ranges.iter().flat_map(|&(first, last)| {
            (1..=last)
                .zip(self.texts[&file].lines())
                .skip(first as usize - 1)
        });
        let new = lines.filter(|&(number, _)| !self.chosen.contains(path, number));
        let touches = ranges.iter().any(|&(first, last)| {
            [first.saturating_sub(2), first, last, last + 2]
                .iter()
                .any(|&line| self.chosen.contains(path, line))
        });
        let heading = match self.pieces.contains_key(&file) {
            _ if touches => 10,
            true => 25,
            false => 20 + tokens::estimate(path),
        };
        heading
            + new
                .map(|(number, line)| Page::size_of(number, line))
                .sum::<usize>()
    }

    fn show(mut self, page: &mut Page) {
        self.notes.iter().for_each(|note| page.note(note));
        for (file, pieces) in &mut self.pieces {
            let path = self.codebase.snapshot().path(*file);
            pieces.sort_by_key(|piece| piece.lines);
            let mut runs: Vec<(Vec<Lines>, IndexSet<&str>)> = Vec::new();
            for Piece { lines, name } in pieces.iter() {
                let is_near =
                    |ranges: &[Lines]| lines.0 <= ranges[ranges.len() - 1].1 + MAX_GAP + 1;
                let goes_on = name.ends_with(LESS_DOCSTRING);
                match runs.last_mut().filter(|(ranges, names)| {
                    is_near(ranges) || (goes_on && names.contains(&**name))
                }) {
                    Some((ranges, names)) => {
                        match (is_near(ranges), ranges.last_mut()) {
                            (true, Some((_, last))) => *last = lines.1.max(*last),
                            _ => ranges.push(*lines),
                        }
                        names.insert(name);
                    }
                    None => runs.push((vec![*lines], [&**name].into())),
                }
            }
            for (rank, (ranges, names)) in runs.into_iter().enumerate() {
                let place = if rank == 0 { path } else { SAME_FILE };
                let (first, last) = (ranges[0].0, ranges[ranges.len() - 1].1);
                page.line(&format!(
                    "{place}: {} (lines {first}-{last})",
                    Vec::from_iter(names).join("; ")
                ));
                for (first, last) in ranges {
                    page.code(path, &self.texts[file], first, last);
                }
            }
        }
    }
}

fn around(line: u32, reach: u32, count: u32) -> Lines {
    (
        line.saturating_sub(reach).max(1),
        (line + reach).min(count).max(1),
    )
}

fn name_of(section: &SuspectSection, ranges: &[Lines]) -> String {
    let (start, end) = section.lines;
    match (&section.name, ranges) {
        (None, _) => "outside any function".into(),
        (Some(name), [only]) if *only == section.lines => name.clone(),
        (Some(name), [_]) => format!("part of {name}, which has lines {start}-{end}"),
        (Some(name), _) => format!("{name}{LESS_DOCSTRING}"),
    }
}

/// Imports and licences name everything that a file is about, and decide nothing.
fn is_code(line: &str) -> bool {
    let starts = [
        "import ",
        "from ",
        "use ",
        "using ",
        "#include",
        "package ",
        "namespace ",
        "<?php",
        "require",
        "//",
        "/*",
        "*",
        "# ",
    ];
    let line = line.trim();
    line.contains(char::is_alphanumeric)
        && !starts.iter().any(|start| line.starts_with(start))
        && !line.contains("= require(")
}

/// A long string that opens a function's body. Other languages keep theirs outside the function.
fn docstring(text: &str, (start, end): Lines) -> Option<Lines> {
    let mut lines = (1..end).zip(text.lines()).skip(start as usize - 1);
    lines.find(|(_, line)| line.trim_end().ends_with(':'))?;
    let (first, opening) = lines.next()?;
    let opening = opening.trim_start().trim_start_matches(['r', 'u']);
    let quotes = ["\"\"\"", "'''"]
        .into_iter()
        .find(|quotes| opening.starts_with(quotes) && opening.matches(quotes).count() == 1)?;
    let (last, _) = lines.find(|(_, line)| line.contains(quotes))?;
    (last + 1 - first >= MIN_DOCSTRING_LINES).then_some((first, last))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::locate::locate;
    use crate::report::Report;
    use crate::util::testing;

    fn shown(files: &[(&str, &str)], report: &str) -> String {
        let codebase = testing::codebase(files);
        excerpts(
            &codebase,
            &locate(&codebase, &Report::parse(report).unwrap()),
            &[],
            1_000,
        )
        .0
    }

    #[test]
    fn no_line_is_repeated_and_a_second_file_is_reached() {
        let nested = "def coupon():\n    def coupon_rate():\n        return rate\n";
        let many = format!(
            "{nested}{}",
            "def coupon_rate():\n    return rate\n".repeat(9)
        );
        let text = shown(
            &[
                ("coupon.py", &many),
                ("cart.py", "def total():\n    return rate\n"),
            ],
            "Wrong coupon rate",
        );
        assert!(
            text.matches("3:         return rate").count() == 1 && text.contains("cart.py: total"),
            "{text}"
        );
    }

    #[test]
    fn a_function_comes_whole_with_its_callee_and_without_its_docstring() {
        let code = "def coupon_rate():\n    \"\"\"The rate.\n\n    Long prose.\n    \"\"\"\n    return helper()\n\ndef helper():\n    return 7\n";
        let text = shown(&[("a.py", code)], "Wrong `coupon_rate`");
        assert!(
            text.contains("6:     return helper()")
                && text.contains("9:     return 7")
                && !text.contains("Long prose"),
            "{text}"
        );
    }

    #[test]
    fn the_best_function_is_whole_its_neighbours_are_joined_and_imports_are_left_out() {
        let long = format!(
            "def coupon_rate():\n{}    return 7\n",
            "    a()\n".repeat(130)
        );
        let code = format!(
            "import coupon\nimport rate\n\n\n\n\n{long}\ndef coupon():\n    coupon_rate()\n"
        );
        let report = Report::parse("Wrong `coupon_rate`").unwrap();
        let codebase = testing::codebase(&[("a.py", &code)]);
        let (text, shown) = excerpts(&codebase, &locate(&codebase, &report), &[], 2_000);
        assert_eq!(
            Vec::from_iter(shown.ranges()),
            [("a.py", (7, 141))],
            "{text}"
        );
        assert!(
            text.starts_with("a.py: coupon_rate; coupon (lines 7-141)")
                && text.contains("named on 1 other line")
        );
    }

    #[test]
    fn a_file_with_no_outline_has_an_excerpt() {
        let style = "a {}\n".repeat(200) + ".banner { z-index: 0; position: sticky }\n";
        let text = shown(
            &[("site.css", &style)],
            "The sticky banner has the wrong z-index",
        );
        assert!(
            text.contains("201: .banner") && !text.contains("\n1: a"),
            "{text}"
        );
    }

    #[test]
    fn a_frame_shows_its_line_or_that_it_has_moved() {
        let code = "def reserve():\n    pass\n\ndef release():\n    fail()\n";
        let frame = |line| {
            format!(
                "Crash\nTraceback (most recent call last):\n  File \"shop/stock.py\", line {line}, in release\nKeyError: 7"
            )
        };
        assert!(
            shown(&[("shop/stock.py", code)], &frame(5))
                .starts_with("shop/stock.py: reserve; frame 1 of the stack trace (line 5)")
        );
        assert!(
            shown(&[("shop/stock.py", code)], &frame(2))
                .contains("no longer fits: release is now at lines 4-5")
        );
    }
}
