//! One event in GitHub Actions, from start to end. A workflow remembers nothing of the last one,
//! so there is no queue, no daily cap and no held result to publish.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Context;

use super::admit::{accept, admit, restate};
use super::code::Reader;
use super::commands;
use super::policy::admit::Admission;
use super::policy::command::SlashCommand;
use super::policy::trigger;
use super::reopening;
use super::run::{self, RunOptions};
use crate::config::RepoConfig;
use crate::diagnosis::{Policy, Record};
use crate::explore::Exploration;
use crate::forge::{Event, Forge, Reaction};
use crate::investigate::{Code, Investigator, LocalCode, Payer, Request, Revision, Start};
use crate::publish::{
    Asker, EarlyExit, Fate, Pace, Passing, Slot, Status, Thread, Tracker, with_retries,
};
use crate::report::follow_up::Rejection;
use crate::trigger::{Cause, Trigger};
use crate::util::data_dir::DataDir;

const NO_RUN: &str = "Nothing to do: the event starts no run.";
const UP_TO_DATE: &str = "The issue is up to date.";

pub struct Action {
    pub forge: Arc<dyn Forge>,
    pub investigator: Investigator,
    /// The workflow's checkout, whose `HEAD` is read.
    pub checkout: PathBuf,
    pub data: DataDir,
    pub pace: Pace,
}

/// What came of an event in a sentence, and the record if there was a run.
type Handled = (String, Option<Record>);

impl Action {
    pub async fn handle(&self, event: Event) -> anyhow::Result<Handled> {
        let sender = event.sender.as_ref().map(|sender| sender.login.clone());
        let mut trigger = match trigger::from_event(None, event) {
            Ok(trigger) => trigger,
            Err(reason) => return Ok((format!("Nothing to do: {reason}."), None)),
        };
        // No cap stands behind the role here, so it is never taken for granted.
        trigger.login_to_check = Some(
            trigger
                .login_to_check
                .or(sender)
                .context("the event names no sender")?,
        );
        match self.act_on(trigger).await {
            Ok(done) => Ok(done),
            Err(EarlyExit::Skip(reason)) => Ok((format!("Nothing was posted: {reason}."), None)),
            Err(EarlyExit::Error(error)) => Err(error.into()),
        }
    }

    async fn act_on(&self, mut trigger: Trigger) -> Result<Handled, EarlyExit> {
        // An addition or a fix matters only beside what an earlier run has left in a database.
        let is_idle = |cause| matches!(cause, Cause::Addition | Cause::Closed);
        if is_idle(trigger.cause) {
            return Ok((NO_RUN.into(), None));
        }
        let repository =
            with_retries(async || Ok(self.forge.open(&trigger.repository).await?)).await?;
        if let Some(restated) = with_retries(|| restate(&*repository, &trigger)).await? {
            (trigger.cause, trigger.command) = restated;
        }
        if is_idle(trigger.cause) {
            return Ok((NO_RUN.into(), None));
        }
        let journal = Passing::new(Slot::for_trigger(&trigger), self.pace);
        let thread = journal.thread(Tracker::new(self.forge.clone(), repository), trigger.issue);
        let handled = self.carry_out(&thread, &journal, &trigger).await;
        journal.look_later(&thread).await?;
        handled
    }

