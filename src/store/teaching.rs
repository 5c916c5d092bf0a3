//! What maintainers have taught the bot: rejections on an issue, and notes on a repository.

use super::database::{Store, now, storable};
use super::issue_key::on_issue;
use crate::report::follow_up::{Rejection, Statement};
use crate::trigger::Trigger;

pub const MAX_NOTES: usize = 30;
const MAX_REJECTIONS: i64 = 10;

pub struct Note {
    pub id: i64,
    pub repository: String,
    /// Where it was given.
    pub issue: u64,
    pub statement: Statement,
}

impl Store {
    /// Doing it again for the same comment changes nothing.
    pub async fn reject(
        &self,
        trigger: &Trigger,
        comment: u64,
        rejection: &Rejection,
    ) -> sqlx::Result<()> {
        let mut transaction = self.exclusively().await?;
        let insert = on_issue(
            trigger,
            "INSERT INTO rejections (repository_id, number, comment_id, rejection) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        let json = serde_json::to_string(rejection).expect("plain data");
        let inserted = insert
            .bind(comment.cast_signed())
            .bind(json)
            .execute(&mut *transaction)
            .await?;
        if inserted.rows_affected() > 0 && rejection.cause.is_some() {
            let count = on_issue(
                trigger,
                "UPDATE scores SET rejections = rejections + 1 WHERE repository_id = $1 AND number = $2",
            );
            count.execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    /// The latest few, oldest first.
    pub async fn rejections(&self, trigger: &Trigger) -> sqlx::Result<Vec<Rejection>> {
        let query = sqlx::query_scalar(
            "SELECT rejection FROM rejections WHERE repository_id = $1 AND number = $2 ORDER BY comment_id DESC LIMIT $3",
        );
        let query = query
            .bind(trigger.repository.id.cast_signed())
            .bind(trigger.issue.cast_signed())
            .bind(MAX_REJECTIONS);
        let rows: Vec<String> = query.fetch_all(&self.pool).await?;
        Ok(rows
            .iter()
            .rev()
            .filter_map(|json| serde_json::from_str(json).ok())
            .collect())
    }

    /// Returns whether the note is stored, which it is not if the repository has all it may have.
    pub async fn remember(
        &self,
        trigger: &Trigger,
        comment: u64,
        note: &Statement,
    ) -> sqlx::Result<bool> {
        let mut transaction = self.exclusively().await?;
        let texts = sqlx::query_scalar("SELECT text FROM notes WHERE repository_id = $1");
        let texts: Vec<String> = texts
            .bind(trigger.repository.id.cast_signed())
            .fetch_all(&mut *transaction)
            .await?;
        if texts.contains(&note.text) || texts.len() >= MAX_NOTES {
            return Ok(texts.contains(&note.text));
        }
        let insert = on_issue(trigger,
            "INSERT INTO notes (repository_id, number, repository_name, comment_id, author, text, at)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING");
        let insert = insert
            .bind(&trigger.repository.name)
            .bind(comment.cast_signed())
            .bind(storable(&note.author))
            .bind(storable(&note.text))
            .bind(now());
        insert.execute(&mut *transaction).await?;
        transaction.commit().await.map(|()| true)
    }

    pub async fn forget(&self, note: &Note) -> sqlx::Result<()> {
        sqlx::query("DELETE FROM notes WHERE id = $1")
            .bind(note.id)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Of one repository or of all, oldest first.
    pub async fn notes(&self, repository_id: Option<u64>) -> sqlx::Result<Vec<Note>> {
        let query = sqlx::query_as(
            "SELECT id, repository_name, number, author, text FROM notes WHERE repository_id = coalesce($1, repository_id) ORDER BY id",
        );
        let rows = query
            .bind(repository_id.map(u64::cast_signed))
            .fetch_all(&self.pool)
            .await?;
        let note = |(id, repository, issue, author, text): (_, _, i64, _, _)| Note {
            id,
            repository,
            issue: issue.cast_unsigned(),
            statement: Statement { author, text },
        };
        Ok(rows.into_iter().map(note).collect())
    }
}
