//! What is remembered of an issue from one job to the next.

use sqlx::Any;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;

use super::{Job, Store, Trigger, storable};

use crate::diagnosis::Record;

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

    /// What is held of the runs since the last one that was posted. As in the comment, a diagnosis
    /// outlasts a later run that found none.
    pub async fn held(&self, trigger: &Trigger) -> sqlx::Result<Option<Job>> {
        let query = on_issue(
            trigger,
            "SELECT * FROM jobs WHERE repository_id = $1 AND issue_number = $2 AND state = 'held' AND id > (
                 SELECT coalesce(max(id), 0) FROM jobs WHERE repository_id = $1 AND issue_number = $2
                     AND step = 'diagnose' AND state = 'done')
             ORDER BY CASE WHEN outcome = 'diagnosed' THEN 0 ELSE 1 END, id DESC LIMIT 1",
        );
        query
            .fetch_optional(&self.pool)
            .await?
            .as_ref()
            .map(Job::from_row)
            .transpose()
    }

    /// For a held job whose answer a command has posted. The issue's other held jobs end with it.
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
             WHERE repository_id = $1 AND issue_number = $2 AND state = 'held'",
        );
        let reason = format!("job {} was published in its place", held.lease.job);
        others.bind(reason).execute(&mut *transaction).await?;
        transaction.commit().await
    }

    /// The earlier issues with a posted diagnosis of this file, each with its record. Newest first.
    pub async fn citing(&self, trigger: &Trigger, path: &str) -> sqlx::Result<Vec<(u64, Record)>> {
        let query = on_issue(
            trigger,
            "SELECT * FROM jobs
             WHERE repository_id = $1 AND issue_number < $2 AND cited_path = $3 AND state = 'done'
             ORDER BY id DESC LIMIT 50",
        );
        readable_records(query.bind(path).fetch_all(&self.pool).await?)
    }

    /// Those of the issue's own runs, newest first.
    pub async fn records(&self, trigger: &Trigger) -> sqlx::Result<Vec<Record>> {
        let query = on_issue(
            trigger,
            "SELECT * FROM jobs WHERE repository_id = $1 AND issue_number = $2 ORDER BY id DESC",
        );
        let records = readable_records(query.fetch_all(&self.pool).await?)?;
        Ok(records.into_iter().map(|(_, record)| record).collect())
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