    async fn carry_out(
        &self,
        thread: &Thread,
        journal: &Passing,
        trigger: &Trigger,
    ) -> Result<Handled, EarlyExit> {
        let mut rejection = None;
        let by_maintainer = match with_retries(|| admit(thread, trigger, true)).await? {
            Admission::Ignore | Admission::NoCommand => return Ok((NO_RUN.into(), None)),
            Admission::Refuse => {
                return Ok(("Refused: the command's author lacks the role.".into(), None));
            }
            Admission::Run { by_maintainer } => by_maintainer,
            // No result has been kept, so publishing one means finding it anew.
            Admission::Obey(command)
                if command.needs_a_run() || command == SlashCommand::Publish =>
            {
                rejection = with_retries(|| accept(thread, trigger, command, None)).await?;
                true
            }
            Admission::Obey(command) => {
                with_retries(|| commands::obey(thread, trigger, command, None, &self.data)).await?;
                return Ok((UP_TO_DATE.into(), None));
            }
        };
        let asker = Asker::new(trigger.cause, by_maintainer);
        journal.set_asker(asker);
        let checkpoint = Mutex::default();
        let investigate =
            || self.investigate(thread, trigger, asker, rejection.as_ref(), &checkpoint);
        let is_released = SlashCommand::from_trigger(trigger) == SlashCommand::Publish;
        let published = match with_retries(investigate).await {
            Ok(record) => {
                let fate = journal
                    .publish(thread, record.clone().into(), is_released)
                    .await;
                fate.map(|fate| (fate, record))
            }
            Err(EarlyExit::Error(error)) => {
                with_retries(|| thread.report(Status::Failure(error.public.clone()))).await?;
                Err(error.into())
            }
            Err(skip) => Err(skip),
        };
        let reaction = match &published {
            Ok((Fate::Obstructed(_), _)) | Err(_) => Reaction::Confused,
            Ok(_) => Reaction::Rocket,
        };
        thread.react(trigger.comment, reaction).await;
        let (fate, mut record) = published?;
        if matches!(fate, Fate::Posted(_))
            && record.can_be_bisected()
            && self.bisect(thread, &mut record).await.unwrap_or(false)
        {
            journal.amend(thread, record.clone().into()).await?;
        }
        let summary = match fate {
            Fate::Posted(_) => UP_TO_DATE.into(),
            // The log is public too, so it does not say why.
            Fate::Held(_) | Fate::Draft => {
                "The result is held. A maintainer's `/diagnose publish` runs it again and posts it."
                    .into()
            }
            fate => format!("Nothing was posted: {}.", fate.reason()),
        };
        Ok((summary, Some(record)))
    }

    async fn investigate(
        &self,
        thread: &Thread,
        trigger: &Trigger,
        asker: Asker,
        rejection: Option<&Rejection>,
        checkpoint: &Mutex<Option<Exploration>>,
    ) -> Result<Record, EarlyExit> {
        let seen = run::begin(thread, trigger).await?;
        // Creating an issue starts two workflows, and the second knows of the first only by its comment.
        let is_by_author = !trigger.cause.is_command()
            && trigger.cause != Cause::Reopened
            && trigger.login_to_check.as_ref() == Some(&seen.issue.author.login);
        if is_by_author && seen.ours.iter().any(|ours| ours.slot == Slot::First) {
            return Err(EarlyExit::Skip("the issue has its comment"));
        }
        let config = run::config_for(thread, trigger, &seen.issue).await?;
        let options = RunOptions::new(trigger, None);
        let (code, policy) = self
            .code(thread, &config, options.reference.as_ref())
            .await?;
        let start =
            Start::from_checkpoint(checkpoint.lock().expect("no panic under this lock").clone());
        // With no daily cap, a stranger could otherwise spend without limit.
        let pays = asker != Asker::Stranger && run::is_worth_paying(trigger, &seen, &config);
        let mut request = Request {
            payer: if pays { Payer::User } else { Payer::Nobody },
            start,
            hooks: checkpoint,
            ..run::request_for(
                thread.repository(),
                &seen.issue,
                &options,
                &config,
                &code,
                policy,
                &self.investigator,
            )
            .await?
        };
        if trigger.cause == Cause::Reopened {
            reopening::check_thread(thread.repository(), &seen, &config, &request).await?;
        }
        request
            .test
            .take_if(|_| !run::may_prove(asker, &self.investigator));
        if let Some(rejection) = rejection {
            // The thread has its reason too, but no longer what it rejected.
            let rejections = &mut request.report.follow_up.rejections;
            rejections.retain(|other| other.why != rejection.why);
            rejections.push(rejection.clone());
        }
        Ok(self.investigator.investigate(request).await?)
    }

    async fn code(
        &self,
        thread: &Thread,
        config: &RepoConfig,
        reference: Option<&String>,
    ) -> Result<(Code, Policy), EarlyExit> {
        let code = match reference {
            Some(name) => Code::remote(
                thread.repository().remote().await?,
                Revision::BranchOrTag(name.into()),
                &self.data,
            ),
            None => Code::local(
                LocalCode {
                    path: self.checkout.clone(),
                    revision: Some("HEAD".into()),
                    report_file: None,
                },
                &self.data,
            ),
        };
        Ok(Reader::new(thread.tracker.repository.clone(), None)
            .code(code, config.code(), config.policy())
            .await?)
    }

    /// The comment is there by now, and gains a sentence if the bisection finds anything.
    async fn bisect(&self, thread: &Thread, record: &mut Record) -> Result<bool, EarlyExit> {
        let config = thread.tracker.config().await?.clone()?;
        let (code, policy) = self
            .code(thread, &config, record.reference.as_ref())
            .await?;
        let request = Request {
            test: config.test(),
            ..Request::new(record.report.clone(), &code, policy)
        };
        Ok(self.investigator.bisect(&request, record).await)
    }
}
