//! Results that wait for the operator to publish or discard them.

use super::database::{Store, now};
use super::job::Job;

pub struct StoredDraft {
    pub job: Job,
    /// Whether a later run on its issue is under way.
    pub is_rerun: bool,
}

/// Which results are listed.
#[derive(Clone, Copy, PartialEq)]
pub enum Pile {
    Waiting,
    /// Until they expire, or are rejected or dismissed.
    Discarded,
}

impl Pile {
    fn condition(self) -> &'static str {
        match self {
            Self::Waiting => "state = 'draft'",
            Self::Discarded => "state = 'silent' AND review = 'discarded' AND is_withdrawn = 0",
        }
    }
}

impl Store {
    /// Drafts that cite one file follow each other.
    pub async fn drafts(
        &self,
        pile: Pile,
        repository: Option<&str>,
        skip: u32,
        limit: u32,
    ) -> sqlx::Result<Vec<StoredDraft>> {
        let ids = format!(
            "SELECT id FROM jobs WHERE {} AND repository_name = coalesce($1, repository_name)
             ORDER BY repository_id, coalesce(cited_path, '') DESC, id LIMIT {limit} OFFSET {skip}",
            pile.condition()
        );
        self.drafts_among(&ids, repository).await
    }

    /// Those of them that are drafts.
    pub async fn drafts_with(&self, ids: &[i64]) -> sqlx::Result<Vec<StoredDraft>> {
        let ids: String = ids.iter().map(|id| format!(", {id}")).collect();
        let ids = format!("SELECT id FROM jobs WHERE state = $1 AND id IN (0{ids})");
        self.drafts_among(&ids, Some("draft")).await
    }

    async fn drafts_among(&self, ids: &str, value: Option<&str>) -> sqlx::Result<Vec<StoredDraft>> {
        let sql = format!("
            SELECT jobs.*, (
                SELECT count(*) FROM jobs AS later
                WHERE later.repository_id = jobs.repository_id AND later.issue_number = jobs.issue_number AND later.id > jobs.id
                    AND later.step = 'diagnose' AND later.state IN ('waiting', 'running') AND 'question' NOT IN (later.cause, jobs.cause)
            ) AS reruns
            FROM jobs WHERE id IN ({ids}) ORDER BY repository_id, issue_number, id");
        let query = sqlx::query(sqlx::AssertSqlSafe(sql)).bind(value);
        let draft = |row| {
            Ok(StoredDraft {
                job: Job::from_row(row)?,
                is_rerun: super::database::number(row, "reruns")? > 0,
            })
        };
        query
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(draft)
            .collect()
    }

    pub async fn count_drafts(&self, pile: Pile, repository: Option<&str>) -> sqlx::Result<i64> {
        let sql = format!(
            "SELECT count(*) FROM jobs WHERE {} AND repository_name = coalesce($1, repository_name)",
            pile.condition()
        );
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(sql)).bind(repository);
        query.fetch_one(&self.pool).await
    }

    /// Puts a draft back in the queue, where it is published like any result. Returns whether it was a draft.
    pub async fn approve_draft(&self, id: i64) -> sqlx::Result<bool> {
        let query = sqlx::query("
            UPDATE jobs SET state = 'waiting', review = 'approved', by_maintainer = 1, priority = 0, attempts = 0, run_at = 0,
                finished_at = NULL, decision = NULL, decision_reason = NULL, written = NULL
            WHERE id = $1 AND state = 'draft'");
        Ok(query.bind(id).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Returns whether it was a draft or held.
    pub async fn discard(&self, id: i64) -> sqlx::Result<bool> {
        let update = "
            UPDATE jobs SET state = 'silent', review = 'discarded', decision = 'silent', by_maintainer = 1, finished_at = $2,
                decision_reason = 'the operator discarded it', error = 'the operator discarded it'
            WHERE id = $1 AND state IN ('draft', 'held')";
        self.change_and_look(update, id).await
    }

    /// Returns whether it had been discarded.
    pub async fn restore(&self, id: i64) -> sqlx::Result<bool> {
        let update = "
            UPDATE jobs SET state = 'draft', review = 'required', decision = 'draft', finished_at = $2,
                decision_reason = 'it waits for review', error = NULL
            WHERE id = $1 AND review = 'discarded' AND is_withdrawn = 0";
        self.change_and_look(update, id).await
    }

    /// The issue may have a notice of the result.
    async fn change_and_look(&self, update: &'static str, id: i64) -> sqlx::Result<bool> {
        let mut transaction = self.exclusively().await?;
        let changed = sqlx::query(update).bind(id).bind(now());
        let is_changed = changed.execute(&mut *transaction).await?.rows_affected() > 0;
        if is_changed {
            let look = sqlx::query("
                INSERT INTO issues (repository_id, number, look_at) SELECT repository_id, issue_number, $2 FROM jobs WHERE id = $1
                ON CONFLICT (repository_id, number) DO UPDATE SET look_at = $2");
            look.bind(id).bind(now()).execute(&mut *transaction).await?;
        }
        transaction.commit().await.map(|()| is_changed)
    }
}
