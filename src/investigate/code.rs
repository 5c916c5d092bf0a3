//! The code that a run reads: fetching it, hiding what the policy hides, indexing it, and mending
//! a damaged mirror.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::error::{Retry, RunError};
use super::hooks::Hooks;
use super::releases::Tags;
use crate::diagnosis::Policy;
use crate::index::{Codebase, NoText};
use crate::render::inert;
use crate::repo::SnapshotError;
use crate::repo::mirror::{self, FetchError, Refs};
use crate::repo::remote::Remote;
use crate::repo::snapshot::Snapshot;
use crate::util::data_dir::{DataDir, RemoteDirs};
use crate::util::progress::Progress;
use crate::util::{blocking, text};

/// It is opened on first use and then stays open, so that many reports can share one index.
pub struct Code {
    location: Location,
    data: DataDir,
    reads_releases: bool,
    opened: Mutex<Option<Arc<Checkout>>>,
}

#[derive(Clone)]
enum Location {
    Local(LocalCode),
    Remote(Remote, Revision),
}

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
}

pub struct Checkout {
    pub codebase: Arc<Codebase>,
    pub(super) folder: PathBuf,
    pub(super) tags: Tags,
    never_read: Vec<String>,
    /// Keeps the mirror on disk.
    _dirs: Option<RemoteDirs>,
}

/// Why there is no checkout.
enum OpenError {
    /// A fresh mirror may do better.
    Damaged(String),
    Other(RunError),
}

impl Code {
    pub fn local(code: LocalCode, data: &DataDir) -> Self {
        Self::new(Location::Local(code), data)
    }

    pub fn remote(remote: Remote, revision: Revision, data: &DataDir) -> Self {
        Self::new(Location::Remote(remote, revision), data)
    }

    fn new(location: Location, data: &DataDir) -> Self {
        Self {
            location,
            data: data.clone(),
            reads_releases: true,
            opened: Mutex::default(),
        }
    }

    /// The versions that a report names are then not looked up.
    pub fn without_releases(self) -> Self {
        Self {
            reads_releases: false,
            ..self
        }
    }

    pub(super) fn reference(&self) -> Option<&str> {
        match &self.location {
            Location::Remote(_, Revision::BranchOrTag(name)) => Some(name),
            _ => None,
        }
    }

    /// `explored` is a commit to read instead of the newest, for as long as it is still there.
    pub async fn open(
        &self,
        policy: &Policy,
        explored: Option<&str>,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<Arc<Checkout>, RunError> {
        let mut opened = self.opened.lock().await;
        let fits = |checkout: &Arc<Checkout>| {
            checkout.never_read == policy.never_read && explored.is_none()
        };
        if let Some(checkout) = opened.take().filter(fits) {
            return Ok(opened.insert(checkout).clone());
        }
        let mut checkout = self.open_as_is(policy, explored, hooks, progress).await;
        if matches!(checkout, Err(OpenError::Damaged(_))) && self.discard_mirror().await {
            checkout = self.open_as_is(policy, explored, hooks, progress).await;
        }
        match checkout {
            Ok(checkout) => Ok(opened.insert(checkout.into()).clone()),
            Err(OpenError::Damaged(cause)) => Err(FetchError::Storage(cause).into()),
            Err(OpenError::Other(error)) => Err(error),
        }
    }

    /// Damage to a file's content shows only once it is read. The mirror is then deleted, so that
    /// opening it again fetches it anew.
    pub(super) async fn discard_if_damaged(&self, checkout: Arc<Checkout>) {
        if checkout.codebase.snapshot().is_damaged()
            && matches!(self.location, Location::Remote(..))
        {
            drop((checkout, self.opened.lock().await.take()));
            self.discard_mirror().await;
        }
    }

    async fn discard_mirror(&self) -> bool {
        match &self.location {
            Location::Remote(remote, _) => remote.discard(&self.data).await,
            Location::Local(_) => false,
        }
    }

    async fn open_as_is(
        &self,
        policy: &Policy,
        explored: Option<&str>,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<Checkout, OpenError> {
        let explored = explored.map(str::to_owned);
        let data = self.data.clone();
        let mut files = match self.location.clone() {
            Location::Local(code) => blocking::run(move || list_local(&code, &data)).await?,
            Location::Remote(remote, revision) => {
                let start = Instant::now();
                let (dirs, commit) = fetch(&remote, &revision, &data, progress).await?;
                hooks.step_took("fetch", start.elapsed());
                blocking::run(move || list_mirror(remote, &revision, dirs, &commit, explored))
                    .await?
            }
        };
        if !self.reads_releases {
            files.tags = Tags::Ignored;
        }
        let policy = policy.clone();
        let progress = progress.clone();
        blocking::run(move || {
            policy.hide_in(&mut files.snapshot);
            let codebase = match Codebase::open(files.snapshot, &files.cache, &progress) {
                Err(NoText { is_damaged: true }) if files.dirs.is_some() => {
                    return Err(OpenError::Damaged("no file can be read".into()));
                }
                codebase => codebase?,
            };
            Ok(Checkout {
                codebase: codebase.into(),
                folder: files.folder,
                tags: files.tags,
                never_read: policy.never_read,
                _dirs: files.dirs,
            })
        })
        .await
    }
}

impl Checkout {
    pub(super) fn folder_name(&self) -> String {
        let folder = self.folder.canonicalize().unwrap_or_default();
        folder.file_name().unwrap_or_default().display().to_string()
    }
}

impl<E: Into<RunError>> From<E> for OpenError {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl LocalCode {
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
            snapshot.hide(|file| ours.iter().any(|path| Path::new(file).starts_with(path)));
        }
        Ok((snapshot, data.local_cache(&root)))
    }
}

/// A checkout before it is indexed.
struct ListedFiles {
    snapshot: Snapshot,
    folder: PathBuf,
    cache: PathBuf,
    tags: Tags,
    dirs: Option<RemoteDirs>,
}

fn list_local(code: &LocalCode, data: &DataDir) -> Result<ListedFiles, SnapshotError> {
    let (snapshot, cache) = code.snapshot(data)?;
    Ok(ListedFiles {
        snapshot,
        folder: code.path.clone(),
        cache,
        tags: Tags::Local,
        dirs: None,
    })
}

/// The mirror's folders, and the revision in a form that the mirror can resolve.
async fn fetch(
    remote: &Remote,
    revision: &Revision,
    data: &DataDir,
    progress: &Progress,
) -> Result<(RemoteDirs, String), OpenError> {
    if let Revision::Past(commit) = revision {
        let dirs = remote.dirs(data)?;
        if crate::repo::history::commit_time(&dirs.mirror, commit).is_some() {
            return Ok((dirs, commit.clone()));
        }
    }
    let refs = match revision {
        Revision::DefaultBranch | Revision::BranchOrTag(_) => Refs::DefaultBranch,
        Revision::Any(_) | Revision::Past(_) => Refs::All,
    };
    let fetched = remote.fetch(refs, data, progress).await?;
    let commit = match revision.clone() {
        Revision::DefaultBranch => fetched.head,
        Revision::Any(revision) | Revision::Past(revision) => revision,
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

fn list_mirror(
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
            if matches!(revision, Revision::Any(_)) && list("HEAD").is_ok() =>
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
            _ => Tags::Remote(remote.origin),
        },
        dirs: Some(dirs),
    })
}
