//! What the queue holds.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;
use strum::{EnumString, IntoStaticStr};

/// What a delivery asked for.
#[derive(Clone)]
pub struct Request {
    /// GitHub's id of the delivery, which a redelivery keeps.
    pub delivery: Option<String>,
    pub installation_id: u64,
    pub repository_id: u64,
    pub repository_name: String,
    pub issue: u64,
    pub cause: Cause,
    /// The labels and the issue type that the event brought.
    pub labels: Vec<String>,
    /// Whose role decides. `None` where the event itself shows that a maintainer asked.
    pub actor: Option<String>,
    pub command: Option<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Opened,
    Labeled,
    Typed,
    Command,
    /// The reporter has commented, or edited the issue.
    Reply,
    /// There may be a fix to compare with.
    Closed,
}

#[derive(Clone)]
pub struct Command {
    pub comment_id: u64,
    /// The rest of its line.
    pub hint: Option<String>,
}

#[derive(Clone)]
pub struct Job {
    pub lease: Lease,
    pub request: Request,
    pub created_at: i64,
    /// Known once the job is admitted.
    pub by_maintainer: bool,
    /// Of the current step, this attempt included.
    pub attempts: u32,
    pub exploration: Option<String>,
    pub answer: Option<String>,
    pub traits: Option<String>,
    pub finding: Option<String>,
}

/// What a run leaves behind. All but the path are JSON.
pub struct Outcome {
    pub answer: String,
    pub traits: String,
    pub finding: Option<String>,
    pub cited_path: Option<String>,
}

/// The right to work on a job. It ends when anyone claims the job anew.
#[derive(Clone, Copy)]
pub struct Lease {
    pub job: i64,
    pub(super) fence: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("the job has passed to another worker, or was deleted")]
pub struct LeaseLost;

/// Each step has workers of its own, so a command is acknowledged while diagnoses are queued.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    Authorize,
    Diagnose,
}

/// How an attempt ended.
#[derive(Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Admitted {
        by_maintainer: bool,
    },
    Refused,
    /// The event turned out to ask for nothing, so the job is deleted.
    Dropped,
    Done,
    /// Until `/diagnose publish`.
    Held,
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

pub(super) fn number(row: &AnyRow, column: &str) -> sqlx::Result<u64> {
    row.try_get(column).map(i64::cast_unsigned)
}

pub(super) fn word<T: std::str::FromStr<Err = strum::ParseError>>(
    row: &AnyRow,
    column: &str,
) -> sqlx::Result<T> {
    let text: String = row.try_get(column)?;
    text.parse()
        .map_err(|error| sqlx::Error::Decode(Box::new(error)))
}

impl Job {
    pub(super) fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let comment_id: Option<i64> = row.try_get("command_comment_id")?;
        let labels: Option<String> = row.try_get("labels")?;
        let hint = row.try_get("command_hint")?;
        Ok(Self {
            lease: Lease {
                job: row.try_get("id")?,
                fence: row.try_get("fence")?,
            },
            request: Request {
                delivery: row.try_get("delivery")?,
                installation_id: number(row, "installation_id")?,
                repository_id: number(row, "repository_id")?,
                repository_name: row.try_get("repository_name")?,
                issue: number(row, "issue_number")?,
                cause: word(row, "cause")?,
                labels: labels
                    .as_deref()
                    .unwrap_or("bug")
                    .lines()
                    .map(Into::into)
                    .collect(),
                actor: row.try_get("actor")?,
                command: comment_id.map(|id| Command {
                    comment_id: id.cast_unsigned(),
                    hint,
                }),
            },
            created_at: row.try_get("created_at")?,
            by_maintainer: number(row, "by_maintainer")? != 0,
            attempts: number(row, "attempts")?.try_into().unwrap_or(u32::MAX),
            exploration: row.try_get("exploration")?,
            answer: row.try_get("answer")?,
            finding: row.try_get("finding")?,
            traits: row.try_get("traits")?,
        })
    }
}
