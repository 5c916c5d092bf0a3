//! The one comment: a marker, a result, and a status line. Beside it, one reply to each question.
//!
//! The comment itself is the record of what it holds, so a diagnosis is safe from a later
//! failure even when the database has been lost.

use serde::{Deserialize, Serialize};

use crate::diagnosis::Record;
use crate::render::Phrases;
use crate::render::{self, Venue};
use crate::store::{Cause, Trigger};

const MARKER: &str = "<!-- bugsleuth -->";
const DIAGNOSIS_MARKER: &str = "<!-- bugsleuth:diagnosis -->";
/// Always written, and found from the end, since a result may quote the same text.
const STATUS_MARKER: &str = "<!-- bugsleuth:status -->";

const REPLY_MARKER: &str = "<!-- bugsleuth:reply ";
const UNCONFIRMED: &str = "**Unconfirmed.** A later run reached no diagnosis.";

/// What a run has to say, in Markdown. Stored before it is posted.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Diagnosis(String),
    /// An inconclusive run, or one without a model.
    Suspects(String),
    /// Cause and remedy, in our own words only.
    Failure(String),
    /// Only a status line, such as the help.
    Notice(String),
    /// A failure after which the job goes on.
    Delay(String),
    /// No model was asked, because the cap of this name is reached.
    Capped {
        suspects: String,
        cap: String,
        /// Whether the job waits for room.
        #[serde(default)]
        waits: bool,
    },
    /// A maintainer has rejected the result, and another run follows.
    Withdrawn,
    /// To the question in the comment with this id.
    Reply {
        question: u64,
        text: String,
        /// What it changes in the first comment.
        revised: Option<Box<Answer>>,
    },
}

/// Which of our comments on an issue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Result,
    ReplyTo(u64),
}

impl Slot {
    /// Anyone can write a marker, so the author must be checked as well.
    pub fn marked_in(body: &str) -> Option<Self> {
        if body.starts_with(MARKER) {
            return Some(Self::Result);
        }
        let (question, _) = body.strip_prefix(REPLY_MARKER)?.split_once(" -->")?;
        question.parse().ok().map(Self::ReplyTo)
    }

    pub fn for_trigger(trigger: &Trigger) -> Self {
        let question = trigger
            .command
            .as_ref()
            .filter(|_| trigger.cause == Cause::Question);
        question.map_or(Self::Result, |command| Self::ReplyTo(command.comment_id))
    }
}

impl Answer {
    pub fn for_run(slot: Slot, record: &Record) -> Self {
        match slot {
            Slot::Result => Self::from_record(record),
            Slot::ReplyTo(question) => Self::Reply {
                question,
                text: render::reply(record),
                revised: record
                    .is_a_result()
                    .then(|| Self::from_record(record).into()),
            },
        }
    }

    /// For a run that has met a cap, and waits.
    pub fn for_wait(slot: Slot, record: &Record) -> Self {
        let cap = record.cap().map_or("", render::cap_name);
        match slot {
            Slot::Result => Self::Capped {
                suspects: String::new(),
                cap: cap.into(),
                waits: true,
            },
            Slot::ReplyTo(question) => Self::Reply {
                question,
                text: cap_notice(cap, true, &Phrases::new(record.policy.language.as_deref())),
                revised: None,
            },
        }
    }

    pub fn for_failure(slot: Slot, cause: &str, phrases: &Phrases) -> Self {
        match slot {
            Slot::Result => Self::Failure(cause.into()),
            Slot::ReplyTo(question) => Self::Reply {
                question,
                text: render::no_answer(cause, phrases),
                revised: None,
            },
        }
    }

    pub fn slot(&self) -> Slot {
        match self {
            Self::Reply { question, .. } => Slot::ReplyTo(*question),
            _ => Slot::Result,
        }
    }

    /// What it puts into the first comment.
    pub fn for_first_comment(&self) -> Option<&Self> {
        match self {
            Self::Reply { revised, .. } => revised.as_deref(),
            _ => Some(self),
        }
    }

    pub fn from_record(record: &Record) -> Self {
        let markdown = render::markdown(record, Venue::Issue);
        match record.cap() {
            Some(scope) => Self::Capped {
                suspects: markdown,
                cap: render::cap_name(scope).into(),
                waits: false,
            },
            None if record.diagnosis().is_some() => Self::Diagnosis(markdown),
            None => Self::Suspects(markdown),
        }
    }

    /// As it would stand in a comment of its own.
    pub fn to_markdown(&self) -> String {
        without_markers(&compose(None, self, &Phrases::default()))
    }
}

