//! Looks up what `policy/admit.rs` needs in order to decide on a trigger.

use super::exit::EarlyExit;
use super::policy::admit::{self, Admission};
use super::policy::command;
use super::thread::Thread;
use crate::config::RepoConfig;
use crate::forge::{Permission, Reaction};
use crate::store::CommandForm;

/// `is_wanted` is whether a maintainer has asked for our comment, or may have.
pub async fn admit(thread: &Thread, is_wanted: bool) -> Result<Admission<'_>, EarlyExit> {
    let trigger = &thread.trigger;
    if let Some(command) = trigger
        .command
        .as_ref()
        .filter(|command| command.form == CommandForm::Mention)
    {
        let login = thread.repository.own_login().await?;
        if !command::mentions_login(command.hint.as_deref().unwrap_or_default(), &login) {
            return Ok(Admission::NoCommand);
        }
    }

    // A mistake in the file is reported by the run, which asks no model. Until then the defaults apply.
    let loaded = thread.config().await?.clone();
    let loaded = loaded.inspect_err(|error| tracing::warn!("{error}")).ok();
    let config = loaded.clone().unwrap_or_default();
    if admit::is_new_and_unlabelled(trigger) && label_if_bug(thread, &config).await? {
        return Ok(Admission::Run {
            by_maintainer: false,
        });
    }
    if !admit::is_for_us(trigger, &config) {
        return Ok(Admission::Ignore);
    }
    let role = match &trigger.login_to_check {
        Some(login) => thread.repository.permission(login).await?,
        // Labelling someone else's issue takes that role.
        None => Some(Permission::Triage),
    };
    let admission = admit::by_role(trigger, loaded.as_ref(), role, is_wanted);
    if admission == Admission::Refuse {
        thread.react_to_command(Reaction::ThumbsDown).await;
    }
    Ok(admission)
}

/// Labels a new issue that is surely a bug, if the repository has asked for that. Returns whether
/// the issue is now to be diagnosed.
async fn label_if_bug(thread: &Thread, config: &RepoConfig) -> Result<bool, EarlyExit> {
    if !config.labels_new_issues() {
        return Ok(false);
    }
    let issue = thread.issue().await?;
    // A person may have given it a label and taken it away again.
    if !admit::deserves_our_label(&issue, config)
        || thread.repository.was_ever_labelled(issue.number).await?
    {
        return Ok(false);
    }
    if !thread.is_shadow {
        let label = config.bug_label(&*thread.repository).await?;
        thread.guard.wait_for_turn().await?;
        thread.repository.add_label(issue.number, &label).await?;
    }
    Ok(true)
}
