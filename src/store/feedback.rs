//! What a triage watch writes: its items, and the groups that it makes of them.

use foldhash::HashMap;
use sqlx::{Any, AssertSqlSafe, Transaction};

use super::database::{Store, storable};
use super::groups::Due;

/// Writes come in short turns, since SQLite has one writer and a delivery may be waiting.
const ROWS_AT_ONCE: usize = 200;

pub struct StoredItem {
    pub fingerprint: Option<u64>,
    pub json: Option<String>,
}

/// `migrations/*/*_feedback.sql` explains the fields.
pub struct GroupRow {
    pub key: String,
    pub digest: u64,
    pub kind: &'static str,
    pub urgency: i64,
    pub last_at: i64,
    pub facets: Vec<(&'static str, String)>,
    pub view: String,
    pub report: Option<String>,
    /// `None` leaves an earlier one.
    pub record: Option<String>,
    pub repository: Option<String>,
    pub issue: Option<u64>,
    pub due: Option<Due>,
}

impl Store {
    /// Returns the diagnoses that were last saved for it.
    pub async fn open_watch(&self, watch: &str) -> sqlx::Result<String> {
        let insert = sqlx::query("INSERT INTO watches (name) VALUES ($1) ON CONFLICT DO NOTHING");
        insert.bind(watch).execute(&self.pool).await?;
        sqlx::query_scalar("SELECT diagnoses FROM watches WHERE name = $1")
            .bind(watch)
            .fetch_one(&self.pool)
            .await
    }

    pub async fn save_watch_diagnoses(&self, watch: &str, json: &str) -> sqlx::Result<()> {
        let query =
            sqlx::query("UPDATE watches SET diagnoses = $2 WHERE name = $1 AND diagnoses <> $2");
        query
            .bind(watch)
            .bind(json)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn save_watch_totals(&self, watch: &str, json: &str) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE watches SET totals = $2 WHERE name = $1");
        query
            .bind(watch)
            .bind(json)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Oldest first.
    pub async fn feedback_items(&self, watch: &str) -> sqlx::Result<Vec<StoredItem>> {
        let mut items = Vec::new();
        let mut last = 0;
        loop {
            let query = sqlx::query_as(
                "SELECT id, fingerprint, item FROM feedback_items WHERE watch = $1 AND id > $2 ORDER BY id LIMIT 5000",
            );
            let rows: Vec<(i64, Option<i64>, _)> =
                query.bind(watch).bind(last).fetch_all(&self.pool).await?;
            let Some((id, ..)) = rows.last() else {
                return Ok(items);
            };
            last = *id;
            items.extend(rows.into_iter().map(|(_, print, json)| StoredItem {
                fingerprint: print.map(i64::cast_unsigned),
                json,
            }));
        }
    }

    /// Takes out of `new` what it has stored, also if it then fails. Of all the watch's items, the
    /// latest `kept` keep their content.
    pub async fn add_feedback_items(
        &self,
        watch: &str,
        new: &mut Vec<StoredItem>,
        kept: usize,
    ) -> sqlx::Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let mut stored = 0;
        let inserted = async {
            for items in new.chunks(ROWS_AT_ONCE) {
                let rows: Vec<_> = (1..=items.len())
                    .map(|row| format!("($1, ${}, ${})", 2 * row, 2 * row + 1))
                    .collect();
                let sql = format!(
                    "INSERT INTO feedback_items (watch, fingerprint, item) VALUES {}",
                    rows.join(", ")
                );
                let query = items.iter().fold(
                    sqlx::query(AssertSqlSafe(sql)).bind(watch),
                    |query, item| {
                        query
                            .bind(item.fingerprint.map(u64::cast_signed))
                            .bind(item.json.clone())
                    },
                );
                query.execute(&self.pool).await?;
                stored += items.len();
            }
            Ok::<_, sqlx::Error>(())
        }
        .await;
        new.drain(..stored);
        inserted?;
        let age = sqlx::query("
            UPDATE feedback_items SET item = NULL WHERE watch = $1 AND item IS NOT NULL AND id <= (
                SELECT id FROM feedback_items WHERE watch = $1 AND item IS NOT NULL ORDER BY id DESC LIMIT 1 OFFSET $2)");
        age.bind(watch)
            .bind(kept as i64)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// By the group's key.
    pub async fn group_digests(&self, watch: &str) -> sqlx::Result<HashMap<String, u64>> {
        let query = sqlx::query_as("SELECT name, digest FROM feedback_groups WHERE watch = $1");
        let rows: Vec<(String, i64)> = query.bind(watch).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(key, digest)| (key, digest.cast_unsigned()))
            .collect())
    }

    pub async fn save_groups(&self, watch: &str, rows: &[GroupRow]) -> sqlx::Result<()> {
        for rows in rows.chunks(ROWS_AT_ONCE / 4) {
            let mut transaction = self.own_transaction().await?;
            for row in rows {
                save_group(&mut transaction, watch, row).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    pub async fn delete_groups(
        &self,
        watch: &str,
        keys: impl Iterator<Item = String>,
    ) -> sqlx::Result<()> {
        for keys in Vec::from_iter(keys).chunks(ROWS_AT_ONCE / 4) {
            let mut transaction = self.own_transaction().await?;
            for key in keys {
                for sql in [
                    "DELETE FROM feedback_facets WHERE group_id = (SELECT id FROM feedback_groups WHERE watch = $1 AND name = $2)",
                    "DELETE FROM feedback_groups WHERE watch = $1 AND name = $2",
                ] {
                    sqlx::query(sql)
                        .bind(watch)
                        .bind(key)
                        .execute(&mut *transaction)
                        .await?;
                }
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}

async fn save_group(
    transaction: &mut Transaction<'static, Any>,
    watch: &str,
    row: &GroupRow,
) -> sqlx::Result<()> {
    let upsert = sqlx::query_scalar("
        INSERT INTO feedback_groups (watch, name, digest, kind, urgency, last_at, repository_name, issue_number, due, summary, report, record)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
        ON CONFLICT (watch, name) DO UPDATE SET digest = $3, kind = $4, urgency = $5, last_at = $6, repository_name = $7,
            issue_number = $8, due = $9, summary = $10, report = $11, record = coalesce($12, feedback_groups.record)
        RETURNING id");
    let upsert = upsert
        .bind(watch)
        .bind(&row.key)
        .bind(row.digest.cast_signed())
        .bind(row.kind)
        .bind(row.urgency)
        .bind(row.last_at)
        .bind(&row.repository)
        .bind(row.issue.map(u64::cast_signed))
        .bind(row.due.as_ref().map(Due::to_string))
        .bind(&row.view)
        .bind(&row.report)
        .bind(&row.record);
    let id: i64 = upsert.fetch_one(&mut **transaction).await?;
    sqlx::query("DELETE FROM feedback_facets WHERE group_id = $1")
        .bind(id)
        .execute(&mut **transaction)
        .await?;
    for (facet, value) in &row.facets {
        let insert = sqlx::query(
            "INSERT INTO feedback_facets (group_id, facet, value, urgency, last_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        );
        insert
            .bind(id)
            .bind(*facet)
            .bind(storable(value))
            .bind(row.urgency)
            .bind(row.last_at)
            .execute(&mut **transaction)
            .await?;
    }
    Ok(())
}
