//! Someone's checkout, in which they have asked for a change to be applied.

use std::path::Path;

use anyhow::{Context, ensure};
use git2::build::CheckoutBuilder;
use git2::{BranchType, Oid, Repository, Signature, StatusOptions};

use super::patch;

pub struct WorkTree(Repository);

impl WorkTree {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let found = Repository::discover(path)
            .ok()
            .filter(|found| !found.is_bare());
        let remedy = "run this in a checkout of the repository, or give --repo";
        Ok(Self(found.with_context(|| {
            format!("{} is no work tree of git's; {remedy}", path.display())
        })?))
    }

    pub fn top(&self) -> &Path {
        self.0.workdir().expect("it is not bare")
    }

    /// The addresses of its remotes, `upstream` and `origin` first, since a fork has no issues.
    pub fn remotes(&self) -> Vec<String> {
        let mut names: Vec<String> = (self.0.remotes().iter())
            .flat_map(|names| {
                names
                    .iter_bytes()
                    .map(|name| String::from_utf8_lossy(name).into_owned())
            })
            .collect();
        names.sort_by_key(|name| (name != "upstream", name != "origin"));
        let address = |name: &String| {
            Some(String::from_utf8_lossy(self.0.find_remote(name).ok()?.url_bytes()).into_owned())
        };
        names.iter().filter_map(address).collect()
    }

    /// Makes the commits on top of `HEAD`, and returns the last. Nothing can be seen of them yet.
    pub fn prepare(
        &self,
        branch: &str,
        commits: &[(String, &str)],
        fallback: &Signature,
    ) -> anyhow::Result<Oid> {
        let repository = &self.0;
        let mut options = StatusOptions::new();
        let changed = repository.statuses(Some(
            options.include_untracked(false).exclude_submodules(true),
        ))?;
        if let Some(file) = changed.get(0) {
            let path = String::from_utf8_lossy(file.path_bytes());
            anyhow::bail!("{path} has changes that are not committed; commit or stash them first");
        }
        ensure!(
            repository.state() == git2::RepositoryState::Clean,
            "a merge or a rebase is under way; finish it first"
        );
        ensure!(
            repository.find_branch(branch, BranchType::Local).is_err(),
            "the branch {branch} exists already; delete it, or name another with --branch"
        );
        ensure!(
            git2::Branch::name_is_valid(branch)?,
            "{branch:?} is no name for a branch"
        );
        let head = repository.head().and_then(|head| head.peel_to_commit());
        let author = repository
            .signature()
            .unwrap_or_else(|_| fallback.to_owned());
        patch::commit_all(repository, head.context("there is no commit")?.id(), &author, commits)?
            .context("the change does not apply to this checkout; it may have been made already, or be for another branch or repository")
    }

    /// It writes over no file that git does not track, not even an ignored one.
    pub fn switch_to_new(&self, branch: &str, tip: Oid) -> anyhow::Result<()> {
        let (repository, tip) = (&self.0, self.0.find_commit(tip)?);
        let mut created = (repository.branch(branch, &tip, false)).map_err(|error| {
            anyhow::anyhow!(
                "cannot make the branch {branch} ({}); name another with --branch",
                error.message()
            )
        })?;
        let mut options = CheckoutBuilder::new();
        if let Err(error) = repository.checkout_tree(
            tip.as_object(),
            Some(options.safe().overwrite_ignored(false)),
        ) {
            created.delete()?;
            anyhow::bail!(
                "a file that is not committed is in the way ({}); move it first",
                error.message()
            );
        }
        Ok(repository.set_head(&format!("refs/heads/{branch}"))?)
    }
}
