//! A SQLite database as files: who may read them, their locks, and copies of them.
//!
//! Nothing here opens the database but through SQLite, since closing any other handle on it would
//! release all of this process's locks there.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use sqlx::{AnyConnection, Connection};
use tempfile::TempPath;
use url::Url;

use crate::util::blocking;

/// A copy from before a migration is there to undo an upgrade. It must not outlast by much the text
/// that is deleted from the database.
pub(super) const KEEP_COPY_DAYS: u64 = 7;
const VERSION_SUFFIX: &str = ".version-";

/// Copies the database as it is, in whatever version, to a file that does not exist yet.
pub async fn back_up(database: &Path, target: &Path) -> anyhow::Result<()> {
    ensure!(
        target.symlink_metadata().is_err(),
        "that exists already; name a new file"
    );
    copy(database, target, |copy| copy.persist_noclobber(target)).await
}

/// Replaces an earlier copy of this version, which lacks what was stored after going back to it.
pub(super) async fn keep_version(database: &Path, version: i64) -> anyhow::Result<PathBuf> {
    let target = with_suffix(database, &format!("{VERSION_SUFFIX}{version}"));
    let copied = copy(database, &target, |copy| copy.persist(&target)).await;
    copied.with_context(|| {
        format!(
            "it is left as it was, since its migration needs a copy at {}",
            target.display()
        )
    })?;
    Ok(target)
}

/// The copy gets its name only once it is whole and on the disk.
async fn copy(
    database: &Path,
    target: &Path,
    name: impl FnOnce(TempPath) -> Result<(), tempfile::PathPersistError>,
) -> anyhow::Result<()> {
    let target = std::path::absolute(target)?;
    let (folder, file_name) = target
        .parent()
        .zip(target.file_name())
        .filter(|_| !target.to_string_lossy().ends_with(std::path::is_separator))
        .context("that is no name for a file")?;
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    // SQLite puts a journal beside the copy, which goes with this folder.
    let unfinished = tempfile::Builder::new()
        .prefix(&with_suffix(file_name.as_ref(), ".unfinished-"))
        .tempdir_in(folder)?;
    let copy = tempfile::NamedTempFile::new_in(&unfinished)?;

    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(&address(database)?).await?;
    let vacuum = sqlx::query("VACUUM INTO $1").bind(String::from(file_url(copy.path())?));
    let copied = vacuum.execute(&mut connection).await;
    connection.close().await?;
    // sqlx's message already holds that of its source.
    copied.map_err(|error| anyhow!("{error}"))?;
    copy.as_file().sync_all()?;
    name(copy.into_temp_path()).map_err(|error| error.error)?;
    // Not every system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Deletes the old copies from before migrations, also the unfinished one of a killed process.
pub(super) fn expire_copies(database: &Path) {
    let (Some(folder), Some(name)) = (database.parent(), database.file_name()) else {
        return;
    };
    let prefix = with_suffix(name.as_ref(), VERSION_SUFFIX);
    let prefix = prefix.as_os_str().as_encoded_bytes();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_old = || {
            let age = entry.metadata().ok()?.modified().ok()?.elapsed().ok()?;
            Some(age > Duration::from_hours(24 * KEEP_COPY_DAYS))
        };
        if entry.file_name().as_encoded_bytes().starts_with(prefix) && is_old() == Some(true) {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

/// Creates the database if need be, and closes it to all but its owner. SQLite gives a new `-wal`
/// and `-shm` the database's permissions.
pub(super) fn create_for_owner(database: &Path) -> io::Result<()> {
    if !database.exists() {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.append(true).create(true).open(database)?;
    }
    // Behind a link, the other two lie beside the real file.
    #[cfg(unix)]
    for suffix in ["", "-wal", "-shm"] {
        use std::os::unix::fs::PermissionsExt;
        let file = with_suffix(&database.canonicalize()?, suffix);
        if let Ok(metadata) = file.metadata()
            && let mode = metadata.permissions().mode()
            && metadata.is_file()
            && mode & 0o077 != 0
            && let Err(error) = fs::set_permissions(&file, fs::Permissions::from_mode(mode & 0o700))
        {
            tracing::warn!("other users can read {}: {error}", file.display());
        }
    }
    Ok(())
}

/// Held while a process opens the database, so that those that start together take turns.
pub(super) async fn lock_to_open(database: &Path) -> io::Result<File> {
    // A lock file that root had made might shut out the folder's owner, so the folder is the lock.
    let lock = match database.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?,
        _ => File::create(database.with_extension("opening"))?,
    };
    blocking::run(move || lock.lock().map(|()| lock)).await
}

/// Held by the one server, in every release. `None` where another process has it.
pub(super) fn lock_to_serve(database: &Path) -> io::Result<Option<File>> {
    let lock = File::create(database.with_extension("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        result => Ok(result.map(|()| Some(lock))?),
    }
}

pub(super) fn is_served(database: &Path) -> bool {
    let lock = File::open(database.with_extension("lock"));
    lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// As sqlx wants it.
pub(super) fn address(database: &Path) -> anyhow::Result<String> {
    Ok(format!("sqlite://{}", file_url(database)?.path()))
}

fn file_url(file: &Path) -> anyhow::Result<Url> {
    Url::from_file_path(std::path::absolute(file)?)
        .map_err(|()| anyhow!("its path cannot be written as an address"))
}

fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
