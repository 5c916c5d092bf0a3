//! The ledger of the daily caps.

use async_trait::async_trait;

use super::{DAY_MS, Store, now};
use crate::diagnosis::CapScope;
use crate::investigate::{Booking, Cost, Ledger, RunError};

/// A run with less than this share of its maximum would stop short of an answer.
const LEAST_USEFUL_SHARE: f64 = 0.25;

/// For one day in UTC.
#[derive(Clone, Copy)]
pub struct Cap {
    pub runs: u64,
    pub usd: f64,
}

#[derive(Clone, Copy)]
pub struct Caps {
    pub overall: Cap,
    pub repository: Cap,
    pub reporter: Cap,
}

/// Whom spend is counted against. An id is 0 where there is no job, or no repository on a forge.
#[derive(Default)]
pub struct Account {
    pub job: i64,
    pub repository_id: u64,
    /// `None` for a run that a maintainer asked for.
    pub reporter: Option<String>,
    /// Such work leaves a fifth of each cap to live work.
    pub is_background: bool,
}

pub struct DailyCaps {
    pub store: Store,
    pub caps: Caps,
    pub account: Account,
}

impl DailyCaps {
    /// Those that apply to the account, the narrowest first.
    fn applicable(&self) -> Vec<(CapScope, Cap)> {
        let reporter = self
            .account
            .reporter
            .as_ref()
            .map(|_| (CapScope::Reporter, self.caps.reporter));
        let shared = [
            (CapScope::Repository, self.caps.repository),
            (CapScope::Overall, self.caps.overall),
        ];
        let caps = reporter.into_iter().chain(shared);
        caps.map(|(scope, cap)| {
            (
                scope,
                if self.account.is_background {
                    cap.for_background()
                } else {
                    cap
                },
            )
        })
        .collect()
    }

    /// Whether a day could have room, which it never has under a cap of zero.
    pub fn ever_allows(&self) -> bool {
        self.applicable()
            .iter()
            .all(|(_, cap)| cap.runs > 0 && cap.usd > 0.0)
    }

    /// The cap that has no room for a run at the moment, if there is one. It books nothing.
    pub async fn full(&self, max_usd: f64) -> sqlx::Result<Option<CapScope>> {
        Ok(self
            .room(&mut *self.store.pool.acquire().await?, 1, max_usd)
            .await?
            .err())
    }

    /// In millionths of a dollar.
    async fn room(
        &self,
        connection: &mut sqlx::AnyConnection,
        runs: u64,
        max_usd: f64,
    ) -> sqlx::Result<Result<i64, CapScope>> {
        // A run that booked a whole cap would shut out all others while it lasts.
        let halves = self.applicable().into_iter().map(|(_, cap)| cap.usd / 2.0);
        let wanted = halves.fold(max_usd, f64::min);
        let mut granted = micro(wanted);
        let at = now();
        let reporter = self.account.reporter.as_deref().map(str::to_lowercase);

        for (scope, cap) in self.applicable() {
            let (used_runs, used_usd): (i64, i64) = sqlx::query_as(
                "SELECT CAST(coalesce(sum(runs), 0) AS BIGINT), CAST(coalesce(sum(micro_usd), 0) AS BIGINT)
                 FROM spend WHERE at >= $1 AND ($2 = 'overall'
                     OR $2 = 'repository' AND repository_id = $3 OR $2 = 'reporter' AND reporter = $4)",
            )
            .bind(at - at % DAY_MS)
            .bind(<&str>::from(scope))
            .bind(self.account.repository_id.cast_signed())
            .bind(&reporter)
            .fetch_one(&mut *connection)
            .await?;
            granted = granted.min(micro(cap.usd) - used_usd);
            let has_money =
                granted >= micro(wanted * LEAST_USEFUL_SHARE) && (granted > 0 || max_usd == 0.0);
            if used_runs.cast_unsigned() + runs > cap.runs || !has_money {
                return Ok(Err(scope));
            }
        }
        Ok(Ok(granted))
    }
}

impl Cap {
    pub fn for_background(self) -> Self {
        Self {
            runs: self.runs - self.runs / 5,
            usd: self.usd * 0.8,
        }
    }
}

impl Store {
    /// Of the latest hundred runs whose cost is known, with how many those are.
    pub async fn mean_cost(&self) -> sqlx::Result<Option<(f64, i64)>> {
        let query = sqlx::query_as("SELECT CAST(coalesce(sum(micro_usd), 0) AS BIGINT), count(*) FROM (
            SELECT micro_usd FROM spend WHERE cost = 'known' AND runs = 1 ORDER BY id DESC LIMIT 100) AS latest");
        let (sum, count): (i64, i64) = query.fetch_one(&self.pool).await?;
        Ok((count > 0).then(|| (sum as f64 / 1e6 / count as f64, count)))
    }
}

fn micro(usd: f64) -> i64 {
    (usd.min(1e9) * 1e6).round() as i64
}

#[async_trait]
impl Ledger for DailyCaps {
    async fn book(&self, runs: u64, max_usd: f64) -> Result<Result<Booking, CapScope>, RunError> {
        let mut transaction = self.store.exclusively().await?;
        let granted = match self.room(&mut transaction, runs, max_usd).await? {
            Ok(granted) => granted,
            Err(scope) => return Ok(Err(scope)),
        };
        let at = now();
        let reporter = self.account.reporter.as_deref().map(str::to_lowercase);
        let id = sqlx::query_scalar(
            "INSERT INTO spend (at, job_id, repository_id, reporter, runs, micro_usd, cost)
             VALUES ($1, $2, $3, $4, $5, $6, 'booked') RETURNING id",
        )
        .bind(at)
        .bind(self.account.job)
        .bind(self.account.repository_id.cast_signed())
        .bind(&reporter)
        .bind(runs.cast_signed())
        .bind(granted)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(Ok(Booking {
            id,
            usd: granted as f64 / 1e6,
        }))
    }

    /// This needs no lease, since the money is gone whoever holds the job now.
    async fn settle(&self, booking: Booking, runs: u64, cost: Cost) -> Result<(), RunError> {
        sqlx::query("UPDATE spend SET runs = $2, micro_usd = $3, cost = $4 WHERE id = $1")
            .bind(booking.id)
            .bind(runs.cast_signed())
            .bind(micro(cost.usd()))
            .bind(<&str>::from(cost))
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}
