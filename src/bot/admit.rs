//! Looks up what `policy/admit.rs` needs in order to decide on a trigger.

use super::commands;
use super::policy::admit::{self, Admission};
use super::policy::command::SlashCommand;
use super::policy::trigger::restated;
use crate::config::RepoConfig;
use crate::forge::{Issue, Permission, Reaction, Repository};
use crate::publish::{EarlyExit, IssueNow, Thread};
use crate::report::follow_up::Rejection;
use crate::store::Store;
use crate::trigger::{Cause, Command, CommandForm, Trigger};

/// The cause and the command of a mention that is no question to us. It is to be admitted as that.
pub async fn restate(
    repository: &dyn Repository,
    trigger: &Trigger,
) -> Result<Option<(Cause, Option<Command>)>, EarlyExit> {
    Ok(match &trigger.command {
        Some(command) if command.form == CommandForm::Mention => {
            restated(&command.text, &repository.own_login().await?)
        }
        _ => None,
    })
}

/// `is_wanted` is whether a maintainer has asked for our comment, or may have.
pub async fn admit<'a>(
    thread: &Thread,
    trigger: &'a Trigger,
    is_wanted: bool,
) -> Result<Admission<'a>, EarlyExit> {
    // A mistake in the file is reported by the run, which asks no model. Until then the defaults apply.
    let loaded = thread.tracker.config().await?.clone();
    let loaded = loaded.inspect_err(|error| tracing::warn!("{error}")).ok();
    let config = loaded.clone().unwrap_or_default();
    if admit::is_new_and_unlabelled(trigger) && label_if_bug(thread, trigger, &config).await? {
        return Ok(Admission::Run {
            by_maintainer: false,
        });
    }
    if !admit::is_for_us(trigger, &config) {
        return Ok(Admission::Ignore);
    }
    // A label that we have put on for an outcome may have lost its place in the configuration by now.
    if let (Cause::Labeled, Some(login)) = (trigger.cause, &trigger.login_to_check)
        && !config.labels_new_issues()
        && login.eq_ignore_ascii_case(&thread.repository().own_login().await?)
    {
        return Ok(Admission::Ignore);
    }
    let role = match &trigger.login_to_check {
        Some(login) => thread.repository().permission(login).await?,
        // Labelling someone else's issue takes that role.
        None => Some(Permission::Triage),
    };
    let admission = admit::by_role(trigger, loaded.as_ref(), role, is_wanted);
    match admission {
        Admission::Refuse => thread.react(trigger.comment, Reaction::ThumbsDown).await,
        // Our comment can be deleted from a locked issue, and nothing else can be done there.
        Admission::Obey(command) if command != SlashCommand::Dismiss => {
            let open = open_issue(thread, trigger).await;
            if matches!(open, Err(EarlyExit::Skip(_))) {
                thread.react(trigger.comment, Reaction::Confused).await;
            }
            open?;
        }
        _ => {}
    }
    Ok(admission)
}

/// Does what comes before the run that a command asks for. For `wrong`, it returns the rejection.
pub async fn accept(
    thread: &Thread,
    trigger: &Trigger,
    command: SlashCommand<'_>,
    store: Option<&Store>,
) -> Result<Option<Rejection>, EarlyExit> {
    thread.react(trigger.comment, Reaction::Eyes).await;
    let SlashCommand::Wrong(why) = command else {
        return Ok(None);
    };
    Ok(Some(commands::reject(thread, trigger, why, store).await?))
}

async fn open_issue(thread: &Thread, trigger: &Trigger) -> Result<Issue, EarlyExit> {
    let issue = thread.issue().await?;
    match IssueNow::from(&issue).obstacle(trigger.cause.is_command()) {
        Some(reason) => Err(EarlyExit::Skip(reason)),
        None => Ok(issue),
    }
}

/// Labels a new issue that is surely a bug, if the repository has asked for that. Returns whether
/// the issue is now to be diagnosed.
async fn label_if_bug(
    thread: &Thread,
    trigger: &Trigger,
    config: &RepoConfig,
) -> Result<bool, EarlyExit> {
    if !config.labels_new_issues() {
        return Ok(false);
    }
    let issue = open_issue(thread, trigger).await?;
    // A person may have given it a label and taken it away again.
    if !admit::deserves_our_label(&issue, config)
        || thread.repository().was_ever_labelled(issue.number).await?
    {
        return Ok(false);
    }
    thread
        .add_label(&config.bug_label(thread.repository()).await?)
        .await?;
    Ok(true)
}
