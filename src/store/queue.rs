//! Claiming jobs and recording their progress. An issue's jobs run one at a time and in order, so
//! that an older result never overwrites a newer one.

use std::time::Duration;

use super::issues::on_issue;
use super::lease::under_lease;
use super::{Job, JobResult, Lease, LeaseError, RunOutput, Step, Store, after, now, storable};
use crate::diagnosis::Record;

/// Finds the next job. Live work goes before that in the background, and a question waits for
/// neither that nor a cap. Repositories take turns, and within one the oldest due job comes first. A
/// running job is due again when its lease ends. A waiting one is passed over while its issue has
/// a running job, or an older waiting one, in the same step.
///
/// The subqueries and the `CASE` are deliberate. After a flood PostgreSQL's statistics are stale,
/// and it then plans a join, or a plain test of the other job's state, by reading the whole queue.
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
                        AND (job.cause <> 'question' OR other.priority + other.waits_for_cap = 0)
                            ELSE other.state = 'running' END))
            ORDER BY job.priority, job.id LIMIT 1) AS job_id
        FROM repositories
        WHERE installation_id NOT IN (SELECT id FROM installations WHERE paused_until > $2)
    ) AS due
    WHERE job_id IS NOT NULL ORDER BY (SELECT priority FROM jobs WHERE id = job_id), served_at, job_id LIMIT 1";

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
            // SQLite commits only once the last row is read, so reading one row could hide a failure.
            let rows = match taken.fetch_all(&self.pool).await {
                // Another replica has just started another job of the same issue.
                Err(sqlx::Error::Database(error)) if error.is_unique_violation() => continue,
                rows => rows?,
            };
            if let Some(job) = rows.first().map(Job::from_row).transpose()? {
                self.send_to_the_back(job.trigger.repository.id).await?;
                return Ok(Some(job));
            }
        }
    }

    /// Puts a repository behind all others for the next claim. `served_at` is a counter and no time,
    /// since replicas' clocks differ. A repository that is last already is not written to.
    async fn send_to_the_back(&self, repository_id: u64) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE repositories SET served_at = (SELECT max(served_at) + 1 FROM repositories)
             WHERE id = $1 AND served_at <= (SELECT max(served_at) FROM repositories WHERE id <> $1)",
        );
        let query = query.bind(repository_id.cast_signed());
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn renew(&self, lease: Lease, time: Duration) -> Result<(), LeaseError> {
        let query = lease.guard("UPDATE jobs SET run_at = $3");
        under_lease(query.bind(after(time)), &self.pool).await
    }

    pub async fn save_exploration(
        &self,
        lease: Lease,
        exploration: &str,
    ) -> Result<(), LeaseError> {
        let query = lease.guard("UPDATE jobs SET exploration = $3");
        under_lease(query.bind(exploration), &self.pool).await
    }

    pub async fn save_title(&self, lease: Lease, title: &str) -> Result<(), LeaseError> {
        under_lease(
            lease
                .guard("UPDATE jobs SET title = $3")
                .bind(storable(title)),
            &self.pool,
        )
        .await
    }

    pub async fn save_unfinished(&self, lease: Lease, exploration: &str) -> Result<(), LeaseError> {
        under_lease(
            lease
                .guard("UPDATE jobs SET unfinished = $3")
                .bind(exploration),
            &self.pool,
        )
        .await
    }

    pub async fn save_output(&self, lease: Lease, output: &RunOutput) -> Result<(), LeaseError> {
        let record = output.record.as_ref();
        let query = lease
            .guard("UPDATE jobs SET answer = $3, traits = $4, finding = $5, outcome = $6, cited_path = $7, waits_for_cap = 0")
            .bind(&output.answer)
            .bind(&output.posting_facts)
            .bind(record.map(Record::to_json))
            .bind(record.map(|record| record.outcome.name()))
            .bind(record.and_then(Record::main_citation).map(|citation| &citation.place.path));
        under_lease(query, &self.pool).await
    }

    /// Stores the intent to post. Whatever becomes of this attempt, the issue is then looked at
    /// again after `delay`.
    pub async fn intend_to_post(&self, lease: Lease, delay: Duration) -> Result<(), LeaseError> {
        let query = lease.guard("UPDATE jobs SET recheck_at = $3");
        under_lease(query.bind(after(delay)), &self.pool).await
    }

    /// Takes the issue's comment for this job alone, unless another job is writing it. It is free
    /// again after [`Self::stop_writing`], or when the lease ends.
    pub async fn start_writing(&self, job: &Job) -> Result<bool, LeaseError> {
        let mut transaction = self.exclusively().await?;
        let others = on_issue(
            &job.trigger,
            "SELECT id FROM jobs WHERE repository_id = $1 AND issue_number = $2 AND id <> $3
                 AND state = 'running' AND writing_fence = fence AND run_at > $4",
        );
        let others = others.bind(job.lease.job).bind(now());
        let is_free = others.fetch_all(&mut *transaction).await?.is_empty();
        if is_free {
            let take = job.lease.guard("UPDATE jobs SET writing_fence = fence");
            under_lease(take, &mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(is_free)
    }

    pub async fn stop_writing(&self, lease: Lease) -> Result<(), LeaseError> {
        under_lease(
            lease.guard("UPDATE jobs SET writing_fence = NULL"),
            &self.pool,
        )
        .await
    }

    /// This needs no lease, because a worker that has lost its lease is the very one whose comment
    /// may be a second one.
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

    /// Marks the recheck as done, unless another has been asked for since it was claimed.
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

    pub async fn end_attempt(&self, job: &Job, result: &JobResult) -> Result<(), LeaseError> {
        let finish = |error: Option<&str>| {
            job.lease
                .guard("UPDATE jobs SET state = $3, error = $4, finished_at = $5")
                .bind(<&str>::from(result))
                .bind(error.map(storable))
                .bind(now())
        };
        let query = match result {
            JobResult::Admitted { by_maintainer } => return self.admit(job, *by_maintainer).await,
            JobResult::ToScore => job.lease.guard(
                "UPDATE jobs SET step = 'score', state = 'waiting', attempts = 0, run_at = 0",
            ),
            JobResult::ToReply => job.lease.guard(
                "UPDATE jobs SET cause = 'reply', state = 'waiting', attempts = 0, run_at = 0,
                 command_comment_id = NULL, command_hint = NULL, command_form = NULL",
            ),
            JobResult::Retry { wait, error } => job
                .lease
                .guard("UPDATE jobs SET state = 'waiting', error = $3, run_at = $4")
                .bind(storable(error))
                .bind(after(*wait)),
            JobResult::Released => job
                .lease
                .guard("UPDATE jobs SET state = 'waiting', attempts = attempts - 1, run_at = 0"),
            JobResult::Deferred { wait, reason } => job.lease.guard("UPDATE jobs SET state = 'waiting', attempts = attempts - 1, waits_for_cap = 1, error = $3, run_at = $4").bind(storable(reason)).bind(after(*wait)),
            JobResult::Dropped => job.lease.guard("DELETE FROM jobs"),
            JobResult::Refused | JobResult::Done | JobResult::Held | JobResult::Draft => finish(None),
            JobResult::Skipped { reason: error }
            | JobResult::Silent { reason: error }
            | JobResult::Failed { error } => finish(Some(error)),
        };
        under_lease(query, &self.pool).await
    }
}
