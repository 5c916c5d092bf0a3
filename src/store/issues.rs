//! What is remembered of an issue from one job to the next.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::Store;
use super::issue_key::on_issue;
use super::job::Job;
use crate::diagnosis::Record;
use crate::trigger::Trigger;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastRun {
    /// It was waiting or running at the time.
    UnderWay,
    /// It was inconclusive or stayed silent.
    WithoutAnswer,
    /// It gave a diagnosis or failed, or there has been none.
    Settled,
}

impl Store {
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
