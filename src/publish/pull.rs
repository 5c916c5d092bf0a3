//! The issue's one draft pull request.
//!
//! Nothing of it is stored before it is done. The branch is known by its name, our commits by their
//! committer, and the pull request by its marker. So an attempt that follows a crash, a lost reply
//! or a second command finds what is there, and does the rest.

use git2::{Oid, Signature};
use jiff::Timestamp;

use super::comment::{OurComment, Posted, Slot};
use super::exit::EarlyExit;
use super::fate::{self, Fate};
use super::proposal::{Proposal, branch_for};
use super::refusal::Refusal;
use super::status::{self, Status};
use super::thread::{Published, Thread};
use crate::forge::{Draft, ForgeError, Pull, Pulls};
use crate::investigate::{Retry, RunError};
use crate::render::{self, Phrases, inert};
use crate::repo::mirror::{self, Refs};
use crate::repo::push::Push;
use crate::repo::remote::Remote;
use crate::repo::{patch, role};
use crate::util::blocking;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;

/// Whoever amends, rebases or adds a commit becomes the committer of the tip.
const COMMITTER: &str = "bugsleuth@noreply.invalid";
const MARKER: &str = "<!-- bugsleuth:fix ";

/// A `/bugsleuth fix`, from someone who may give it.
pub struct FixCommand {
    pub comment: u64,
    /// By our own clock, where there is a queue.
    pub received_at: Option<Timestamp>,
    pub data: DataDir,
}

enum Stop {
    Refused(Refusal),
    Exit(EarlyExit),
}

impl<E: Into<RunError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Exit(error.into().into())
    }
}

fn refuse_if(is_so: bool, refusal: Refusal) -> Result<(), Stop> {
    match is_so {
        true => Err(Stop::Refused(refusal)),
        false => Ok(()),
    }
}

fn or_refused<T>(result: Result<T, ForgeError>) -> Result<T, Stop> {
    result.map_err(|error| match error.is_transient() {
        true => error.into(),
        false => {
            tracing::warn!("no pull request: {error}");
            Stop::Refused(Refusal::Access)
        }
    })
}

impl Thread {
    /// Returns what the command's status is to be.
    pub async fn propose(&self, command: FixCommand) -> Result<Status, EarlyExit> {
        self.alone(async move |thread| {
            let thread = thread.reopen().await?;
            let seen = thread.read().await?;
            match thread.bring_pull_up_to_date(&seen, command).await {
                Ok(status) => Ok(status),
                Err(Stop::Refused(refusal)) => Ok(Status::NotProposed(refusal)),
                Err(Stop::Exit(exit)) => Err(exit),
            }
        })
        .await
    }

    async fn bring_pull_up_to_date(
        &self,
        seen: &Published,
        command: FixCommand,
    ) -> Result<Status, Stop> {
        let repository = self.repository();
        let (result, proposal) = standing(seen, &repository.info().reference.name)?;
        let digest = proposal.digest();
        let diffs = proposal.diffs();
        let proposed = |number| Status::Proposed {
            number,
            digest: digest.clone(),
            effect: patch::effect(&diffs),
        };
        let pulls = or_refused(repository.pulls().await)?;
        let branch = branch_for(self.issue);
        let latest = or_refused(pulls.latest_from(&branch).await)?;
        if let Some(pull) = &latest {
            match marker_of(pull) {
                // One that a person has closed is opened anew only by a later command.
                Some((of, by)) if of == digest && (pull.is_open || by >= command.comment) => {
                    return Ok(proposed(pull.number));
                }
                marker => refuse_if(marker.is_none() && pull.is_open, Refusal::Taken)?,
            }
        }
        self.check_it_was_read(seen, &command).await?;

        let record = seen.result.as_ref().and_then(|it| it.content.record());
        let reference = record.and_then(|record| record.reference.clone());
        let base = self
            .push(&*pulls, &proposal, reference, &command.data)
            .await?;
        let draft = Draft {
            branch: &branch,
            base: &base,
            title: &format!("Fix: {}", inert::title(&seen.issue.title)),
            body: &self.pull_text(seen, &result, &proposal, command.comment),
        };
        self.wait_to_write().await?;
        let number = match latest.filter(|pull| pull.is_open) {
            Some(pull) => (pulls.edit_pull(pull.number, &draft).await).map(|()| pull.number),
            None => pulls.open_pull(&draft).await,
        };
        // An earlier attempt's request may have landed only now, and the next will find it.
        if let Err(error) = &number
            && pulls
                .latest_from(&branch)
                .await?
                .is_some_and(|it| it.is_open)
        {
            return Err(RunError::internal(Retry::Service, error).into());
        }
        Ok(proposed(or_refused(number)?))
    }

