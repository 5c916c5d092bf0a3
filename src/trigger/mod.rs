//! What an event asks of the bot, and how several such requests on one issue share a run.

pub mod merge;

use strum::{EnumString, IntoStaticStr};

use crate::forge::RepositoryRef;

#[derive(Clone)]
pub struct Trigger {
    /// The forge's id of the delivery, which a redelivery keeps.
    pub delivery: Option<String>,
    pub repository: RepositoryRef,
    pub issue: u64,
    pub cause: Cause,
    /// The labels and the issue type that the event brought.
    pub labels: Vec<String>,
    /// Whose role decides. `None` where the event itself shows that a maintainer asked.
    pub login_to_check: Option<String>,
    /// The id of the comment that is the event.
    pub comment: Option<u64>,
    pub command: Option<Command>,
    /// Who caused the event.
    pub sender: Option<String>,
    /// Whether the issue's author wrote the comment or made the edit.
    pub by_reporter: bool,
    /// When `labels` were applied, if that is known.
    pub labelled_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Opened,
    Labeled,
    Typed,
    Command,
    /// A command that gets a reply of its own.
    Question,
    /// Someone has commented, or edited the issue.
    #[strum(serialize = "reply")]
    Addition,
    /// There may be a fix to compare with.
    Closed,
    /// The fix, if there was one, has not held.
    Reopened,
    /// A triage group that has no open issue. The job's issue number is 0.
    Group,
    /// Triage has filed the issue.
    Filed,
    Backlog,
}

impl Cause {
    /// Whether nobody on the forge is waiting for it.
    pub fn is_background(self) -> bool {
        matches!(self, Self::Group | Self::Filed | Self::Backlog)
    }

    pub fn is_command(self) -> bool {
        matches!(self, Self::Command | Self::Question)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub form: CommandForm,
    /// What follows the command's name, or the whole of a comment with a mention.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum CommandForm {
    Diagnose,
    Bugsleuth,
    /// Of anyone. Only a worker knows whether it is of us, and what it asks.
    Mention,
}
