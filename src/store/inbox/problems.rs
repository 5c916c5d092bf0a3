//! What has gone wrong with the inbox's sources and its forge, for the page to tell.

use std::time::Duration;

use sqlx::AssertSqlSafe;

use super::listed;
use crate::store::database::{Store, after, now, storable};

/// Of one source or repository.
pub struct Problems {
    pub origin: u64,
    pub lines: Vec<String>,
}

impl Store {
    /// Replaces what is stored for these origins, and all else that this poller has said.
    pub async fn save_problems(
        &self,
        poller: &str,
        all: &[Problems],
        shown_for: Duration,
    ) -> sqlx::Result<()> {
        let mut transaction = self.exclusively().await?;
        let sql = format!(
            "DELETE FROM inbox_problems WHERE poller = $1 OR expires_at < $2 OR origin IN ({})",
            listed(all.iter().map(|problems| problems.origin))
        );
        sqlx::query(AssertSqlSafe(sql))
            .bind(poller)
            .bind(now())
            .execute(&mut *transaction)
            .await?;
        for Problems { origin, lines } in all.iter().filter(|problems| !problems.lines.is_empty()) {
            let query = sqlx::query("
                INSERT INTO inbox_problems (origin, poller, at, expires_at, problems) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING");
            let query = query
                .bind(origin.cast_signed())
                .bind(poller)
                .bind(now())
                .bind(after(shown_for))
                .bind(storable(&lines.join("\n")));
            query.execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    /// Each with the time at which it was last met.
    pub async fn problems(&self) -> sqlx::Result<Vec<(i64, String)>> {
        let query = sqlx::query_as(
            "SELECT at, problems FROM inbox_problems WHERE expires_at >= $1 ORDER BY origin LIMIT 100",
        );
        let rows: Vec<(i64, String)> = query.bind(now()).fetch_all(&self.pool).await?;
        Ok(rows
            .iter()
            .flat_map(|(at, lines)| lines.lines().map(|line| (*at, line.into())))
            .collect())
    }
}
