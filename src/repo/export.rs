//! Files just as they are stored, for a copy in which tests can run.

use std::io;
use std::path::Path;

use git2::{FileMode, Oid};

use super::folder;
use super::git::Git;

pub enum Exported {
    File { bytes: Vec<u8>, is_executable: bool },
    Link(String),
}

fn ensure_within(size: u64, limit: u64) -> io::Result<()> {
    match size <= limit {
        true => Ok(()),
        false => Err(io::ErrorKind::FileTooLarge.into()),
    }
}

pub(super) fn from_objects(git: &Git, commit: Oid, path: &str, limit: u64) -> io::Result<Exported> {
    let read = git.with(|repository| {
        let tree = repository.find_commit(commit)?.tree()?;
        let entry = tree.get_path(Path::new(&format!("{}{path}", git.prefix)))?;
        let objects = repository.odb()?;
        if let Err(error) = ensure_within(objects.read_header(entry.id())?.0 as u64, limit) {
            return Ok(Err(error));
        }
        let bytes = objects.read(entry.id())?.data().to_vec();
        Ok::<_, git2::Error>(Ok(match entry.filemode() {
            mode if mode == i32::from(FileMode::Link) => {
                Exported::Link(String::from_utf8_lossy(&bytes).into())
            }
            mode => Exported::File {
                bytes,
                is_executable: mode == i32::from(FileMode::BlobExecutable),
            },
        }))
    });
    read.map_err(io::Error::other)?
}

pub(super) fn from_disk(path: &Path, limit: u64) -> io::Result<Exported> {
    // A link is copied as a link, and a file is never reached through one.
    if !path.parent().is_some_and(folder::is_canonical) {
        return Err(io::ErrorKind::NotFound.into());
    }
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(Exported::Link(path.read_link()?.display().to_string()));
    }
    if !metadata.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    ensure_within(metadata.len(), limit)?;
    #[cfg(unix)]
    let is_executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
    #[cfg(not(unix))]
    let is_executable = true;
    Ok(Exported::File {
        bytes: std::fs::read(path)?,
        is_executable,
    })
}
