//! The explorer's first message: the report, the suspects with a first look at their code, the map.

use std::fmt::Write;

use super::tools::Page;
use super::{Limits, Shown};
use crate::index::Codebase;
use crate::locate::Suspects;
use crate::repo::snapshot::FileId;
use crate::report::Report;
use crate::{map, tokens};

const LISTED_FILES: usize = 8;
const EXCERPTS: usize = 3;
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
    let (excerpts, mut shown) = excerpts(codebase, suspects, limits.result_tokens / 2);
    let mut text = format!(
        "{}\n# Suspects\n{}\n{excerpts}\n",
        quote_report(report, limits.result_tokens * 2),
        list_suspects(suspects),
    );
    if limits.map_tokens > 0 {
        let map = map::render(codebase, Some(suspects), limits.map_tokens);
        for (file, line) in map.quoted_lines(codebase) {
            shown.add(codebase.snapshot().path(file), line, line);
        }
        let _ = writeln!(text, "# Repository map\n{}", map.text);
    }
    text += "\nFind the cause of the bug in the report.";
    Briefing {
        text,
        shown,
        suspects: suspects.files.iter().map(|suspect| suspect.file).collect(),
    }
}

pub fn quote_report(report: &Report, budget: usize) -> String {
    let discussion = tokens::shorten(&report.discussion, budget / 3);
    let body = tokens::shorten(
        &report.body,
        budget.saturating_sub(tokens::estimate(&discussion)),
    );
    let whole = [&report.title, &body, &discussion]
        .map(String::as_str)
        .join("\n\n");
    // The reporter must not be able to close the quotation and speak as us.
    let mut text = format!(
        "# Bug report\n<report>\n{}\n</report>\n",
        whole.trim_end().replace("</report", "<\\/report")
    );
    if let Some(hint) = &report.hint {
        let _ = writeln!(text, "A maintainer's hint: {hint}");
    }
    text
}

fn list_suspects(suspects: &Suspects) -> String {
    let mut text = String::new();
    if suspects.vague {
        text += "The report is vague, so this order means little.\n";
    }
    for note in &suspects.notes {
        let _ = writeln!(text, "{note}");
    }
    for (rank, suspect) in (1..).zip(suspects.files.iter().take(LISTED_FILES)) {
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
    for symbol in suspects
        .symbols
        .iter()
        .take(if suspects.vague { 0 } else { EXCERPTS })
    {
        let text = codebase.snapshot().read(symbol.file).unwrap_or_default();
        let (first, last) = symbol.window(EXCERPT_LINES);
        let heading = format!(
            "{}: {} (lines {}-{})",
            symbol.path, symbol.name, symbol.start_line, symbol.end_line
        );
        if !page.line(&heading) {
            break;
        }
        page.code(&symbol.path, &text, first, last);
    }
    page.finish()
}
