//! Listing the files on disk in a work tree or a plain folder.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use git2::{FileMode, IndexEntry, ObjectType, Oid};
use rayon::prelude::*;

use super::file::{File, FileKind, MAX_FILE_BYTES};
use super::git::{Git, MAX_FILES};

/// Every file that is tracked or not ignored, sorted by path. `root` is canonical.
pub fn list(root: &Path, git: Option<&Git>) -> anyhow::Result<Vec<File>> {
    let mut tracked = match git.map(Tracked::read) {
        Some(Ok(tracked)) => Some(tracked),
        // libgit2 reads neither a split nor a sparse index.
        Some(Err(error)) => {
            tracing::warn!(
                "reading the files on disk without git's index, so none that is ignored: {error}"
            );
            None
        }
        None => None,
    }
    .unwrap_or_default();
    // A folder that merely lies inside someone's work tree does not follow its ignore rules.
    let mut paths = walk(root, !tracked.entries.is_empty())?;
    paths.sort_unstable();
    // The walk follows no link, but git's index may name a path whose folder has become one.
    tracked.entries.retain(|path, _| {
        paths.binary_search(path).is_ok() || root.join(path).parent().is_some_and(is_canonical)
    });
    paths.extend(tracked.entries.keys().cloned());
    paths.sort();
    paths.dedup();
    let described = paths.into_par_iter().filter_map(|path| {
        let kind = kind_of(root, &path, &tracked)?;
        Some(File { path, kind })
    });
    Ok(described.collect())
}

pub fn is_canonical(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

fn walk(root: &Path, obey_parents: bool) -> anyhow::Result<Vec<String>> {
    let entries = ignore::WalkBuilder::new(root)
        .hidden(false)
        .require_git(false)
        .parents(obey_parents)
        .git_global(obey_parents)
        .filter_entry(|entry| {
            let is_metadata = [".git", ".hg", ".svn", ".jj"]
                .map(Some)
                .contains(&entry.file_name().to_str());
            let parent = entry.path().parent().filter(|_| entry.depth() > 1);
            !is_metadata && !parent.is_some_and(is_repository)
        })
        .build();
    let mut paths = Vec::new();
    for entry in entries.flatten().filter(|entry| entry.depth() > 0) {
        if entry.file_type().is_some_and(|kind| kind.is_dir()) && !is_repository(entry.path()) {
            continue;
        }
        let names: Vec<_> = entry
            .path()
            .strip_prefix(root)?
            .iter()
            .map(|name| name.to_string_lossy())
            .collect();
        paths.push(names.join("/"));
        ensure!(
            paths.len() <= MAX_FILES,
            "{} holds more than {MAX_FILES} files; point --repo at one project",
            root.display()
        );
    }
    Ok(paths)
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// `None` for what has vanished, and for sockets, pipes and devices.
fn kind_of(root: &Path, path: &str, tracked: &Tracked) -> Option<FileKind> {
    let on_disk = root.join(path);
    let metadata = on_disk.symlink_metadata().ok()?;
    if metadata.is_symlink() {
        Some(FileKind::Symlink)
    } else if metadata.is_dir() {
        (tracked.is_submodule(path) || is_repository(&on_disk)).then_some(FileKind::Submodule)
    } else if !metadata.is_file() {
        None
    } else if let Some(id) = tracked.unchanged(path, &metadata) {
        Some(FileKind::Regular(id))
    } else if metadata.len() > MAX_FILE_BYTES {
        Some(FileKind::TooLarge)
    } else {
        Some(
            Oid::hash_file(ObjectType::Blob, on_disk)
                .map_or(FileKind::Unreadable, FileKind::Regular),
        )
    }
}

/// Git's index: which files are tracked, and their ids without reading them.
#[derive(Default)]
struct Tracked {
    entries: BTreeMap<String, IndexEntry>,
    written: Option<SystemTime>,
}

impl Tracked {
    fn read(git: &Git) -> anyhow::Result<Self> {
        git.with(|repository| {
            let index = repository.index()?;
            let entries = index.iter().filter_map(|entry| {
                let path = str::from_utf8(&entry.path)
                    .ok()?
                    .strip_prefix(&git.prefix)?;
                Some((path.to_owned(), entry))
            });
            Ok(Self {
                entries: entries.collect(),
                written: index
                    .path()
                    .and_then(|path| path.metadata().ok()?.modified().ok()),
            })
        })
    }

    fn is_submodule(&self, path: &str) -> bool {
        self.entries
            .get(path)
            .is_some_and(|entry| entry.mode == u32::from(FileMode::Commit))
    }

    /// As in git, a file is trusted by its size and time only if it is older than the index.
    fn unchanged(&self, path: &str, metadata: &Metadata) -> Option<Oid> {
        let entry = self.entries.get(path)?;
        let seconds = u64::try_from(entry.mtime.seconds()).ok()?;
        let recorded = SystemTime::UNIX_EPOCH + Duration::new(seconds, entry.mtime.nanoseconds());
        let same = metadata.len() == u64::from(entry.file_size)
            && metadata.modified().ok()? == recorded
            && recorded < self.written?;
        same.then_some(entry.id)
    }
}
