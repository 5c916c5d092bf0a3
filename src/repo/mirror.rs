//! One bare mirror per remote repository. Nothing is ever checked out, so no hook, filter or
//! submodule has a chance to run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use git2::{
    AutotagOption, Config, ErrorClass, FetchOptions, FetchPrune, Oid, RemoteCallbacks, Repository,
    RepositoryInitOptions,
};
use http::StatusCode;

pub use super::transport::Origin;
use super::transport::{self, HttpError};
use super::{history, packs};
use crate::util::progress::Progress;

const FETCH_TIMEOUT: Duration = Duration::from_secs(30 * 60);

const OUR_LOCK: &str = "fetch.lock";

const DEFAULT_BRANCH: &str = "+HEAD:refs/mirror/default";
const ALL_REFS: [&str; 3] = [
    DEFAULT_BRANCH,
    "+refs/heads/*:refs/heads/*",
    "+refs/tags/*:refs/tags/*",
];
/// Matches no ref, so the server only lists what it has.
const NOTHING: &str = "refs/bugsleuth-nothing/*:refs/nothing/*";
/// libgit2's two special depths.
const ALL_HISTORY: i32 = 0;
const UNSHALLOW: i32 = i32::MAX;
const FIRST_DEPTH: i32 = 12;
/// Later fetches keep to the depth, or a merged old branch would bring all that lies behind it.
const DEPTH_SETTING: &str = "bugsleuth.depth";

#[derive(Clone, Copy)]
pub enum Refs {
    /// With as much history as the ranker reads.
    DefaultBranch,
    /// Every branch and tag with all its history, so that any revision resolves.
    All,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("the repository has no commits: push some code first")]
    Empty,
    #[error(
        "the git server has no such repository: check its name, and BUGSLEUTH_GITHUB_URL or BUGSLEUTH_GITEA_URL"
    )]
    Missing,
    #[error("the git server refused access: it takes a token that can read the contents")]
    Refused,
    #[error(
        "the transfer failed ({0}): check the network, and BUGSLEUTH_GITHUB_URL or BUGSLEUTH_GITEA_URL"
    )]
    Unreachable(String),
    #[error("cannot write the mirror ({0}): check the space and permissions in BUGSLEUTH_DATA_DIR")]
    Storage(String),
}

/// The server's branches and tags by their full names, an annotated tag with the id of its commit. Blocks.
pub fn list(mirror: &Path, origin: &Origin) -> Result<BTreeMap<String, Oid>, FetchError> {
    Transfer::start(mirror, origin, &Progress::hidden())?.exchange(&[NOTHING], ALL_HISTORY)
}

/// Fetches what [`list`] has shown, unless the mirror has it, and returns its commit. Blocks.
pub fn fetch_one(
    mirror: &Path,
    origin: &Origin,
    name: &str,
    id: Oid,
) -> Result<String, FetchError> {
    let progress = Progress::hidden();
    let transfer = Transfer::start(mirror, origin, &progress)?;
    let repository = open(mirror)?;
    if repository.find_commit(id).is_ok() {
        return Ok(id.to_string());
    }
    // Any greater depth could put a boundary into the default branch's history, and cut it short.
    let depth = if repository.is_shallow() {
        1
    } else {
        ALL_HISTORY
    };
    transfer.exchange(&[&format!("+{name}:{name}")], depth)?;
    let commit = open(mirror)?
        .find_reference(name)
        .and_then(|found| Ok(found.peel_to_commit()?.id()));
    Ok(commit.map_err(storage)?.to_string())
}

/// Creates or updates the mirror, and returns the newest commit of the default branch, which is
/// also the mirror's `HEAD`. Blocks.
pub fn fetch(
    mirror: &Path,
    origin: &Origin,
    refs: Refs,
    progress: &Progress,
) -> Result<String, FetchError> {
    let transfer = Transfer::start(mirror, origin, progress)?;
    let head = match refs {
        Refs::DefaultBranch => transfer.recent_history()?,
        Refs::All if open(mirror)?.is_shallow() => transfer.run(&ALL_REFS, UNSHALLOW)?,
        Refs::All => transfer.run(&ALL_REFS, ALL_HISTORY)?,
    };
    let repository = open(mirror)?;
    repository.set_head_detached(head).map_err(storage)?;
    if let Err(error) = packs::merge_small(&repository) {
        tracing::warn!("cannot merge the mirror's packs: {error:#}");
    }
    Ok(head.to_string())
}

struct Transfer<'a> {
    mirror: &'a Path,
    origin: &'a Origin,
    progress: &'a Progress,
    deadline: Instant,
    _turn: File,
}

impl<'a> Transfer<'a> {
    fn start(
        mirror: &'a Path,
        origin: &'a Origin,
        progress: &'a Progress,
    ) -> Result<Self, FetchError> {
        Ok(Self {
            _turn: lock(mirror).map_err(|error| FetchError::Storage(error.to_string()))?,
            mirror,
            origin,
            progress,
            deadline: Instant::now() + FETCH_TIMEOUT,
        })
    }