    /// The command is for the change that stood in the comment when it was given.
    async fn check_it_was_read(&self, seen: &Published, command: &FixCommand) -> Result<(), Stop> {
        let comments = self.repository().comments(self.issue).await?;
        let find = |id| comments.iter().find(|comment| comment.id == id);
        let given = find(command.comment).and_then(|comment| comment.created_at);
        let given = given.ok_or(Stop::Exit(EarlyExit::Skip("the command was deleted")))?;
        let changed = first_comment(seen).and_then(|ours| find(ours.id)?.changed_at);
        // Later edits may be to the status line, which only the history tells. Forges count whole seconds.
        let posted = seen.result.as_ref().and_then(|entry| entry.posted_at);
        let was_posted_before = posted.is_some_and(|posted| {
            posted.as_second() <= given.as_second() && Some(posted) <= command.received_at
        });
        let is_untouched = changed.is_some_and(|changed| changed < given);
        refuse_if(!is_untouched && !was_posted_before, Refusal::Replaced)
    }

    /// Returns the branch that the commits rest on: the one that was diagnosed, or else the default one.
    async fn push(
        &self,
        pulls: &dyn Pulls,
        proposal: &Proposal,
        reference: Option<String>,
        data: &DataDir,
    ) -> Result<String, Stop> {
        let remote = self.repository().remote().await?;
        let mirror = (remote.fetch(Refs::DefaultBranch, data, &Progress::hidden())).await?;
        let (folder, branch) = (mirror.dirs.mirror.clone(), branch_for(self.issue));
        let (old, other) = blocking::run({
            let (folder, branch) = (folder.clone(), branch.clone());
            move || branches(&folder, &remote, &branch, reference)
        })
        .await?;
        if let Some(old) = old {
            let committer = pulls.committer_of(&old.to_string()).await?;
            refuse_if(committer != COMMITTER, Refusal::Taken)?;
        }
        let (base, tip, read) = match other {
            Some((name, tip)) => (name, tip, None),
            None => (
                pulls.default_branch().await?,
                mirror.head.clone(),
                proposal.commit.clone(),
            ),
        };
        let (login, proposal, issue) = (
            self.repository().own_login().await?,
            proposal.clone(),
            self.issue,
        );
        let push = blocking::run(move || {
            let repository = git2::Repository::open(folder)?;
            let tip = tip.parse()?;
            let has = |commit: Oid| {
                commit == tip || repository.graph_descendant_of(tip, commit) == Ok(true)
            };
            if read.is_some_and(|commit| !commit.parse().is_ok_and(has)) {
                return Ok(None);
            }
            let author = Signature::now(&login, COMMITTER)?;
            let new = patch::commit_all(&repository, tip, &author, &proposal.commits(issue))?;
            new.map(|new| Push::new(&repository, &branch, old, [tip, new]))
                .transpose()
        });
        let push = push
            .await
            .map_err(|error| RunError::internal(Retry::Service, error))?;
        let push = push.ok_or(Stop::Refused(Refusal::Outdated))?;
        let origin = or_refused(pulls.remote().await)?.origin;
        self.wait_to_write().await?;
        let Err(why) = push.send(&origin).await? else {
            return Ok(base);
        };
        let (folder, name) = (
            mirror.dirs.mirror.clone(),
            format!("refs/heads/{}", branch_for(issue)),
        );
        let listed = blocking::run(move || mirror::list(&folder, &origin)).await;
        if listed.is_ok_and(|listed| listed.get(&name) != old.as_ref()) {
            return Err(
                RunError::internal(Retry::Service, "the branch has moved meanwhile").into(),
            );
        }
        tracing::warn!("the push was refused: {why:?}");
        Err(Stop::Refused(Refusal::Access))
    }

    /// It fails if another worker has taken the issue over meanwhile.
    async fn wait_to_write(&self) -> Result<(), RunError> {
        self.journal.wait_for_turn().await?;
        self.journal.before_write(&[], None).await
    }

