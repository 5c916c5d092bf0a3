//! A job's second step: investigate the issue, store the record, and publish.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::caps;
use super::context::JobContext;
use super::hooks::JobHooks;
use super::task::{isolated, persist};
use crate::bot::earlier::EarlierRuns;
use crate::bot::reopening;
use crate::bot::run::{self, RunOptions};
use crate::diagnosis::Record;
use crate::forge::Reaction;
use crate::investigate::{Payer, Request, Revision, Start, retry};
use crate::publish::{
    Asker, Circumstances, Content, EarlyExit, Fate, Published, Status, Thread, filed,
};
use crate::render;
use crate::report::follow_up::FollowUp;
use crate::store::{DailyCaps, Decision, DecisionKind, Job, JobResult, Review, Store};
use crate::trigger::Cause;

/// How a run has ended, as far as that is not in the database for `publish` to read.
enum Ending {
    Recorded { is_result: bool, is_diagnosis: bool },
    Failed(String),
    Deferred(JobResult),
}

/// `aside` is cancelled once the job runs tests, so that its worker can go on to another.
pub async fn run(
    context: &Arc<JobContext>,
    job: &Job,
    aside: &CancellationToken,
) -> Result<JobResult, EarlyExit> {
    let thread = context.thread(job).await?;
    let ended = run_and_publish(context, &thread, job, aside).await;
    let reaction = match &ended {
        Ok(JobResult::Deferred { .. }) | Err(EarlyExit::Error(_)) => return ended,
        Ok(JobResult::Failed { .. } | JobResult::Skipped { .. }) => Reaction::Confused,
        Ok(_) => Reaction::Rocket,
        Err(EarlyExit::Skip(_)) => {
            // The comment may still say that this run is to come.
            if job.status.is_some() {
                let pause = context.settings.pace.recheck_after;
                context
                    .store
                    .look_after((&job.trigger).into(), pause)
                    .await?;
            }
            Reaction::Confused
        }
    };
    react(context, &thread, job, reaction).await;
    if matches!(ended, Ok(JobResult::Done))
        && let Ok(Some(stored)) = context.store.job(job.lease.job).await
        && let Ok(Some(record)) = stored.record()
        && record.is_a_result()
        && let Err(exit) = super::proof::follow_up(context, &thread, job, record, aside).await
    {
        tracing::warn!("no bisection: {exit}");
    }
    ended
}

async fn react(context: &JobContext, thread: &Thread, job: &Job, reaction: Reaction) {
    let comments = context.store.comments_answered_by(job).await;
    thread.react(comments.unwrap_or_default(), reaction).await;
}

async fn run_and_publish(
    context: &Arc<JobContext>,
    thread: &Thread,
    job: &Job,
    aside: &CancellationToken,
) -> Result<JobResult, EarlyExit> {
    let mut thread = thread.clone();
    let ending = match Content::of_job(job) {
        Some(Content::Status(Status::Failure(cause))) => Ending::Failed(cause),
        content if job.has_result() => Ending::Recorded {
            is_result: content.as_ref().is_some_and(Content::is_result),
            is_diagnosis: content.as_ref().is_some_and(Content::is_diagnosis),
        },
        _ => match run_and_store(context, &thread, job, aside).await? {
            Ending::Deferred(deferred) => return Ok(deferred),
            ending => {
                thread = thread.reopen().await?;
                ending
            }
        },
    };
    let revises = job.trigger.cause == Cause::Question
        && matches!(
            ending,
            Ending::Recorded {
                is_diagnosis: true,
                ..
            }
        );
    let fate = publish(context, &thread, job, revises).await?;
    if let Ending::Failed(error) = ending {
        return Ok(JobResult::Failed { error });
    }
    if matches!(
        ending,
        Ending::Recorded {
            is_result: true,
            ..
        }
    ) && fate != Fate::Draft
    {
        context.store.open_score(&job.trigger).await?;
    }
    let reason = fate.reason();
    Ok(match fate {
        Fate::Posted(_) => JobResult::Done,
        Fate::Held(_) => JobResult::Held,
        Fate::Draft => JobResult::Draft,
        Fate::Obstructed(_) => JobResult::Skipped { reason },
        _ => JobResult::Silent { reason },
    })
}

/// Where publishing does not come to a decision on this job, the reason is stored in its place.
async fn publish(
    context: &JobContext,
    thread: &Thread,
    job: &Job,
    revises: bool,
) -> Result<Fate, EarlyExit> {
    let published = async {
        if thread.is_shadow {
            return Ok(Fate::Silent("shadow mode"));
        }
        if revises || job.review == Some(Review::Approved) {
            thread.speak_again().await?;
        }
        let mut seen = thread.publish().await?;
        let fate = seen.wanted.fates.remove(&job.lease.job);
        Ok(fate.unwrap_or(Fate::Silent("shadow mode")))
    };
    let published = context.metrics.time("post", published).await;
    let (kind, reason) = match &published {
        Ok(fate) if thread.is_shadow => (DecisionKind::Silent, fate.reason()),
        Ok(_) => return published,
        Err(EarlyExit::Skip(reason)) => (DecisionKind::Silent, reason.to_string()),
        Err(EarlyExit::Error(error)) => (DecisionKind::FailedToPost, error.to_string()),
    };
    let decision = Decision { kind, reason };
    persist(|| context.store.save_decision(job.lease, &decision)).await?;
    published
}

