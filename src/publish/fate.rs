//! Whether one entry is posted. `docs/maintainers.md` gives the same rules in words.

use super::basis::Basis;
use super::circumstances::{Bar, Circumstances, IssueNow};
use super::comment::Slot;
use super::history::{Asker, Content, Entry};
use super::status::Status;
use crate::diagnosis::{Outcome, Reason, Record, vulnerability};
use crate::store::{Exposure, Review};

/// What becomes of an entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// For this reason.
    Posted(&'static str),
    /// With what suggests a vulnerability. It waits for a maintainer's `/diagnose publish`.
    Held(String),
    /// It waits for that, or for the operator.
    Draft,
    PrivateCode,
    /// The repository's settings no longer allow it.
    Outdated,
    /// The issue takes no comment, for this reason.
    Obstructed(&'static str),
    Silent(&'static str),
    /// By the entry with this id, before it was ever posted.
    Superseded(i64),
    Withdrawn,
    Discarded,
}

impl Fate {
    pub fn reason(&self) -> String {
        match self {
            Self::Posted(reason) | Self::Obstructed(reason) | Self::Silent(reason) => reason,
            Self::Held(sign) => return format!("{HELD_FOR}{sign}"),
            Self::Superseded(id) => return format!("job {id} took its place"),
            Self::Draft => "it waits for review",
            Self::PrivateCode => {
                "it rests on private code, which not every reader of the issue may read"
            }
            Self::Outdated => "the repository's settings no longer allow it, or have a mistake",
            Self::Withdrawn => "it was rejected or dismissed",
            Self::Discarded => "the operator discarded it",
        }
        .into()
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Held(_) | Self::Draft)
    }
}

/// How the stored reason of a hold begins.
pub(super) const HELD_FOR: &str = "a possible vulnerability: ";

/// What an entry's fate depends on beside itself.
#[derive(Clone, Copy)]
pub(super) struct Situation<'a> {
    pub issue: &'a IssueNow,
    pub now: &'a Circumstances,
    /// What suggests a vulnerability, in this entry or an earlier one.
    pub sign: Option<&'a str>,
    /// Whether it stands in a comment already.
    pub is_posted: bool,
    /// Whether earlier entries have given the issue a first comment.
    pub has_comment: bool,
}

/// What would become of a result as an issue's only one.
pub fn preview(
    result: impl Into<Content>,
    asker: Asker,
    issue: &IssueNow,
    now: &Circumstances,
) -> Fate {
    let entry = Entry::new(Slot::First, asker, result.into());
    let sign = own_sign(&entry).or(vulnerability::in_labels(&issue.labels));
    let situation = Situation {
        issue,
        now,
        sign: sign.as_deref(),
        is_posted: false,
        has_comment: false,
    };
    entry
        .content
        .basis()
        .map_or(Fate::Silent("it is no result"), |basis| {
            of_result(&entry, &basis, situation)
        })
}

pub(super) fn own_sign(entry: &Entry) -> Option<String> {
    entry.held_for.clone().or_else(|| match &entry.content {
        Content::Run(record) => vulnerability::in_record(record),
        Content::Text(posted) => {
            (posted.basis.is_sensitive).then(|| "the run found signs of one".into())
        }
        Content::Status(_) => None,
    })
}

/// Why a result must not be before this audience, even if it is there already.
pub(super) fn objection(basis: &Basis, sign: Option<&str>, now: &Circumstances) -> Option<Fate> {
    match now.bar(basis) {
        Some(Bar::PrivateCode) => Some(Fate::PrivateCode),
        Some(Bar::HiddenFile) => Some(Fate::Outdated),
        Some(Bar::Unknown) | None => sign
            .filter(|_| now.audience.has_outsiders())
            .map(|sign| Fate::Held(sign.into())),
    }
}

