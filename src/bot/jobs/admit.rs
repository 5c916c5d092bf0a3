//! A job's first step: whether it gets a run. The commands that need no run are carried out here,
//! without a place in the queue.

use super::commands;
use super::context::JobContext;
use super::earlier::EarlierRuns;
use super::poster::Poster;
use crate::bot::admit::admit;
use crate::bot::discussion;
use crate::bot::exit::EarlyExit;
use crate::bot::policy::admit::Admission;
use crate::bot::policy::command::SlashCommand;
use crate::forge::{self, Reaction};
use crate::store::{Cause, Job, JobResult, LastRun};

pub async fn run(context: &JobContext, job: &Job) -> Result<JobResult, EarlyExit> {
    let store = &context.store;
    let trigger = &job.trigger;
    match trigger.cause {
        Cause::Closed if store.runs(trigger).await?.is_empty() => return Ok(JobResult::Dropped),
        Cause::Closed => return Ok(JobResult::ToScore),
        Cause::Reply if !brings_news(context, job).await? => return Ok(JobResult::Dropped),
        _ => {}
    }
    let thread = context.thread(job).await?;
    let poster = Poster {
        thread: &thread,
        job,
        store,
        metrics: &context.metrics,
    };
    let is_wanted = trigger.cause == Cause::Command && store.is_wanted(trigger).await?;
    let by_maintainer = match admit(&thread, is_wanted).await? {
        Admission::Ignore => return Ok(JobResult::Dropped),
        Admission::Refuse => return Ok(JobResult::Refused),
        Admission::NoCommand => return Ok(JobResult::ToReply),
        Admission::Run { by_maintainer } => by_maintainer,
        Admission::Obey(
            command @ (SlashCommand::Run { .. } | SlashCommand::Ask(_) | SlashCommand::Wrong(_)),
        ) => {
            thread.react_to_command(Reaction::Eyes).await;
            if let SlashCommand::Wrong(why) = command {
                commands::reject(&poster, why).await?;
            }
            true
        }
        Admission::Obey(_) if thread.is_shadow => {
            return Ok(JobResult::Silent {
                reason: "shadow mode".into(),
            });
        }
        Admission::Obey(command) => return commands::obey(&poster, command).await,
    };
    if by_maintainer {
        store.set_wanted(trigger).await?;
    }
    if trigger.cause == Cause::Command {
        // A command asks for a comment again, even if ours was dismissed.
        store.set_spoken(trigger, false, None).await?;
    }
    Ok(JobResult::Admitted { by_maintainer })
}

/// Whether a comment or an edit is worth another run. Most are on issues that we never ran on, so
/// the forge is asked last.
async fn brings_news(context: &JobContext, job: &Job) -> Result<bool, EarlyExit> {
    let store = &context.store;
    let trigger = &job.trigger;
    if trigger.by_reporter && store.take_question(job).await? {
        return Ok(true);
    }
    match store.last_run(trigger, job.created_at).await? {
        LastRun::UnderWay => Ok(true),
        LastRun::WithoutAnswer if trigger.by_reporter => {
            let earlier = EarlierRuns::load(store, trigger).await?;
            let known = earlier
                .last()
                .map_or(&[][..], |record| &record.report.evidence);
            let thread = context.thread(job).await?;
            let issue = thread.issue().await?;
            let mut comments = thread.repository.comments(trigger.issue).await?;
            comments.retain(discussion::is_evidence);
            Ok(forge::evidence(
                &*thread.repository,
                &forge::IssueText::new(&issue, comments),
            )
            .iter()
            .any(|piece| !known.contains(piece)))
        }
        _ => Ok(false),
    }
}
