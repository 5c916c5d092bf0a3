//! What is remembered of an issue from one job to the next.

use sqlx::Any;
use sqlx::any::AnyArguments;
use sqlx::query::Query;

use super::{Job, Request, Store};

/// With the issue as `$1` and `$2`.
pub(super) fn on_issue(request: &Request, sql: &'static str) -> Query<'static, Any, AnyArguments> {
    sqlx::query(sql)
        .bind(request.repository_id.cast_signed())
        .bind(request.issue.cast_signed())
}

impl Store {
    /// Whether we have commented, or been dismissed, since the last command.
    pub async fn has_spoken(&self, request: &Request) -> sqlx::Result<bool> {
        let query = on_issue(
            request,
            "SELECT number FROM issues WHERE repository_id = $1 AND number = $2 AND has_spoken = 1",
        );
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// `is_asking` is `None` to leave that as it is.
    pub async fn set_spoken(
        &self,
        request: &Request,
        has_spoken: bool,
        is_asking: Option<bool>,
    ) -> sqlx::Result<()> {
        let query = on_issue(
            request,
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
            &job.request,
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

    /// The issue's latest result, if that is held.
    pub async fn held(&self, request: &Request) -> sqlx::Result<Option<Job>> {
        let query = on_issue(
            request,
            "SELECT * FROM jobs WHERE state = 'held' AND id = (
                 SELECT max(id) FROM jobs WHERE repository_id = $1 AND issue_number = $2
                     AND step = 'diagnose' AND state IN ('held', 'done'))",
        );
        query
            .fetch_optional(&self.pool)
            .await?
            .as_ref()
            .map(Job::from_row)
            .transpose()
    }

    pub async fn mark_published(&self, held: &Job) -> sqlx::Result<()> {
        let query =
            sqlx::query("UPDATE jobs SET state = 'done' WHERE id = $1").bind(held.lease.job);
        query.execute(&self.pool).await.map(drop)
    }

    /// Other issues with a posted diagnosis of this file, each with its finding. Newest first.
    pub async fn citing(&self, request: &Request, path: &str) -> sqlx::Result<Vec<(u64, String)>> {
        let query = on_issue(
            request,
            "SELECT issue_number, finding FROM jobs
             WHERE repository_id = $1 AND issue_number <> $2 AND cited_path = $3 AND state = 'done'
             ORDER BY id DESC LIMIT 50",
        );
        let rows = query.bind(path).fetch_all(&self.pool).await?;
        rows.iter()
            .map(|row| {
                Ok((
                    super::job::number(row, "issue_number")?,
                    sqlx::Row::try_get(row, "finding")?,
                ))
            })
            .collect()
    }
}