    /// Fetches about as many commits as the ranker reads. Depth counts along every parent, so one
    /// that suits a straight history would bring all of one with many merges; it is found by trial.
    fn recent_history(&self) -> Result<Oid, FetchError> {
        let repository = open(self.mirror)?;
        let known_head = repository.refname_to_id("HEAD").ok();
        if known_head.is_some() && !repository.is_shallow() {
            return self.run(&[DEFAULT_BRANCH], ALL_HISTORY);
        }
        // Asking for a depth always brings a pack, even where nothing is new.
        if let Some(head) = known_head
            && self.run(&[NOTHING], ALL_HISTORY)? == head
        {
            return Ok(head);
        }
        let mut config = repository.config().map_err(storage)?;
        let mut depth = config.get_i32(DEPTH_SETTING).unwrap_or(FIRST_DEPTH).max(1);
        loop {
            let head = match self.run(&[DEFAULT_BRANCH], depth) {
                Err(FetchError::Unreachable(cause)) if cause.contains("support shallow") => {
                    return self.run(&[DEFAULT_BRANCH], ALL_HISTORY);
                }
                fetched => fetched?,
            };
            config.set_i32(DEPTH_SETTING, depth).map_err(storage)?;
            let repository = open(self.mirror)?;
            let commits = history::length(&repository, head);
            if !repository.is_shallow()
                || commits >= history::DEPTH
                || depth as usize >= history::DEPTH
            {
                return Ok(head);
            }
            let needed = depth as usize * history::DEPTH / commits.max(1) + 1;
            depth = (needed as i32).clamp(depth * 3 / 2, depth * 6);
        }
    }

    /// Returns the commit that the server calls `HEAD`. A local ref could be left from an earlier fetch.
    fn run(&self, refspecs: &[&str], depth: i32) -> Result<Oid, FetchError> {
        self.exchange(refspecs, depth)?
            .remove("HEAD")
            .ok_or(FetchError::Empty)
    }

    /// One exchange with the server. Returns its refs.
    fn exchange(&self, refspecs: &[&str], depth: i32) -> Result<BTreeMap<String, Oid>, FetchError> {
        let repository = open(self.mirror)?;
        let mut remote = repository
            .remote_anonymous(self.origin.url.as_str())
            .map_err(storage)?;
        let mut callbacks = RemoteCallbacks::new();
        callbacks.sideband_progress(|_| Instant::now() < self.deadline);
        callbacks.transfer_progress(|transfer| {
            self.progress.count(
                transfer.received_objects() as u64,
                transfer.total_objects() as u64,
            );
            Instant::now() < self.deadline
        });
        let mut options = FetchOptions::new();
        options
            .remote_callbacks(callbacks)
            .download_tags(AutotagOption::None)
            .depth(depth)
            .update_fetchhead(false)
            .prune(FetchPrune::On);

        let (fetched, http_error) = transport::connect(self.origin, || {
            remote.fetch(refspecs, Some(&mut options), None)
        });
        fetched.map_err(|error| match http_error {
            Some(error) => error.into(),
            None if Instant::now() >= self.deadline => FetchError::Unreachable(format!(
                "over {}",
                humantime::format_duration(FETCH_TIMEOUT)
            )),
            None => classify(error),
        })?;

        // A tag's commit follows the tag in the list, and so replaces it.
        let advertised = remote.list().map_err(classify)?.iter();
        Ok(advertised
            .map(|head| (head.name().trim_end_matches("^{}").to_owned(), head.oid()))
            .collect())
    }
}

/// Two fetches into one mirror would trip over each other's refs, in one process or in two.
fn lock(mirror: &Path) -> std::io::Result<File> {
    fs::create_dir_all(mirror)?;
    let file = File::create(mirror.join(OUR_LOCK))?;
    file.lock()?;
    remove_stale_locks(mirror)?;
    Ok(file)
}

/// Only a fetch writes to a mirror, so while we hold our own lock, any of git's was left by a
/// process that was killed.
fn remove_stale_locks(mirror: &Path) -> std::io::Result<()> {
    let entries = walkdir::WalkDir::new(mirror)
        .into_iter()
        .filter_entry(|entry| {
            entry.depth() != 1
                || !["objects", OUR_LOCK]
                    .map(Some)
                    .contains(&entry.file_name().to_str())
        });
    for entry in entries.flatten() {
        if entry.path().extension().is_some_and(|end| end == "lock") {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn open(mirror: &Path) -> Result<Repository, FetchError> {
    let repository = Repository::open_bare(mirror)
        .or_else(|_| {
            Repository::init_opts(
                mirror,
                RepositoryInitOptions::new()
                    .bare(true)
                    .external_template(false),
            )
        })
        .map_err(storage)?;
    // Without the user's own git settings, where `insteadOf` could change the host.
    let config = Config::open(&mirror.join("config")).map_err(storage)?;
    repository.set_config(&config).map_err(storage)?;
    Ok(repository)
}

fn storage(error: git2::Error) -> FetchError {
    FetchError::Storage(error.message().to_owned())
}

/// libgit2 does no networking here, so all but a complaint about the server's answer is local.
fn classify(error: git2::Error) -> FetchError {
    match error.class() {
        ErrorClass::Net | ErrorClass::Http | ErrorClass::Indexer | ErrorClass::Callback => {
            FetchError::Unreachable(error.message().to_owned())
        }
        _ => storage(error),
    }
}

impl From<HttpError> for FetchError {
    fn from(error: HttpError) -> Self {
        match error {
            HttpError::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Self::Refused,
            HttpError::Status(StatusCode::NOT_FOUND) => Self::Missing,
            error => Self::Unreachable(error.to_string()),
        }
    }
}