    fn pull_text(
        &self,
        seen: &Published,
        result: &Posted,
        proposal: &Proposal,
        command: u64,
    ) -> String {
        let phrases = seen.now.phrases();
        let is_unrun = Phrases::is_said_in(&result.text, render::UNRUN_TEST);
        let blocks = [
            Some(format!("{MARKER}{} {command} -->", proposal.digest())),
            Some(proposal.account.clone()),
            is_unrun.then(|| phrases.say("The test has not been run.").into()),
            Some(phrases.say("**A model wrote this change.** A maintainer asked bugsleuth to propose it. Review it as you would a stranger's.").into()),
            // Forges know the word in English only.
            Some(format!("Fixes #{}", self.issue)),
        ];
        Vec::from_iter(blocks.into_iter().flatten()).join("\n\n")
    }
}

/// The tip of our branch, and the diagnosed branch with its own. Blocks.
fn branches(
    folder: &std::path::Path,
    remote: &Remote,
    ours: &str,
    diagnosed: Option<String>,
) -> Result<(Option<Oid>, Option<(String, String)>), RunError> {
    let listed = mirror::list(folder, &remote.origin)?;
    let full = |branch: &str| format!("refs/heads/{branch}");
    let other = diagnosed.filter(|name| name != ours).and_then(|name| {
        let tip = mirror::fetch_one(
            folder,
            &remote.origin,
            &full(&name),
            *listed.get(&full(&name))?,
        );
        Some(tip.map(|tip| (name, tip)))
    });
    Ok((listed.get(&full(ours)).copied(), other.transpose()?))
}

fn first_comment(seen: &Published) -> Option<&OurComment> {
    seen.ours.iter().find(|ours| ours.slot == Slot::First)
}

/// The digest of its change, and the command that it answers.
fn marker_of(pull: &Pull) -> Option<(&str, u64)> {
    let mut words = pull.body.split_once(MARKER)?.1.split(' ');
    Some((words.next()?, words.next()?.parse().ok()?))
}

/// The result that is in the comment and should be there, if its change may be pushed.
fn standing(seen: &Published, own_name: &str) -> Result<(Posted, Proposal), Stop> {
    let present = first_comment(seen);
    let is_held = seen
        .wanted
        .fates
        .values()
        .any(|fate| matches!(fate, Fate::Held(_)))
        || present.is_some_and(|ours| ours.status_says(status::HELD));
    refuse_if(is_held, Refusal::Held)?;
    let wanted = seen.wanted.comments[&Slot::First].text.clone();
    let wanted = wanted.and_then(|text| {
        OurComment {
            id: 0,
            slot: Slot::First,
            text,
        }
        .result()
    });
    let result = wanted.ok_or(Stop::Refused(Refusal::NoChange))?;
    let proposal = Proposal::in_result(&result.text);
    refuse_if(proposal.is_partial, Refusal::Partial)?;
    refuse_if(proposal.change.is_empty(), Refusal::NoChange)?;
    let shown = present
        .and_then(OurComment::result)
        .map(|it| Proposal::in_result(&it.text));
    if shown.is_none_or(|shown| shown.digest() != proposal.digest()) {
        let is_written = seen.result.as_ref().is_some_and(|entry| entry.is_written);
        return Err(Stop::Refused(if is_written {
            Refusal::Edited
        } else {
            Refusal::Replaced
        }));
    }
    refuse_if(
        proposal.is_elsewhere || !result.basis.is_at_home_in(own_name),
        Refusal::Elsewhere,
    )?;

    // A branch is read by whoever reads the code, who may be more than read the issue.
    let mut wider = seen.now.clone();
    wider.audience.issues = wider.audience.issues.max(wider.audience.code);
    let sign = result.basis.is_sensitive.then_some("");
    refuse_if(
        fate::objection(&result.basis, sign, &wider).is_some(),
        Refusal::Held,
    )?;
    let diffs = proposal.diffs();
    let files = patch::files(&diffs);
    let files = files.ok_or(Stop::Refused(Refusal::Partial))?;
    refuse_if(
        files.iter().any(|file| role::steers_tools(&file.path)),
        Refusal::Protected,
    )?;
    Ok((result, proposal))
}
