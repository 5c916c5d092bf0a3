//! Why `/bugsleuth fix` opens no pull request.

use serde::{Deserialize, Serialize};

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
