//! A job's second step: investigate the issue, store the answer, and post it if that is the thing
//! to do.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::caps;
use super::context::JobContext;
use super::earlier::EarlierRuns;
use super::hooks::JobHooks;
use super::poster::Poster;
use super::task::{isolated, persist};
use crate::bot::exit::EarlyExit;
use crate::bot::policy::comment::Answer;
use crate::bot::policy::comment::Slot;
use crate::bot::policy::posting::{Found, OurComment, PostingFacts};
use crate::bot::policy::retry;
use crate::bot::run;
use crate::bot::run::RunOptions;
use crate::bot::thread::Thread;
use crate::diagnosis::Record;
use crate::forge::{Issue, Reaction};
use crate::investigate::{Payer, Request, Revision, RunError, Start};
use crate::render;
use crate::report::follow_up::FollowUp;
use crate::store::Cause;
use crate::store::{DailyCaps, DecisionKind, Job, JobResult, RunOutput, Store};
use crate::triage::filing;

pub async fn run(context: &Arc<JobContext>, job: &Job) -> Result<JobResult, EarlyExit> {
    let thread = context.thread(job).await?;
    let poster = Poster {
        thread: &thread,
        job,
        store: &context.store,
        metrics: &context.metrics,
    };
    let (answer, facts, error) = match &job.answer {
        Some(stored) => (
            serde_json::from_str(stored)?,
            PostingFacts::from_json(job.posting_facts.as_deref()),
            None,
        ),
        None => match find_answer(context, &poster).await? {
            Continue(found) => found,
            Break(deferred) => return Ok(deferred),
        },
    };
    let decision = poster.post(&answer, &facts).await?;
    if facts.found == Found::Failure || matches!(answer, Answer::Failure(_)) {
        poster.react_to_commands(Reaction::Confused).await;
        let public = match answer {
            Answer::Failure(public) => public,
            reply => reply.to_markdown(),
        };
        return Ok(JobResult::Failed {
            error: error.map_or(public, |error| error.to_string()),
        });
    }
    if let Some(result) = answer.for_first_comment() {
        if decision.kind != DecisionKind::Draft {
            context.store.open_score(&job.trigger).await?;
        }
        if decision.kind != DecisionKind::Silent {
            context
                .store
                .replace_drafts(job, matches!(result, Answer::Diagnosis(_)))
                .await?;
        }
    }
    poster.react_to_commands(Reaction::Rocket).await;
    Ok(match decision.kind {
        DecisionKind::Held => JobResult::Held,
        DecisionKind::Draft => JobResult::Draft,
        DecisionKind::Silent => JobResult::Silent {
            reason: decision.reason,
        },
        _ => JobResult::Done,
    })
}

/// Stores the answer that it returns. A run that has failed for good has an answer too, which
/// comes with its error. One that must wait for a cap has none yet.
async fn find_answer(
    context: &Arc<JobContext>,
    poster: &Poster<'_>,
) -> Result<ControlFlow<JobResult, (Answer, PostingFacts, Option<RunError>)>, EarlyExit> {
    let job = poster.job;
    let slot = Slot::for_trigger(&job.trigger);
    let issue = poster.thread.issue().await?;
    if poster.our_comment().await? == OurComment::Removed {
        return Err(EarlyExit::Skip(
            "our comment was removed, and no command has come since",
        ));
    }
    context.store.save_title(job.lease, &issue.title).await?;
    // Whoever has filed a triage group is no stranger, and is the author of them all.
    let ledger = caps::ledger(
        context,
        job,
        Some(&*issue.author.login).filter(|_| !filing::is_filed(&issue)),
    );
    let may_wait = ledger.ever_allows();
    let investigated = isolated(investigate(
        context.clone(),
        poster.thread.clone(),
        job.clone(),
        issue,
        ledger,
    ))
    .await;
    context.disk_changed.notify_one();
    let (answer, facts, record, error) = match investigated
        .unwrap_or_else(|panic| Err(panic.into()))
    {
        Ok(record) => {
            if let Some(scope) = record.cap().filter(|_| may_wait) {
                announce_wait(poster, &record).await?;
                return Ok(Break(caps::defer(scope)));
            }
            tracing::info!("used {}", render::effort_and_cost(&record));
            context
                .metrics
                .count_outcome(record.cap().map_or(record.outcome.name(), |_| "capped"));
            (
                Answer::for_run(slot, &record),
                PostingFacts::from_record(&record),
                Some(record),
                None,
            )
        }
        Err(EarlyExit::Error(error)) => {
            if retry::next_wait(error.retry, job.attempts, context.settings.retry_wait).is_some() {
                announce_delay(poster, &error).await?;
                return Err(error.into());
            }
            context.metrics.count_outcome("failed");
            (
                Answer::for_failure(slot, &error.public, &poster.thread.phrases().await),
                PostingFacts::for_failure(),
                None,
                Some(error),
            )
        }
        Err(skip) => return Err(skip),
    };
    let output = RunOutput {
        answer: serde_json::to_string(&answer)?,
        posting_facts: serde_json::to_string(&facts)?,
        record,
    };
    persist(|| context.store.save_output(job.lease, &output)).await?;
    Ok(Continue((answer, facts, error)))
}

