//! GitHub's rate limits, kept in the database so that replicas obey them together.

use std::time::Duration;

use super::{Store, after, millis, now};
use crate::forge::Grant;

/// GitHub allows 500 writes an hour, a second apart. So a hundred may follow each other, and the
/// rest come nine intervals apart, which makes 400 more.
const BURST: i64 = 100;
const SUSTAINED_INTERVALS: i64 = 9;

#[derive(Clone, Copy, Default)]
struct Pace {
    next_write_at: i64,
    /// When the whole burst is available again.
    rested_at: i64,
}

impl Pace {
    /// The time of one more write, and the pace after it.
    fn book(self, now: i64, interval: i64) -> (i64, Self) {
        let sustained = interval * SUSTAINED_INTERVALS;
        let slot = now
            .max(self.next_write_at)
            .max(self.rested_at - (BURST - 1) * sustained);
        let next = Self {
            next_write_at: slot + interval,
            rested_at: self.rested_at.max(slot) + sustained,
        };
        (slot, next)
    }
}

impl Store {
    /// Waits until the grant may write again.
    pub async fn wait_to_write(&self, grant: Grant, interval: Duration) -> sqlx::Result<()> {
        let wait = self.book_write(grant, interval).await?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// Books a write, and returns how long to wait for it.
    pub(super) async fn book_write(
        &self,
        grant: Grant,
        interval: Duration,
    ) -> sqlx::Result<Duration> {
        let id = grant.0.cast_signed();
        if interval.is_zero() {
            return Ok(Duration::ZERO);
        }
        loop {
            let read =
                sqlx::query_as("SELECT next_write_at, rested_at FROM installations WHERE id = $1");
            let row: Option<(i64, i64)> = read.bind(id).fetch_optional(&self.pool).await?;
            let (next_write_at, rested_at) = row.unwrap_or_default();
            let (slot, pace) = Pace {
                next_write_at,
                rested_at,
            }
            .book(now(), millis(interval));
            let booked = sqlx::query(
                "INSERT INTO installations (id, next_write_at, rested_at) VALUES ($1, $2, $3)
                 ON CONFLICT (id) DO UPDATE SET next_write_at = $2, rested_at = $3
                 WHERE installations.next_write_at = $4",
            );
            let booked = booked
                .bind(id)
                .bind(pace.next_write_at)
                .bind(pace.rested_at)
                .bind(next_write_at);
            if booked.execute(&self.pool).await?.rows_affected() > 0 {
                return Ok(Duration::from_millis((slot - now()).max(0).cast_unsigned()));
            }
        }
    }

    /// No replica starts a job of the grant for this long.
    pub async fn pause(&self, grant: Grant, time: Duration) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO installations (id, paused_until) VALUES ($1, $2)
             ON CONFLICT (id) DO UPDATE SET paused_until = $2 WHERE installations.paused_until < $2",
        );
        let query = query.bind(grant.0.cast_signed()).bind(after(time));
        query.execute(&self.pool).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_writes_is_a_second_apart_and_at_most_500_an_hour() {
        let mut pace = Pace::default();
        let book = |_| {
            let slot;
            (slot, pace) = pace.book(1_000_000, 1_000);
            slot
        };
        let slots: Vec<i64> = (0..2_000).map(book).collect();
        assert_eq!(slots[99] - slots[0], 99_000);
        assert!(slots.windows(2).all(|pair| pair[1] - pair[0] >= 1_000));
        assert!(
            slots
                .windows(501)
                .all(|hour| hour[500] - hour[0] >= 3_600_000)
        );
    }
}
