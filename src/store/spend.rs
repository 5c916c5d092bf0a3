//! The daily caps. An attempt's maximum is booked before it may pay and corrected after, so a
//! crash can only make the books too high.

use super::{DAY_MS, Store, now};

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

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Overall,
    Repository,
    Reporter,
}

pub struct Payer<'a> {
    pub job: i64,
    pub repository_id: u64,
    /// `None` for a run that a maintainer asked for.
    pub reporter: Option<&'a str>,
}

pub struct Reservation(i64);

impl Caps {
    pub fn on(&self, payer: &Payer) -> impl Iterator<Item = (Scope, Cap)> + use<> {
        let reporter = payer.reporter.map(|_| (Scope::Reporter, self.reporter));
        let shared = [
            (Scope::Repository, self.repository),
            (Scope::Overall, self.overall),
        ];
        reporter.into_iter().chain(shared)
    }
}

fn micro(usd: f64) -> i64 {
    (usd.min(1e9) * 1e6).round() as i64
}

impl Store {
    /// Books `runs` and `usd`, or names the cap that has no room for them.
    pub async fn reserve(
        &self,
        payer: &Payer<'_>,
        runs: u64,
        usd: f64,
        caps: &Caps,
    ) -> sqlx::Result<Result<Reservation, Scope>> {
        let at = now();
        let reporter = payer.reporter.map(str::to_lowercase);
        let mut transaction = self.exclusively().await?;
        for (scope, cap) in caps.on(payer) {
            let (used_runs, used_usd): (i64, i64) = sqlx::query_as(
                "SELECT CAST(coalesce(sum(runs), 0) AS BIGINT), CAST(coalesce(sum(micro_usd), 0) AS BIGINT)
                 FROM spend WHERE at >= $1 AND ($2 = 'overall'
                     OR $2 = 'repository' AND repository_id = $3 OR $2 = 'reporter' AND reporter = $4)",
            )
            .bind(at - at % DAY_MS)
            .bind(<&str>::from(scope))
            .bind(payer.repository_id.cast_signed())
            .bind(&reporter)
            .fetch_one(&mut *transaction)
            .await?;
            if used_runs.cast_unsigned() + runs > cap.runs || used_usd + micro(usd) > micro(cap.usd)
            {
                return Ok(Err(scope));
            }
        }
        let id = sqlx::query_scalar(
            "INSERT INTO spend (at, job_id, repository_id, reporter, runs, micro_usd)
             VALUES ($1, $2, $3, $4, $5, $6) RETURNING id",
        )
        .bind(at)
        .bind(payer.job)
        .bind(payer.repository_id.cast_signed())
        .bind(&reporter)
        .bind(runs.cast_signed())
        .bind(micro(usd))
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(Ok(Reservation(id)))
    }

    /// Needs no lease: the money is gone whoever holds the job now.
    pub async fn settle(&self, reservation: Reservation, runs: u64, usd: f64) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE spend SET runs = $2, micro_usd = $3 WHERE id = $1");
        let query = query
            .bind(reservation.0)
            .bind(runs.cast_signed())
            .bind(micro(usd));
        query.execute(&self.pool).await.map(drop)
    }
}
