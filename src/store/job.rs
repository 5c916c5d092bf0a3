//! What the queue holds.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;
use strum::IntoStaticStr;

use super::database::{number, word};
use super::decision::{Decision, Exposure, Review};
use super::lease::Lease;
use crate::diagnosis::Record;
use crate::forge::{Grant, RepositoryRef};
use crate::trigger::{Cause, Command, CommandForm, Trigger};

#[derive(Clone)]
pub struct Job {
    pub lease: Lease,
    pub trigger: Trigger,
    pub created_at: i64,
    /// Known once the job is admitted.
    pub by_maintainer: bool,
    /// Of the current step, this attempt included.
    pub attempts: u32,
    pub is_finished: bool,
    /// These three are JSON. The checkpoint comes first. A job with no record may have a status.
    pub exploration: Option<String>,
    record: Option<String>,
    pub status: Option<String>,
    /// As JSON, the text that an earlier release made of the record, and what it knew of it.
    pub old_answer: Option<String>,
    pub old_facts: Option<String>,
    /// The whole comment that last told of it.
    pub written: Option<String>,
    pub exposure: Exposure,
    /// When its content was first known to stand in a comment.
    pub posted_at: Option<i64>,
    /// Whether it began by rejecting or dismissing all that came before it.
    pub withdraws: bool,
    pub decision: Option<Decision>,
    /// Whether its result has been rejected, dismissed, or replaced before it was posted.
    pub is_withdrawn: bool,
    pub group: Option<i64>,
    /// The issue's or the group's, once it is known.
    pub title: Option<String>,
    /// As JSON, how far the explorer had come when the last attempt failed.
    pub unfinished: Option<String>,
    pub waits_for_cap: bool,
    pub review: Option<Review>,
}

/// Each step has workers of its own, so a command is acknowledged while diagnoses are queued.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    #[strum(serialize = "authorize")]
    Admit,
    Diagnose,
    /// In place of `Diagnose`, for an issue that was closed.
    Score,
}

/// How an attempt ended.
#[derive(Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum JobResult {
    /// It goes on to [`Step::Score`].
    #[strum(serialize = "admitted")]
    ToScore,
    Admitted {
        by_maintainer: bool,
    },
    Refused,
    /// The mention is no question to us, and is admitted anew as a command or an ordinary comment.
    #[strum(serialize = "admitted")]
    Restated {
        cause: Cause,
        command: Option<Command>,
    },
    /// The event turned out to ask for nothing, so the job is deleted.
    Dropped,
    Done,
    /// Until `/diagnose publish`.
    Held,
    /// Until the operator publishes or discards it.
    Draft,
    /// A daily cap has no room, so the job waits. The attempt does not count.
    Deferred {
        wait: Duration,
        reason: String,
    },
    /// There is an answer, which is not worth posting.
    Silent {
        reason: String,
    },
    /// There is nothing to do, such as on a closed issue.
    Skipped {
        reason: String,
    },
    Retry {
        wait: Duration,
        error: String,
    },
    Failed {
        error: String,
    },
    /// The process is stopping. The attempt does not count.
    Released,
}

impl Job {
    pub fn record(&self) -> anyhow::Result<Option<Record>> {
        self.record.as_deref().map(Record::from_json).transpose()
    }

    /// Whether its run is over and paid for.
    pub fn has_result(&self) -> bool {
        self.record.is_some() || self.old_answer.is_some()
    }

    pub(super) fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let comment_id: Option<i64> = row.try_get("command_comment_id")?;
        let labels: Option<String> = row.try_get("labels")?;
        let text: Option<String> = row.try_get("command_hint")?;
        let cause: Cause = word(row, "cause")?;
        let form: Option<String> = row.try_get("command_form")?;
        let form = form.map_or(Ok(CommandForm::Diagnose), |_| word(row, "command_form"))?;
        Ok(Self {
            lease: Lease {
                job: row.try_get("id")?,
                fence: row.try_get("fence")?,
            },
            trigger: Trigger {
                delivery: row.try_get("delivery")?,
                repository: RepositoryRef {
                    id: number(row, "repository_id")?,
                    name: row.try_get("repository_name")?,
                    grant: Grant(number(row, "installation_id")?),
                },
                issue: number(row, "issue_number")?,
                cause,
                labels: labels
                    .as_deref()
                    .unwrap_or("bug")
                    .lines()
                    .map(Into::into)
                    .collect(),
                login_to_check: row.try_get("actor")?,
                comment: comment_id.map(i64::cast_unsigned),
                command: cause.is_command().then(|| Command {
                    form,
                    text: text.unwrap_or_default(),
                }),
                sender: row.try_get("sender")?,
                by_reporter: number(row, "by_reporter")? != 0,
                labelled_at: row.try_get("labelled_at")?,
            },
            created_at: row.try_get("created_at")?,
            by_maintainer: number(row, "by_maintainer")? != 0,
            attempts: number(row, "attempts")?.try_into().unwrap_or(u32::MAX),
            exploration: row.try_get("exploration")?,
            is_finished: row.try_get::<Option<i64>, _>("finished_at")?.is_some(),
            status: row.try_get("status")?,
            written: row.try_get("written")?,
            exposure: word(row, "exposure")?,
            posted_at: row.try_get("posted_at")?,
            withdraws: number(row, "withdraws")? != 0,
            old_answer: row.try_get("answer")?,
            record: row.try_get("finding")?,
            old_facts: row.try_get("traits")?,
            decision: Decision::from_row(row)?,
            group: row.try_get("group_id")?,
            title: row.try_get("title")?,
            unfinished: row.try_get("unfinished")?,
            waits_for_cap: number(row, "waits_for_cap")? != 0,
            review: row
                .try_get::<Option<String>, _>("review")?
                .map(|_| word(row, "review"))
                .transpose()?,
            is_withdrawn: number(row, "is_withdrawn")? != 0,
        })
    }
}
