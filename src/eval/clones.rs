//! The folder of repositories that the cases come from.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::case::Case;
use crate::index::Codebase;
use crate::repo::history;
use crate::repo::snapshot::Snapshot;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;

pub struct Clones {
    folder: PathBuf,
    /// Whether the folder is itself the repository of every case.
    is_one: bool,
    data: DataDir,
}

impl Clones {
    pub fn open(folder: PathBuf, data: DataDir) -> anyhow::Result<Self> {
        ensure!(
            folder.is_dir(),
            "{} is not a folder; give --clones one that holds each repository as OWNER__NAME",
            folder.display()
        );
        Ok(Self {
            folder,
            is_one: false,
            data,
        })
    }

    pub fn of_one(repository: PathBuf, data: DataDir) -> Self {
        Self {
            folder: repository,
            is_one: true,
            data,
        }
    }

    /// The case's commit, from which nothing later can be reached, and its cache folder.
    pub fn snapshot(&self, case: &Case) -> anyhow::Result<(Snapshot, PathBuf)> {
        let clone = self.find(&case.repo)?;
        let snapshot = Snapshot::from_commit(&clone, &case.base_commit)
            .ok()
            .with_context(|| {
                format!(
                    "cannot read commit {} in {}; fetch it",
                    case.base_commit,
                    clone.display()
                )
            })?;
        Ok((snapshot, self.data.local_cache(&clone)))
    }

    pub fn codebase(&self, case: &Case) -> anyhow::Result<Codebase> {
        let (snapshot, cache) = self.snapshot(case)?;
        Codebase::open(snapshot, &cache, &Progress::hidden())
    }

    /// Runs `work` on each case, and returns the results in the cases' order. It takes each
    /// repository's commits from old to new, so that the caches only ever need extending.
    pub fn each<T>(
        &self,
        cases: &[Case],
        progress: &Progress,
        mut work: impl FnMut(&Case) -> T,
    ) -> Vec<T> {
        let time =
            |case: &Case| history::commit_time(&self.find(&case.repo).ok()?, &case.base_commit);
        let mut order: Vec<_> = cases.iter().enumerate().collect();
        order.sort_by_cached_key(|(_, case)| (&case.repo, time(case)));
        let mut results: Vec<_> = (0..)
            .zip(order)
            .map(|(done, (position, case))| {
                progress.count(done, cases.len() as u64);
                (position, work(case))
            })
            .collect();
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn find(&self, repo: &str) -> anyhow::Result<PathBuf> {
        if self.is_one {
            return Ok(self.folder.clone());
        }
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains(['/', '\\']);
        let (owner, name) = repo
            .split_once('/')
            .filter(|(owner, name)| is_name(owner) && is_name(name))
            .with_context(|| format!("`{repo}` is not a repository's name; write OWNER/NAME"))?;
        let spellings = [
            format!("{owner}__{name}"),
            format!("{owner}+{name}"),
            repo.into(),
            name.into(),
        ];
        spellings
            .iter()
            .flat_map(|spelling| [spelling.clone(), format!("{spelling}.git")])
            .find_map(|spelling| self.folder.join(spelling).canonicalize().ok())
            .with_context(|| {
                format!(
                    "there is no clone of {repo}; put one at {}",
                    self.folder.join(&spellings[0]).display()
                )
            })
    }
}
