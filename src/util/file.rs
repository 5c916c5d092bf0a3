//! Writing files so that an interruption never leaves half of one.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

/// Replaces a file whole, or not at all.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    replace_with(path, |file| file.write_all(content.as_ref()))
}

/// The same, for content that is too large to hold twice.
pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    let replaced = || {
        let Some((target, mut new)) = new_beside(path)? else {
            return write(&mut fs::File::create(path)?);
        };
        let mut buffered = BufWriter::new(&mut new);
        write(&mut buffered)?;
        buffered.into_inner()?.as_file().sync_all()?;
        new.persist(target)?;
        Ok(())
    };
    replaced().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails now if [`replace`] would fail later, and leaves the file as it is.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    new_beside(path)
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The file that `path` leads to, and a new one in its folder. `None` for what cannot be replaced
/// but only written to, such as `/dev/stdout`.
fn new_beside(path: &Path) -> io::Result<Option<(PathBuf, NamedTempFile)>> {
    let existing = path.metadata().ok();
    match &existing {
        Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(metadata) if !metadata.is_file() => return Ok(None),
        _ => {}
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Unlike tempfile's own, a file made this way has the permissions of any new file.
    let new = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |path| {
        fs::File::create_new(path)
    })?;
    if let Some(metadata) = existing {
        new.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(Some((target, new)))
}
