//! The one comment: a marker, a result, and a status line.
//!
//! The comment itself is the record of what it holds, so a diagnosis is safe from a later
//! failure even when the database has been lost.

use serde::{Deserialize, Serialize};

use crate::diagnosis::Record;
use crate::render::{self, Venue};

const MARKER: &str = "<!-- bugsleuth -->";
const DIAGNOSIS_MARKER: &str = "<!-- bugsleuth:diagnosis -->";
/// Always written, and found from the end, since a result may quote the same text.
const STATUS_MARKER: &str = "<!-- bugsleuth:status -->";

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
    },
}

impl Answer {
    pub fn from_record(record: &Record) -> Self {
        let markdown = render::markdown(record, Venue::Issue);
        match record.cap() {
            Some(scope) => Self::Capped {
                suspects: markdown,
                cap: render::cap_name(scope).into(),
            },
            None if record.diagnosis().is_some() => Self::Diagnosis(markdown),
            None => Self::Suspects(markdown),
        }
    }

    /// As it would stand in a comment of its own.
    pub fn to_markdown(&self) -> String {
        without_markers(&compose(None, self))
    }
}

/// What a reader sees of our comment.
pub fn without_markers(body: &str) -> String {
    let is_marker = |block: &&str| [MARKER, DIAGNOSIS_MARKER, STATUS_MARKER].contains(block);
    body.split("\n\n")
        .filter(|block| !is_marker(block))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Anyone can write the marker, so the author must be checked as well.
pub fn is_marked(body: &str) -> bool {
    body.starts_with(MARKER)
}

pub fn holds_diagnosis(body: &str) -> bool {
    result_in(body).starts_with(DIAGNOSIS_MARKER)
}

/// The new body, given the present one if there is a comment already.
pub fn compose(present: Option<&str>, answer: &Answer) -> String {
    let earlier = present.map(result_in).unwrap_or_default();
    let (result, status) = match answer {
        Answer::Diagnosis(text) => (format!("{DIAGNOSIS_MARKER}\n\n{text}"), String::new()),
        Answer::Suspects(_) if earlier.starts_with(DIAGNOSIS_MARKER) => {
            (earlier.to_owned(), UNCONFIRMED.to_owned())
        }
        Answer::Suspects(text) => (text.clone(), String::new()),
        Answer::Failure(cause) => (
            earlier.to_owned(),
            format!("**The latest run failed.** {cause} Comment `/diagnose` to run it again."),
        ),
        Answer::Notice(notice) => (earlier.to_owned(), notice.clone()),
        Answer::Delay(cause) => (
            earlier.to_owned(),
            format!("**The latest run failed.** {cause} It will be tried again."),
        ),
        Answer::Capped { suspects, cap } => (
            if earlier.is_empty() {
                suspects
            } else {
                earlier
            }
            .to_owned(),
            format!("**No model was asked.** {cap} is reached. It starts anew at midnight UTC."),
        ),
    };
    // The doubt belongs to the diagnosis, and so stays for as long as that does.
    let earlier_status = present.and_then(|body| Some(body.rsplit_once(STATUS_MARKER)?.1));
    let is_doubted = earlier_status.is_some_and(|earlier| earlier.contains(UNCONFIRMED));
    let keeps_doubt = is_doubted && !matches!(answer, Answer::Diagnosis(_) | Answer::Suspects(_));
    let parts = [
        MARKER,
        result.trim(),
        STATUS_MARKER,
        if keeps_doubt { UNCONFIRMED } else { "" },
        &status,
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn result_in(body: &str) -> &str {
    let body = body.strip_prefix(MARKER).unwrap_or(body);
    body.rsplit_once(STATUS_MARKER)
        .map_or(body, |(result, _)| result)
        .trim()
}

#[cfg(test)]
mod tests {
    use super::*;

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
