//! What is remembered of an issue from one job to the next.

use sqlx::Any;
use sqlx::Row;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;

use super::job::Cause;
use super::{Job, Store, Trigger, storable};

use crate::diagnosis::Record;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastRun {
    /// It was waiting or running at the time.
    UnderWay,
    /// It was inconclusive or stayed silent.
    WithoutAnswer,
    /// It gave a diagnosis or failed, or there has been none.
    Settled,
}

/// With the issue as `$1` and `$2`.
pub(super) fn on_issue(trigger: &Trigger, sql: &'static str) -> Query<'static, Any, AnyArguments> {
    sqlx::query(sql)
        .bind(trigger.repository.id.cast_signed())
        .bind(trigger.issue.cast_signed())
}

impl Store {
    /// Whether we have commented, or been dismissed, since the last command.
    pub async fn has_spoken(&self, trigger: &Trigger) -> sqlx::Result<bool> {
        let query = on_issue(
            trigger,
            "SELECT number FROM issues WHERE repository_id = $1 AND number = $2 AND has_spoken = 1",
        );
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// `is_asking` is `None` to leave that as it is.
    pub async fn set_spoken(
        &self,
        trigger: &Trigger,
        has_spoken: bool,
        is_asking: Option<bool>,
    ) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "INSERT INTO issues (repository_id, number, has_spoken, is_asking) VALUES ($1, $2, $3, $4)
             ON CONFLICT (repository_id, number) DO UPDATE SET has_spoken = $3,
                 is_asking = CASE WHEN $5 = 1 THEN $4 ELSE issues.is_asking END",
        );
        let flags = [has_spoken, is_asking == Some(true), is_asking.is_some()];
        let query = flags
            .into_iter()
            .fold(query, |query, flag| query.bind(i64::from(flag)));
        query.execute(&self.pool).await.map(drop)
    }

    /// Whether this job is the first reply to an open question.
    pub async fn take_question(&self, job: &Job) -> sqlx::Result<bool> {
        let query = on_issue(
            &job.trigger,
            "UPDATE issues SET is_asking = 0, answered_by = $3
             WHERE repository_id = $1 AND number = $2 AND (is_asking = 1 OR answered_by = $3)",
        );
        Ok(query
            .bind(job.lease.job)
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    /// Notes that a maintainer wants our comment, so that the reporter cannot dismiss it.
    pub async fn set_wanted(&self, trigger: &Trigger) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "INSERT INTO issues (repository_id, number, by_maintainer) VALUES ($1, $2, 1)
             ON CONFLICT (repository_id, number) DO UPDATE SET by_maintainer = 1",
        );
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn is_wanted(&self, trigger: &Trigger) -> sqlx::Result<bool> {
        let query = on_issue(
            trigger,
            "SELECT number FROM issues WHERE repository_id = $1 AND number = $2 AND by_maintainer = 1",
        );
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// How the issue's last run stands to an event that was stored at this time.
    pub async fn last_run(&self, trigger: &Trigger, event_at: i64) -> sqlx::Result<LastRun> {
        let query = on_issue(trigger,
            "SELECT state, cause, outcome, finished_at FROM jobs
             WHERE repository_id = $1 AND issue_number = $2 AND step = 'diagnose' AND cause <> 'question'
               AND state NOT IN ('merged', 'skipped')
             ORDER BY id DESC LIMIT 1");
        let Some(row) = query.fetch_optional(&self.pool).await? else {
            return Ok(LastRun::Settled);
        };
        let state: String = row.try_get("state")?;
        // A backlog's job that has not begun will read the comment anyway, and is not to be hurried by it.
        if row.try_get::<String, _>("cause")? == "backlog" && state != "done" {
            return Ok(LastRun::Settled);
        }
        let outcome: Option<String> = row.try_get("outcome")?;
        let finished_at: Option<i64> = row.try_get("finished_at")?;
        Ok(if finished_at.is_none_or(|end| end >= event_at) {
            LastRun::UnderWay
        } else if state == "silent" || outcome.is_some_and(|outcome| outcome != "diagnosed") {
            LastRun::WithoutAnswer
        } else {
            LastRun::Settled
        })
    }

    /// What `/diagnose publish` would post, oldest first: the held and drafted replies, and one of the results
    /// since the last that was posted. As in the comment, a diagnosis outlasts a later run that
    /// found none.
    pub async fn held(&self, trigger: &Trigger) -> sqlx::Result<Vec<Job>> {
        let query = on_issue(trigger,
            "SELECT * FROM jobs
             WHERE repository_id = $1 AND issue_number = $2 AND state IN ('held', 'draft') AND (cause = 'question' OR id = (
                SELECT id FROM jobs
                WHERE repository_id = $1 AND issue_number = $2 AND state IN ('held', 'draft') AND cause <> 'question' AND id > (
                    SELECT coalesce(max(id), 0) FROM jobs
                    WHERE repository_id = $1 AND issue_number = $2 AND step = 'diagnose' AND state = 'done' AND cause <> 'question')
                ORDER BY is_withdrawn, CASE WHEN outcome = 'diagnosed' THEN 0 ELSE 1 END, id DESC LIMIT 1))
             ORDER BY id");
        query
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(Job::from_row)
            .collect()
    }

    /// For a held job whose answer a command has posted. The issue's other held results end with it.
    pub async fn mark_published(
        &self,
        held: &Job,
        reason: &str,
        written: &str,
    ) -> sqlx::Result<()> {
        let mut transaction = self.exclusively().await?;
        let posted = "UPDATE jobs SET state = 'done', decision = 'posted', decision_reason = $2, written = $3 WHERE id = $1";
        let posted = sqlx::query(posted)
            .bind(held.lease.job)
            .bind(reason)
            .bind(storable(written));
        posted.execute(&mut *transaction).await?;
        let others = on_issue(
            &held.trigger,
            "UPDATE jobs SET state = 'silent', decision = 'silent', decision_reason = $3, error = $3
             WHERE repository_id = $1 AND issue_number = $2 AND state IN ('held', 'draft') AND cause <> 'question'");
        let reason = format!("job {} was published in its place", held.lease.job);
        if held.trigger.cause != Cause::Question {
            others.bind(reason).execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    /// The earlier issues whose latest posted diagnosis is of this file, each with its record. Newest first.
    pub async fn citing(&self, trigger: &Trigger, path: &str) -> sqlx::Result<Vec<(u64, Record)>> {
        let query = on_issue(
            trigger,
            "SELECT * FROM jobs
             WHERE repository_id = $1 AND issue_number < $2 AND cited_path = $3 AND is_withdrawn = 0 AND id = (
                SELECT max(id) FROM jobs AS latest
                WHERE latest.repository_id = $1 AND latest.issue_number = jobs.issue_number
                  AND latest.state = 'done' AND latest.cited_path IS NOT NULL)
             ORDER BY id DESC LIMIT 50",
        );
        readable_records(query.bind(path).fetch_all(&self.pool).await?)
    }

    /// The issue's jobs that have a record, newest first.
    pub async fn runs(&self, trigger: &Trigger) -> sqlx::Result<Vec<Job>> {
        let query = on_issue(
            trigger,
            "SELECT * FROM jobs WHERE repository_id = $1 AND issue_number = $2 AND finding IS NOT NULL ORDER BY id DESC LIMIT 50",
        );
        query
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(Job::from_row)
            .collect()
    }

    /// Marks the issue's results so far as rejected or dismissed.
    pub async fn withdraw_results(&self, trigger: &Trigger) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "UPDATE jobs SET is_withdrawn = 1, state = CASE state WHEN 'draft' THEN 'silent' ELSE state END
            WHERE repository_id = $1 AND issue_number = $2 AND finding IS NOT NULL",
        );
        query.execute(&self.pool).await.map(drop)
    }
}

/// Each with its issue. One that a newer replica wrote is passed over.
fn readable_records(rows: Vec<AnyRow>) -> sqlx::Result<Vec<(u64, Record)>> {
    let mut records = Vec::new();
    for row in &rows {
        let job = Job::from_row(row)?;
        records.extend(
            job.record()
                .ok()
                .flatten()
                .map(|record| (job.trigger.issue, record)),
        );
    }
    Ok(records)
}