/// Only someone who has given a command is told, so that relabelling many issues makes no noise.
async fn announce_wait(poster: &Poster<'_>, record: &Record) -> Result<(), EarlyExit> {
    let job = poster.job;
    if !job.waits_for_cap {
        poster.metrics.count_outcome("capped");
        if job.trigger.cause.is_command() {
            poster
                .post(
                    &Answer::for_wait(Slot::for_trigger(&job.trigger), record),
                    &PostingFacts::for_failure(),
                )
                .await?;
        }
    }
    Ok(())
}

async fn announce_delay(poster: &Poster<'_>, error: &RunError) -> Result<(), EarlyExit> {
    if poster.job.trigger.cause != Cause::Question
        && retry::is_worth_telling(error.retry, poster.job.attempts)
    {
        poster
            .post(
                &Answer::Delay(error.public.clone()),
                &PostingFacts::for_failure(),
            )
            .await?;
        poster.react_to_commands(Reaction::Confused).await;
    }
    Ok(())
}

async fn investigate(
    context: Arc<JobContext>,
    thread: Thread,
    job: Job,
    issue: Issue,
    ledger: DailyCaps,
) -> Result<Record, EarlyExit> {
    let repository = &*thread.repository;
    let config = run::config_for(&thread, &issue).await?;
    let earlier = EarlierRuns::load(&context.store, &job.trigger).await?;
    let options = RunOptions::new(&job.trigger, earlier.last());
    let revision = options
        .reference
        .clone()
        .map_or(Revision::DefaultBranch, Revision::BranchOrTag);
    let (code, policy) = context.code(&thread.repository, &config, revision).await?;
    let checkpoint = job
        .exploration
        .as_ref()
        .and_then(|json| serde_json::from_str(json).ok());
    let mut request = Request {
        payer: Payer::Operator(&ledger),
        start: Start::from_checkpoint(checkpoint),
        hooks: &JobHooks {
            job: &job,
            repository,
            store: &context.store,
            metrics: &context.metrics,
        },
        ..run::request_for(
            repository,
            &issue,
            &options,
            &config,
            &code,
            policy,
            &context.investigator,
        )
        .await?
    };
    let report = &mut request.report;
    if job.trigger.cause == Cause::Reply
        && earlier
            .last()
            .is_some_and(|last| last.report.says_the_same_as(report))
    {
        return Err(EarlyExit::Skip("the last run has read all that is there"));
    }
    add_what_is_stored(
        &mut report.follow_up,
        &context.store,
        &job,
        &earlier.fit_for(repository),
    )
    .await?;
    Ok(context.investigator.investigate(request).await?)
}

/// The database has more than the thread shows, and keeps it when a comment is deleted.
async fn add_what_is_stored(
    follow_up: &mut FollowUp,
    store: &Store,
    job: &Job,
    earlier: &EarlierRuns,
) -> sqlx::Result<()> {
    follow_up.rejections = store.rejections(&job.trigger).await?;
    let notes = store.notes(Some(job.trigger.repository.id)).await?;
    follow_up.remembered = notes.into_iter().map(|note| note.statement).collect();
    follow_up.asked_of_reporter = earlier
        .last()
        .and_then(Record::question_to_reporter)
        .map(Into::into);
    if let (Some(question), Some(record)) = (&mut follow_up.question, earlier.standing()) {
        question.about = Some(render::earlier_result(record));
    }
    Ok(())
}
