//! Diagnosing a triage group that has no open issue. Its result is for the inbox, until the group is filed.

use std::sync::Arc;

use std::time::Duration;
use tokio_util::sync::CancellationToken;

use anyhow::ensure;
use tokio::sync::Notify;

use super::caps;
use super::context::JobContext;
use super::hooks::JobHooks;
use super::task::{POLL, persist};
use crate::forge::Repository;
use crate::investigate::{Payer, Request, Revision, Start};
use crate::publish::EarlyExit;
use crate::report::Report;
use crate::store::{Job, JobResult};

const RETRY_AFTER: Duration = Duration::from_mins(5);

/// Gives a job to each group that a watch has marked, which may run on another machine.
pub async fn keep_queueing(context: Arc<JobContext>, queue_changed: Arc<Notify>) {
    loop {
        match queue_due(&context).await {
            Ok(true) => queue_changed.notify_waiters(),
            Ok(false) => tokio::time::sleep(POLL).await,
            Err(error) => {
                tracing::warn!("cannot queue the triage groups: {error}");
                tokio::time::sleep(RETRY_AFTER / 10).await;
            }
        }
    }
}

/// Deals with one repository. Returns whether there was one.
async fn queue_due(context: &JobContext) -> sqlx::Result<bool> {
    let groups = context.store.due_groups().await?;
    let Some(name) = groups.first().map(|group| &group.repository) else {
        return Ok(false);
    };
    match find(context, name).await {
        Ok(repository) => {
            for group in groups.iter().filter(|group| group.repository == *name) {
                context
                    .store
                    .queue_group(group, &repository.info().reference)
                    .await?;
            }
        }
        Err(error) => {
            let error = format!("cannot open {name}: {error:#}");
            tracing::warn!("no triage group is diagnosed for now: {error}");
            context
                .store
                .postpone_groups(name, &error, RETRY_AFTER)
                .await?;
        }
    }
    Ok(true)
}

/// By a name that the operator has given.
pub async fn find(context: &JobContext, name: &str) -> anyhow::Result<Arc<dyn Repository>> {
    let found = context
        .forge
        .find(&context.forge.site().parse_repository(name)?)
        .await?;
    ensure!(
        context.settings.serves(&found.info().reference),
        "its owner is not in BUGSLEUTH_OWNERS"
    );
    Ok(found)
}

pub(in crate::bot) async fn run(
    context: &JobContext,
    job: &Job,
    group: i64,
) -> Result<JobResult, EarlyExit> {
    if job.has_result() {
        context.store.note_diagnosed(group).await?;
        return Ok(JobResult::Done);
    }
    let store = &context.store;
    let report = store
        .group_report(group)
        .await?
        .ok_or(EarlyExit::Skip("the group has no report"))?;
    let mut report: Report = serde_json::from_str(&report)?;
    store.save_title(job.lease, &report.title).await?;
    let notes = store.notes(Some(job.trigger.repository.id)).await?;
    report.follow_up.remembered = notes.into_iter().map(|note| note.statement).collect();

    let tracker = context.tracker(&job.trigger.repository).await?;
    let repository = &*tracker.repository;
    let config = tracker.config().await?.clone()?;
    let (code, policy) = context
        .code(&tracker.repository, &config, Revision::DefaultBranch)
        .await?;
    let ledger = caps::ledger(context, job, None);
    let request = Request {
        web: Some(repository.info().web.clone()),
        payer: Payer::Operator(&ledger),
        start: Start::from_checkpoint(
            job.exploration
                .as_ref()
                .and_then(|json| serde_json::from_str(json).ok()),
        ),
        hooks: &JobHooks {
            aside: &CancellationToken::new(),
            job,
            store,
            metrics: &context.metrics,
        },
        ..Request::new(report, &code, policy)
    };
    let record = context.investigator.investigate(request).await;
    context.disk_changed.notify_one();
    let record = record?;
    if let Some(scope) = record.cap().filter(|_| ledger.ever_allows()) {
        return Ok(caps::defer(scope));
    }
    context.metrics.count_outcome(record.outcome.name());
    persist(|| store.save_record(job.lease, &record, None)).await?;
    store.note_diagnosed(group).await?;
    Ok(JobResult::Done)
}
