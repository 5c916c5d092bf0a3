//! The code in the explorer's first message: what the report points at, then the best sections, then
//! what those call.

use foldhash::HashMap;

use super::Shown;
use super::tools::Page;
use crate::index::Codebase;
use crate::locate::{PointedLine, SuspectSection, Suspects};
use crate::repo::snapshot::{FileId, Lines};
use crate::report::follow_up::Place;
use crate::util::tokens;

const MAX_POINTED_LINES: usize = 8;
const LINES_AROUND: u32 = 3;
/// A longer section is shown only around the line that matters most.
const MAX_LINES: u32 = 120;
const WINDOW_LINES: u32 = 50;
/// A shorter docstring costs no more than the note that it is left out.
const MIN_DOCSTRING_LINES: u32 = 4;
/// A section's worth is its chance over its size to this power, so that short ones come first.
const SIZE_POWER: f64 = 0.7;
/// In percent. The rest is kept for callees.
const SHARE_FOR_SECTIONS: usize = 92;
const SECTIONS_WITH_CALLEES: usize = 2;

struct Excerpts<'a> {
    codebase: &'a Codebase,
    texts: HashMap<FileId, String>,
    sections_shown: Vec<(FileId, Lines)>,
    page: Page,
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
        sections_shown: Vec::new(),
        page: Page::new(budget),
    };
    for place in cited {
        excerpts.show_cited(place);
    }
    for pointed in suspects.pointed_lines.iter().take(MAX_POINTED_LINES) {
        excerpts.show_pointed(pointed);
    }
    let sections = if suspects.vague {
        &[]
    } else {
        &suspects.sections[..]
    };
    let mut by_worth: Vec<_> = sections
        .iter()
        .map(|section| {
            let ranges = excerpts.ranges(section);
            let size = excerpts.size(section.file, &ranges);
            (section.chance / (size as f64).powf(SIZE_POWER), section)
        })
        .collect();
    // The best comes first whatever its size.
    if let Some(rest) = by_worth.get_mut(1..) {
        rest.sort_by(|a, b| b.0.total_cmp(&a.0));
    }
    let reserve = budget - budget * SHARE_FOR_SECTIONS / 100;
    for (rank, (_, section)) in by_worth.iter().enumerate() {
        excerpts.show(section, if rank == 0 { 0 } else { reserve });
    }
    let callees = sections
        .iter()
        .take(SECTIONS_WITH_CALLEES)
        .flat_map(|section| &section.callees);
    for section in callees.chain(by_worth.iter().map(|(_, section)| *section)) {
        excerpts.show(section, 0);
    }
    excerpts.page.finish()
}

