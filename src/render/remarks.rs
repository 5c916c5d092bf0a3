//! Context beside a result: a line each, folded unless it changes what the maintainer does next.

use super::inert;
use super::links::Links;
use crate::diagnosis::{Record, Remarks};

const MAX_OWNERS: usize = 6;

pub fn possibly_fixed(remarks: &Remarks, links: &Links) -> Option<String> {
    let fixed = remarks.possibly_fixed.as_ref()?;
    let what = if fixed.is_in_trace {
        "The line at the top of the trace has"
    } else {
        "The cited lines have"
    };
    let commit = fixed
        .commit
        .as_ref()
        .map(|commit| format!(", last in {}", links.to_commit(commit)));
    Some(format!(
        "{what} changed since {}{}.",
        inert::code(&fixed.tag),
        commit.unwrap_or_default()
    ))
}

/// Who owns the cited lines, and when they last changed.
pub fn background(remarks: &Remarks, links: &Links) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(change) = &remarks.last_change {
        let commit = links.to_commit(&change.commit);
        let date = change.date;
        lines.push(if change.is_boundary {
            format!("The cited lines have not changed since {commit} ({date}). Older history was not read.")
        } else {
            format!("The cited lines last changed in {commit} ({date}).")
        });
    }
    if !remarks.owners.is_empty() {
        let owners: Vec<_> = remarks
            .owners
            .iter()
            .take(MAX_OWNERS)
            .map(|owner| inert::code(owner))
            .collect();
        lines.push(format!("Code owners: {}.", owners.join(", ")));
    }
    lines
}

/// The blocks that end a comment.
pub fn closing(record: &Record, links: &Links) -> Vec<String> {
    let mut open = Vec::new();
    let mut folded = Vec::new();
    if let Some(number) = record.remarks.earlier_issue {
        open.push(format!(
            "**Possible duplicate.** The diagnosis of #{number} cites the same lines."
        ));
    }
    if !record.report.unread.is_empty() {
        let unread = inert::text(&record.report.unread.join(", "));
        // With no cause found, what was not read may well hold it.
        let place = if record.diagnosis().is_some() {
            &mut folded
        } else {
            &mut open
        };
        place.push(format!("Not read: {unread}."));
    }
    folded.extend(background(&record.remarks, links));
    if !folded.is_empty() {
        open.push(format!(
            "<details><summary>Context</summary>\n\n- {}\n\n</details>",
            folded.join("\n- ")
        ));
    }
    open
}
