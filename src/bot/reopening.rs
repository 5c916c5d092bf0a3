//! Whether a reopened issue is worth another run. The server asks its database, and the Action the thread.

use super::discussion;
use super::policy::command::{self, SlashCommand};
use crate::config::RepoConfig;
use crate::diagnosis::Record;
use crate::forge::{Comment, Repository};
use crate::investigate::{Request, RunError};
use crate::publish::{EarlyExit, Published, Slot};
use crate::render;
use crate::store::{Job, Store};

const NOTHING_NEW: EarlyExit = EarlyExit::Skip("neither the report nor the code is new");

/// The commit of each repository that the run would read.
async fn commits(request: &Request<'_>) -> Result<Vec<String>, RunError> {
    let checkout = (request.code)
        .open(&request.policy, None, request.hooks, &request.progress)
        .await?;
    let snapshot = checkout.codebase.snapshot();
    let of_parts = snapshot.parts.iter().filter_map(|part| part.commit.clone());
    Ok(snapshot.commit().into_iter().chain(of_parts).collect())
}

/// Ends the job if a model has had this report and this code already.
pub async fn check_records(
    store: &Store,
    job: &Job,
    request: &Request<'_>,
) -> Result<(), EarlyExit> {
    let runs = store.runs(&job.trigger).await?;
    // A stranger's run may have stayed silent, so it cannot stand in for a maintainer's.
    let last = (runs.iter())
        .filter(|run| run.by_maintainer || !job.by_maintainer)
        .filter_map(|run| run.record().ok()?)
        .find(Record::is_a_result)
        .filter(|last| last.explorer.is_some() && last.report.says_the_same_as(&request.report));
    let Some(last) = last else {
        return Ok(());
    };
    let of_parts = last.parts.iter().filter_map(|part| part.commit.as_ref());
    if commits(request)
        .await?
        .iter()
        .eq(last.commit.iter().chain(of_parts))
    {
        return Err(NOTHING_NEW);
    }
    Ok(())
}

/// Ends the run if our comment was dismissed, or is a model's word on this commit and the last word said.
pub async fn check_thread(
    repository: &dyn Repository,
    seen: &Published,
    config: &RepoConfig,
    request: &Request<'_>,
) -> Result<(), EarlyExit> {
    let issue = seen.issue.number;
    let comments = repository.comments(issue).await?;
    let Some(ours) = seen.ours.iter().find(|ours| ours.slot == Slot::First) else {
        let dismissals = comments
            .iter()
            .rev()
            .filter(|comment| is_dismissal(comment));
        for dismissal in dismissals.take(discussion::MAX_ROLES) {
            if repository.permission(&dismissal.author.login).await? >= Some(config.command_role) {
                return Err(EarlyExit::Skip("our comment was dismissed"));
            }
        }
        return Ok(());
    };
    let written = comments.iter().find(|comment| comment.id == ours.id);
    let (Some(result), Some(written_at)) = (ours.result(), written.and_then(|it| it.changed_at))
    else {
        return Ok(());
    };
    let own_login = discussion::own_login(repository, &comments).await;
    let is_news = |comment: &Comment| {
        discussion::is_evidence(comment, &own_login) && comment.changed_at >= Some(written_at)
    };
    let commits = commits(request).await?;
    let is_current = commits
        .first()
        .is_some_and(|commit| render::is_by_a_model_at(&result.text, commit))
        && ours.status().is_empty()
        && !comments.iter().any(is_news)
        && repository.was_edited_after(issue, written_at).await != Some(true);
    if is_current { Err(NOTHING_NEW) } else { Ok(()) }
}

fn is_dismissal(comment: &Comment) -> bool {
    command::find(&comment.text)
        .is_some_and(|(form, text)| SlashCommand::new(form, text) == SlashCommand::Dismiss)
}
