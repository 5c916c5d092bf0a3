//! A job's first step: whether it gets a run. The commands that need no run are carried out here,
//! without a place in the queue.

use std::time::Duration;

use super::context::JobContext;
use crate::bot::admit::{accept, admit, restate};
use crate::bot::earlier::EarlierRuns;
use crate::bot::policy::admit::Admission;
use crate::bot::policy::command::SlashCommand;
use crate::bot::{commands, discussion};
use crate::diagnosis::vulnerability;
use crate::forge::{self, IssueState, Reaction};
use crate::publish::EarlyExit;
use crate::store::{Job, JobResult, LastRun};
use crate::trigger::Cause;

pub async fn run(context: &JobContext, job: &Job) -> Result<JobResult, EarlyExit> {
    let store = &context.store;
    let trigger = &job.trigger;
    let is_answer =
        trigger.cause == Cause::Addition && trigger.by_reporter && store.take_question(job).await?;
    match trigger.cause {
        Cause::Closed if store.runs(trigger).await?.is_empty() => return Ok(JobResult::Dropped),
        Cause::Closed => return Ok(JobResult::ToScore),
        Cause::Addition if !is_answer && !brings_news(context, job).await? => {
            return Ok(JobResult::Dropped);
        }
        // The label may start no run, and what is posted must be held all the same.
        Cause::Labeled if vulnerability::in_labels(&trigger.labels).is_some() => {
            store.look_after(trigger.into(), Duration::ZERO).await?;
        }
        _ => {}
    }
    let thread = context.thread(job).await?;
    // A late delivery may find the issue closed again, by a fix that holds.
    if trigger.cause == Cause::Reopened && thread.issue().await?.state == IssueState::Open {
        store.forget_fix(trigger).await?;
    }
    if let Some((cause, command)) = restate(thread.repository(), trigger).await? {
        return Ok(JobResult::Restated { cause, command });
    }
    let is_wanted = trigger.cause == Cause::Command && store.is_wanted(trigger).await?;
    let by_maintainer = match admit(&thread, trigger, is_wanted).await? {
        Admission::Ignore => return Ok(JobResult::Dropped),
        Admission::Refuse => return Ok(JobResult::Refused),
        Admission::NoCommand => {
            return Ok(JobResult::Restated {
                cause: Cause::Addition,
                command: None,
            });
        }
        Admission::Run { by_maintainer } => by_maintainer,
        Admission::Obey(command) if command.needs_a_run() => {
            accept(&thread, trigger, command, Some(store)).await?;
            true
        }
        Admission::Obey(_) if thread.is_shadow => {
            return Ok(JobResult::Silent {
                reason: "shadow mode".into(),
            });
        }
        Admission::Obey(command) => {
            commands::obey(&thread, trigger, command, Some((store, job)), &context.data).await?;
            return Ok(JobResult::Done);
        }
    };
    if by_maintainer {
        store.set_wanted(trigger).await?;
    }
    if is_answer {
        thread.react(trigger.comment, Reaction::Eyes).await;
    }
    if trigger.cause == Cause::Command {
        thread.speak_again().await?;
    }
    // The run may have a long wait, and a rejected result must not stand meanwhile.
    if let SlashCommand::Wrong(_) = SlashCommand::from_trigger(trigger) {
        thread.publish().await?;
    }
    Ok(JobResult::Admitted { by_maintainer })
}

/// Whether a comment or an edit is worth another run. Most are on issues that we never ran on, so
/// the forge is asked last.
async fn brings_news(context: &JobContext, job: &Job) -> Result<bool, EarlyExit> {
    let store = &context.store;
    let trigger = &job.trigger;
    match store.last_run(trigger, job.created_at).await? {
        LastRun::UnderWay => Ok(true),
        LastRun::WithoutAnswer if trigger.by_reporter => {
            let earlier = EarlierRuns::load(store, trigger).await?;
            let known = earlier
                .last()
                .map_or(&[][..], |record| &record.report.evidence);
            let thread = context.thread(job).await?;
            let issue = thread.issue().await?;
            let mut comments = thread.repository().comments(trigger.issue).await?;
            let own_login = discussion::own_login(thread.repository(), &comments).await;
            comments.retain(|comment| discussion::is_evidence(comment, &own_login));
            Ok(forge::evidence(
                thread.repository(),
                &forge::IssueText::new(&issue, comments),
            )
            .iter()
            .any(|piece| !known.contains(piece)))
        }
        _ => Ok(false),
    }
}
