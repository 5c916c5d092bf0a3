//! Fetching one repository and listing the files of the revision that is wanted.

use std::path::{Path, PathBuf};

use super::error::{Retry, RunError};
use super::releases::{ProjectTags, Tags};
use crate::index::Codebase;
use crate::render::inert;
use crate::repo::mirror::{self, FetchError, Refs};
use crate::repo::releases::Releases;
use crate::repo::remote::Remote;
use crate::repo::snapshot::Snapshot;
use crate::repo::{SnapshotError, history};
use crate::report::Report;
use crate::util::data_dir::{DataDir, RemoteDirs};
use crate::util::progress::Progress;
use crate::util::{blocking, text};

/// A work tree, a bare repository or a plain folder on this machine.
#[derive(Clone)]
pub struct LocalCode {
    pub path: PathBuf,
    /// With none, the files on disk.
    pub revision: Option<String>,
    /// A report that is saved among the files would match itself best, so it is left out.
    pub report_file: Option<PathBuf>,
}

/// Which commit of a remote repository.
#[derive(Clone)]
pub enum Revision {
    DefaultBranch,
    BranchOrTag(String),
    /// Anything that git can resolve, which takes the whole history.
    Any(String),
    /// A commit as it was in its day: releases that came after it are not seen.
    Past(String),
    /// A submodule's commit, which is most often on its default branch.
    Pinned(String),
}

impl LocalCode {
    /// Those that the report names. `codebase` is this code's. Blocks.
    pub fn releases(&self, report: &Report, codebase: &Codebase) -> Releases {
        ProjectTags::new(&Tags::Local, None, &self.path, codebase).named_in(report)
    }

    /// The files, less our own, and their cache folder. Blocks.
    pub fn snapshot(&self, data: &DataDir) -> Result<(Snapshot, PathBuf), SnapshotError> {
        let mut snapshot = match &self.revision {
            Some(revision) => match Snapshot::from_commit(&self.path, revision) {
                // The files of a checkout are the nearest thing to its `HEAD`.
                Err(SnapshotError::Unsupported { .. }) if revision == "HEAD" => {
                    Snapshot::from_folder(&self.path)?
                }
                snapshot => snapshot?,
            },
            None => Snapshot::from_folder(&self.path)?,
        };
        let root = self.path.canonicalize().map_err(anyhow::Error::new)?;
        let inside = |path: &Path| {
            Some(
                path.canonicalize()
                    .ok()?
                    .strip_prefix(&root)
                    .ok()?
                    .to_owned(),
            )
        };
        let ours: Vec<_> = self
            .report_file
            .as_deref()
            .into_iter()
            .chain([data.root()])
            .filter_map(inside)
            .collect();
        if !ours.is_empty() {
            snapshot.hide(|file| {
                ours.iter()
                    .any(|path| Path::new(&file.path).starts_with(path))
            });
        }
        Ok((snapshot, data.local_cache(&root)))
    }
}

/// Why there is no checkout.
pub(super) enum OpenError {
    /// A fresh mirror may do better.
    Damaged(String),
    Other(RunError),
}

impl<E: Into<RunError>> From<E> for OpenError {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl OpenError {
    pub fn into_run_error(self) -> RunError {
        match self {
            Self::Damaged(cause) => FetchError::Storage(cause).into(),
            Self::Other(error) => error,
        }
    }
}

/// A checkout before it is indexed.
pub(super) struct ListedFiles {
    pub snapshot: Snapshot,
    pub folder: PathBuf,
    pub cache: PathBuf,
    pub tags: Tags,
    /// They keep the mirrors on disk.
    pub mirrors: Vec<(Remote, RemoteDirs)>,
}

pub(super) fn list_local(code: &LocalCode, data: &DataDir) -> Result<ListedFiles, SnapshotError> {
    let (snapshot, cache) = code.snapshot(data)?;
    Ok(ListedFiles {
        snapshot,
        folder: code.path.clone(),
        cache,
        tags: Tags::Local,
        mirrors: Vec::new(),
    })
}

/// The mirror's folders, and the revision in a form that the mirror can resolve.
pub(super) async fn fetch(
    remote: &Remote,
    revision: &Revision,
    data: &DataDir,
    progress: &Progress,
) -> Result<(RemoteDirs, String), OpenError> {
    if let Revision::Past(commit) | Revision::Pinned(commit) = revision {
        let dirs = remote.dirs(data)?;
        let has_it = || history::commit_time(&dirs.mirror, commit).is_some();
        if !has_it() && matches!(revision, Revision::Pinned(_)) {
            remote.fetch(Refs::DefaultBranch, data, progress).await?;
        }
        if has_it() {
            return Ok((dirs, commit.clone()));
        }
    }
    let refs = match revision {
        Revision::DefaultBranch | Revision::BranchOrTag(_) => Refs::DefaultBranch,
        Revision::Any(_) | Revision::Past(_) | Revision::Pinned(_) => Refs::All,
    };
    let fetched = remote.fetch(refs, data, progress).await?;
    let commit = match revision.clone() {
        Revision::DefaultBranch => fetched.head,
        Revision::Any(revision) | Revision::Past(revision) | Revision::Pinned(revision) => revision,
        Revision::BranchOrTag(name) => {
            let remote = remote.clone();
            let mirror = fetched.dirs.mirror.clone();
            blocking::run(move || fetch_branch_or_tag(&remote, &mirror, &name)).await?
        }
    };
    Ok((fetched.dirs, commit))
}

fn fetch_branch_or_tag(remote: &Remote, mirror: &Path, name: &str) -> Result<String, OpenError> {
    let refs = mirror::list(mirror, &remote.origin)?;
    let found = ["refs/heads/", "refs/tags/"]
        .iter()
        .find_map(|kind| refs.get_key_value(&format!("{kind}{name}")));
    let Some((full_name, &id)) = found else {
        let public = format!(
            "There is no branch or tag {}.",
            inert::code(&text::clip(name, 100))
        );
        return Err(RunError::new(
            Retry::Never,
            public,
            format!("there is no branch or tag {name:?}"),
        )
        .into());
    };
    match mirror::fetch_one(mirror, &remote.origin, full_name, id) {
        Err(FetchError::Storage(cause)) => Err(OpenError::Damaged(cause)),
        commit => Ok(commit?),
    }
}

pub(super) fn list_mirror(
    remote: Remote,
    revision: &Revision,
    dirs: RemoteDirs,
    commit: &str,
    explored: Option<String>,
) -> Result<ListedFiles, OpenError> {
    let list = |commit: &str| Snapshot::from_commit(&dirs.mirror, commit);
    let resumed = explored.and_then(|commit| list(&commit).ok());
    let snapshot = match resumed.map_or_else(|| list(commit), Ok) {
        Ok(snapshot) => snapshot,
        Err(error @ SnapshotError::TooManyFiles) => return Err(error.into()),
        // A mistyped revision must not cost the whole mirror.
        Err(error @ SnapshotError::NoSuchRevision { .. })
            if matches!(revision, Revision::Any(_) | Revision::Pinned(_))
                && list("HEAD").is_ok() =>
        {
            return Err(error.into());
        }
        Err(error) => return Err(OpenError::Damaged(error.to_string())),
    };
    Ok(ListedFiles {
        snapshot,
        folder: dirs.mirror.clone(),
        cache: dirs.cache.clone(),
        tags: match revision {
            Revision::Past(_) => Tags::Earlier,
            _ => Tags::Remote(remote.origin.clone()),
        },
        mirrors: vec![(remote, dirs)],
    })
}
