//! The issue's one draft pull request.
//!
//! Nothing of it is stored before it is done. It is known by its branch and its marker, so an
//! attempt that follows a crash, a lost reply or a second command finds what is there, and does the rest.

use jiff::Timestamp;

use super::branch::Commits;
use super::comment::{OurComment, Posted, Slot};
use super::exit::EarlyExit;
use super::fate::{self, Fate};
use super::proposal::{Proposal, branch_for};
use super::refusal::{Refusal, Stop, or_refused, refuse_if};
use super::status::{self, Status};
use super::thread::{Published, Thread};
use crate::forge::{Draft, Pull};
use crate::investigate::{Retry, RunError};
use crate::render::{self, Phrases, inert};
use crate::repo::{patch, role};
use crate::util::data_dir::DataDir;

const MARKER: &str = "<!-- bugsleuth:fix ";
const END_MARKER: &str = "<!-- bugsleuth:end -->";

/// What a pull request says of itself.
struct Marker {
    digest: String,
    /// The comment that it answers.
    command: u64,
    /// A checksum of the name of the branch to which we have directed it.
    base: u32,
}

/// A `/bugsleuth fix`, from someone who may give it.
pub struct FixCommand {
    pub comment: u64,
    /// By our own clock, where there is a queue.
    pub received_at: Option<Timestamp>,
    pub data: DataDir,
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
        let marker = latest.as_ref().and_then(Marker::of);
        let same = marker.as_ref().filter(|marker| marker.digest == digest);
        // One that a person has closed is opened anew only by a later command.
        if let Some(pull) = latest
            .as_ref()
            .filter(|_| same.is_some_and(|it| it.command >= command.comment))
        {
            return Ok(proposed(pull.number));
        }
        let open = latest.filter(|pull| pull.is_open);
        if same.is_none() || open.is_none() {
            self.check_it_was_read(seen, &command).await?;
        }

        let entry = seen.result.as_ref();
        let is_redirected = |pull: &&Pull| {
            marker
                .as_ref()
                .is_none_or(|it| it.base != checksum(&pull.base))
        };
        let redirected = open
            .as_ref()
            .filter(is_redirected)
            .map(|pull| pull.base.clone());
        let time = entry
            .and_then(|entry| entry.posted_at)
            .or(seen.issue.created_at);
        let commits = Commits {
            proposal: proposal.clone(),
            reference: (redirected.clone())
                .or(entry.and_then(|it| it.content.record()?.reference.clone())),
            time: time.unwrap_or_default().as_second(),
        };
        let base = self.push(&*pulls, commits, &command.data).await?;
        let marker = Marker {
            digest: digest.clone(),
            command: command.comment,
            base: redirected.map_or(checksum(&base), |_| 0),
        };
        let text = self.pull_text(seen, &result, &proposal, &marker);
        let draft = Draft {
            branch: &branch,
            base: &base,
            title: &format!("Fix: {}", inert::title(&seen.issue.title)),
            body: &with_our_text(open.as_ref().map_or("", |pull| &pull.body), &text),
        };
        self.wait_to_write().await?;
        let number = match open {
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

    fn pull_text(
        &self,
        seen: &Published,
        result: &Posted,
        proposal: &Proposal,
        Marker {
            digest,
            command,
            base,
        }: &Marker,
    ) -> String {
        let phrases = seen.now.phrases();
        let is_unrun = Phrases::is_said_in(&result.text, render::UNRUN_TEST);
        let blocks = [
            Some(format!("{MARKER}{digest} {command} {base} -->")),
            Some(proposal.account.clone()),
            is_unrun.then(|| phrases.say("The test has not been run.").into()),
            Some(phrases.say("**A model wrote this change.** A maintainer asked bugsleuth to propose it. Review it as you would a stranger's.").into()),
            // Forges know the word in English only.
            Some(format!("Fixes #{}", self.issue)),
            Some(END_MARKER.into()),
        ];
        Vec::from_iter(blocks.into_iter().flatten()).join("\n\n")
    }
}

fn first_comment(seen: &Published) -> Option<&OurComment> {
    seen.ours.iter().find(|ours| ours.slot == Slot::First)
}

impl Marker {
    fn of(pull: &Pull) -> Option<Self> {
        let mut words = pull.body.split_once(MARKER)?.1.split(' ');
        Some(Self {
            digest: words.next()?.into(),
            command: words.next()?.parse().ok()?,
            base: words.next()?.parse().ok()?,
        })
    }
}

fn checksum(branch: &str) -> u32 {
    crc32fast::hash(branch.as_bytes())
}

/// What people have written around our markers stays, and so does all of a text that has lost them.
fn with_our_text(body: &str, ours: &str) -> String {
    let around = body
        .split_once(MARKER)
        .and_then(|(before, rest)| Some((before, rest.split_once(END_MARKER)?.1)));
    match around {
        Some((before, after)) => format!("{before}{ours}{after}"),
        None => format!("{ours}\n\n{body}").trim_end().into(),
    }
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
    let mut result = wanted.ok_or(Stop::Refused(Refusal::NoChange))?;
    // The comment's links have the name that the repository had then.
    if let Some(basis) = seen.result.as_ref().and_then(|entry| entry.content.basis()) {
        result.basis.homes = basis.homes;
    }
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
        proposal.is_elsewhere
            || !(result.basis.is_at_home_in(own_name)
                || present.is_some_and(OurComment::rests_on_own_code_alone)),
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
