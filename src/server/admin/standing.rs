//! What publishing a draft would come to, by how its issue and its repository are now.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::bot::jobs::JobContext;
use crate::diagnosis::Record;
use crate::forge::{Issue, IssueFilter};
use crate::publish::{self, Asker, Basis, Circumstances, EarlyExit, Fate, IssueNow};
use crate::report::Report;
use crate::store::{Job, StoredDraft};

/// A page must come even when the forge does not answer.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_CHANGED_ISSUES: u32 = 2_000;
/// The forge's clock may differ from ours.
const OVERLAP: SignedDuration = SignedDuration::from_mins(5);

pub struct Draft {
    pub job: Job,
    pub record: Record,
    pub standing: Standing,
}

#[derive(Clone, PartialEq)]
pub enum Standing {
    Ready,
    /// Its report has been edited since, so it may be stale.
    Edited,
    /// It would not be posted, for this reason.
    Blocked(String),
    /// The forge did not answer.
    Unknown,
}

impl Standing {
    pub fn words(&self) -> Option<&str> {
        match self {
            Self::Ready => None,
            Self::Edited => Some("the issue was edited since"),
            Self::Blocked(reason) => Some(reason),
            Self::Unknown => Some("the forge did not say how the issue stands"),
        }
    }
}

/// It asks the forge a few times for each repository, however many drafts that has.
pub async fn look_up(context: &JobContext, stored: Vec<StoredDraft>) -> Vec<Draft> {
    let mut drafts: Vec<_> = (stored.into_iter())
        .map(|StoredDraft { job, is_rerun }| Draft {
            record: job.record().ok().flatten().unwrap_or_default(),
            standing: match is_rerun {
                true => Standing::Blocked("the issue is being run again".into()),
                false => Standing::Unknown,
            },
            job,
        })
        .collect();
    let repository = |draft: &Draft| draft.job.trigger.repository.id;
    let each = async {
        for drafts in drafts.chunk_by_mut(|one, other| repository(one) == repository(other)) {
            let found = look_up_in_one(context, drafts).await;
            for draft in drafts
                .iter_mut()
                .filter(|draft| draft.standing == Standing::Unknown)
            {
                draft.standing = match &found {
                    Ok((changed, now)) => {
                        standing(draft, changed.get(&draft.job.trigger.issue), now)
                    }
                    Err(EarlyExit::Skip(reason)) => Standing::Blocked(reason.to_string()),
                    Err(EarlyExit::Error(_)) => Standing::Unknown,
                };
            }
        }
    };
    tokio::time::timeout(PATIENCE, each).await.ok();
    drafts
}

/// The issues that have changed since the oldest of these drafts was asked for.
async fn look_up_in_one(
    context: &JobContext,
    drafts: &[Draft],
) -> Result<(BTreeMap<u64, Issue>, Circumstances), EarlyExit> {
    if context.settings.is_shadow {
        return Err(EarlyExit::Skip("shadow mode"));
    }
    let tracker = context.tracker(&drafts[0].job.trigger.repository).await?;
    if tracker.repository.info().is_archived {
        return Err(EarlyExit::Skip("the repository is archived"));
    }
    let bases: Vec<_> = drafts
        .iter()
        .map(|draft| Basis::of_record(&draft.record))
        .collect();
    let now = tracker.circumstances_of(&bases).await?;
    let oldest = drafts.iter().map(|draft| draft.job.created_at).min();
    let since = Timestamp::from_millisecond(oldest.unwrap_or_default()).unwrap_or_default();
    let filter = IssueFilter::ChangedSince(since - OVERLAP);
    let changed = tracker
        .repository
        .issues(filter, MAX_CHANGED_ISSUES)
        .await?;
    let by_number = changed.into_iter().map(|issue| (issue.number, issue));
    Ok((by_number.collect(), now))
}

/// `issue` is `None` if it has not changed.
fn standing(draft: &Draft, issue: Option<&Issue>, now: &Circumstances) -> Standing {
    let approved = Circumstances {
        wants_review: false,
        ..now.clone()
    };
    let state = issue.map(IssueNow::from).unwrap_or_default();
    let asker = match Asker::new(draft.job.trigger.cause, true) {
        Asker::Command => Asker::Command,
        _ => Asker::Operator,
    };
    let fate = publish::preview(draft.record.clone(), asker, &state, &approved);
    let read = &draft.record.report;
    let is_edited = |issue: &Issue| {
        let report = Report::new(&issue.title, &issue.body, Vec::new(), None);
        !report.is_ok_and(|report| report.title == read.title && report.body == read.body)
    };
    match fate {
        Fate::Posted(_) if issue.is_some_and(is_edited) => Standing::Edited,
        Fate::Posted(_) => Standing::Ready,
        Fate::Held(_) => Standing::Blocked(format!("it would be held as {}", fate.reason())),
        fate => Standing::Blocked(fate.reason()),
    }
}
