//! The folder of repositories that the cases come from.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::case::Case;
use crate::config::RepoConfig;
use crate::diagnosis::Policy;
use crate::index::Codebase;
use crate::investigate::{Code, LocalCode};
use crate::repo::history;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;

pub struct Clones {
    folder: PathBuf,
    data: DataDir,
}

impl Clones {
    pub fn open(folder: PathBuf, data: DataDir) -> anyhow::Result<Self> {
        ensure!(
            folder.is_dir(),
            "{} is not a folder; give --clones one that holds each repository as OWNER__NAME",
            folder.display()
        );
        Ok(Self { folder, data })
    }

    /// The case's commit, from which nothing later can be reached, and its repository's policy.
    pub fn code(&self, case: &Case) -> anyhow::Result<(Code, Policy)> {
        let code = self.commit(case)?;
        let policy = RepoConfig::read(&code.path)?.policy();
        // The figures are those of the ranker as `train` scores it, which sees no releases.
        Ok((Code::local(code, &self.data).without_releases(), policy))
    }

    /// The same commit, whole, for training.
    pub fn codebase(&self, case: &Case) -> anyhow::Result<Codebase> {
        let (snapshot, cache) = self.commit(case)?.snapshot(&self.data)?;
        Ok(Codebase::open(snapshot, &cache, &Progress::hidden())?)
    }

    fn commit(&self, case: &Case) -> anyhow::Result<LocalCode> {
        let path = self.find(&case.repo)?;
        ensure!(
            history::commit_time(&path, &case.base_commit).is_some(),
            "cannot read commit {} in {}; fetch it",
            case.base_commit,
            path.display()
        );
        Ok(LocalCode {
            path,
            revision: Some(case.base_commit.clone()),
            report_file: None,
        })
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
        let mut results = Vec::new();
        for (position, case) in order {
            progress.count(results.len() as u64, cases.len() as u64);
            results.push((position, work(case)));
        }
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn find(&self, repo: &str) -> anyhow::Result<PathBuf> {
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
