//! Connecting, and bringing the tables up to date.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, SqlSafeStr};

use super::Store;
use super::database::{PGBOUNCER_REMEDY, explain};
use super::sqlite_file::{self, KEEP_COPY_DAYS};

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
    ("proof", include_str!("migrations/sqlite/0010_proof.sql")),
    (
        "pull requests",
        include_str!("migrations/sqlite/0011_pull_requests.sql"),
    ),
    ("inbox", include_str!("migrations/both/inbox.sql")),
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
    ("proof", include_str!("migrations/postgres/0009_proof.sql")),
    (
        "pull requests",
        include_str!("migrations/postgres/0010_pull_requests.sql"),
    ),
    ("inbox", include_str!("migrations/both/inbox.sql")),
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
        sqlx::any::install_default_drivers();
        let opened = match address {
            Address::Sqlite(file) => Self::open_sqlite(file, false).await,
            Address::Postgres(url) => Self::open_postgres(url).await,
        };
        opened.with_context(|| cannot_open(address))
    }

    /// A SQLite file has one server, so whatever is found running there was cut short and need
    /// not wait for its lease. The caps may have been raised, too.
    pub async fn open_to_serve(address: &Address) -> anyhow::Result<Self> {
        let Address::Sqlite(file) = address else {
            return Self::open(address).await;
        };
        sqlx::any::install_default_drivers();
        let store = Self::open_sqlite(file, true).await;
        let store = store.with_context(|| cannot_open(address))?;
        sqlx::raw_sql("
            UPDATE jobs SET state = 'waiting', run_at = 0 WHERE state = 'running' OR state = 'waiting' AND waits_for_cap = 1;
            UPDATE issues SET writer = NULL, writer_until = 0 WHERE writer IS NOT NULL")
            .execute(&store.pool)
            .await
            .with_context(|| cannot_open(address))?;
        Ok(store)
    }

    async fn open_sqlite(file: &Path, is_server: bool) -> anyhow::Result<Self> {
        let file = &std::path::absolute(file)?;
        let _turn = sqlite_file::lock_to_open(file).await?;
        let exclusive = match is_server {
            true => Some(sqlite_file::lock_to_serve(file)?.context(
                "another `bugsleuth serve` is using it: stop that one, or share PostgreSQL through BUGSLEUTH_DATABASE_URL",
            )?),
            false => None,
        };
        sqlite_file::create_for_owner(file)?;
        sqlite_file::expire_copies(file);
        let pool = connect_sqlite(file).await?;
        let version = sqlite_version(&pool).await?;
        if (1..SQLITE.len() as i64).contains(&version) {
            // A server of this release would have migrated before it gave up its turn.
            ensure!(
                is_server || !sqlite_file::is_served(file),
                "an older release's `bugsleuth serve` is using it, so it cannot be migrated: stop that one first"
            );
            let copy = sqlite_file::keep_version(file, version).await?;
            tracing::warn!(
                "migrating the database from version {version} to {}; {} is a copy that the older release opens, kept for {KEEP_COPY_DAYS} days",
                SQLITE.len(),
                copy.display()
            );
        }
        migrate(&pool, SQLITE, false).await?;
        Ok(Self {
            pool,
            is_sqlite: true,
            sqlite_file: Some(file.as_path().into()),
            _exclusive: exclusive.map(Into::into),
        })
    }

    async fn open_postgres(url: &SecretString) -> anyhow::Result<Self> {
        let pool = connect_postgres(url).await?;
        migrate(&pool, POSTGRES, true).await?;
        Ok(Self {
            pool,
            is_sqlite: false,
            sqlite_file: None,
            _exclusive: None,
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

/// The last migration that was made, or 0 for a new database.
async fn sqlite_version(pool: &AnyPool) -> sqlx::Result<i64> {
    let table = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'");
    if table.fetch_optional(pool).await?.is_none() {
        return Ok(0);
    }
    let last = sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM _sqlx_migrations");
    last.fetch_one(pool).await
}

async fn connect_sqlite(file: &Path) -> anyhow::Result<AnyPool> {
    let url = sqlite_file::address(file)?;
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
