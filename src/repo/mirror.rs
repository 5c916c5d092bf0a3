//! One bare mirror per remote repository. Nothing is ever checked out, so no hook, filter or
//! submodule has a chance to run.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Once;
use std::time::{Duration, Instant};

use git2::{
    AutotagOption, Config, Cred, ErrorClass, ErrorCode, FetchOptions, FetchPrune, RemoteCallbacks,
    RemoteRedirect, Repository, RepositoryInitOptions,
};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::progress::Progress;

const CONNECT_TIMEOUT_MS: i32 = 30_000;
/// A server may be silent for a long time while it packs a large repository.
const SILENCE_TIMEOUT_MS: i32 = 120_000;
const FETCH_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy)]
pub enum Refs {
    DefaultBranch,
    /// Every branch and tag, so that any revision resolves.
    All,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("the repository has no commits: push some code first")]
    Empty,
    #[error("the git server has no such repository: check its name and BUGSLEUTH_GITHUB_URL")]
    Missing,
    #[error("the git server refused access: it takes a token that can read the contents")]
    Refused,
    #[error("the transfer failed ({0}): check the network and BUGSLEUTH_GITHUB_URL")]
    Unreachable(String),
    #[error("cannot write the mirror ({0}): check the space and permissions in BUGSLEUTH_DATA_DIR")]
    Storage(String),
}

/// Creates or updates the mirror, and returns the newest commit of the default branch, which is
/// also the mirror's `HEAD`. The address and the token are not written down. Blocks.
pub fn fetch(
    mirror: &Path,
    url: &Url,
    token: Option<&SecretString>,
    refs: Refs,
    progress: &Progress,
) -> Result<String, FetchError> {
    set_socket_timeouts();
    let _turn = lock(mirror).map_err(|error| FetchError::Storage(error.to_string()))?;
    let repository = open(mirror).map_err(storage)?;
    let mut remote = repository.remote_anonymous(url.as_str()).map_err(storage)?;

    let deadline = Instant::now() + FETCH_TIMEOUT;
    let denied = Cell::new(false);
    let mut token = token;
    let mut callbacks = RemoteCallbacks::new();
    callbacks.credentials(|asker, _, _| {
        // Offered once: a second request means that the server turned it down.
        let is_our_host = Url::parse(asker).is_ok_and(|asker| asker.origin() == url.origin());
        match token.take().filter(|_| is_our_host) {
            Some(token) => Cred::userpass_plaintext("x-access-token", token.expose_secret()),
            None => {
                denied.set(true);
                Err(git2::Error::from_str("no credentials to offer"))
            }
        }
    });
    callbacks.sideband_progress(|_| Instant::now() < deadline);
    callbacks.transfer_progress(|transfer| {
        progress.count(
            transfer.received_objects() as u64,
            transfer.total_objects() as u64,
        );
        Instant::now() < deadline
    });
    let mut options = FetchOptions::new();
    options
        .remote_callbacks(callbacks)
        .follow_redirects(RemoteRedirect::None)
        .download_tags(AutotagOption::None)
        .update_fetchhead(false)
        .prune(FetchPrune::On);

    let default_branch = "+HEAD:refs/mirror/default";
    let refspecs: &[&str] = match refs {
        Refs::DefaultBranch => &[default_branch],
        Refs::All => &[
            default_branch,
            "+refs/heads/*:refs/heads/*",
            "+refs/tags/*:refs/tags/*",
        ],
    };
    remote
        .fetch(refspecs, Some(&mut options), None)
        .map_err(|error| {
            if denied.get() {
                FetchError::Refused
            } else if Instant::now() >= deadline {
                FetchError::Unreachable(format!(
                    "over {}",
                    humantime::format_duration(FETCH_TIMEOUT)
                ))
            } else {
                classify(error)
            }
        })?;

    // Asked of the server's list, since a local ref could be left from an earlier fetch.
    let advertised = remote.list().map_err(classify)?;
    let head = advertised
        .iter()
        .find(|head| head.name() == "HEAD")
        .ok_or(FetchError::Empty)?;
    repository.set_head_detached(head.oid()).map_err(storage)?;
    Ok(head.oid().to_string())
}

/// Two fetches into one mirror would trip over each other's refs, in one process or in two.
fn lock(mirror: &Path) -> std::io::Result<File> {
    fs::create_dir_all(mirror)?;
    let file = File::create(mirror.join("fetch.lock"))?;
    file.lock()?;
    Ok(file)
}

fn open(mirror: &Path) -> Result<Repository, git2::Error> {
    let repository = Repository::open_bare(mirror).or_else(|_| {
        Repository::init_opts(
            mirror,
            RepositoryInitOptions::new()
                .bare(true)
                .external_template(false),
        )
    })?;
    // Without the user's own git settings, where `insteadOf` could change the host.
    repository.set_config(&Config::open(&mirror.join("config"))?)?;
    Ok(repository)
}

fn storage(error: git2::Error) -> FetchError {
    FetchError::Storage(error.message().to_owned())
}

fn classify(error: git2::Error) -> FetchError {
    // libgit2 gives an HTTP status only as the end of its message.
    let message = error.message();
    match error.class() {
        _ if error.code() == ErrorCode::Auth => FetchError::Refused,
        ErrorClass::Http if message.ends_with("code: 403") => FetchError::Refused,
        ErrorClass::Http if message.ends_with("code: 404") => FetchError::Missing,
        ErrorClass::Odb | ErrorClass::Reference | ErrorClass::Filesystem => storage(error),
        _ => FetchError::Unreachable(message.to_owned()),
    }
}

/// By default libgit2 waits for a silent server for ever.
#[expect(unsafe_code)]
fn set_socket_timeouts() {
    static ONCE: Once = Once::new();
    // SAFETY: these write two globals that libgit2 reads only as it opens a socket. Only `fetch`
    // makes it open one, after `ONCE` has completed.
    ONCE.call_once(|| unsafe {
        git2::opts::set_server_connect_timeout_in_milliseconds(CONNECT_TIMEOUT_MS)
            .and_then(|()| git2::opts::set_server_timeout_in_milliseconds(SILENCE_TIMEOUT_MS))
            .expect("libgit2 accepts any positive timeout");
    });
}
