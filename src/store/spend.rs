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
        reporter.into_iter().chain(shared).collect()
    }
}

fn micro(usd: f64) -> i64 {
    (usd.min(1e9) * 1e6).round() as i64
}

#[async_trait]
impl Ledger for DailyCaps {
    async fn book(&self, runs: u64, max_usd: f64) -> Result<Result<Booking, CapScope>, RunError> {
        // A run that booked a whole cap would shut out all others while it lasts.
        let halves = self.applicable().into_iter().map(|(_, cap)| cap.usd / 2.0);
        let wanted = halves.fold(max_usd, f64::min);
        let mut granted = micro(wanted);
        let at = now();
        let reporter = self.account.reporter.as_deref().map(str::to_lowercase);
        let mut transaction = self.store.exclusively().await?;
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
            .fetch_one(&mut *transaction)
            .await?;
            granted = granted.min(micro(cap.usd) - used_usd);
            let has_money =
                granted >= micro(wanted * LEAST_USEFUL_SHARE) && (granted > 0 || max_usd == 0.0);
            if used_runs.cast_unsigned() + runs > cap.runs || !has_money {
                return Ok(Err(scope));
            }
        }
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
