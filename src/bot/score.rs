//! Compares what we said with the fix that closed the issue, and counts the thumbs on our comment.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::failure::Skip;
use super::post::Poster;
use super::{Bot, intake, survey};
use crate::store::{Ending, Job};
use crate::util::blocking;

/// GitHub sends no event for a reaction, so thumbs are also counted daily, for a while.
const COUNT_EVERY: Duration = Duration::from_hours(24);
const COUNT_FOR: Duration = Duration::from_hours(14 * 24);
const PAUSE: Duration = Duration::from_secs(20);

pub async fn on_close(bot: &Arc<Bot>, job: &Job) -> anyhow::Result<Ending> {
    let findings = bot.store.findings(&job.request).await?;
    if findings.is_empty() {
        return Ok(Ending::Dropped);
    }
    let poster = Poster::enter(bot, job).await?;
    bot.store.open_score(&job.request).await?;
    count_thumbs(bot, &poster, job).await?;
    let closing = poster.github.closing(job.request.issue).await?;
    let (folders, _) = survey::fetch(bot, &poster.github).await?;
    let issue = job.request.issue;
    let (commit, rank) = blocking::run(move || {
        let fix = intake::fix(&folders.mirror, issue, &closing)
            .map_err(|_| Skip("no fix was found to compare with"))?;
        let mut records: Vec<Value> = findings
            .iter()
            .filter_map(|json| serde_json::from_str(json).ok())
            .collect();
        // A run that read the fixed code proves nothing.
        records.retain(|record| {
            !fix.is_in(
                &folders.mirror,
                record["commit"].as_str().unwrap_or_default(),
            )
        });
        // As in the comment, a diagnosis outlasts a later run that found none.
        let said = records
            .iter()
            .find(|record| record["diagnosis"].is_object())
            .or(records.first());
        let said = said.ok_or(Skip("every run came after the fix"))?;
        let rank = named_files(said)
            .iter()
            .position(|path| fix.lines.contains_key(*path));
        drop(folders);
        anyhow::Ok((fix.commit, rank.map(|index| index + 1)))
    })
    .await?;
    bot.store.record_fix(&job.request, &commit, rank).await?;
    Ok(Ending::Done)
}

/// In the order in which `eval` ranks them: the diagnosis's files, then the suspects.
fn named_files(record: &Value) -> indexmap::IndexSet<&str> {
    let lists = [&record["diagnosis"]["affected_files"], &record["suspects"]];
    lists
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(|file| file["path"].as_str())
        .collect()
}

async fn count_thumbs(bot: &Bot, poster: &Poster, job: &Job) -> anyhow::Result<()> {
    if let Some(comment) = poster.ours().await?.first() {
        bot.store
            .record_thumbs(&job.request, comment.reactions.up, comment.reactions.down)
            .await?;
    }
    Ok(())
}

pub async fn keep_counting(bot: Arc<Bot>) {
    loop {
        if let Ok(Some(job)) = bot.store.claim_count(COUNT_FOR, COUNT_EVERY).await {
            let counted =
                async { count_thumbs(&bot, &Poster::enter(&bot, &job).await?, &job).await };
            if let Err(error) = counted.await {
                tracing::debug!("cannot count the thumbs: {error:#}");
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
