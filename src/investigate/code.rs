//! The code that a run reads: fetching it, hiding what the policy hides, indexing it, and mending
//! a damaged mirror.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::error::{Retry, RunError};
use super::hooks::Hooks;
use super::listing::{ListedFiles, LocalCode, OpenError, Revision, fetch, list_local, list_mirror};
use super::releases::{ProjectTags, Tags};
use crate::diagnosis::{Policy, Record};
use crate::index::{Codebase, NoText};
use crate::repo::parts::Part;
use crate::repo::releases::Releases;
use crate::repo::remote::Remote;
use crate::repo::snapshot::Snapshot;
use crate::repo::submodules::{self, Submodule};
use crate::repo::web::WebPages;
use crate::report::Report;
use crate::util::blocking;
use crate::util::data_dir::{DataDir, RemoteDirs};
use crate::util::progress::Progress;

/// Each is a fetch, and some projects have hundreds. The rest are named as unread.
const MAX_SUBMODULES: usize = 10;

/// It is opened on first use and then stays open, so that many reports can share one index.
pub struct Code {
    location: Location,
    data: DataDir,
    reads_releases: bool,
    /// For a repository that is not the report's own: what it is, and what it allows.
    foreign: Option<(Part, Policy)>,
    /// Read too, each below its name.
    beside: Vec<Code>,
    unread: Vec<String>,
    submodules: Option<Box<dyn Submodules>>,
    opened: Mutex<Option<Arc<Checkout>>>,
}

#[async_trait]
pub trait Submodules: Send + Sync {
    /// Its code at the pinned commit, or `None` if that may not be read.
    async fn open(&self, submodule: &Submodule, data: &DataDir) -> Result<Option<Code>, RunError>;
}

#[derive(Clone)]
enum Location {
    Local(LocalCode),
    Remote(Remote, Revision),
}

pub struct Checkout {
    pub codebase: Arc<Codebase>,
    pub(super) folder: PathBuf,
    pub(super) tags: Tags,
    pub(super) policy: Policy,
    /// They keep the mirrors on disk.
    mirrors: Vec<(Remote, RemoteDirs)>,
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
            foreign: None,
            beside: Vec::new(),
            unread: Vec::new(),
            submodules: None,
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

    pub fn foreign(self, part: Part, policy: Policy) -> Self {
        Self {
            foreign: Some((part, policy)),
            ..self
        }
    }

    /// `others` are foreign. `unread` names those that should have been among them.
    pub fn beside(self, others: Vec<Self>, unread: Vec<String>) -> Self {
        Self {
            beside: others,
            unread,
            ..self
        }
    }

    pub fn with_submodules(self, submodules: impl Submodules + 'static) -> Self {
        Self {
            submodules: Some(Box::new(submodules)),
            ..self
        }
    }

    /// Which commit it reads, if it is on a forge.
    pub fn revision(&self) -> Option<&Revision> {
        match &self.location {
            Location::Remote(_, revision) => Some(revision),
            Location::Local(_) => None,
        }
    }

    pub fn data(&self) -> &DataDir {
        &self.data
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
        let fits = |checkout: &Arc<Checkout>| checkout.policy == *policy && explored.is_none();
        if let Some(checkout) = opened.take().filter(fits) {
            return Ok(opened.insert(checkout).clone());
        }
        let mut checkout = self.open_as_is(policy, explored, hooks, progress).await;
        if matches!(checkout, Err(OpenError::Damaged(_))) && self.discard_mirror().await {
            checkout = self.open_as_is(policy, explored, hooks, progress).await;
        }
        Ok(opened
            .insert(checkout.map_err(OpenError::into_run_error)?.into())
            .clone())
    }

    /// The patterns of `policy` that hide nothing here, each as a line that says so.
    pub async fn idle_patterns(&self, policy: &Policy) -> Result<Vec<String>, RunError> {
        let (all, progress) = (Policy::default(), Progress::hidden());
        let files = self.list_all(&all, None, &super::NoHooks, &progress).await;
        Ok(policy.idle_patterns(&files.map_err(OpenError::into_run_error)?.snapshot))
    }

