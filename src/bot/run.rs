//! From an issue to a [`Request`], alike for a job, the Action and `bugsleuth diagnose URL`.

use super::exit::EarlyExit;
use super::policy::comment::is_marked;
use super::policy::{admit, command};
use super::thread::Thread;
use crate::config::RepoConfig;
use crate::forge::{self, Comment, Issue, Repository};
use crate::investigate::{Code, Request, RunError};
use crate::store::Cause;
use crate::triage::filing;

/// The configuration as it is now, unless by now the issue is to get no run.
pub(super) async fn config_for(thread: &Thread, issue: &Issue) -> Result<RepoConfig, EarlyExit> {
    let is_commanded = thread.trigger.cause == Cause::Command;
    if !is_commanded && filing::has_diagnosis(issue) {
        return Err(EarlyExit::Skip("the issue was filed with its diagnosis"));
    }
    let config = RepoConfig::load(&*thread.repository).await??;
    if let Some(reason) = config.objection(issue).filter(|_| !is_commanded) {
        return Err(EarlyExit::Skip(reason));
    }
    let has_our_label = admit::is_new_and_unlabelled(&thread.trigger) && !thread.is_shadow;
    if has_our_label && !config.is_triggered_by(&issue.labels) {
        return Err(EarlyExit::Skip("a person has taken our label off"));
    }
    Ok(config)
}

/// The report is the title, the body and what people have added, as they stand now.
pub async fn request_for<'a>(
    repository: &dyn Repository,
    issue: &Issue,
    hint: Option<&str>,
    config: &RepoConfig,
    code: &'a Code,
) -> Result<Request<'a>, RunError> {
    let mut comments = repository.comments(issue.number).await?;
    comments.retain(is_evidence);
    let report = forge::read_report(
        repository,
        &issue.title,
        &issue.body,
        &issue.files,
        comments,
        hint,
    )
    .await?;
    Ok(Request {
        web: Some(repository.info().web.clone()),
        ..Request::new(report, code, config.policy())
    })
}

/// A command's hint reaches its own run as a hint, and no other run at all. Our own comment is known
/// by its marker, since with a personal token its author is no bot.
fn is_evidence(comment: &Comment) -> bool {
    let is_only_command =
        comment.text.trim().lines().count() == 1 && command::find(&comment.text).is_some();
    !comment.author.is_bot && !is_only_command && !is_marked(&comment.text)
}