async fn run_and_store(
    context: &Arc<JobContext>,
    thread: &Thread,
    job: &Job,
    aside: &CancellationToken,
) -> Result<Ending, EarlyExit> {
    let seen = run::begin(thread, &job.trigger).await?;
    let issue = &seen.issue;
    context.store.save_title(job.lease, &issue.title).await?;
    // Whoever has filed a triage group is no stranger, and is the author of them all.
    let reporter = Some(&*issue.author.login).filter(|_| !filed::is_filed(issue));
    let ledger = caps::ledger(context, job, reporter);
    let may_wait = ledger.ever_allows();
    let investigation = investigate(
        context.clone(),
        thread.clone(),
        job.clone(),
        seen,
        ledger,
        aside.clone(),
    );
    let investigated = isolated(investigation).await;
    context.disk_changed.notify_one();
    let record = match investigated.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(record) => record,
        Err(EarlyExit::Error(error)) => {
            if retry::next_wait(error.retry, job.attempts, context.settings.retry_wait).is_none() {
                context.metrics.count_outcome("failed");
                thread.note(&Status::Failure(error.public.clone())).await?;
                return Ok(Ending::Failed(error.to_string()));
            }
            if job.trigger.cause != Cause::Question
                && retry::is_worth_telling(error.retry, job.attempts)
            {
                thread
                    .reopen()
                    .await?
                    .report(Status::Delay(error.public.clone()))
                    .await?;
                react(context, thread, job, Reaction::Confused).await;
            }
            return Err(error.into());
        }
        Err(skip) => return Err(skip),
    };
    if let Some(scope) = record.cap().filter(|_| may_wait) {
        if !job.waits_for_cap {
            context.metrics.count_outcome("capped");
            thread
                .reopen()
                .await?
                .report(Status::Waiting(scope))
                .await?;
        }
        return Ok(Ending::Deferred(caps::defer(scope)));
    }
    tracing::info!("used {}", render::effort_and_cost(&record));
    let outcome = record.cap().map_or(record.outcome.name(), |_| "capped");
    context.metrics.count_outcome(outcome);
    let review = thread.is_shadow.then_some(Review::Never);
    persist(|| context.store.save_record(job.lease, &record, review)).await?;
    Ok(Ending::Recorded {
        is_result: record.is_a_result(),
        is_diagnosis: record.diagnosis().is_some(),
    })
}

async fn investigate(
    context: Arc<JobContext>,
    thread: Thread,
    job: Job,
    seen: Published,
    ledger: DailyCaps,
    aside: CancellationToken,
) -> Result<Record, EarlyExit> {
    let repository = thread.repository();
    let config = run::config_for(&thread, &job.trigger, &seen.issue).await?;
    let earlier = EarlierRuns::load(&context.store, &job.trigger).await?;
    let options = RunOptions::new(&job.trigger, earlier.last());
    let revision = options
        .reference
        .clone()
        .map_or(Revision::DefaultBranch, Revision::BranchOrTag);
    let (code, policy) = context
        .code(&thread.tracker.repository, &config, revision)
        .await?;
    let checkpoint = job
        .exploration
        .as_ref()
        .and_then(|json| serde_json::from_str(json).ok());
    let mut request = Request {
        payer: match run::is_worth_paying(&job.trigger, &seen, &config) {
            true => Payer::Operator(&ledger),
            false => Payer::Nobody,
        },
        start: Start::from_checkpoint(checkpoint),
        hooks: &JobHooks {
            job: &job,
            store: &context.store,
            metrics: &context.metrics,
            aside: &aside,
        },
        ..run::request_for(
            repository,
            &seen.issue,
            &options,
            &config,
            &code,
            policy,
            &context.investigator,
        )
        .await?
    };
    if job.trigger.cause == Cause::Reopened && job.exploration.is_none() {
        reopening::check_records(&context.store, &job, &request).await?;
    }
    let asker = Asker::new(job.trigger.cause, job.by_maintainer);
    request
        .test
        .take_if(|_| !run::may_prove(asker, &context.investigator));
    let report = &mut request.report;
    if job.trigger.cause == Cause::Addition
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
        earlier,
        &seen.now,
    )
    .await?;
    Ok(context.investigator.investigate(request).await?)
}

/// The database has more than the thread shows, and keeps it when a comment is deleted.
async fn add_what_is_stored(
    follow_up: &mut FollowUp,
    store: &Store,
    job: &Job,
    earlier: EarlierRuns,
    now: &Circumstances,
) -> sqlx::Result<()> {
    follow_up.rejections = store.rejections(&job.trigger).await?;
    let count = earlier.all().count();
    let earlier = earlier.allowed(now);
    // A rejection does not say which result it quotes.
    if earlier.all().count() < count {
        for rejection in &mut follow_up.rejections {
            (rejection.cause, rejection.place) = (None, None);
        }
    }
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
