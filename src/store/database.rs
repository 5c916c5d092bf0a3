//! The handle on the database, and how values are kept in it.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlx::any::AnyRow;
use sqlx::{Any, AnyPool, Row, Transaction};

use crate::investigate::{Retry, RunError};

pub const DAY_MS: i64 = 24 * 60 * 60 * 1000;

#[derive(Clone)]
pub struct Store {
    pub(super) pool: AnyPool,
    pub(super) is_sqlite: bool,
    pub(super) sqlite_file: Option<Arc<Path>>,
    pub(super) _exclusive: Option<Arc<File>>,
}

impl Store {
    /// A transaction on rows that no other process writes.
    pub(super) async fn own_transaction(&self) -> sqlx::Result<Transaction<'static, Any>> {
        self.pool
            .begin_with(if self.is_sqlite {
                "BEGIN IMMEDIATE"
            } else {
                "BEGIN"
            })
            .await
    }

    /// A transaction that excludes all others of its kind, on every replica.
    pub(super) async fn exclusively(&self) -> sqlx::Result<Transaction<'static, Any>> {
        if self.is_sqlite {
            return self.pool.begin_with("BEGIN IMMEDIATE").await;
        }
        // The server ends the session of a replica that stalls with the lock in hand.
        let lock = "SET LOCAL idle_in_transaction_session_timeout = '3s';
                    DO 'BEGIN PERFORM pg_advisory_xact_lock(7093846521); END'";
        let mut transaction = self.pool.begin().await?;
        sqlx::raw_sql(lock).execute(&mut *transaction).await?;
        Ok(transaction)
    }
}

/// Milliseconds since 1970, as the database keeps all times.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub(super) fn millis(time: Duration) -> i64 {
    time.as_millis().min(1 << 50) as i64
}

pub(super) fn after(time: Duration) -> i64 {
    now() + millis(time)
}

/// PostgreSQL refuses a text with a zero byte in it.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "")
}

pub(super) const PGBOUNCER_REMEDY: &str = "PgBouncer must be 1.21 or later, with `max_prepared_statements = 200` \
    and `ignore_startup_parameters = extra_float_digits`";

/// The error, with the remedy if a pooler has lost or doubled a prepared statement.
pub(super) fn explain(error: &sqlx::Error) -> String {
    let code = error.as_database_error().and_then(|error| error.code());
    match code.as_deref() {
        Some("26000" | "42P05") => format!("{error}: {PGBOUNCER_REMEDY}"),
        _ => error.to_string(),
    }
}

impl From<sqlx::Error> for RunError {
    fn from(error: sqlx::Error) -> Self {
        Self::internal(
            Retry::Service,
            format!("the database failed: {}", explain(&error)),
        )
    }
}

pub(super) fn number(row: &AnyRow, column: &str) -> sqlx::Result<u64> {
    row.try_get(column).map(i64::cast_unsigned)
}

pub(super) fn word<T: std::str::FromStr<Err = strum::ParseError>>(
    row: &AnyRow,
    column: &str,
) -> sqlx::Result<T> {
    let text: String = row.try_get(column)?;
    text.parse()
        .map_err(|error| sqlx::Error::Decode(Box::new(error)))
}
