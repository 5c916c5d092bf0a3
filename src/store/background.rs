//! Jobs that no event has asked for: a triage group's, and a backlog's. They queue behind live work.

use foldhash::HashSet;
use sqlx::Any;
use sqlx::any::AnyArguments;
use sqlx::query::Query;

use super::database::{Store, now, storable};
use super::decision::Review;
use crate::diagnosis::Record;
use crate::forge::RepositoryRef;
use crate::trigger::Cause;

pub struct BacklogIssue {
    pub number: u64,
    pub title: String,
}

/// It adds nothing for an issue that has a job under way or a result. `$5` is the issue, `$6` the
/// group, `$7` the title and `$8` the review.
pub(super) fn insert(
    repository: &RepositoryRef,
    cause: Cause,
) -> Query<'static, Any, AnyArguments> {
    let sql = format!("
        INSERT INTO jobs (created_at, run_at, installation_id, repository_id, repository_name, issue_number, group_id, title, review,
            cause, priority, labels, step, state)
        SELECT $1, 0, $2, $3, $4, $5, $6, $7, $8, '{}', {}, '', 'diagnose', 'waiting'
        WHERE $5 = 0 OR NOT EXISTS (SELECT 1 FROM jobs WHERE repository_id = $3 AND issue_number = $5 AND {HAS_WORK})",
        <&str>::from(cause), if cause == Cause::Backlog { 2 } else { 1 });
    sqlx::query(sqlx::AssertSqlSafe(sql))
        .bind(now())
        .bind(repository.grant.0.cast_signed())
        .bind(repository.id.cast_signed())
        .bind(repository.name.clone())
}

/// A run that kept silent for a stranger is worth another for the operator. One that was discarded is not.
const HAS_WORK: &str = "step = 'diagnose' AND cause <> 'question'
    AND (state IN ('waiting', 'running', 'done', 'held', 'draft') OR state = 'silent' AND by_maintainer = 1 AND finding IS NOT NULL)";

impl Store {
    /// Gives an issue that triage has filed its group's diagnosis, as a finished job.
    pub async fn adopt(
        &self,
        repository: &RepositoryRef,
        issue: u64,
        record: &Record,
    ) -> sqlx::Result<()> {
        self.register(repository).await?;
        let query = sqlx::query("
            INSERT INTO jobs (created_at, finished_at, run_at, installation_id, repository_id, repository_name, issue_number, title,
                finding, outcome, cited_path, cause, priority, labels, step, state)
            SELECT $1, $1, 0, $2, $3, $4, $5, $6, $7, $8, $9, 'filed', 1, '', 'diagnose', 'silent'
            WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE repository_id = $3 AND issue_number = $5 AND finding = $7)");
        let query = query
            .bind(now())
            .bind(repository.grant.0.cast_signed())
            .bind(repository.id.cast_signed())
            .bind(&repository.name)
            .bind(issue.cast_signed())
            .bind(storable(&record.report.title))
            .bind(record.to_json())
            .bind(record.outcome.name())
            .bind(record.main_citation().map(|citation| &citation.place.path));
        query.execute(&self.pool).await.map(drop)
    }

    /// Queues another run for a draft's issue, whose result is a draft too. Returns whether none was under way.
    pub async fn run_again(&self, draft: i64) -> sqlx::Result<bool> {
        let query = sqlx::query("
            INSERT INTO jobs (created_at, run_at, installation_id, repository_id, repository_name, issue_number, title, review,
                cause, priority, labels, step, state)
            SELECT $2, 0, installation_id, repository_id, repository_name, issue_number, title, 'required', 'backlog', 1, '', 'diagnose', 'waiting'
            FROM jobs WHERE id = $1 AND state = 'draft' AND NOT EXISTS (
                SELECT 1 FROM jobs AS other WHERE other.repository_id = jobs.repository_id AND other.issue_number = jobs.issue_number
                    AND other.step = 'diagnose' AND other.state IN ('waiting', 'running'))");
        Ok(query
            .bind(draft)
            .bind(now())
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    /// The issues that a backlog passes over, since they have a job, a result or a dismissal.
    pub async fn issues_with_work(&self, repository_id: u64) -> sqlx::Result<HashSet<u64>> {
        let sql = format!("SELECT issue_number FROM jobs WHERE repository_id = $1 AND {HAS_WORK}
            UNION SELECT number FROM issues WHERE repository_id = $1 AND has_spoken = 1 AND NOT EXISTS (
                SELECT 1 FROM jobs WHERE repository_id = $1 AND issue_number = number AND state = 'failed')");
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(sql)).bind(repository_id.cast_signed());
        Ok(query
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(i64::cast_unsigned)
            .collect())
    }

    /// They run in this order. Returns how many were queued.
    pub async fn queue_backlog(
        &self,
        repository: &RepositoryRef,
        issues: &[BacklogIssue],
        as_drafts: bool,
    ) -> sqlx::Result<u64> {
        self.register(repository).await?;
        let mut queued = 0;
        for issues in issues.chunks(50) {
            let mut transaction = self.exclusively().await?;
            for issue in issues {
                let query = insert(repository, Cause::Backlog)
                    .bind(issue.number.cast_signed())
                    .bind(None::<i64>)
                    .bind(storable(&issue.title))
                    .bind(as_drafts.then_some(<&str>::from(Review::Required)));
                queued += query.execute(&mut *transaction).await?.rows_affected();
            }
            transaction.commit().await?;
        }
        Ok(queued)
    }
}
