//! The explorer's first message: the report, the suspects with a first look at their code, the map.

use std::fmt::Write;
use std::sync::Arc;

use super::background;
use super::excerpts::excerpts;
use super::nearest_test::nearest_test;
use super::quote::{self, quote_report};
use super::{Limits, Shown};
use crate::history::Past;
use crate::index::Codebase;
use crate::locate::Suspects;
use crate::map;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::report::Report;
use crate::util::tokens;

const LISTED_FILES: usize = 8;
/// In percent of the map's tokens. The rest of them buy code, which is what the explorer reads.
const MAP_SHARE: usize = 15;
/// In percent of a result's tokens.
const CODE_SHARE: usize = 91;
const TEST_SHARE: usize = 12;
const HISTORY_SHARE: usize = 30;
const CONVENTIONS_SHARE: usize = 10;

/// All that is known of a report before a model is asked.
#[derive(Clone)]
pub struct Findings {
    pub report: Report,
    pub suspects: Suspects,
    pub past: Arc<Past>,
}

pub struct Briefing {
    pub text: String,
    pub shown: Shown,
    /// The file whose test it shows.
    pub test: Option<String>,
    pub(super) unread_comments: usize,
    pub(super) suspects: Vec<FileId>,
    pub(super) past: Arc<Past>,
}

/// Its parts scale with the two size settings, so that a small model gets a small briefing.
pub fn briefing(codebase: &Codebase, findings: &Findings, limits: &Limits) -> Briefing {
    let Findings {
        report,
        suspects,
        past,
    } = findings;
    // With a vague report there is no code worth showing, and the map is all that helps.
    let map_tokens = if suspects.vague {
        limits.map_tokens
    } else {
        limits.map_tokens * MAP_SHARE / 100
    };
    let code_tokens =
        limits.result_tokens * CODE_SHARE / 100 + (limits.map_tokens - map_tokens) * 3 / 4;
    let question = report.follow_up.question.as_ref();
    let cited = question
        .and_then(|question| question.about.as_ref())
        .map(|earlier| &earlier.places[..]);
    let rejected = report
        .follow_up
        .rejections
        .last()
        .map(|rejection| rejection.place.as_slice());
    let cited = cited.or(rejected).unwrap_or_default();
    let (excerpts, mut shown) = excerpts(codebase, suspects, cited, code_tokens);
    let report_tokens = limits.result_tokens * 2;
    let mut text = format!(
        "{}\n{}# Suspects\n{}\n{excerpts}\n",
        quote_report(report, report_tokens),
        repositories(codebase.snapshot()),
        caveats(suspects) + &list_files(suspects, LISTED_FILES),
    );
    let (history, named) =
        background::history(codebase, past, limits.result_tokens * HISTORY_SHARE / 100);
    shown.extend(named);
    let conventions = background::conventions(
        codebase,
        suspects,
        limits.result_tokens * CONVENTIONS_SHARE / 100,
    );
    let _ = write!(text, "{history}\n{conventions}");
    let test = (!report.omits_code).then(|| {
        nearest_test(
            codebase,
            report,
            suspects,
            limits.result_tokens * TEST_SHARE / 100,
        )
    });
    let mut map_tokens = map_tokens;
    let test = test.flatten().map(|test| {
        map_tokens -= tokens::estimate(&test.text).min(map_tokens / 2);
        shown.extend(test.shown);
        let _ = writeln!(text, "# The nearest test\n{}\n", test.text);
        test.path
    });
    if limits.map_tokens > 0 {
        let (map, quoted) = map_of(codebase, suspects, map_tokens);
        shown.extend(quoted);
        let _ = writeln!(text, "# Repository map\n{map}");
    }
    text += &format!("\n{}", quote::task(report, limits.result_tokens));
    Briefing {
        text,
        shown,
        test,
        unread_comments: quote::choose_comments(report, report_tokens).left_out,
        suspects: suspects.files.iter().map(|suspect| suspect.file).collect(),
        past: past.clone(),
    }
}

/// Empty where all the code is that of the report's own repository.
fn repositories(snapshot: &Snapshot) -> String {
    let read = snapshot.parts.iter().map(|part| format!("{part}\n"));
    let unread = snapshot
        .unread
        .iter()
        .take(LISTED_FILES)
        .map(|name| format!("{name} belongs to the project, and cannot be read.\n"));
    let lines: String = read.chain(unread).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("# Repositories\n{lines}\n")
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
