//! `read_file` on a commit or an earlier issue.

use std::fmt::Write;

use super::Page;
use crate::explore::quote::enclosed;
use crate::history::{Diffs, Past, issue_path};
use crate::index::Codebase;
use crate::repo::snapshot::FileId;
use crate::util::{text, tokens};

const MAX_LINE_CHARS: usize = 300;

pub enum Wanted<'a> {
    Commit(&'a str),
    Issue(u64),
}

impl<'a> Wanted<'a> {
    /// Models leave the folder out as often as not.
    pub fn at(path: &'a str) -> Option<Self> {
        let issue = ["issue/", "issues/", "#"]
            .iter()
            .find_map(|start| path.strip_prefix(start));
        let hash = path.strip_prefix("commit/").unwrap_or(path);
        match issue {
            Some(number) => number.parse().ok().map(Self::Issue),
            None => (hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
                .then_some(Self::Commit(hash)),
        }
    }
}

pub fn commit(
    codebase: &Codebase,
    diffs: &Diffs,
    suspects: &[FileId],
    hash: &str,
    start_line: u32,
    page: &mut Page,
) -> Result<(), String> {
    let (commit, text) = diffs.show(codebase, hash, suspects).ok_or_else(|| {
        format!(
            "{} is no commit in the history that can be read.",
            text::clip(hash, 64)
        )
    })?;
    let lines = (1..).zip(text.lines()).skip(start_line as usize - 1);
    for (number, line) in lines {
        if !page.line(&text::clip(line.trim_end(), MAX_LINE_CHARS)) {
            page.note(&format!("[Cut. Go on with start_line {number}.]"));
            break;
        }
        page.mark_shown(&commit.path(), number);
    }
    page.mark_shown(&commit.path(), 1);
    Ok(())
}

pub fn issue(past: &Past, number: u64, page: &mut Page) -> Result<(), String> {
    let issue =
        (past.issue(number)).ok_or("Only the issues that are listed under History can be read.")?;
    let (report, third) = (&issue.report, page.tokens_left() / 3);
    let parts = [
        ("", &report.body),
        ("Comments:\n", &report.discussion),
        (
            "You wrote there:\n",
            &issue.our_result.clone().unwrap_or_default(),
        ),
    ];
    let mut text = format!("{}\n", report.title);
    for (heading, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
        let _ = writeln!(text, "\n{heading}{}", tokens::shorten(part, third));
    }
    if let Some(fix) = &issue.fix {
        let _ = writeln!(text, "\nClosed by {fix}");
        page.mark_shown(&fix.path(), 1);
    }
    let path = issue_path(number);
    page.note(&format!(
        "{path}, {}\n{}",
        issue.ending,
        enclosed("history", &text)
    ));
    page.mark_shown(&path, 1);
    Ok(())
}
