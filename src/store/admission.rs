//! Giving an admitted trigger its place in the queue.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{number, word};
use super::issue_key::on_issue;
use super::lease::under_lease;
use super::{Job, LeaseError, Store, now};
use crate::trigger::merge::{Placement, RunProgress, Sibling, later_backlog, place};

impl Sibling {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let progress = match &*row.try_get::<String, _>("state")? {
            "waiting" if number(row, "is_paid")? == 0 => RunProgress::Waiting,
            "waiting" | "running" => RunProgress::UnderWay,
            "merged" => RunProgress::Merged,
            _ => RunProgress::FinishedAt(row.try_get("finished_at")?),
        };
        Ok(Self {
            run: row.try_get("run")?,
            cause: word(row, "cause")?,
            by_maintainer: number(row, "by_maintainer")? != 0,
            created_at: row.try_get("created_at")?,
            progress,
        })
    }
}

impl Store {
    /// An issue's triggers are admitted one at a time, so nothing else places one meanwhile.
    pub(super) async fn admit(&self, job: &Job, by_maintainer: bool) -> Result<(), LeaseError> {
        let trigger = &job.trigger;
        let of_issue = |sql| on_issue(trigger, sql);
        let siblings = of_issue(
            "SELECT coalesce(merged_into, id) AS run, cause, by_maintainer, created_at, finished_at, state,
                 CASE WHEN exploration IS NULL AND finding IS NULL THEN 0 ELSE 1 END AS is_paid
             FROM jobs WHERE repository_id = $1 AND issue_number = $2 AND step = 'diagnose' AND cause <> 'question'"
        );
        let siblings = siblings.fetch_all(&self.pool).await?;
        let siblings = siblings
            .iter()
            .map(Sibling::from_row)
            .collect::<Result<Vec<_>, _>>()?;
        let placement = later_backlog(trigger.labelled_at, &siblings)
            .unwrap_or_else(|| place(trigger.cause, by_maintainer, job.created_at, &siblings));
        let (state, joined) = match placement {
            Placement::Join(run) => ("merged", Some(run)),
            _ => ("waiting", None),
        };
        let update = job.lease
            .guard(
                "UPDATE jobs SET step = 'diagnose', attempts = 0, error = NULL, run_at = 0,
                     fence = fence + 1, state = $3, by_maintainer = $4, merged_into = $5, finished_at = $6",
            )
            .bind(state)
            .bind(i64::from(by_maintainer))
            .bind(joined)
            .bind(joined.map(|_| now()));
        if joined.is_some() || siblings.is_empty() {
            return under_lease(update, &self.pool).await;
        }
        let mut transaction = self.exclusively().await?;
        under_lease(update, &mut *transaction).await?;
        if let Placement::Replace(earlier) = placement {
            // If a worker has claimed it since, this one simply waits behind it.
            let replace = of_issue(
                "UPDATE jobs SET state = 'merged', merged_into = $3, finished_at = $5
                 WHERE repository_id = $1 AND issue_number = $2 AND (merged_into = $4
                     OR id = $4 AND state = 'waiting' AND exploration IS NULL AND finding IS NULL)",
            );
            let replace = replace.bind(job.lease.job).bind(earlier).bind(now());
            replace.execute(&mut *transaction).await?;
        }
        // Someone is waiting now, so a job in between attempts need not sit out its backoff.
        of_issue("UPDATE jobs SET run_at = 0 WHERE repository_id = $1 AND issue_number = $2 AND state = 'waiting'")
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// The commands and the reporter's answer that this job answers: its own, and those that were merged into it.
    pub async fn comments_answered_by(&self, job: &Job) -> sqlx::Result<Vec<u64>> {
        let query = sqlx::query_scalar(
            "SELECT command_comment_id FROM jobs
             WHERE repository_id = $1 AND issue_number = $2 AND $3 IN (id, merged_into) 
                 AND command_comment_id IS NOT NULL AND (cause <> 'reply'
                     OR id = (SELECT answered_by FROM issues WHERE repository_id = $1 AND number = $2))"
        );
        let query = query
            .bind(job.trigger.repository.id.cast_signed())
            .bind(job.trigger.issue.cast_signed())
            .bind(job.lease.job);
        let ids = query.fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(i64::cast_unsigned).collect())
    }
}
