//! Claiming jobs and recording their progress. An issue's jobs run one at a time and in order, so
//! that an older result never overwrites a newer one.

use std::time::Duration;

use super::lease::under_lease;
use super::{Job, JobResult, Lease, LeaseError, Review, Step, Store, after, now, storable};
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

    /// What was said and decided of the job so far was about its status. With `review`, that is decided for it.
    pub async fn save_record(
        &self,
        lease: Lease,
        record: &Record,
        review: Option<Review>,
    ) -> Result<(), LeaseError> {
        let query = lease
            .guard("UPDATE jobs SET finding = $3, outcome = $4, cited_path = $5, review = coalesce($6, review), waits_for_cap = 0,
                status = NULL, exposure = 'never', written = NULL, decision = NULL, decision_reason = NULL")
            .bind(record.to_json())
            .bind(record.outcome.name())
            .bind(record.main_citation().map(|citation| &citation.place.path))
            .bind(review.map(<&str>::from));
        under_lease(query, &self.pool).await
    }

    /// For what has been learned since the record was saved. What was decided about it stays.
    pub async fn amend_record(&self, lease: Lease, record: &Record) -> Result<(), LeaseError> {
        let query =
            lease.guard("UPDATE jobs SET finding = CASE WHEN finding IS NOT NULL THEN $3 END");
        under_lease(query.bind(record.to_json()), &self.pool).await
    }

    pub async fn end_attempt(&self, job: &Job, result: &JobResult) -> Result<(), LeaseError> {
        let finish = |error: Option<&str>| {
            // A command may have decided otherwise since the job published its result.
            job.lease
                .guard(
                    "UPDATE jobs SET error = $4, finished_at = $5, state = CASE
                    WHEN $3 NOT IN ('held', 'draft') THEN $3 WHEN decision = 'posted' THEN 'done'
                    WHEN decision IN ('held', 'draft', 'silent') THEN decision ELSE $3 END",
                )
                .bind(<&str>::from(result))
                .bind(error.map(storable))
                .bind(now())
        };
        let query = match result {
            JobResult::Admitted { by_maintainer } => return self.admit(job, *by_maintainer).await,
            JobResult::ToScore => job.lease.guard(
                "UPDATE jobs SET step = 'score', state = 'waiting', attempts = 0, run_at = 0",
            ),
            JobResult::Restated { cause, command } => job
                .lease
                .guard(
                    "UPDATE jobs SET cause = $3, state = 'waiting', attempts = 0, run_at = 0,
                     command_hint = $4, command_form = $5",
                )
                .bind(<&str>::from(cause))
                .bind(command.as_ref().map(|command| storable(&command.text)))
                .bind(command.as_ref().map(|command| <&str>::from(command.form))),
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
