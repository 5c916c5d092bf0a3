//! The explorer's first message: the report, the suspects with a first look at their code, the map.

use std::fmt::Write;

use super::excerpts::excerpts;
use super::{Limits, Shown};
use crate::index::Codebase;
use crate::locate::Suspects;
use crate::map;
use crate::repo::snapshot::FileId;
use crate::report::Report;
use crate::util::tokens;

const LISTED_FILES: usize = 8;
/// In percent of the map's tokens. The rest of them buy code, which is what the explorer reads.
const MAP_SHARE: usize = 30;

pub struct Briefing {
    pub text: String,
    pub shown: Shown,
    pub(super) suspects: Vec<FileId>,
}

/// Its parts scale with the two size settings, so that a small model gets a small briefing.
pub fn briefing(
    codebase: &Codebase,
    report: &Report,
    suspects: &Suspects,
    limits: &Limits,
) -> Briefing {
    // With a vague report there is no code worth showing, and the map is all that helps.
    let map_tokens = if suspects.vague {
        limits.map_tokens
    } else {
        limits.map_tokens * MAP_SHARE / 100
    };
    let code_tokens = limits.result_tokens * 3 / 5 + (limits.map_tokens - map_tokens) * 3 / 4;
    let (excerpts, mut shown) = excerpts(codebase, suspects, code_tokens);
    let mut text = format!(
        "{}\n# Suspects\n{}\n{excerpts}\n",
        quote_report(report, limits.result_tokens * 2),
        caveats(suspects) + &list_files(suspects, LISTED_FILES),
    );
    if limits.map_tokens > 0 {
        let (map, quoted) = map_of(codebase, suspects, map_tokens);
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
