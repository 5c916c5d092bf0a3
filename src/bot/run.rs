//! From an issue to a [`Request`], alike for a job, the Action and `bugsleuth diagnose URL`.

use super::discussion;
use super::policy::admit;
use super::policy::command::SlashCommand;
use crate::config::RepoConfig;
use crate::diagnosis::{Policy, Record};
use crate::forge::{self, Issue, IssueText, Repository};
use crate::investigate::{Code, Investigator, Request, RunError};
use crate::publish::{Asker, EarlyExit, IssueNow, IssuesBefore, Published, Thread, filed};
use crate::report::Report;
use crate::trigger::{Cause, Trigger};

/// Brings the issue up to date, so that the run is reminded of nothing that should not be there.
/// It ends the job if no comment can or should follow.
pub(super) async fn begin(thread: &Thread, trigger: &Trigger) -> Result<Published, EarlyExit> {
    let seen = thread.publish().await?;
    if let Some(reason) = IssueNow::from(&seen.issue).obstacle(trigger.cause.is_command()) {
        return Err(EarlyExit::Skip(reason));
    }
    // A question gets its reply whatever has become of the first comment.
    if seen.wanted.is_silenced && trigger.cause != Cause::Question {
        return Err(EarlyExit::Skip(
            "our comment was removed, and no command has come since",
        ));
    }
    Ok(seen)
}

/// Where no result can be posted, a model is asked only for someone who will read it on the operator's pages.
pub(super) fn is_worth_paying(trigger: &Trigger, seen: &Published, config: &RepoConfig) -> bool {
    trigger.cause.is_command()
        || trigger.cause.is_background()
        || !seen.now.bars_all_of(config.code())
}

/// A stranger's words steer the model that writes the test, so theirs is run only if the operator says so.
pub(super) fn may_prove(asker: Asker, investigator: &Investigator) -> bool {
    (investigator.prover.iter()).any(|prover| asker != Asker::Stranger || prover.serves_strangers)
}

/// The configuration as it is now, unless by now the issue is to get no run.
pub(super) async fn config_for(
    thread: &Thread,
    trigger: &Trigger,
    issue: &Issue,
) -> Result<RepoConfig, EarlyExit> {
    let is_commanded = trigger.cause.is_command();
    if !is_commanded && filed::has_diagnosis(issue) {
        return Err(EarlyExit::Skip("the issue was filed with its diagnosis"));
    }
    let config = thread.tracker.config().await?.clone()?;
    // The operator has asked for a backlog much as a maintainer gives a command.
    let objection = if trigger.cause == Cause::Backlog {
        config.reason_to_skip(issue)
    } else {
        config.objection(issue)
    };
    if let Some(reason) = objection.filter(|_| !is_commanded) {
        return Err(EarlyExit::Skip(reason));
    }
    let has_our_label = admit::is_new_and_unlabelled(trigger) && !thread.is_shadow;
    if has_our_label && !config.is_triggered_by(&issue.labels) {
        return Err(EarlyExit::Skip("a person has taken our label off"));
    }
    Ok(config)
}

/// What a run is asked for beyond the issue itself.
#[derive(Default)]
pub struct RunOptions {
    /// A branch or tag.
    pub reference: Option<String>,
    pub hint: Option<String>,
    pub question: Option<String>,
}

impl RunOptions {
    /// A run that goes on from the last one keeps its branch and its hint.
    pub(super) fn new(trigger: &Trigger, last: Option<&Record>) -> Self {
        let inherited = || Self {
            reference: last.and_then(|record| record.reference.clone()),
            hint: last.and_then(|record| record.report.hint.clone()),
            question: None,
        };
        match SlashCommand::from_trigger(trigger) {
            _ if trigger.cause == Cause::Addition => inherited(),
            SlashCommand::Wrong(_) => inherited(),
            SlashCommand::Ask(question) => Self {
                question: Some(question.into()),
                ..inherited()
            },
            SlashCommand::Run { reference, hint } => Self {
                reference: reference.map(Into::into),
                hint: Some(hint.into()),
                question: None,
            },
            _ => Self::default(),
        }
    }
}

/// The report is the title, the body and what people have added, as they stand now.
pub async fn request_for<'a>(
    repository: &'a dyn Repository,
    issue: &Issue,
    options: &RunOptions,
    config: &RepoConfig,
    code: &'a Code,
    policy: Policy,
    investigator: &Investigator,
) -> Result<Request<'a>, RunError> {
    let comments = repository.comments(issue.number).await?;
    let (comments, follow_up) = discussion::read(
        repository,
        issue,
        &comments,
        config.command_role,
        options.question.as_deref(),
    )
    .await?;
    let text = IssueText::new(issue, comments);
    let report = forge::read_report(
        repository,
        text,
        options.hint.as_deref(),
        investigator.sees_images(&policy),
    )
    .await?;
    Ok(Request {
        web: Some(repository.info().web.clone()),
        test: config.test(),
        issues: Some(Box::new(IssuesBefore {
            repository,
            number: issue.number,
            until: None,
            data: code.data().clone(),
        })),
        ..Request::new(
            Report {
                follow_up,
                labels: config.subject_labels(issue),
                ..report
            },
            code,
            policy,
        )
    })
}
