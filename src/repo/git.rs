//! Reading a git repository's objects from several threads.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Context;
use git2::{ErrorCode, FileMode, Oid, Repository, Tree};

use super::file::{File, FileKind, LeftOut, MAX_FILE_BYTES};

/// Trees can nest the same subtree many times, so a few objects may name billions of files.
pub const MAX_FILES: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("the repository has more than {MAX_FILES} files and folders")]
    TooManyFiles,
    #[error("{path} has no commit `{revision}`; give --rev a branch, tag or commit that it holds")]
    NoSuchRevision { path: PathBuf, revision: String },
    #[error("cannot read the git repository at {path}: {cause}")]
    Unsupported { path: PathBuf, cause: String },
    #[error(transparent)]
    Git(#[from] git2::Error),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

pub struct Git {
    git_dir: PathBuf,
    /// The folder inside the repository that the user pointed at: empty, or ending in a slash.
    pub prefix: String,
    /// libgit2 reads one object at a time per handle, so each thread borrows its own.
    idle: Mutex<Vec<Repository>>,
}

impl Git {
    /// The repository that holds `folder`, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>, SnapshotError> {
        // Objects were verified when they were fetched; doing it again doubles the cost of a read.
        git2::opts::strict_hash_verification(false);
        let repository = match Repository::discover(folder) {
            Ok(repository) => repository,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) => {
                let remedy = match error.code() {
                    ErrorCode::Owner => "; git's safe.directory setting can allow it",
                    _ => "",
                };
                return Err(SnapshotError::Unsupported {
                    path: folder.into(),
                    cause: format!("{}{remedy}", error.message()),
                });
            }
        };
        // A git directory may have any name, and libgit2 then takes its parent for a work tree.
        let is_git_dir = repository
            .path()
            .canonicalize()
            .is_ok_and(|dir| folder.starts_with(dir));
        let inside = repository
            .workdir()
            .and_then(|top| top.canonicalize().ok())
            .and_then(|top| Some(folder.strip_prefix(top).ok()?.to_owned()))
            .filter(|_| !is_git_dir)
            .unwrap_or_default();
        Ok(Some(Self {
            git_dir: repository.path().to_owned(),
            prefix: as_prefix(&inside),
            idle: Mutex::new(vec![repository]),
        }))
    }

    /// Whether `folder` holds git's own files rather than a work tree.
    pub fn is_git_dir(&self, folder: &Path) -> bool {
        self.git_dir
            .canonicalize()
            .is_ok_and(|git_dir| folder.starts_with(git_dir))
    }

    pub fn with<T, E: From<git2::Error>>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T, E>,
    ) -> Result<T, E> {
        let idle = self.idle.lock().expect("no panic under this lock").pop();
        let repository = idle.map_or_else(|| Repository::open(&self.git_dir), Ok)?;
        let result = work(&repository);
        self.idle
            .lock()
            .expect("no panic under this lock")
            .push(repository);
        result
    }

    pub fn resolve(&self, revision: &str) -> Result<Oid, git2::Error> {
        self.with(|repository| Ok(repository.revparse_single(revision)?.peel_to_commit()?.id()))
    }

    /// The files of `commit` below the prefix, sorted by path.
    pub fn list(&self, commit: Oid) -> Result<Vec<File>, SnapshotError> {
        self.with(|repository| {
            let mut root = repository.find_commit(commit)?.tree()?;
            if !self.prefix.is_empty() {
                let entry = root
                    .get_path(Path::new(self.prefix.trim_end_matches('/')))
                    .with_context(|| format!("commit {commit} has no folder {}", self.prefix))?;
                root = repository.find_tree(entry.id())?;
            }
            list_tree(repository, root)
        })
    }

    pub fn read_blob<T>(&self, id: Oid, consume: impl FnOnce(&[u8]) -> T) -> Result<T, LeftOut> {
        self.with(|repository| {
            let objects = repository.odb()?;
            if objects.read_header(id)?.0 as u64 > MAX_FILE_BYTES {
                return Err(LeftOut::TooLarge);
            }
            Ok(consume(objects.read(id)?.data()))
        })
    }
}

fn as_prefix(inside: &Path) -> String {
    inside
        .iter()
        .map(|name| format!("{}/", name.display()))
        .collect()
}

/// The top of the work tree that holds `folder`, and the prefix of `folder` in it. This needs no
/// repository that we can read. `folder` is canonical.
pub fn work_tree_of(folder: &Path) -> Option<(&Path, String)> {
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    Some((top, as_prefix(folder.strip_prefix(top).ok()?)))
}

/// A file at the top of the repository that holds `folder`, or else in `folder` itself. A bare
/// repository has it in its `HEAD`.
pub fn read_top_file(folder: &Path, name: &str) -> io::Result<Option<Vec<u8>>> {
    let repository = Repository::discover(folder).ok();
    let canonical = folder.canonicalize().unwrap_or_default();
    let work_tree = match &repository {
        Some(repository) => repository.workdir(),
        None => work_tree_of(&canonical).map(|(top, _)| top),
    };
    for file in work_tree
        .into_iter()
        .chain([folder])
        .map(|top| top.join(name))
    {
        if file.is_file() {
            return std::fs::read(file).map(Some);
        }
    }
    let is_git_dir = |repository: &Repository| {
        repository.path().canonicalize().ok() == folder.canonicalize().ok()
    };
    let committed = |repository: Repository| {
        let object = repository.revparse_single(&format!("HEAD:{name}")).ok()?;
        Some(object.as_blob()?.content().to_vec())
    };
    Ok(repository.filter(is_git_dir).and_then(committed))
}

fn list_tree(repository: &Repository, root: Tree) -> Result<Vec<File>, SnapshotError> {
    let mut files = Vec::new();
    let mut pending = vec![(String::new(), root.id())];
    let mut entries = 0;
    while let Some((folder, id)) = pending.pop() {
        for entry in &repository.find_tree(id)? {
            entries += 1;
            if entries > MAX_FILES {
                return Err(SnapshotError::TooManyFiles);
            }
            let path = [&folder, &*String::from_utf8_lossy(entry.name_bytes())].concat();
            let kind = match entry.filemode() {
                mode if mode == i32::from(FileMode::Tree) => {
                    pending.push((path + "/", entry.id()));
                    continue;
                }
                mode if mode == i32::from(FileMode::Link) => FileKind::Symlink,
                mode if mode == i32::from(FileMode::Commit) => FileKind::Submodule,
                _ => FileKind::Regular(entry.id()),
            };
            files.push(File { path, kind });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}
