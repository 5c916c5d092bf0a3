//! Claiming jobs and recording their progress. An issue's jobs run one at a time and in order, so
//! that an older result never overwrites a newer one.

use std::time::Duration;

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, Executor};

use super::{Ending, Job, Lease, LeaseLost, Outcome, Step, Store, after, now, storable};

/// The oldest due job of the repository that has waited longest. A running job is due again when
/// its lease ends.
///
/// A flood makes PostgreSQL's statistics stale, and then a join, or a plain test of the other
/// job's state, has it read the whole queue.
const NEXT: &str = "
    SELECT job_id FROM (
        SELECT served_at, (
            SELECT job.id FROM jobs AS job
            WHERE job.repository_id = repositories.id AND job.step = $1
                AND job.state IN ('waiting', 'running') AND job.run_at <= $2
                AND (job.state = 'running' OR NOT EXISTS (
                    SELECT 1 FROM jobs AS other
                    WHERE other.repository_id = job.repository_id
                        AND other.issue_number = job.issue_number AND other.step = job.step
                        AND CASE other.state WHEN 'waiting' THEN other.id < job.id
                            ELSE other.state = 'running' END))
            ORDER BY job.id LIMIT 1) AS job_id
        FROM repositories
        WHERE installation_id NOT IN (SELECT id FROM installations WHERE paused_until > $2)
    ) AS due
    WHERE job_id IS NOT NULL ORDER BY served_at, job_id LIMIT 1";

impl Store {
    /// The attempt counts from here, so a job that kills the process runs out of attempts like
    /// any other.
    pub async fn claim(&self, step: Step, lease: Duration) -> sqlx::Result<Option<Job>> {
        loop {
            let next = sqlx::query_scalar(NEXT)
                .bind(<&str>::from(step))
                .bind(now());
            let Some(id): Option<i64> = next.fetch_optional(&self.pool).await? else {
                return Ok(None);
            };
            let taken = sqlx::query(
                "UPDATE jobs SET state = 'running', attempts = attempts + 1, fence = fence + 1, run_at = $3
                 WHERE id = $1 AND step = $2 AND state IN ('waiting', 'running') AND run_at <= $4
                 RETURNING *",
            );
            let taken = taken
                .bind(id)
                .bind(<&str>::from(step))
                .bind(after(lease))
                .bind(now());
            // Read to the end, where a failed commit would show.
            let rows = match taken.fetch_all(&self.pool).await {
                // Another replica has just started another job of the same issue.
                Err(sqlx::Error::Database(error)) if error.is_unique_violation() => continue,
                rows => rows?,
            };
            if let Some(job) = rows.first().map(Job::from_row).transpose()? {
                self.send_to_the_back(job.request.repository_id).await?;
                return Ok(Some(job));
            }
        }
    }

