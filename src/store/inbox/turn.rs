//! Of all the processes that share an inbox, one at a time adds items and files issues.

use std::time::Duration;

use sqlx::{Any, Transaction};
use tokio::task::JoinHandle;

use crate::store::database::{Store, after, now};

/// A process that is killed keeps the others waiting for this long.
const TURN: Duration = Duration::from_secs(6);

pub struct InboxState {
    pub revision: i64,
    pub counted: i64,
    pub decided: i64,
    /// As JSON.
    pub totals: String,
}

/// It is renewed for as long as it lives.
pub struct Turn {
    store: Store,
    holder: i64,
    renewing: JoinHandle<()>,
}

impl Turn {
    pub async fn end(self) {
        self.renewing.abort();
        let query = sqlx::query("UPDATE inbox SET holder = 0, held_until = 0 WHERE holder = $1");
        // If this fails, the turn runs out by itself.
        query.bind(self.holder).execute(&self.store.pool).await.ok();
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.renewing.abort();
    }
}

impl Store {
    pub async fn inbox_state(&self) -> sqlx::Result<InboxState> {
        let query = sqlx::query_as("SELECT revision, counted, decided, totals FROM inbox");
        let (revision, counted, decided, totals) = query.fetch_one(&self.pool).await?;
        Ok(InboxState {
            revision,
            counted,
            decided,
            totals,
        })
    }

    /// Waits until no other process has it.
    pub async fn wait_for_inbox(&self) -> sqlx::Result<Turn> {
        let holder = fastrand::i64(1..);
        loop {
            let take =
                sqlx::query("UPDATE inbox SET holder = $1, held_until = $2 WHERE held_until < $3");
            let take = take.bind(holder).bind(after(TURN)).bind(now());
            if take.execute(&self.pool).await?.rows_affected() > 0 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..200))).await;
        }
        let pool = self.pool.clone();
        let renewing = tokio::spawn(async move {
            loop {
                tokio::time::sleep(TURN / 6).await;
                let renew = sqlx::query("UPDATE inbox SET held_until = $2 WHERE holder = $1");
                renew
                    .bind(holder)
                    .bind(after(TURN))
                    .execute(&pool)
                    .await
                    .ok();
            }
        });
        Ok(Turn {
            store: self.clone(),
            holder,
            renewing,
        })
    }

    /// A transaction that excludes all other changes of the inbox, and the revision that it makes. With a
    /// turn, it fails if that has passed to another process.
    pub(super) async fn change_inbox(
        &self,
        turn: Option<&Turn>,
    ) -> sqlx::Result<(Transaction<'static, Any>, i64)> {
        let mut transaction = self.exclusively().await?;
        let query =
            sqlx::query_as("UPDATE inbox SET revision = revision + 1 RETURNING revision, holder");
        let (revision, holder): (i64, i64) = query.fetch_one(&mut *transaction).await?;
        if turn.is_some_and(|turn| turn.holder != holder) {
            return Err(sqlx::Error::InvalidArgument(
                "another process has taken over the inbox".into(),
            ));
        }
        Ok((transaction, revision))
    }

    /// Returns the id before the first of them.
    pub async fn reserve_groups(&self, count: usize) -> sqlx::Result<i64> {
        let query = sqlx::query_scalar(
            "UPDATE inbox SET last_group = last_group + $1 RETURNING last_group - $1",
        );
        let ids: Vec<i64> = query.bind(count as i64).fetch_all(&self.pool).await?;
        ids.first().copied().ok_or(sqlx::Error::RowNotFound)
    }

    /// Notes that the figures now hold all changes up to `revision`.
    pub async fn save_totals(&self, revision: i64, json: &str) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE inbox SET counted = $1, totals = $2 WHERE counted < $1");
        query
            .bind(revision)
            .bind(json)
            .execute(&self.pool)
            .await
            .map(drop)
    }
}
