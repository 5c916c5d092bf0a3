//! What the bot says when it has no result to show: the lines at the end of its comment.

use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use crate::diagnosis::CapScope;
use crate::render::{self, Phrases, inert};
use crate::store::{MAX_NOTES, Note};
use crate::util::text;

pub const MAX_NOTE_CHARS: usize = 500;

/// It does not say why, since that would point at the flaw.
pub const HELD: &str = "**The result is held for review.** The bot's operator can read it, and a maintainer's \
    `/diagnose publish` posts it here.";
pub const PRIVATE: &str =
    "**The result is not posted,** since it rests on private code. The bot's operator can read it.";
pub const PRIVATE_EVERYWHERE: &str = "Not everyone who can read this repository's issues may read that code. \
    Until they may, no result is posted on any issue, and only a command asks a model.";
pub const SETTINGS: &str = "**The result is not posted,** since the repository's settings no longer allow it. \
    Comment `/diagnose` to run it again.";
pub const UNCONFIRMED: &str = "**Unconfirmed.** A later run reached no diagnosis.";
pub const FOLLOWS_REPORTER: &str = "The latest run has read what the reporter added.";
pub const WITHDRAWN: &str = "**Withdrawn.** It will not be posted.";

const HELP: &str = "**Commands:** `/diagnose [hint]` runs again, and `/diagnose --ref BRANCH_OR_TAG [hint]` reads other code. \
    `/bugsleuth ask QUESTION` gets a reply, `/bugsleuth wrong [WHY]` rejects the result, and `/bugsleuth remember TEXT` and \
    `/bugsleuth forget` keep notes for later runs. `/diagnose dismiss` removes this comment, and `/diagnose publish` posts a held result. \
    Settings are in `.github/bugsleuth.yml`.";

/// How a job stands that has no record. It is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// With the cause and the remedy, in our own words only.
    Failure(String),
    /// A failure after which the job goes on.
    Delay(String),
    /// The run waits for room under this cap.
    Waiting(CapScope),
    /// A maintainer has rejected the result, and another run follows.
    Rejected,
    Dismissed,
    /// A maintainer has let out what was held.
    Published,
    /// A command was carried out, and needs no word.
    Done,
    /// With the words that were not understood, if there were any.
    Help(Option<String>),
    NothingToPublish,
    NoteTooLong,
    TooManyNotes,
    NoNotesKept,
    /// Nothing was forgotten, so the notes are listed.
    Notes,
    /// The pull request has the change with this digest. `effect` is for comparing it with what is merged.
    Proposed {
        number: u64,
        digest: String,
        effect: Option<String>,
    },
    NotProposed(Refusal),
}

impl Status {
    /// Whether it tells how a run stands. The others answer a command, until the next one.
    pub fn is_of_a_run(&self) -> bool {
        matches!(self, Self::Failure(_) | Self::Rejected) || self.is_passing()
    }

    /// Whether it holds only while its job is unfinished.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Delay(_) | Self::Waiting(_))
    }

    pub fn withdraws(&self) -> bool {
        matches!(self, Self::Rejected | Self::Dismissed)
    }

    /// Whether it asks for our comment, even if that was dismissed.
    pub fn wants_a_comment(&self) -> bool {
        !matches!(self, Self::Dismissed | Self::Done)
    }

    /// In the first comment.
    pub fn line(&self, notes: &[Note], phrases: &Phrases) -> Option<String> {
        Some(match self {
            Self::Dismissed | Self::Published | Self::Done | Self::Proposed { .. } => return None,
            Self::NotProposed(refusal) => refusal.line(phrases),
            Self::Failure(cause) => phrases.fill(
                "**The latest run failed.** {} Comment `/diagnose` to run it again.",
                &[&phrases.translate(cause)],
            ),
            Self::Delay(cause) => phrases.fill(
                "**The latest run failed.** {} It will be tried again.",
                &[&phrases.translate(cause)],
            ),
            Self::Waiting(scope) => format!(
                "{} {}",
                capped(*scope, phrases),
                phrases.say("This run waits, and goes on by itself.")
            ),
            Self::Rejected => phrases
                .say("**Withdrawn.** A maintainer has rejected the result, and another run follows.")
                .into(),
            Self::Help(None) => help(phrases),
            Self::Help(Some(words)) => {
                let words = inert::code(&text::clip(words, 60));
                let mistake = phrases.fill("**The command was not understood** at {}.", &[&words]);
                format!("{mistake} {}", help(phrases))
            }
            Self::NothingToPublish => phrases
                .say("**There is nothing to publish.** No result is held for this issue.")
                .into(),
            Self::NoteTooLong => phrases.fill(
                "**The note was not stored.** It may have {} characters at most.",
                &[&MAX_NOTE_CHARS.to_string()],
            ),
            Self::TooManyNotes => phrases.fill(
                "**The note was not stored.** The repository has {} already, and `/bugsleuth forget` lists them.",
                &[&MAX_NOTES.to_string()],
            ),
            Self::NoNotesKept => phrases
                .say("**A workflow keeps no notes.** Put them under `notes` in `.github/bugsleuth.yml`.")
                .into(),
            Self::Notes => listed(notes, phrases),
        })
    }

    /// In place of the answer to a question.
    pub fn reply(&self, phrases: &Phrases) -> Option<String> {
        match self {
            Self::Failure(cause) => Some(render::no_answer(cause, phrases)),
            Self::Waiting(_) => self.line(&[], phrases),
            _ => None,
        }
    }
}

fn help(phrases: &Phrases) -> String {
    let fix = phrases
        .say("`/bugsleuth fix` opens a draft pull request with the change, where they allow it.");
    format!("{} {fix}", phrases.say(HELP))
}

pub fn pull_request(number: u64, is_current: bool, phrases: &Phrases) -> String {
    let number = format!("#{number}");
    match is_current {
        true => phrases.fill("**Pull request** {} has this change.", &[&number]),
        false => phrases.fill("**Pull request** {} has an earlier change.", &[&number]),
    }
}

pub fn capped(scope: CapScope, phrases: &Phrases) -> String {
    phrases.fill(
        "**No model was asked.** {} is reached. It starts anew at midnight UTC.",
        &[phrases.say(render::cap_name(scope))],
    )
}

fn listed(notes: &[Note], phrases: &Phrases) -> String {
    if notes.is_empty() {
        return phrases
            .say("**Nothing was forgotten.** The repository has no notes.")
            .into();
    }
    let item = |Note { id, statement, .. }: &Note| {
        let text = inert::text(&text::clip(&statement.text, 100));
        format!("\n- {id}, {}: {text}", inert::code(&statement.author))
    };
    let how = phrases.say("**Nothing was forgotten.** Give `/bugsleuth forget` the number of a note, words that only it has, or `all`.");
    format!("{how}\n{}", notes.iter().map(item).collect::<String>())
}
