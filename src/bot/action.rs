//! One event in GitHub Actions, from start to end. A workflow remembers nothing of the last one,
//! so there is no queue, no daily cap and no held result to publish.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use tokio::time::Instant;

use super::admit::admit;
use super::code::Reader;
use super::discussion;
use super::exit::EarlyExit;
use super::policy::admit::Admission;
use super::policy::command::SlashCommand;
use super::policy::comment::Answer;
use super::policy::comment::Slot;
use super::policy::posting::{self, OurComment, PostDecision, PostingFacts, Situation};
use super::policy::{retry, trigger};
use super::run;
use super::run::RunOptions;
use super::thread::{Thread, WriteGuard};
use crate::diagnosis::Record;
use crate::explore::Exploration;
use crate::forge::{Event, Forge, Reaction};
use crate::investigate::{
    Code, Investigator, LocalCode, Payer, Request, Revision, RunError, Start,
};
use crate::report::follow_up::Rejection;
use crate::store::{Cause, Trigger};
use crate::util::data_dir::DataDir;

/// A runner is paid by the minute, and the workflow can be run again.
const MAX_ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
const NO_RUN: &str = "Nothing to do: the event starts no run.";
const UP_TO_DATE: &str = "The issue is up to date.";

pub struct Action {
    pub forge: Arc<dyn Forge>,
    pub investigator: Investigator,
    /// The workflow's checkout, whose `HEAD` is read.
    pub checkout: PathBuf,
    pub data: DataDir,
}

