//! The database. Queries go through sqlx's `Any` driver and keep to SQL that SQLite and
//! PostgreSQL share; only the migrations are written for one of them.

mod jobs;

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, SqlSafeStr};
use url::Url;

pub use jobs::{Command, Ending, Job, Request, Step};

/// In order. A released migration never changes, not even in a comment: sqlx keeps its checksum.
const MIGRATIONS: &[(&str, &str)] = &[("jobs", include_str!("migrations/sqlite/0001_jobs.sql"))];

pub struct Store {
    pool: AnyPool,
    _exclusive: File,
}

impl Store {
    /// Opens or creates the SQLite file for this process alone, and puts back in the queue
    /// whatever the last process left running.
    pub async fn open(file: &Path) -> anyhow::Result<Self> {
        let opened = async {
            let store = Self {
                _exclusive: lock(file)?,
                pool: connect(file).await?,
            };
            store.migrate().await?;
            store.requeue_running().await?;
            anyhow::Ok(store)
        };
        opened
            .await
            .with_context(|| format!("cannot open the database {}", file.display()))
    }

    async fn migrate(&self) -> anyhow::Result<()> {
        let migrations = (1..).zip(MIGRATIONS).map(|(version, &(name, sql))| {
            Migration::new(
                version,
                name.into(),
                MigrationType::Simple,
                sql.into_sql_str(),
                false,
            )
        });
        match Migrator::with_migrations(migrations.collect())
            .run(&self.pool)
            .await
        {
            Err(MigrateError::VersionMissing(_)) => {
                bail!("a newer release of bugsleuth wrote it: upgrade this one")
            }
            result => Ok(result?),
        }
    }
}

fn lock(database: &Path) -> anyhow::Result<File> {
    let file = File::create(database.with_extension("lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!(
                "another `bugsleuth serve` is using it: stop that one, or change BUGSLEUTH_DATA_DIR"
            )
        }
        result => Ok(result.map(|()| file)?),
    }
}

async fn connect(file: &Path) -> anyhow::Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let address = Url::from_file_path(std::path::absolute(file)?)
        .map_err(|()| anyhow!("its path cannot be written as an address"))?;
    // SQLite has one writer at a time. Queueing for one connection is fair, where several would
    // sleep and retry against each other.
    let options = AnyPoolOptions::new().max_connections(1);
    let connected = async {
        let pool = options
            .connect(&format!("sqlite://{}?mode=rwc", address.path()))
            .await?;
        sqlx::query("PRAGMA journal_mode = WAL")
            .execute(&pool)
            .await?;
        Ok::<_, sqlx::Error>(pool)
    };
    connected.await.map_err(|error| {
        anyhow!("{error}: check its permissions, or move it away if it is damaged")
    })
}
