//! The issue's one branch. It is known by its name, and our commits by their committer.

use std::path::Path;

use git2::{Oid, Signature, Time};

use super::proposal::{Proposal, branch_for};
use super::refusal::{Refusal, Stop, or_refused, refuse_if};
use super::thread::Thread;
use crate::forge::Pulls;
use crate::investigate::{Retry, RunError};
use crate::repo::mirror::{self, Origin, Refs};
use crate::repo::patch;
use crate::repo::push::Push;
use crate::util::blocking;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;

/// Whoever amends, rebases or adds a commit becomes the committer of the tip.
const COMMITTER: &str = "bugsleuth@noreply.invalid";

pub(super) struct Commits {
    pub proposal: Proposal,
    /// The branch or tag that they are for, if that is not the default branch.
    pub reference: Option<String>,
    /// In seconds. It is the same on every attempt, so that the commits are too.
    pub time: i64,
}

/// What the server has.
struct Tips {
    ours: Option<Oid>,
    /// The branch that `reference` names, with its commit.
    named: Option<(String, String)>,
}

impl Thread {
    /// Returns the branch that the commits rest on.
    pub(super) async fn push(
        &self,
        pulls: &dyn Pulls,
        commits: Commits,
        data: &DataDir,
    ) -> Result<String, Stop> {
        let remote = self.repository().remote().await?;
        let mirror = (remote.fetch(Refs::DefaultBranch, data, &Progress::hidden())).await?;
        let (folder, issue) = (mirror.dirs.mirror.clone(), self.issue);
        let look = |reference: Option<String>| {
            let (folder, origin) = (folder.clone(), remote.origin.clone());
            blocking::run(move || Tips::fetch(&folder, &origin, issue, reference))
        };
        let Tips { ours, named } = look(commits.reference.clone()).await?;
        if let Some(ours) = ours {
            let committer = pulls.committer_of(&ours.to_string()).await?;
            refuse_if(committer != COMMITTER, Refusal::Taken)?;
        }
        let (base, tip, must_have) = match named {
            Some((name, tip)) => (name, tip, None),
            None => (
                pulls.default_branch().await?,
                mirror.head.clone(),
                commits.proposal.commit.clone(),
            ),
        };
        let (login, mirror_folder) = (self.repository().own_login().await?, folder.clone());
        let made = blocking::run(move || {
            let (repository, tip) = (git2::Repository::open(mirror_folder)?, tip.parse()?);
            let has = |commit: Oid| {
                commit == tip || repository.graph_descendant_of(tip, commit) == Ok(true)
            };
            if must_have.is_some_and(|commit| !commit.parse().is_ok_and(has)) {
                return Ok(None);
            }
            let time = commits
                .time
                .max(repository.find_commit(tip)?.time().seconds());
            let author = Signature::new(&login, COMMITTER, &Time::new(time, 0))?;
            let new =
                patch::commit_all(&repository, tip, &author, &commits.proposal.commits(issue))?;
            let push = |new| {
                Ok((
                    new,
                    Push::new(&repository, &branch_for(issue), ours, [tip, new])?,
                ))
            };
            new.map(push).transpose()
        });
        let made =
            (made.await).map_err(|error: git2::Error| RunError::internal(Retry::Service, error))?;
        let (new, push) = made.ok_or(Stop::Refused(Refusal::Outdated))?;
        if Some(new) == ours {
            return Ok(base);
        }
        let origin = or_refused(pulls.remote().await)?.origin;
        self.wait_to_write().await?;
        let Err(why) = push.send(&origin).await? else {
            return Ok(base);
        };
        if look(None).await?.ours != ours {
            return Err(
                RunError::internal(Retry::Service, "the branch has moved meanwhile").into(),
            );
        }
        tracing::warn!("the push was refused: {why:?}");
        Err(Stop::Refused(Refusal::Access))
    }

    /// It fails if another worker has taken the issue over meanwhile.
    pub(super) async fn wait_to_write(&self) -> Result<(), RunError> {
        self.journal.wait_for_turn().await?;
        self.journal.before_write(&[], None).await
    }
}

impl Tips {
    /// Blocks.
    fn fetch(
        folder: &Path,
        origin: &Origin,
        issue: u64,
        reference: Option<String>,
    ) -> Result<Self, Stop> {
        let listed = mirror::list(folder, origin)?;
        let ours = listed
            .get(&format!("refs/heads/{}", branch_for(issue)))
            .copied();
        // No pull request can go to a tag, so the default branch gets it.
        let is_branch = |name: &String| !listed.contains_key(&format!("refs/tags/{name}"));
        let Some(name) = reference.filter(is_branch) else {
            return Ok(Self { ours, named: None });
        };
        let full = format!("refs/heads/{name}");
        let tip = listed.get(&full).filter(|_| name != branch_for(issue));
        let tip = mirror::fetch_one(
            folder,
            origin,
            &full,
            *tip.ok_or(Stop::Refused(Refusal::Outdated))?,
        )?;
        Ok(Self {
            ours,
            named: Some((name, tip)),
        })
    }
}
