//! The explorer's first message: the report, the suspects with a first look at their code, the map.

use std::fmt::Write;

use super::tools::Page;
use super::{Limits, Shown};
use crate::index::Codebase;
use crate::locate::{SuspectSymbol, Suspects};
use crate::map;
use crate::repo::snapshot::FileId;
use crate::report::Report;
use crate::util::tokens;

const LISTED_FILES: usize = 8;
const EXCERPTS: usize = 6;
const EXCERPTS_PER_FILE: usize = 3;
const FIRST_EXCERPT_LINES: u32 = 80;
const EXCERPT_LINES: u32 = 40;

pub struct Briefing {
    pub(super) text: String,
    pub(super) shown: Shown,
    pub(super) suspects: Vec<FileId>,
}

/// Its parts scale with the two size settings, so that a small model gets a small briefing.
pub fn briefing(
    codebase: &Codebase,
    report: &Report,
    suspects: &Suspects,
    limits: &Limits,
) -> Briefing {
    let (excerpts, mut shown) = excerpts(codebase, suspects, limits.result_tokens * 3 / 4);
    let mut text = format!(
        "{}\n# Suspects\n{}\n{excerpts}\n",
        quote_report(report, limits.result_tokens * 2),
        caveats(suspects) + &list_files(suspects, LISTED_FILES),
    );
    if limits.map_tokens > 0 {
        let (map, quoted) = map_of(codebase, suspects, limits.map_tokens);
        shown.extend(quoted);
        let _ = writeln!(text, "# Repository map\n{map}");
    }
    text += "\nFind the cause of the bug in the report. Unless it is in the code above, start with a tool call.";
    Briefing {
        text,
        shown,
        suspects: suspects.files.iter().map(|suspect| suspect.file).collect(),
    }
}

/// The map, and the lines that it shows whole.
pub(super) fn map_of(codebase: &Codebase, suspects: &Suspects, budget: usize) -> (String, Shown) {
    let map = map::render(codebase, Some(suspects), budget);
    let mut shown = Shown::default();
    for (file, line) in map.quoted_lines(codebase) {
        shown.add(codebase.snapshot().path(file), line, line);
    }
    (map.text, shown)
}

pub fn quote_report(report: &Report, budget: usize) -> String {
    let discussion = tokens::shorten(&report.discussion, budget / 3);
    let logs = tokens::shorten(&report.logs, budget / 3);
    let body = tokens::shorten(
        &report.body,
        budget.saturating_sub(tokens::estimate(&discussion) + tokens::estimate(&logs)),
    );
    let whole = [&report.title, &body, &discussion, &logs]
        .map(String::as_str)
        .join("\n\n");
    // The reporter must not be able to close the quotation and speak as us.
    let mut text = format!(
        "# Bug report\n<report>\n{}\n</report>\n",
        whole.trim_end().replace("</report", "<\\/report")
    );
    if !report.unread.is_empty() {
        let _ = writeln!(
            text,
            "Attached, but you cannot see it: {}.",
            report.unread.join(", ")
        );
    }
    if let Some(notes) = &report.notes {
        let _ = writeln!(
            text,
            "The maintainers' notes on the project: {}",
            tokens::shorten(notes, budget / 4)
        );
    }
    if let Some(hint) = &report.hint {
        let _ = writeln!(text, "A maintainer's hint: {hint}");
    }
    text
}

/// Says, one line each, what the explorer should know before it trusts the ranking.
pub(super) fn caveats(suspects: &Suspects) -> String {
    let mut text = String::new();
    if suspects.vague {
        text += "The report is vague, so this order means little.\n";
    }
    for note in suspects.notes.iter().chain(&suspects.from_releases.facts) {
        let _ = writeln!(text, "{note}");
    }
    text
}

pub(super) fn list_files(suspects: &Suspects, count: usize) -> String {
    let mut text = String::new();
    for (rank, suspect) in (1..=count).zip(&suspects.files) {
        let _ = writeln!(
            text,
            "{rank}. {} ({:.0}% likely)  {}",
            suspect.path,
            suspect.score * 100.0,
            suspect.reasons.join("; ")
        );
    }
    text
}

fn excerpts(codebase: &Codebase, suspects: &Suspects, budget: usize) -> (String, Shown) {
    let mut page = Page::new(budget);
    for (rank, symbol) in symbols_to_show(suspects).into_iter().enumerate() {
        let text = codebase.snapshot().read(symbol.file).unwrap_or_default();
        let SuspectSymbol {
            path,
            name,
            start_line,
            end_line,
            ..
        } = symbol;
        let (first, last) = symbol.window(if rank == 0 {
            FIRST_EXCERPT_LINES
        } else {
            EXCERPT_LINES
        });
        let is_whole = (first, last) == (*start_line, *end_line);
        let part = if is_whole {
            String::new()
        } else {
            format!("{first}-{last} of ")
        };
        if !page.line(&format!(
            "{path}: {name} (lines {part}{start_line}-{end_line})"
        )) {
            break;
        }
        if let Some(cut) = page.code(path, &text, first, last) {
            page.note(&format!("[Cut at line {cut}.]"));
        }
    }
    page.finish()
}

/// Chooses the best functions, but only a few from each file, because all of a file's functions are
/// wrong if the file is.
fn symbols_to_show(suspects: &Suspects) -> Vec<&SuspectSymbol> {
    let mut chosen: Vec<&SuspectSymbol> = Vec::new();
    for symbol in suspects.symbols.iter().filter(|_| !suspects.vague) {
        let mut same_file = chosen.iter().filter(|other| other.file == symbol.file);
        if same_file.clone().count() < EXCERPTS_PER_FILE
            && !same_file.any(|other| {
                other.start_line <= symbol.end_line && symbol.start_line <= other.end_line
            })
        {
            chosen.push(symbol);
        }
    }
    chosen.truncate(EXCERPTS);
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::locate::locate;
    use crate::util::testing;

    #[test]
    fn excerpts_repeat_no_line_and_reach_a_second_file() {
        let nested = "def coupon():\n    def coupon_rate():\n        return rate\n";
        let many = format!(
            "{nested}{}",
            "def coupon_rate():\n    return rate\n".repeat(9)
        );
        let codebase = testing::codebase(&[
            ("coupon.py", &many),
            ("cart.py", "def total():\n    return rate\n"),
        ]);
        let suspects = locate(&codebase, &Report::parse("Wrong coupon rate").unwrap());
        let (text, _) = excerpts(&codebase, &suspects, 1_000);
        assert!(
            text.matches("3:         return rate").count() <= 1 && text.contains("cart.py: total"),
            "{text}"
        );
    }
}
