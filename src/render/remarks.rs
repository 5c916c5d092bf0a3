//! Context beside a result: a line each, folded unless it changes what the maintainer does next.

use super::links::Links;
use super::phrases::Phrases;
use super::{inert, wording};
use crate::diagnosis::{Diagnosis, Difference, Record, Remarks, ReportKind};
use crate::history::{Gap, Landed, NamedCommit};

const MAX_OWNERS: usize = 6;
const MAX_UNREAD: usize = 10;

pub fn possibly_fixed(remarks: &Remarks, links: &Links, phrases: &Phrases) -> Option<String> {
    let fixed = remarks.possibly_fixed.as_ref()?;
    let tag = inert::code(&fixed.tag);
    let commit = fixed.commit.as_ref().map(|commit| links.to_commit(commit));
    Some(match (fixed.is_in_trace, &commit) {
        (true, None) => phrases.fill(
            "The line at the top of the trace has changed since {}.",
            &[&tag],
        ),
        (true, Some(commit)) => phrases.fill(
            "The line at the top of the trace has changed since {}, last in {}.",
            &[&tag, commit],
        ),
        (false, None) => phrases.fill("The cited lines have changed since {}.", &[&tag]),
        (false, Some(commit)) => phrases.fill(
            "The cited lines have changed since {}, last in {}.",
            &[&tag, commit],
        ),
    })
}

/// A line each for the commits and the issue that a diagnosis names.
pub fn past(diagnosis: &Diagnosis, links: &Links, phrases: &Phrases) -> Vec<String> {
    let tell = |landed: &Landed| {
        let commit = links.to_commit(&landed.named.commit);
        let mut parts = vec![format!("{commit} “{}”", inert::text(&landed.named.subject))];
        parts.extend(landed.pull_request.map(|number| {
            links.to_pull_request(
                number,
                &phrases.fill("pull request {}", &[&number.to_string()]),
            )
        }));
        parts.extend(
            landed
                .release
                .iter()
                .map(|tag| phrases.fill("first released in {}", &[&inert::code(tag)])),
        );
        parts.extend(
            landed
                .is_unreleased
                .then(|| phrases.say("in no release yet").into()),
        );
        parts.join(" · ")
    };
    let earlier = diagnosis
        .duplicate_of
        .filter(|_| diagnosis.kind != ReportKind::Duplicate);
    let lines = [
        (diagnosis.introduced_in.as_ref())
            .map(|it| phrases.fill("**Introduced in** {}", &[&tell(it)])),
        (diagnosis.fixed_in.as_ref()).map(|it| phrases.fill("**Fixed in** {}", &[&tell(it)])),
        earlier
            .map(|number| phrases.fill("It was reported before, as {}.", &[&format!("#{number}")])),
    ];
    lines.into_iter().flatten().collect()
}

/// Who owns the cited lines, when they last changed, and what could not be known of that.
pub fn background(record: &Record, links: &Links, phrases: &Phrases) -> Vec<String> {
    let (remarks, mut lines) = (&record.remarks, Vec::new());
    let is_told = record
        .diagnosis()
        .is_some_and(|it| it.introduced_in.is_some() || it.fixed_in.is_some());
    if let Some(change) = remarks.last_change.as_ref().filter(|_| !is_told) {
        let NamedCommit {
            commit,
            date,
            subject,
        } = &change.named;
        let commit = match change.is_boundary || subject.is_empty() {
            true => format!("{} ({date})", links.to_commit(commit)),
            false => format!(
                "{} “{}” ({date})",
                links.to_commit(commit),
                inert::text(subject)
            ),
        };
        lines.push(if change.is_boundary {
            phrases.fill(
                "The cited lines have not changed since {}. Older history was not read.",
                &[&commit],
            )
        } else {
            phrases.fill("The cited lines last changed in {}.", &[&commit])
        });
    }
    lines.extend(
        remarks
            .gap
            .filter(|_| record.explorer.is_some())
            .map(|gap| match gap {
                Gap::NoHistory => phrases
                    .say("There is no git history here, so no commit could be looked at.")
                    .into(),
                Gap::Shallow => phrases
                    .say("This is a shallow clone, so older commits could not be looked at.")
                    .into(),
            }),
    );
    if !remarks.owners.is_empty() {
        let owners: Vec<_> = remarks
            .owners
            .iter()
            .take(MAX_OWNERS)
            .map(|owner| inert::code(owner))
            .collect();
        lines.push(phrases.fill("Code owners: {}.", &[&owners.join(", ")]));
    }
    lines
}

pub fn similar_issue(remarks: &Remarks, phrases: &Phrases) -> Option<String> {
    let number = format!("#{}", remarks.similar_issue?);
    Some(phrases.fill(
        "**Possible duplicate.** {} is worded much like this report.",
        &[&number],
    ))
}

/// The blocks that end a comment.
pub fn closing(record: &Record, links: &Links, phrases: &Phrases) -> Vec<String> {
    let mut open = Vec::new();
    let mut folded = Vec::new();
    if let Some(rejection) = record.report.follow_up.rejections.last() {
        let difference = record
            .diagnosis()
            .and_then(|found| found.differs_from(rejection));
        let outcome = difference.map(|difference| match difference {
            Difference::Cause => phrases.say("It names another cause."),
            Difference::Change => phrases.say("It keeps the cause, and proposes another change."),
            Difference::Nothing => {
                phrases.say("It has come to the same lines and the same change.")
            }
        });
        let taken = phrases.say("This run followed a maintainer's objection to an earlier result.");
        open.push(Vec::from_iter([taken].into_iter().chain(outcome)).join(" "));
    }
    if let Some(number) = record.remarks.earlier_issue {
        open.push(phrases.fill(
            "**Possible duplicate.** The diagnosis of {} cites the same lines.",
            &[&format!("#{number}")],
        ));
    }
    open.extend(similar_issue(&record.remarks, phrases));
    let unread = wording::unread(record);
    if !unread.is_empty() {
        let unread: Vec<_> = unread.iter().map(|item| phrases.translate(item)).collect();
        // With no cause found, what was not read may well hold it.
        let place = if record.diagnosis().is_some() {
            &mut folded
        } else {
            &mut open
        };
        place.push(phrases.fill("Not read: {}.", &[&inert::text(&unread.join(", "))]));
    }
    if !record.unread_code.is_empty() {
        let names: Vec<_> = record
            .unread_code
            .iter()
            .take(MAX_UNREAD)
            .map(|name| inert::code(name))
            .collect();
        let rest = match record.unread_code.len() - names.len() {
            0 => String::new(),
            count => format!(", {}", phrases.fill("{} more", &[&count.to_string()])),
        };
        let place = if record.diagnosis().is_some() {
            &mut folded
        } else {
            &mut open
        };
        place.push(phrases.fill(
            "Code that was not read: {}.",
            &[&(names.join(", ") + &rest)],
        ));
    }
    folded.extend(background(record, links, phrases));
    if !folded.is_empty() {
        open.push(inert::folded(
            phrases.say("Context"),
            &format!("- {}", folded.join("\n- ")),
        ));
    }
    open
}