    /// Damage to a file's content shows only once it is read. The mirror is then deleted, so that
    /// opening it again fetches it anew.
    pub(super) async fn discard_if_damaged(&self, checkout: Arc<Checkout>) {
        if checkout.codebase.snapshot().is_damaged() && !checkout.mirrors.is_empty() {
            let remotes: Vec<_> = checkout
                .mirrors
                .iter()
                .map(|(remote, _)| remote.clone())
                .collect();
            drop((checkout, self.opened.lock().await.take()));
            for remote in remotes {
                remote.discard(&self.data).await;
            }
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
        let mut files = self.list_all(policy, explored, hooks, progress).await?;
        files.snapshot.unread.extend(self.unread.iter().cloned());
        if !self.reads_releases {
            files.tags = Tags::Ignored;
        }
        let policy = policy.clone();
        let progress = progress.clone();
        blocking::run(move || {
            policy.hide_in(&mut files.snapshot);
            let codebase = match Codebase::open(files.snapshot, &files.cache, &progress) {
                Err(NoText { is_damaged: true }) if !files.mirrors.is_empty() => {
                    return Err(OpenError::Damaged("no file can be read".into()));
                }
                codebase => codebase?,
            };
            Ok(Checkout {
                codebase: codebase.into(),
                folder: files.folder,
                tags: files.tags,
                policy,
                mirrors: files.mirrors,
            })
        })
        .await
    }

    /// With the repositories beside this one.
    async fn list_all(
        &self,
        policy: &Policy,
        explored: Option<&str>,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<ListedFiles, OpenError> {
        let mut files = self.list(policy, explored, hooks, progress).await?;
        for other in &self.beside {
            let name = other.foreign.as_ref().map_or("", |(part, _)| &part.name);
            other
                .add_to(&mut files, name, policy, hooks, progress)
                .await?;
        }
        Ok(files)
    }

    /// The files of this repository and its submodules, less what it or the run's policy hides.
    async fn list(
        &self,
        policy: &Policy,
        explored: Option<&str>,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<ListedFiles, OpenError> {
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
        let hide = |snapshot: &mut Snapshot| {
            policy.hide_in(snapshot);
            self.foreign
                .iter()
                .for_each(|(_, own)| own.hide_in(snapshot));
        };
        if let Some((part, _)) = &self.foreign {
            let commit = files.snapshot.commit();
            files.snapshot.parts.push(Part {
                commit,
                ..part.clone()
            });
        }
        // A submodule that is hidden is not even fetched.
        hide(&mut files.snapshot);
        let submodules = submodules::list(&files.snapshot);
        for (count, submodule) in submodules.iter().enumerate() {
            if count >= MAX_SUBMODULES
                || !self
                    .add_submodule(&mut files, submodule, policy, hooks, progress)
                    .await?
            {
                files.snapshot.unread.push(submodule.path.clone());
            }
        }
        if !submodules.is_empty() {
            hide(&mut files.snapshot);
        }
        Ok(files)
    }

    /// Returns whether it could be read.
    async fn add_submodule(
        &self,
        files: &mut ListedFiles,
        submodule: &Submodule,
        policy: &Policy,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<bool, RunError> {
        let Some(submodules) = &self.submodules else {
            return Ok(false);
        };
        let added = match submodules.open(submodule, &self.data).await {
            Ok(Some(code)) => Box::pin(code.add_to(
                files,
                &submodule.path,
                &policy.for_whole_run(),
                hooks,
                progress,
            ))
            .await
            .map(|()| true),
            other => other.map(|_| false),
        };
        match added {
            Err(error) if !matches!(error.retry, Retry::RateLimit(_)) => {
                tracing::warn!("cannot read the submodule {}: {error}", submodule.path);
                Ok(false)
            }
            added => added,
        }
    }

    async fn add_to(
        &self,
        files: &mut ListedFiles,
        path: &str,
        policy: &Policy,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<(), RunError> {
        let mut listed = self.list(policy, None, hooks, progress).await;
        if matches!(listed, Err(OpenError::Damaged(_))) && self.discard_mirror().await {
            listed = self.list(policy, None, hooks, progress).await;
        }
        let listed = listed.map_err(OpenError::into_run_error)?;
        files.mirrors.extend(listed.mirrors);
        Ok(files.snapshot.add_at(path, listed.snapshot)?)
    }
}

impl Checkout {
    fn tags(&self, web: Option<&WebPages>) -> ProjectTags<'_> {
        let project = match (Part::holding(&self.codebase.snapshot().parts, ""), web) {
            (Some((part, _)), _) => Some(&*part.name),
            (None, web) => web.map(|web| web.url.path()),
        };
        ProjectTags::new(&self.tags, project, &self.folder, &self.codebase)
    }

    /// Those that the report names. Blocks.
    pub(super) fn releases(&self, report: &Report, web: Option<&WebPages>) -> Releases {
        self.tags(web).named_in(report)
    }

    /// Tags with their commits: the release that the report says worked, and then some ever older
    /// ones. Blocks.
    pub(super) fn earlier_releases(
        &self,
        report: &Report,
        web: Option<&WebPages>,
    ) -> Vec<(String, String)> {
        let good = self.releases(report, web).last_good;
        let good = good.and_then(|release| Some((release.tag, release.snapshot.commit()?)));
        let others = (self.tags(web).spread())
            .inspect_err(|error| tracing::warn!("cannot read the releases: {error:#}"));
        good.into_iter().chain(others.unwrap_or_default()).collect()
    }

    /// Gives each commit that the diagnosis names its first release. Blocks.
    pub(super) fn add_releases(&self, record: &mut Record) {
        let tags = self.tags(record.web.as_ref());
        for landed in record
            .diagnosis_mut()
            .into_iter()
            .flat_map(|found| found.commits_mut())
        {
            if let Err(error) = tags.add_first_release(landed) {
                tracing::warn!("cannot read the releases: {error:#}");
            }
        }
    }
}
