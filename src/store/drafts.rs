//! Results that wait for the operator to publish or discard them.

use super::database::Store;
use super::issues::on_issue;
use super::job::Job;

impl Store {
    /// Drafts that cite one file follow each other.
    pub async fn drafts(
        &self,
        repository: Option<&str>,
        skip: u32,
        limit: u32,
    ) -> sqlx::Result<Vec<Job>> {
        let query = sqlx::query("
            SELECT * FROM jobs WHERE id IN (
                SELECT id FROM jobs WHERE state = 'draft' AND repository_name = coalesce($1, repository_name)
                ORDER BY repository_id, coalesce(cited_path, '') DESC, id LIMIT $2 OFFSET $3)
            ORDER BY repository_id, issue_number, id");
        let rows = query
            .bind(repository)
            .bind(i64::from(limit))
            .bind(i64::from(skip))
            .fetch_all(&self.pool)
            .await?;
        rows.iter().map(Job::from_row).collect()
    }

    /// Puts a draft back in the queue, where it is posted like any stored answer. Returns whether it was a draft.
    pub async fn approve_draft(&self, id: i64) -> sqlx::Result<bool> {
        let query = sqlx::query("
            UPDATE jobs SET state = 'waiting', review = 'approved', by_maintainer = 1, priority = 0, attempts = 0, run_at = 0,
                finished_at = NULL, decision = NULL, decision_reason = NULL
            WHERE id = $1 AND state = 'draft'");
        Ok(query.bind(id).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Returns whether it was a draft.
    pub async fn discard_draft(&self, id: i64) -> sqlx::Result<bool> {
        let query = sqlx::query("
            UPDATE jobs SET state = 'silent', decision = 'silent', decision_reason = $2, error = $2, is_withdrawn = 1, by_maintainer = 1
            WHERE id = $1 AND state = 'draft'");
        Ok(query
            .bind(id)
            .bind("the operator discarded the draft")
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    /// Ends the issue's earlier drafts, which would overwrite this job's result. As in the comment,
    /// a diagnosis outlasts a later run that found none.
    pub async fn replace_drafts(&self, job: &Job, is_diagnosis: bool) -> sqlx::Result<()> {
        let query = on_issue(&job.trigger, "
            UPDATE jobs SET state = 'silent', decision = 'silent', decision_reason = $4, error = $4
            WHERE repository_id = $1 AND issue_number = $2 AND state = 'draft' AND cause <> 'question' AND id < $3
                AND ($5 = 1 OR outcome <> 'diagnosed')");
        let query = query
            .bind(job.lease.job)
            .bind(format!("job {} took its place", job.lease.job))
            .bind(i64::from(is_diagnosis));
        query.execute(&self.pool).await.map(drop)
    }
}