/// What a reader sees of our comment.
pub fn without_markers(body: &str) -> String {
    let is_marker = |block: &&str| {
        [MARKER, DIAGNOSIS_MARKER, STATUS_MARKER].contains(block)
            || Slot::marked_in(block).is_some()
    };
    body.split("\n\n")
        .filter(|block| !is_marker(block))
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn holds_diagnosis(body: &str) -> bool {
    result_in(body).starts_with(DIAGNOSIS_MARKER)
}

/// The new body, given the present one if there is a comment already.
pub fn compose(present: Option<&str>, answer: &Answer, phrases: &Phrases) -> String {
    let earlier = present.map(result_in).unwrap_or_default();
    let unconfirmed = phrases.say(UNCONFIRMED);
    let (result, status) = match answer {
        Answer::Diagnosis(text) => (format!("{DIAGNOSIS_MARKER}\n\n{text}"), String::new()),
        Answer::Suspects(_) if earlier.starts_with(DIAGNOSIS_MARKER) => {
            (earlier.to_owned(), unconfirmed.to_owned())
        }
        Answer::Suspects(text) => (text.clone(), String::new()),
        Answer::Failure(cause) => (
            earlier.to_owned(),
            phrases.fill(
                "**The latest run failed.** {} Comment `/diagnose` to run it again.",
                &[&phrases.translate(cause)],
            ),
        ),
        Answer::Notice(notice) => (earlier.to_owned(), phrases.translate(notice)),
        Answer::Delay(cause) => (
            earlier.to_owned(),
            phrases.fill(
                "**The latest run failed.** {} It will be tried again.",
                &[&phrases.translate(cause)],
            ),
        ),
        Answer::Capped {
            suspects,
            cap,
            waits,
        } => (
            if earlier.is_empty() {
                suspects
            } else {
                earlier
            }
            .to_owned(),
            cap_notice(cap, *waits, phrases),
        ),
        Answer::Withdrawn => (
            String::new(),
            phrases
                .say(
                    "**Withdrawn.** A maintainer has rejected the result, and another run follows.",
                )
                .into(),
        ),
        Answer::Reply { question, text, .. } => {
            return format!(
                "{REPLY_MARKER}{question} -->\n\n{}",
                phrases.say(text).trim()
            );
        }
    };
    // The doubt belongs to the diagnosis, and so stays for as long as that does.
    let earlier_status = present.and_then(|body| Some(body.rsplit_once(STATUS_MARKER)?.1));
    let is_doubted = earlier_status
        .is_some_and(|earlier| earlier.contains(UNCONFIRMED) || earlier.contains(unconfirmed));
    let keeps_doubt = is_doubted
        && !matches!(
            answer,
            Answer::Diagnosis(_) | Answer::Suspects(_) | Answer::Withdrawn
        );
    let parts = [
        MARKER,
        result.trim(),
        STATUS_MARKER,
        if keeps_doubt { unconfirmed } else { "" },
        &status,
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn cap_notice(cap: &str, waits: bool, phrases: &Phrases) -> String {
    let notice = phrases.fill(
        "**No model was asked.** {} is reached. It starts anew at midnight UTC.",
        &[phrases.say(cap)],
    );
    if waits {
        format!(
            "{notice} {}",
            phrases.say("This run waits, and goes on by itself.")
        )
    } else {
        notice
    }
}

pub fn result_in(body: &str) -> &str {
    let body = body.strip_prefix(MARKER).unwrap_or(body);
    body.rsplit_once(STATUS_MARKER)
        .map_or(body, |(result, _)| result)
        .trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compose(present: Option<&str>, answer: &Answer) -> String {
        super::compose(present, answer, &Phrases::default())
    }

    fn is_marked(body: &str) -> bool {
        Slot::marked_in(body) == Some(Slot::Result)
    }

    fn after(answers: &[Answer]) -> String {
        let step = |body: Option<String>, answer| Some(compose(body.as_deref(), answer));
        answers.iter().fold(None, step).unwrap()
    }

    fn diagnosis(text: &str) -> Answer {
        Answer::Diagnosis(text.into())
    }

    fn suspects(text: &str) -> Answer {
        Answer::Suspects(text.into())
    }

    fn failure(text: &str) -> Answer {
        Answer::Failure(text.into())
    }

    #[test]
    fn failures_change_only_the_status_line() {
        let text = format!("Cause.\n\n```\n{STATUS_MARKER}\n```\n\nFooter.");
        let body = after(&[diagnosis(&text), failure("First."), failure("Second.")]);
        let status = "**The latest run failed.** Second. Comment `/diagnose` to run it again.";
        assert_eq!(body, format!("{}\n\n{status}", after(&[diagnosis(&text)])));
    }

    #[test]
    fn only_a_diagnosis_replaces_a_diagnosis() {
        let kept = after(&[diagnosis("Cause."), failure("Down."), suspects("Guess.")]);
        assert_eq!(
            kept,
            format!("{}\n\n{UNCONFIRMED}", after(&[diagnosis("Cause.")]))
        );
        assert_eq!(
            compose(Some(&kept), &diagnosis("New.")),
            after(&[diagnosis("New.")])
        );
        assert_eq!(
            after(&[suspects("A."), failure("Down."), suspects("B.")]),
            after(&[suspects("B.")])
        );
    }

    #[test]
    fn a_comment_saved_from_the_browser_keeps_its_diagnosis() {
        let edited = after(&[diagnosis("Cause."), failure("Down.")]).replace('\n', "\r\n");
        let body = compose(Some(&edited), &suspects("Guess."));
        assert!(body.contains("Cause.") && !body.contains("Guess.") && !body.contains("Down."));
    }

    #[test]
    fn whatever_people_make_of_our_comment_a_second_write_changes_nothing() {
        crate::util::testing::for_mangled(
            500,
            &after(&[diagnosis("Cause."), failure("Down.")]),
            |body| {
                for answer in [diagnosis("New."), suspects("Guess."), failure("Again.")] {
                    let once = compose(Some(body), &answer);
                    assert!(is_marked(&once) && compose(Some(&once), &answer) == once);
                }
            },
        );
    }

    #[test]
    fn a_doubted_diagnosis_stays_unconfirmed_through_a_failure() {
        let body = after(&[diagnosis("Cause."), suspects("Guess."), failure("Down.")]);
        assert!(body.contains(UNCONFIRMED) && body.contains("Down."));
    }
}
