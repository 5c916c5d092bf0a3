//! The tables in which earlier releases kept each watch apart.

use super::GroupId;
use crate::store::database::Store;

pub struct EarlierWatch {
    pub name: String,
    /// As JSON.
    pub diagnoses: String,
    /// Oldest first. A row has a fingerprint, an item as JSON, or both.
    pub items: Vec<(Option<i64>, Option<String>)>,
    pub groups: Vec<EarlierGroup>,
}

row! {
    pub struct EarlierGroup {
        pub id: GroupId,
        pub name: String,
        pub repository_name: Option<String>,
        pub repository_id: Option<i64>,
        pub queued: String,
        pub summary: String,
        pub record: Option<String>,
    }
}

impl Store {
    pub async fn has_earlier_watch(&self) -> sqlx::Result<bool> {
        Ok(sqlx::query("SELECT name FROM watches LIMIT 1")
            .fetch_optional(&self.pool)
            .await?
            .is_some())
    }

    /// The one with the most items, which has all of those that it doubles.
    pub async fn earlier_watch(&self) -> sqlx::Result<Option<EarlierWatch>> {
        let largest = sqlx::query_as("
            SELECT name, diagnoses FROM watches
            ORDER BY (SELECT count(item) FROM feedback_items WHERE watch = name) DESC, (SELECT min(id) FROM feedback_items WHERE watch = name)
            LIMIT 1");
        let Some((name, diagnoses)): Option<(String, _)> =
            largest.fetch_optional(&self.pool).await?
        else {
            return Ok(None);
        };
        let items = sqlx::query_as(
            "SELECT fingerprint, item FROM feedback_items WHERE watch = $1 ORDER BY id",
        );
        let groups = sqlx::query_as("
            SELECT id, name, repository_name, repository_id, queued, summary, record FROM feedback_groups WHERE watch = $1 ORDER BY id");
        Ok(Some(EarlierWatch {
            items: items.bind(&name).fetch_all(&self.pool).await?,
            groups: groups.bind(&name).fetch_all(&self.pool).await?,
            name,
            diagnoses,
        }))
    }

    /// So that the group is not given a job again for the same reason.
    pub async fn carry_queued(&self, group: GroupId, earlier: &EarlierGroup) -> sqlx::Result<()> {
        let query = sqlx::query(
            "
            UPDATE inbox_groups SET repository_name = coalesce(repository_name, $2),
                queued = CASE WHEN $3 = '' OR queued LIKE 'back%' THEN queued ELSE $3 END
            WHERE id = $1",
        );
        query
            .bind(group)
            .bind(&earlier.repository_name)
            .bind(&earlier.queued)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn delete_earlier_watch(&self, name: &str) -> sqlx::Result<()> {
        let mut transaction = self.own_transaction().await?;
        for sql in [
            "DELETE FROM feedback_items WHERE watch = $1",
            "DELETE FROM feedback_groups WHERE watch = $1",
            "DELETE FROM watches WHERE name = $1",
        ] {
            sqlx::query(sql)
                .bind(name)
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await
    }
}