    /// Behind every other repository, whatever the clocks say. With one repository it writes nothing.
    async fn send_to_the_back(&self, repository_id: u64) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE repositories SET served_at = (SELECT max(served_at) + 1 FROM repositories)
             WHERE id = $1 AND served_at <= (SELECT max(served_at) FROM repositories WHERE id <> $1)",
        );
        let query = query.bind(repository_id.cast_signed());
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn renew(&self, lease: Lease, time: Duration) -> anyhow::Result<()> {
        let query = lease.guard("UPDATE jobs SET run_at = $3");
        held(query.bind(after(time)), &self.pool).await
    }

    pub async fn save_exploration(&self, lease: Lease, exploration: &str) -> anyhow::Result<()> {
        let query = lease.guard("UPDATE jobs SET exploration = $3");
        held(query.bind(exploration), &self.pool).await
    }

    pub async fn save_outcome(&self, lease: Lease, outcome: &Outcome) -> anyhow::Result<()> {
        let query =
            lease.guard("UPDATE jobs SET answer = $3, traits = $4, finding = $5, cited_path = $6");
        let query = query
            .bind(&outcome.answer)
            .bind(&outcome.traits)
            .bind(&outcome.finding);
        held(query.bind(&outcome.cited_path), &self.pool).await
    }

    /// Stores the intent to post. Whatever becomes of this attempt, the issue is then looked at
    /// again after `delay`.
    pub async fn intend_to_post(&self, lease: Lease, delay: Duration) -> anyhow::Result<()> {
        let query = lease.guard("UPDATE jobs SET recheck_at = $3");
        held(query.bind(after(delay)), &self.pool).await
    }

    /// Needs no lease: it is a holder that has lost its lease whose comment may be one too many.
    pub async fn recheck_after(&self, job: i64, delay: Duration) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE jobs SET recheck_at = $2 WHERE id = $1");
        query
            .bind(job)
            .bind(after(delay))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// A job whose recheck is due. It comes due again after `retry`, unless it is marked as rechecked.
    pub async fn claim_recheck(&self, retry: Duration) -> sqlx::Result<Option<(Job, i64)>> {
        let again_at = after(retry);
        let query = sqlx::query(
            "UPDATE jobs SET recheck_at = $2 WHERE recheck_at <= $1 AND id = (
                 SELECT id FROM jobs WHERE recheck_at <= $1 AND installation_id NOT IN (
                     SELECT id FROM installations WHERE paused_until > $1)
                 ORDER BY recheck_at LIMIT 1)
             RETURNING *",
        );
        let rows = query
            .bind(now())
            .bind(again_at)
            .fetch_all(&self.pool)
            .await?;
        rows.first()
            .map(|row| Ok((Job::from_row(row)?, again_at)))
            .transpose()
    }

    /// Leaves a recheck that was asked for since the claim.
    pub async fn rechecked(&self, job: i64, again_at: i64) -> sqlx::Result<()> {
        let query =
            sqlx::query("UPDATE jobs SET recheck_at = NULL WHERE id = $1 AND recheck_at = $2");
        query
            .bind(job)
            .bind(again_at)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn end_attempt(&self, job: &Job, ending: &Ending) -> anyhow::Result<()> {
        let finish = |error: Option<&str>| {
            job.lease
                .guard("UPDATE jobs SET state = $3, error = $4, finished_at = $5")
                .bind(<&str>::from(ending))
                .bind(error.map(storable))
                .bind(now())
        };
        let query = match ending {
            Ending::Admitted { by_maintainer } => return self.admit(job, *by_maintainer).await,
            Ending::Retry { wait, error } => job
                .lease
                .guard("UPDATE jobs SET state = 'waiting', error = $3, run_at = $4")
                .bind(storable(error))
                .bind(after(*wait)),
            Ending::Released => job
                .lease
                .guard("UPDATE jobs SET state = 'waiting', attempts = attempts - 1, run_at = 0"),
            Ending::Dropped => job.lease.guard("DELETE FROM jobs"),
            Ending::Refused | Ending::Done | Ending::Held => finish(None),
            Ending::Skipped { reason: error }
            | Ending::Silent { reason: error }
            | Ending::Failed { error } => finish(Some(error)),
        };
        held(query, &self.pool).await
    }
}

impl Lease {
    /// Confines an update to the job, and to the time of this lease. Its own values start at `$3`.
    pub(super) fn guard(self, update: &'static str) -> Query<'static, Any, AnyArguments> {
        let sql = format!("{update} WHERE id = $1 AND fence = $2 AND state = 'running'");
        sqlx::query(sqlx::AssertSqlSafe(sql))
            .bind(self.job)
            .bind(self.fence)
    }
}

pub(super) async fn held(
    guarded: Query<'_, Any, AnyArguments>,
    database: impl Executor<'_, Database = Any>,
) -> anyhow::Result<()> {
    match guarded.execute(database).await?.rows_affected() {
        0 => Err(LeaseLost.into()),
        _ => Ok(()),
    }
}
