//! What the operator's chat is to be told. A notice stays after it is sent, so that it is not sent again.

use std::time::Duration;

use sqlx::Row;
use strum::{EnumString, IntoStaticStr};

use super::database::{Store, after, millis, now, number, storable, word};
use super::issue_key::IssueKey;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum News {
    Diagnosis,
    Held,
    Failure,
    Cap,
    NewCrash,
    ReturningCrash,
}

pub struct Notice {
    pub news: News,
    /// With the news, it names what is told only once.
    pub subject: String,
    /// With its repository's name. The number is 0 for a run that is on no issue.
    pub issue: Option<(IssueKey, String)>,
    pub job: Option<i64>,
    /// A title, or the name of a cap.
    pub words: Option<String>,
}

pub struct DueNotice {
    pub id: i64,
    pub notice: Notice,
    pub created_at: i64,
    /// This one included.
    pub attempts: u32,
}

impl Store {
    pub async fn add_notice(&self, notice: &Notice) -> sqlx::Result<()> {
        let (issue, name) = notice.issue.clone().unzip();
        let query = sqlx::query(
            "INSERT INTO notices (news, subject, repository_id, number, repository_name, job, words, created_at, due_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8) ON CONFLICT (news, subject) DO NOTHING",
        );
        let query = query
            .bind(<&str>::from(notice.news))
            .bind(storable(&notice.subject))
            .bind(issue.map_or(0, |issue| issue.repository))
            .bind(issue.map_or(0, |issue| issue.number))
            .bind(name.unwrap_or_default())
            .bind(notice.job.unwrap_or(0))
            .bind(storable(notice.words.as_deref().unwrap_or_default()))
            .bind(now());
        query.execute(&self.pool).await.map(drop)
    }

    /// The oldest that is due. It comes due again after `time`, unless it is put off or ended.
    pub async fn claim_notice(&self, time: Duration) -> sqlx::Result<Option<DueNotice>> {
        let due = sqlx::query_scalar("SELECT min(id) FROM notices WHERE due_at <= $1");
        let Some(id): Option<i64> = due.bind(now()).fetch_one(&self.pool).await? else {
            return Ok(None);
        };
        let claim = sqlx::query(
            "UPDATE notices SET due_at = $3, attempts = attempts + 1 WHERE id = $1 AND due_at <= $2 RETURNING *",
        );
        let claim = claim.bind(id).bind(now()).bind(after(time));
        let Some(row) = claim.fetch_all(&self.pool).await?.pop() else {
            return Ok(None);
        };
        let text = |column| {
            Ok::<_, sqlx::Error>(
                Some(row.try_get::<String, _>(column)?).filter(|it| !it.is_empty()),
            )
        };
        let issue = IssueKey::new(number(&row, "repository_id")?, number(&row, "number")?);
        Ok(Some(DueNotice {
            id,
            created_at: row.try_get("created_at")?,
            attempts: number(&row, "attempts")? as u32,
            notice: Notice {
                news: word(&row, "news")?,
                subject: row.try_get("subject")?,
                issue: text("repository_name")?.map(|name| (issue, name)),
                job: Some(row.try_get("job")?).filter(|&job| job != 0),
                words: text("words")?,
            },
        }))
    }

    pub async fn put_notice_off(&self, id: i64, wait: Duration) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE notices SET due_at = $2 WHERE id = $1");
        query
            .bind(id)
            .bind(after(wait))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn end_notice(&self, id: i64) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE notices SET due_at = NULL, words = '' WHERE id = $1");
        query.bind(id).execute(&self.pool).await.map(drop)
    }

    /// Gives up those older than `age`, and returns how many.
    pub async fn drop_notices(&self, age: Duration) -> sqlx::Result<u64> {
        let query = sqlx::query(
            "UPDATE notices SET due_at = NULL, words = '' WHERE due_at IS NOT NULL AND created_at <= $1",
        );
        let done = query.bind(now() - millis(age)).execute(&self.pool).await?;
        Ok(done.rows_affected())
    }
}
