//! Connecting, and bringing the tables up to date.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, SqlSafeStr};
use url::Url;

use super::Store;
use super::database::{PGBOUNCER_REMEDY, explain};

/// In order. A released migration never changes, not even in a comment: sqlx keeps its checksum.
const SQLITE: &[(&str, &str)] = &[
    ("jobs", include_str!("migrations/sqlite/0001_jobs.sql")),
    (
        "operations",
        include_str!("migrations/sqlite/0002_operations.sql"),
    ),
    (
        "listening",
        include_str!("migrations/sqlite/0003_listening.sql"),
    ),
    ("scores", include_str!("migrations/sqlite/0004_scores.sql")),
    (
        "decisions",
        include_str!("migrations/sqlite/0005_decisions.sql"),
    ),
    (
        "follow-ups",
        include_str!("migrations/sqlite/0006_follow_ups.sql"),
    ),
    (
        "feedback",
        include_str!("migrations/sqlite/0007_feedback.sql"),
    ),
    ("drafts", include_str!("migrations/sqlite/0008_drafts.sql")),
    (
        "publishing",
        include_str!("migrations/sqlite/0009_publishing.sql"),
    ),
];
const POSTGRES: &[(&str, &str)] = &[
    (
        "operations",
        include_str!("migrations/postgres/0001_operations.sql"),
    ),
    (
        "listening",
        include_str!("migrations/postgres/0002_listening.sql"),
    ),
    (
        "scores",
        include_str!("migrations/postgres/0003_scores.sql"),
    ),
    (
        "decisions",
        include_str!("migrations/postgres/0004_decisions.sql"),
    ),
    (
        "follow-ups",
        include_str!("migrations/postgres/0005_follow_ups.sql"),
    ),
    (
        "feedback",
        include_str!("migrations/postgres/0006_feedback.sql"),
    ),
    (
        "drafts",
        include_str!("migrations/postgres/0007_drafts.sql"),
    ),
    (
        "publishing",
        include_str!("migrations/postgres/0008_publishing.sql"),
    ),
];

/// Well inside the ten seconds that GitHub waits for a webhook's answer.
const CONNECTION_WAIT: Duration = Duration::from_secs(5);
const POSTGRES_CONNECTIONS: u32 = 8;

pub enum Address {
    Sqlite(PathBuf),
    Postgres(SecretString),
}

impl Store {
    /// Opens or creates the database, beside whoever else has it open.
    pub async fn open(address: &Address) -> anyhow::Result<Self> {
        Self::open_holding(address, None).await
    }

    /// A SQLite file has one server, so whatever is found running there was cut short and need
    /// not wait for its lease. The caps may have been raised, too.
    pub async fn open_to_serve(address: &Address) -> anyhow::Result<Self> {
        let Address::Sqlite(file) = address else {
            return Self::open(address).await;
        };
        let exclusive = lock(file).with_context(|| cannot_open(address))?;
        let store = Self::open_holding(address, Some(exclusive)).await?;
        sqlx::raw_sql("
            UPDATE jobs SET state = 'waiting', run_at = 0 WHERE state = 'running' OR state = 'waiting' AND waits_for_cap = 1;
            UPDATE issues SET writer = NULL, writer_until = 0 WHERE writer IS NOT NULL")
            .execute(&store.pool)
            .await
            .with_context(|| cannot_open(address))?;
        Ok(store)
    }

    async fn open_holding(address: &Address, exclusive: Option<File>) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let opened = async {
            let (pool, migrations) = match address {
                Address::Sqlite(file) => (connect_sqlite(file).await?, SQLITE),
                Address::Postgres(url) => (connect_postgres(url).await?, POSTGRES),
            };
            migrate(&pool, migrations, matches!(address, Address::Postgres(_))).await?;
            anyhow::Ok(pool)
        };
        Ok(Self {
            pool: opened.await.with_context(|| cannot_open(address))?,
            is_sqlite: matches!(address, Address::Sqlite(_)),
            _exclusive: exclusive.map(Into::into),
        })
    }
}

/// An address may hold a password, so it is not repeated.
fn cannot_open(address: &Address) -> String {
    match address {
        Address::Sqlite(file) => format!("cannot open the database {}", file.display()),
        Address::Postgres(_) => "cannot open the database at BUGSLEUTH_DATABASE_URL".into(),
    }
}

async fn migrate(
    pool: &AnyPool,
    scripts: &[(&'static str, &'static str)],
    is_postgres: bool,
) -> anyhow::Result<()> {
    let migrations = (1..).zip(scripts).map(|(version, &(name, sql))| {
        let kind = MigrationType::Simple;
        Migration::new(version, name.into(), kind, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    let migrated = async {
        if !is_postgres {
            return migrator.run(pool).await;
        }
        // Replicas that start together take turns. sqlx's own lock belongs to a session, which a
        // pooler such as PgBouncer passes on to others with the lock still held.
        let mut transaction = pool.begin().await?;
        let lock = "DO 'BEGIN PERFORM pg_advisory_xact_lock(7093846522); END'";
        sqlx::raw_sql(lock).execute(&mut *transaction).await?;
        migrator.set_locking(false).run(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    };
    match migrated.await {
        Err(MigrateError::Execute(error)) => bail!(explain(&error)),
        Err(MigrateError::VersionMissing(_)) => {
            bail!("a newer release of bugsleuth wrote it: upgrade this one")
        }
        result => Ok(result?),
    }
}

fn lock(database: &Path) -> anyhow::Result<File> {
    let file = File::create(database.with_extension("lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(
            "another `bugsleuth serve` is using it: stop that one, or share PostgreSQL through BUGSLEUTH_DATABASE_URL"
        ),
        result => Ok(result.map(|()| file)?),
    }
}

async fn connect_sqlite(file: &Path) -> anyhow::Result<AnyPool> {
    let address = Url::from_file_path(std::path::absolute(file)?)
        .map_err(|()| anyhow!("its path cannot be written as an address"))?;
    // SQLite has one writer at a time. Queueing for one connection is fair, where several would
    // sleep and retry against each other.
    let options = AnyPoolOptions::new()
        .max_connections(1)
        .acquire_timeout(CONNECTION_WAIT)
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            Box::pin(async move {
                // Deleted text is overwritten, so that it does not linger in the file.
                let query = sqlx::query("PRAGMA secure_delete = ON");
                query.execute(connection).await.map(drop)
            })
        });
    let connected = async {
        let url = format!("sqlite://{}?mode=rwc", address.path());
        let pool = options.connect(&url).await?;
        sqlx::query("PRAGMA journal_mode = WAL")
            .execute(&pool)
            .await?;
        Ok::<_, sqlx::Error>(pool)
    };
    connected.await.map_err(|error| {
        anyhow!("{error}: check its permissions, or move it away if it is damaged")
    })
}

async fn connect_postgres(url: &SecretString) -> anyhow::Result<AnyPool> {
    let options = AnyPoolOptions::new()
        .max_connections(POSTGRES_CONNECTIONS)
        .acquire_timeout(CONNECTION_WAIT);
    options
        .connect(url.expose_secret())
        .await
        .map_err(|error| match error {
            sqlx::Error::PoolTimedOut => {
                anyhow!("no answer: check the address, and that PostgreSQL runs")
            }
            error if error.to_string().contains("extra_float_digits") => {
                anyhow!("{error}: {PGBOUNCER_REMEDY}")
            }
            error => anyhow!("{error}: check the address, the user and the password"),
        })
}
