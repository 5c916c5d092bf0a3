//! Why `/bugsleuth fix` opens no pull request.

use serde::{Deserialize, Serialize};

use super::exit::EarlyExit;
use crate::forge::ForgeError;
use crate::investigate::RunError;
use crate::render::Phrases;

/// It is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    TurnedOff,
    Role,
    NoChange,
    Held,
    Replaced,
    Edited,
    Partial,
    Elsewhere,
    Protected,
    Outdated,
    Taken,
    Access,
}

impl Refusal {
    pub fn line(self, phrases: &Phrases) -> String {
        let why = phrases.say(match self {
            Self::TurnedOff => "It takes `pull_requests: true` in the repository's configuration.",
            Self::Role => "It takes the write role, which the bot could not confirm for you.",
            Self::NoChange => "This comment shows no diff of a change.",
            Self::Held => "A result is held, or may not be shown to all who read the code.",
            Self::Replaced => "The change has been replaced since the command. Read it, and give the command again.",
            Self::Edited => "Someone had edited this comment. Read it, and give the command again.",
            Self::Partial => "The diff is not the whole change.",
            Self::Elsewhere => "The change is to another repository. `bugsleuth apply` takes it there.",
            Self::Protected => "The change touches workflows, CI or settings. `bugsleuth apply` takes it to your own machine.",
            Self::Outdated => "The change no longer applies to the branch. `/diagnose` works out a new one.",
            Self::Taken => "A person has pushed to the bot's branch for this issue, and it is theirs until it is deleted.",
            Self::Access => "The forge refused the branch or the pull request. The operator's log and `bugsleuth doctor` say why.",
        });
        phrases.fill("**Nothing was proposed.** {}", &[why])
    }
}

/// How the work on a pull request ends early.
pub(super) enum Stop {
    Refused(Refusal),
    Exit(EarlyExit),
}

impl<E: Into<RunError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Exit(error.into().into())
    }
}

pub(super) fn refuse_if(is_so: bool, refusal: Refusal) -> Result<(), Stop> {
    match is_so {
        true => Err(Stop::Refused(refusal)),
        false => Ok(()),
    }
}

pub(super) fn or_refused<T>(result: Result<T, ForgeError>) -> Result<T, Stop> {
    result.map_err(|error| match error.is_transient() {
        true => error.into(),
        false => {
            tracing::warn!("no pull request: {error}");
            Stop::Refused(Refusal::Access)
        }
    })
}