impl Action {
    /// Returns what came of it in a sentence, and the record if there was a run.
    pub async fn handle(&self, event: Event) -> anyhow::Result<(String, Option<Record>)> {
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

    async fn act_on(&self, trigger: Trigger) -> Result<(String, Option<Record>), EarlyExit> {
        // A reply or a fix matters only beside what an earlier run has left in a database.
        if matches!(trigger.cause, Cause::Reply | Cause::Closed) {
            return Ok((NO_RUN.into(), None));
        }
        let thread = Thread {
            repository: with_retries(async || Ok(self.forge.open(&trigger.repository).await?))
                .await?,
            trigger,
            guard: Arc::new(Pace(Instant::now().into())),
            is_shadow: false,
            config: Arc::default(),
        };
        let by_maintainer = match with_retries(|| admit(&thread, true)).await? {
            Admission::Ignore | Admission::NoCommand => return Ok((NO_RUN.into(), None)),
            Admission::Refuse => {
                return Ok(("Refused: the command's author lacks the role.".into(), None));
            }
            Admission::Run { by_maintainer } => by_maintainer,
            // No result has been kept, so publishing one means finding it anew.
            Admission::Obey(
                SlashCommand::Run { .. }
                | SlashCommand::Publish
                | SlashCommand::Ask(_)
                | SlashCommand::Wrong(_),
            ) => {
                thread.react_to_command(Reaction::Eyes).await;
                true
            }
            Admission::Obey(command) => {
                with_retries(|| obey(&thread, command)).await?;
                return Ok((UP_TO_DATE.into(), None));
            }
        };
        self.diagnose(&thread, by_maintainer).await
    }

    async fn diagnose(
        &self,
        thread: &Thread,
        by_maintainer: bool,
    ) -> Result<(String, Option<Record>), EarlyExit> {
        let checkpoint = Mutex::default();
        let slot = Slot::for_trigger(&thread.trigger);
        let rejection = with_retries(|| withdraw_if_rejected(thread)).await?;
        let result = match with_retries(|| {
            self.investigate(thread, by_maintainer, rejection.as_ref(), &checkpoint)
        })
        .await
        {
            Ok(record) => Ok(record),
            Err(EarlyExit::Error(error)) => Err(error),
            Err(skip) => return Err(skip),
        };
        let (answer, facts, reaction) = match &result {
            Ok(record) => (
                Answer::for_run(slot, record),
                PostingFacts::from_record(record),
                Reaction::Rocket,
            ),
            Err(error) => (
                Answer::for_failure(slot, &error.public, &thread.phrases().await),
                PostingFacts::for_failure(),
                Reaction::Confused,
            ),
        };
        let decision = with_retries(|| post(thread, &answer, &facts, by_maintainer)).await?;
        thread.react_to_command(reaction).await;
        let summary = match decision {
            PostDecision::Post(_) | PostDecision::PostSuspects => UP_TO_DATE.into(),
            PostDecision::Withhold { .. } => {
                "Nothing was posted: the result rests on private code.".into()
            }
            PostDecision::Hold { .. } | PostDecision::Draft { .. } => {
                "The result is held. A maintainer's `/diagnose publish` runs it again and posts it."
                    .into()
            }
            PostDecision::Silence(reason) => format!("Nothing was posted: {reason}."),
        };
        Ok((summary, Some(result?)))
    }

    async fn investigate(
        &self,
        thread: &Thread,
        by_maintainer: bool,
        rejection: Option<&Rejection>,
        checkpoint: &Mutex<Option<Exploration>>,
    ) -> Result<Record, EarlyExit> {
        let trigger = &thread.trigger;
        let issue = thread.issue().await?;
        // Creating an issue starts two workflows, and the second knows of the first only by its comment.
        let is_by_author = !trigger.cause.is_command()
            && trigger.login_to_check.as_ref() == Some(&issue.author.login);
        if is_by_author && !thread.our_comments().await?.is_empty() {
            return Err(EarlyExit::Skip("the issue has its comment"));
        }
        let config = run::config_for(thread, &issue).await?;
        let options = RunOptions::new(trigger, None);
        let code = match &options.reference {
            Some(name) => Code::remote(
                thread.repository.remote().await?,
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
        let (code, policy) = Reader::new(thread.repository.clone(), None)
            .code(code, config.code(), config.policy())
            .await?;
        let start =
            Start::from_checkpoint(checkpoint.lock().expect("no panic under this lock").clone());
        let mut request = Request {
            // With no daily cap, a stranger could otherwise spend without limit.
            payer: if by_maintainer {
                Payer::User
            } else {
                Payer::Nobody
            },
            start,
            hooks: checkpoint,
            ..run::request_for(
                &*thread.repository,
                &issue,
                &options,
                &config,
                &code,
                policy,
                &self.investigator,
            )
            .await?
        };
        if let Some(rejection) = rejection {
            // The thread has its reason too, but no longer what it rejected.
            let rejections = &mut request.report.follow_up.rejections;
            rejections.retain(|other| other.why != rejection.why);
            rejections.push(rejection.clone());
        }
        Ok(self.investigator.investigate(request).await?)
    }
}

async fn obey(thread: &Thread, command: SlashCommand<'_>) -> Result<(), EarlyExit> {
    thread.issue().await?;
    match command {
        SlashCommand::Dismiss => thread.delete_our_comments().await?,
        SlashCommand::Help | SlashCommand::Unknown(_) => {
            thread
                .write(&Answer::Notice(command.help(&thread.phrases().await)))
                .await?;
        }
        SlashCommand::Remember(_) | SlashCommand::Forget(_) => {
            let notice =
                "**A workflow keeps no notes.** Put them under `notes` in `.github/bugsleuth.yml`.";
            thread.write(&Answer::Notice(notice.into())).await?;
            thread.react_to_command(Reaction::Confused).await;
            return Ok(());
        }
        SlashCommand::Run { .. }
        | SlashCommand::Publish
        | SlashCommand::Ask(_)
        | SlashCommand::Wrong(_) => unreachable!("these get a run"),
    }
    thread.acknowledge(command).await;
    Ok(())
}

async fn withdraw_if_rejected(thread: &Thread) -> Result<Option<Rejection>, EarlyExit> {
    let SlashCommand::Wrong(why) = SlashCommand::from_trigger(&thread.trigger) else {
        return Ok(None);
    };
    thread.issue().await?;
    let posted = thread
        .our_comments()
        .await?
        .first()
        .and_then(discussion::result_in);
    if posted.is_some() {
        thread.write(&Answer::Withdrawn).await?;
    }
    Ok(Some(discussion::rejection(
        thread.trigger.login_to_check.as_deref().unwrap_or_default(),
        why,
        posted,
    )))
}

async fn post(
    thread: &Thread,
    answer: &Answer,
    facts: &PostingFacts,
    by_maintainer: bool,
) -> Result<PostDecision, EarlyExit> {
    let issue = thread.issue().await?;
    let is_published = SlashCommand::from_trigger(&thread.trigger) == SlashCommand::Publish;
    // With no database, only our comment can tell that the issue's result is held.
    let is_held = answer.slot() != Slot::Result
        && match thread.our_comments().await?.first() {
            Some(ours) => posting::is_held_notice(&ours.text, &thread.phrases().await),
            None => false,
        };
    let decision = posting::decide(Situation {
        is_shadow: false,
        comment: OurComment::NoneYet,
        by_maintainer,
        found: facts.found,
        is_capped: false,
        would_leak: facts.would_leak(thread.repository.info()),
        needs_review: !is_published && thread.wants_review().await?,
        is_commanded: thread.trigger.cause.is_command(),
        is_background: false,
        is_sensitive: (is_held || facts.vulnerability(&issue).is_some())
            && !is_published
            && !thread.repository.info().is_private,
    });
    if let Some(answer) = decision.to_write(answer) {
        thread.write(&answer).await?;
    }
    Ok(decision)
}

async fn with_retries<T>(
    mut step: impl AsyncFnMut() -> Result<T, EarlyExit>,
) -> Result<T, EarlyExit> {
    for attempts in 1..MAX_ATTEMPTS {
        let error = match step().await {
            Err(EarlyExit::Error(error)) => error,
            result => return result,
        };
        let Some(wait) = retry::next_wait(error.retry, attempts, FIRST_WAIT) else {
            return Err(error.into());
        };
        tracing::warn!(
            "trying again in {}: {error}",
            humantime::format_duration(wait)
        );
        tokio::time::sleep(wait).await;
    }
    step().await
}

/// The time of the next write.
struct Pace(tokio::sync::Mutex<Instant>);

#[async_trait]
impl WriteGuard for Pace {
    async fn wait_for_turn(&self) -> Result<(), RunError> {
        let mut next = self.0.lock().await;
        tokio::time::sleep_until(*next).await;
        *next = Instant::now() + WRITE_INTERVAL;
        Ok(())
    }
}
