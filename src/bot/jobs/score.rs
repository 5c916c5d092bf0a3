//! Compares what we said with the fix that closed the issue, and counts the thumbs on our comment.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::context::JobContext;
use crate::bot::earlier::EarlierRuns;
use crate::diagnosis::Record;
use crate::publish::{EarlyExit, Slot, Thread};
use crate::repo::fix::Fix;
use crate::repo::mirror::Refs;
use crate::store::{Job, JobResult, Store};
use crate::util::blocking;
use crate::util::progress::Progress;

/// A forge sends no event for a reaction, so thumbs are also counted daily, for a while.
const COUNT_EVERY: Duration = Duration::from_hours(24);
const COUNT_FOR: Duration = Duration::from_hours(14 * 24);
const PAUSE: Duration = Duration::from_secs(20);

/// For an issue that has been closed.
pub(in crate::bot) async fn run(context: &JobContext, job: &Job) -> Result<JobResult, EarlyExit> {
    let store = &context.store;
    let records = EarlierRuns::load(store, &job.trigger).await?;

    let thread = context.thread(job).await?;
    store.open_score(&job.trigger).await?;
    count_thumbs(store, &thread, job).await?;
    let issue = job.trigger.issue;
    let closing = thread.repository().closing(issue).await?;
    let remote = context.remote(thread.repository()).await?;
    let mirror = remote
        .fetch(Refs::DefaultBranch, &context.data, &Progress::hidden())
        .await?;
    if let Some(pull) = &closing.pull_request {
        let (closing, folder) = (closing.clone(), mirror.dirs.mirror.clone());
        let effect = blocking::run(move || closing.fix(&folder, issue).ok()?.effect(&folder)).await;
        store
            .record_merge(&job.trigger, pull.number, effect.as_deref())
            .await?;
    }
    let (commit, rank) = blocking::run(move || {
        let dirs = mirror.dirs;
        let fix = closing
            .fix(&dirs.mirror, issue)
            .map_err(|_| EarlyExit::Skip("no fix was found to compare with"))?;
        let record = record_to_score(&records, &fix, &dirs.mirror)
            .ok_or(EarlyExit::Skip("every run came after the fix"))?;
        let position = record
            .named_files()
            .iter()
            .position(|path| fix.lines.contains_key(*path));
        Ok::<_, EarlyExit>((fix.commit, position.map(|index| index + 1)))
    })
    .await?;
    store
        .record_fix(&job.trigger, job.lease.job, &commit, rank)
        .await?;
    Ok(JobResult::Done)
}

/// A run that read the fixed code proves nothing.
fn record_to_score<'a>(runs: &'a EarlierRuns, fix: &Fix, mirror: &Path) -> Option<&'a Record> {
    Record::standing(
        runs.all()
            .filter(|record| !fix.is_in(mirror, record.commit.as_deref().unwrap_or_default())),
    )
}

async fn count_thumbs(store: &Store, thread: &Thread, job: &Job) -> Result<(), EarlyExit> {
    let repository = thread.repository();
    let ours = thread
        .our_comments(&repository.issue(thread.issue).await?)
        .await?;
    if let Some(comment) = ours.iter().find(|ours| ours.slot == Slot::First) {
        let (up, down) = repository.thumbs(thread.issue, comment.id).await?;
        store.record_thumbs(&job.trigger, up, down).await?;
    }
    Ok(())
}

pub async fn keep_counting_thumbs(context: Arc<JobContext>) {
    loop {
        if let Ok(Some(job)) = context.store.claim_count(COUNT_FOR, COUNT_EVERY).await {
            let counted =
                async { count_thumbs(&context.store, &context.thread(&job).await?, &job).await };
            if let Err(exit) = counted.await {
                tracing::debug!("cannot count the thumbs: {exit}");
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
