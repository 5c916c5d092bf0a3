//! Whether a trigger gets a run, given the repository's configuration and its sender's role.

use super::command::SlashCommand;
use crate::config::RepoConfig;
use crate::forge::{Issue, Permission};
use crate::triage::classifier::{self, SURE_BUG};
use crate::triage::item::{Kind, Source};
use crate::trigger::{Cause, CommandForm, Trigger};

#[derive(Debug, PartialEq)]
pub enum Admission<'a> {
    /// The event asks for nothing in this repository.
    Ignore,
    /// The command's author lacks the role.
    Refuse,
    /// The mention is the reporter's, who may not ask but may be answering us.
    NoCommand,
    Run {
        by_maintainer: bool,
    },
    Obey(SlashCommand<'a>),
}

/// Whether it is for us at all, which is known before any role is looked up.
pub fn is_for_us(trigger: &Trigger, config: &RepoConfig) -> bool {
    trigger.cause.is_command()
        || trigger.cause == Cause::Addition
        || config.is_triggered_by(&trigger.labels)
}

/// `config` is `None` while the file has a mistake. `is_wanted` is whether a maintainer has asked
/// for our comment.
pub fn by_role<'a>(
    trigger: &'a Trigger,
    config: Option<&RepoConfig>,
    role: Option<Permission>,
    is_wanted: bool,
) -> Admission<'a> {
    let needed = config.map_or(Permission::Triage, |config| config.command_role);
    let Some(command) = &trigger.command else {
        // Whoever joins the discussion has not asked for a run by doing so.
        let is_bystander = trigger.cause == Cause::Addition && !trigger.by_reporter;
        return Admission::Run {
            by_maintainer: role.is_some() && !is_bystander,
        };
    };
    if role < Some(needed) {
        match SlashCommand::from_trigger(trigger) {
            SlashCommand::Dismiss if trigger.by_reporter && !is_wanted => {
                Admission::Obey(SlashCommand::Dismiss)
            }
            _ if trigger.by_reporter && command.form == CommandForm::Mention => {
                Admission::NoCommand
            }
            _ => Admission::Refuse,
        }
    } else if config.is_none() {
        // The file may ask for a higher role, so no command is obeyed. The run reports the mistake.
        Admission::Run {
            by_maintainer: true,
        }
    } else {
        Admission::Obey(SlashCommand::from_trigger(trigger))
    }
}

/// Such an issue gets a run only if we label it ourselves.
pub fn is_new_and_unlabelled(trigger: &Trigger) -> bool {
    trigger.cause == Cause::Opened && trigger.labels.is_empty()
}

/// Whether a new issue is surely a bug, and nobody has classified it since it was opened.
pub fn deserves_our_label(issue: &Issue, config: &RepoConfig) -> bool {
    let guess = classifier::classify(Source::Issues, &issue.title, &issue.body, None);
    let is_bug = matches!(guess.kind, Kind::Bug | Kind::Crash) && guess.confidence >= SURE_BUG;
    is_bug
        && issue.labels.is_empty()
        && issue.type_name.is_none()
        && config.objection(issue).is_none()
}
