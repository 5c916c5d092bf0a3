//! A job's first step: whether it gets a run. The commands that need no run are carried out here,
//! without a place in the queue.

use super::context::JobContext;
use super::poster::Poster;
use crate::bot::admit::admit;
use crate::bot::exit::EarlyExit;
use crate::bot::policy::admit::Admission;
use crate::bot::policy::command::SlashCommand;
use crate::bot::policy::comment::Answer;
use crate::bot::policy::posting::PostingFacts;
use crate::forge::Reaction;
use crate::store::{Cause, Decision, DecisionKind, Job, JobResult};

pub async fn run(context: &JobContext, job: &Job) -> Result<JobResult, EarlyExit> {
    let store = &context.store;
    match job.trigger.cause {
        Cause::Closed if store.records(&job.trigger).await?.is_empty() => {
            return Ok(JobResult::Dropped);
        }
        Cause::Closed => return Ok(JobResult::ToScore),
        Cause::Reply if !store.take_question(job).await? => return Ok(JobResult::Dropped),
        _ => {}
    }
    let thread = context.thread(job).await?;
    let by_maintainer = match admit(&thread).await? {
        Admission::Ignore => return Ok(JobResult::Dropped),
        Admission::Refuse => return Ok(JobResult::Refused),
        Admission::Run { by_maintainer } => by_maintainer,
        Admission::Obey(SlashCommand::Run { .. }) => {
            thread.react_to_command(Reaction::Eyes).await;
            true
        }
        Admission::Obey(_) if thread.is_shadow => {
            return Ok(JobResult::Silent {
                reason: "shadow mode".into(),
            });
        }
        Admission::Obey(command) => {
            let poster = Poster {
                thread: &thread,
                job,
                store,
                metrics: &context.metrics,
            };
            return obey(&poster, command).await;
        }
    };
    if job.trigger.cause == Cause::Command {
        // A command asks for a comment again, even if ours was dismissed.
        store.set_spoken(&job.trigger, false, None).await?;
    }
    Ok(JobResult::Admitted { by_maintainer })
}

async fn obey(poster: &Poster<'_>, command: SlashCommand<'_>) -> Result<JobResult, EarlyExit> {
    poster.thread.issue().await?;
    let written = match command {
        SlashCommand::Dismiss => {
            poster
                .store
                .set_spoken(&poster.job.trigger, true, Some(false))
                .await?;
            poster.thread.delete_our_comments().await?;
            None
        }
        SlashCommand::Publish => Some(publish(poster).await?),
        SlashCommand::Run { .. } => unreachable!("it gets a run"),
        SlashCommand::Help | SlashCommand::Unknown(_) => {
            Some(poster.write(Answer::Notice(command.help()), false).await?)
        }
    };
    if written.is_some() {
        let decision = Decision {
            kind: DecisionKind::Posted,
            reason: "a maintainer asked".into(),
            written,
        };
        poster
            .store
            .save_decision(poster.job.lease, &decision)
            .await?;
    }
    poster.thread.acknowledge(command).await;
    Ok(JobResult::Done)
}

/// Posts the issue's held result, and returns what was written.
async fn publish(poster: &Poster<'_>) -> Result<String, EarlyExit> {
    let Some(held) = poster.store.held(&poster.job.trigger).await? else {
        let notice = "**There is nothing to publish.** No result is held for this issue.";
        return Ok(poster.write(Answer::Notice(notice.into()), false).await?);
    };
    let answer = serde_json::from_str(held.answer.as_deref().unwrap_or_default())?;
    let facts = PostingFacts::from_json(held.posting_facts.as_deref());
    let written = poster.write(answer, facts.is_asking).await?;
    let reason = format!("it was held, and job {} published it", poster.job.lease.job);
    poster
        .store
        .mark_published(&held, &reason, &written)
        .await?;
    Ok(written)
}
