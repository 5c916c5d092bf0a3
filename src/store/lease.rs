//! Only the worker that holds a job may write to it.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, Executor};

use crate::investigate::{Retry, RunError};

/// The right to work on a job. It ends when anyone claims the job anew.
#[derive(Clone, Copy)]
pub struct Lease {
    pub job: i64,
    /// It rises with every claim, so that a write with an older one finds no row.
    pub(super) fence: i64,
}

#[derive(Debug, thiserror::Error)]
pub enum LeaseError {
    #[error("the job has passed to another worker, or was deleted")]
    Lost,
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl From<LeaseError> for RunError {
    fn from(error: LeaseError) -> Self {
        match error {
            LeaseError::Lost => Self::internal(Retry::Never, error),
            LeaseError::Database(error) => error.into(),
        }
    }
}

impl Lease {
    /// Confines an update to the job, and to the time of this lease. Its own values start at `$3`.
    pub(super) fn guard(self, update: &'static str) -> Query<'static, Any, AnyArguments> {
        let sql = format!("{update} WHERE id = $1 AND fence = $2 AND state = 'running'");
        sqlx::query(sqlx::AssertSqlSafe(sql))
            .bind(self.job)
            .bind(self.fence)
    }
}

/// Runs an update that [`Lease::guard`] has made.
pub(super) async fn under_lease(
    guarded: Query<'_, Any, AnyArguments>,
    database: impl Executor<'_, Database = Any>,
) -> Result<(), LeaseError> {
    match guarded.execute(database).await?.rows_affected() {
        0 => Err(LeaseError::Lost),
        _ => Ok(()),
    }
}