impl Excerpts<'_> {
    fn text(&mut self, file: FileId) -> &str {
        let read = || self.codebase.snapshot().read(file).unwrap_or_default();
        self.texts.entry(file).or_insert_with(read)
    }

    fn show_cited(&mut self, place: &Place) {
        let Some(file) = self.codebase.snapshot().find(&place.path) else {
            return self
                .page
                .note(&format!("{}, which you cited, is gone.", place.path));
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
            self.page.line(&format!(
                "The lines that you cited in {} have changed since.",
                place.path
            ));
        }
        let line = found.unwrap_or(place.lines.0).clamp(1, count.max(1));
        let outline = self.codebase.outline(file);
        let function = outline
            .enclosing(line)
            .filter(|symbol| symbol.end_line - symbol.start_line < MAX_LINES);
        let around = (
            line.saturating_sub(WINDOW_LINES / 4).max(1),
            (line + WINDOW_LINES / 2).min(count),
        );
        let (first, last) = function.map_or(around, |symbol| (symbol.start_line, symbol.end_line));
        if !self.page.has_shown(&place.path, line)
            && self.page.line(&format!(
                "{}: cited by you (lines {first}-{last})",
                place.path
            ))
        {
            self.sections_shown.push((file, (first, last)));
            self.page.code(&place.path, &self.texts[&file], first, last);
        }
    }

    fn show_pointed(&mut self, pointed: &PointedLine) {
        let path = self.codebase.snapshot().path(pointed.file);
        let PointedLine { line, how, .. } = pointed;
        let count = self.text(pointed.file).lines().count() as u32;
        let around = (
            line.saturating_sub(LINES_AROUND).max(1),
            (line + LINES_AROUND).min(count),
        );
        if self.page.has_shown(path, *line) {
            return;
        }
        let misfit = if *line > count {
            Some(format!("the file now has {count} lines"))
        } else {
            pointed.misfit.clone()
        };
        match misfit {
            Some(misfit) => drop(
                self.page
                    .line(&format!("{path}:{line}, {how}, no longer fits: {misfit}.")),
            ),
            None if self
                .page
                .line(&format!("{path}: {how} (lines {}-{})", around.0, around.1)) =>
            {
                self.page
                    .code(path, &self.texts[&pointed.file], around.0, around.1);
            }
            None => {}
        }
    }

    /// Shows it if all of it fits with `reserve` tokens to spare. The first may be cut instead.
    fn show(&mut self, section: &SuspectSection, reserve: usize) {
        let path = self.codebase.snapshot().path(section.file);
        let ranges = self.ranges(section);
        let is_new =
            |&(first, last): &Lines| (first..=last).any(|line| !self.page.has_shown(path, line));
        let is_repeat = !ranges.iter().any(is_new)
            || self.sections_shown.iter().any(|&(file, (first, last))| {
                file == section.file && first <= section.lines.1 && section.lines.0 <= last
            });
        let fits = self.size(section.file, &ranges) + reserve <= self.page.tokens_left();
        if is_repeat || !(fits || self.sections_shown.is_empty()) {
            return;
        }
        let (first, last) = (ranges[0].0, ranges[ranges.len() - 1].1);
        self.sections_shown.push((section.file, (first, last)));
        let (start, end) = section.lines;
        let part = if (first, last) == section.lines {
            String::new()
        } else {
            format!("{first}-{last} of ")
        };
        let name = section.name.as_deref().unwrap_or("outside any function");
        self.page
            .line(&format!("{path}: {name} (lines {part}{start}-{end})"));
        for (index, (first, last)) in ranges.into_iter().enumerate() {
            if index > 0 {
                self.page.line("[docstring left out]");
            }
            if let Some(cut) = self
                .page
                .code(path, &self.texts[&section.file], first, last)
            {
                return self.page.note(&format!("[Cut at line {cut}.]"));
            }
        }
    }

    /// The lines to show: one range, or two around a docstring.
    fn ranges(&mut self, section: &SuspectSection) -> Vec<Lines> {
        let (start, end) = section.lines;
        let docstring = docstring(self.text(section.file), section.lines);
        let body_start = docstring.map_or(start, |(_, last)| last + 1);
        if end - body_start >= MAX_LINES {
            let last = (section
                .focus_line
                .saturating_sub(WINDOW_LINES / 2)
                .max(body_start)
                + WINDOW_LINES
                - 1)
            .min(end);
            return vec![(last + 1 - WINDOW_LINES, last)];
        }
        match docstring {
            Some((first, _)) => vec![(start, first - 1), (body_start, end)],
            None => vec![section.lines],
        }
    }

    /// In tokens, with the heading and the lines' numbers.
    fn size(&mut self, file: FileId, ranges: &[Lines]) -> usize {
        let heading = tokens::estimate(self.codebase.snapshot().path(file)) + 25;
        let text = self.text(file);
        let lines = ranges
            .iter()
            .flat_map(|&(first, last)| (1..=last).zip(text.lines()).skip(first as usize - 1));
        heading
            + lines
                .map(|(number, line)| tokens::estimate(&format!("{number}: {line}")) + 1)
                .sum::<usize>()
    }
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
                .starts_with("shop/stock.py: frame 1 of the stack trace (lines 2-5)")
        );
        assert!(
            shown(&[("shop/stock.py", code)], &frame(2))
                .contains("no longer fits: release is now at lines 4-5")
        );
    }
}