/// Of a result or of the answer to a question.
pub(super) fn of_result(entry: &Entry, basis: &Basis, situation: Situation) -> Fate {
    let now = situation.now;
    let record = entry.content.record();
    if entry.review == Some(Review::Discarded) {
        return Fate::Discarded;
    }
    let is_draft = needs_review(entry, now) && !is_let_out(entry);
    match objection(basis, situation.sign, now) {
        // A draft is on no issue, and the settings may change again before anyone reads it.
        Some(Fate::Outdated) if is_draft && entry.exposure == Exposure::Never => {}
        Some(fate) => return fate,
        None => {}
    }
    let reason = match entry.review {
        Some(Review::Approved) => Ok("the draft was published"),
        Some(Review::Released) => Ok("it was held, and a maintainer published it"),
        _ if entry.asker != Asker::Stranger => Ok("a maintainer asked"),
        _ => record.map_or(Ok(ENOUGH), |record| unasked(record, situation.has_comment)),
    };
    // A write that timed out may land after its result has become a draft.
    if situation.is_posted && entry.review != Some(Review::Required) {
        return Fate::Posted(reason.unwrap_or(ENOUGH));
    }
    let least = now.policy.as_ref().map(|policy| policy.min_confidence);
    let confidence = record
        .and_then(Record::diagnosis)
        .map(|found| found.confidence);
    match reason {
        Err(reason) => Fate::Silent(reason),
        _ if is_draft => Fate::Draft,
        _ if !now.allows(basis) || confidence.is_some_and(|level| Some(level) < least) => {
            Fate::Outdated
        }
        Ok(reason) => obstacle(entry, situation.issue).unwrap_or(Fate::Posted(reason)),
    }
}

pub(super) fn of_status(entry: &Entry, status: &Status, situation: Situation) -> Fate {
    let is_quiet = needs_review(entry, situation.now) || matches!(status, Status::Waiting(_));
    let fate = match entry.asker {
        Asker::Stranger => return Fate::Silent("no maintainer asked"),
        Asker::Command => Fate::Posted("a maintainer asked"),
        Asker::Maintainer if !is_quiet => Fate::Posted("a maintainer asked"),
        _ => return Fate::Silent("nobody on the issue waits for this run"),
    };
    let obstacle = obstacle(entry, situation.issue).filter(|_| !situation.is_posted);
    obstacle.unwrap_or(fate)
}

const ENOUGH: &str = "enough was found";

/// Why a result is posted though no maintainer has asked, or why it is not.
fn unasked(record: &Record, has_comment: bool) -> Result<&'static str, &'static str> {
    let is_enough = match &record.outcome {
        Outcome::Diagnosed(_) => true,
        Outcome::Inconclusive { question, .. } if question.is_some() => true,
        Outcome::Inconclusive { reason, .. } if *reason == Reason::NotThisCode => false,
        _ => record.has_confident_suspects(),
    };
    match (record.cap(), is_enough, has_comment) {
        (Some(_), true, false) => Ok("over a cap, with confident suspects"),
        (Some(_), ..) => Err("over a cap, and no maintainer asked"),
        (None, true, _) => Ok(ENOUGH),
        // An edit notifies nobody, and the comment must not go on saying what no longer holds.
        (None, false, true) => Ok("our earlier comment no longer holds"),
        (None, false, false) => Err("too little was found, and no maintainer asked"),
    }
}

pub(super) fn needs_review(entry: &Entry, now: &Circumstances) -> bool {
    entry.review == Some(Review::Required) || now.wants_review
}

pub(super) fn is_commanded(entry: &Entry) -> bool {
    entry.asker == Asker::Command || is_let_out(entry)
}

pub(super) fn is_let_out(entry: &Entry) -> bool {
    matches!(entry.review, Some(Review::Approved | Review::Released))
}

pub(super) fn obstacle(entry: &Entry, issue: &IssueNow) -> Option<Fate> {
    issue.obstacle(is_commanded(entry)).map(Fate::Obstructed)
}

impl IssueNow {
    /// Why nothing new goes on it. A command is answered on a closed issue too.
    pub fn obstacle(&self, is_commanded: bool) -> Option<&'static str> {
        let closed = (self.is_closed && !is_commanded).then_some("the issue is closed");
        self.is_locked.then_some("the issue is locked").or(closed)
    }
}
