//! What the queue holds.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;
use strum::{EnumString, IntoStaticStr};

use super::database::{number, word};
use super::decision::Decision;
use super::lease::Lease;
use crate::diagnosis::Record;
use crate::forge::{Grant, RepositoryRef};

/// What an event asks of the bot.
#[derive(Clone)]
pub struct Trigger {
    /// The forge's id of the delivery, which a redelivery keeps.
    pub delivery: Option<String>,
    pub repository: RepositoryRef,
    pub issue: u64,
    pub cause: Cause,
    /// The labels and the issue type that the event brought.
    pub labels: Vec<String>,
    /// Whose role decides. `None` where the event itself shows that a maintainer asked.
    pub login_to_check: Option<String>,
    pub command: Option<CommandComment>,
    /// Who caused the event.
    pub sender: Option<String>,
    /// Whether the issue's author wrote the comment or made the edit.
    pub by_reporter: bool,
    /// When `labels` were applied, if that is known.
    pub labelled_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Opened,
    Labeled,
    Typed,
    Command,
    /// A command that gets a reply of its own.
    Question,
    /// Someone has commented, or edited the issue.
    Reply,
    /// There may be a fix to compare with.
    Closed,
    /// A triage group that has no open issue. The job's issue number is 0.
    Group,
    /// Triage has filed the issue.
    Filed,
    Backlog,
}

/// Where the job itself, and not the repository, decides whether its result is a draft.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Review {
    Required,
    Approved,
}

impl Cause {
    /// Whether nobody on the forge is waiting for it.
    pub fn is_background(self) -> bool {
        matches!(self, Self::Group | Self::Filed | Self::Backlog)
    }

    pub fn is_command(self) -> bool {
        matches!(self, Self::Command | Self::Question)
    }
}

#[derive(Clone)]
pub struct CommandComment {
    pub comment_id: u64,
    pub form: CommandForm,
    /// What follows the command's name, or the whole of a comment with a mention.
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum CommandForm {
    Diagnose,
    Bugsleuth,
    /// Of anyone. Only a worker knows whether it is of us.
    Mention,
}

#[derive(Clone)]
pub struct Job {
    pub lease: Lease,
    pub trigger: Trigger,
    pub created_at: i64,
    /// Known once the job is admitted.
    pub by_maintainer: bool,
    /// Of the current step, this attempt included.
    pub attempts: u32,
    /// These four are JSON. The checkpoint comes first, and the rest together.
    pub exploration: Option<String>,
    pub answer: Option<String>,
    pub posting_facts: Option<String>,
    record: Option<String>,
    pub decision: Option<Decision>,
    /// Whether its result has been rejected or dismissed.
    pub is_withdrawn: bool,
    pub group: Option<i64>,
    /// The issue's or the group's, once it is known.
    pub title: Option<String>,
    /// As JSON, how far the explorer had come when the last attempt failed.
    pub unfinished: Option<String>,
    pub waits_for_cap: bool,
    pub review: Option<Review>,
}

/// What a run leaves behind, to be posted from. A run that failed has no record.
pub struct RunOutput {
    pub answer: String,
    pub posting_facts: String,
    pub record: Option<Record>,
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
    /// The comment is no question to us, and is admitted anew as an ordinary one.
    #[strum(serialize = "admitted")]
    ToReply,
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

    pub(super) fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let comment_id: Option<i64> = row.try_get("command_comment_id")?;
        let labels: Option<String> = row.try_get("labels")?;
        let hint = row.try_get("command_hint")?;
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
                cause: word(row, "cause")?,
                labels: labels
                    .as_deref()
                    .unwrap_or("bug")
                    .lines()
                    .map(Into::into)
                    .collect(),
                login_to_check: row.try_get("actor")?,
                command: comment_id.map(|id| CommandComment {
                    comment_id: id.cast_unsigned(),
                    form,
                    hint,
                }),
                sender: row.try_get("sender")?,
                by_reporter: number(row, "by_reporter")? != 0,
                labelled_at: row.try_get("labelled_at")?,
            },
            created_at: row.try_get("created_at")?,
            by_maintainer: number(row, "by_maintainer")? != 0,
            attempts: number(row, "attempts")?.try_into().unwrap_or(u32::MAX),
            exploration: row.try_get("exploration")?,
            answer: row.try_get("answer")?,
            record: row.try_get("finding")?,
            posting_facts: row.try_get("traits")?,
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
