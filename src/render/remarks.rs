//! Context in a comment: a line each, folded unless it changes what the maintainer does next.

use super::inert;
use super::links::Links;
use crate::diagnosis::{Finding, Remarks};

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
        "**Possibly already fixed.** {what} changed since {}{}.",
        inert::code(&fixed.tag),
        commit.unwrap_or_default()
    ))
}

pub fn closing(finding: &Finding, links: &Links) -> Vec<String> {
    let remarks = &finding.remarks;
    let mut open = Vec::new();
    let mut folded = Vec::new();
    open.extend(remarks.earlier_issue.map(|number| {
        format!("**Possible duplicate.** The diagnosis of #{number} cites the same lines.")
    }));
    if !remarks.unread.is_empty() {
        let unread = inert::text(&remarks.unread.join(", "));
        // With no cause found, what was not read may well hold it.
        let place = if finding.main_citation().is_some() {
            &mut folded
        } else {
            &mut open
        };
        place.push(format!("Not read: {unread}."));
    }
    folded.extend(remarks.last_change.as_ref().map(|change| {
        let commit = links.to_commit(&change.commit); let date = change.date;
        if change.is_boundary {
            format!("The cited lines have not changed since {commit} ({date}). Older history was not read.")
        } else {
            format!("The cited lines last changed in {commit} ({date}).")
        }
    }));
    if !remarks.owners.is_empty() {
        let owners: Vec<_> = remarks
            .owners
            .iter()
            .take(MAX_OWNERS)
            .map(|owner| inert::code(owner))
            .collect();
        folded.push(format!("Code owners: {}.", owners.join(", ")));
    }
    if !folded.is_empty() {
        open.push(format!(
            "<details><summary>Context</summary>\n\n- {}\n\n</details>",
            folded.join("\n- ")
        ));
    }
    open
}
