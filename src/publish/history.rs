//! What has happened on an issue, and what people have decided about it.

use super::basis::Basis;
use super::comment::{Posted, Slot};
use super::status::Status;
use crate::diagnosis::Record;
use crate::render::{self, Phrases, Venue};
use crate::store::{Exposure, Note, Review};
use crate::trigger::Cause;

#[derive(Default)]
pub struct History {
    /// In the order in which they were asked for, whenever they ended.
    pub entries: Vec<Entry>,
    /// Whether our comment should be there. If it is gone all the same, someone wants silence.
    pub has_spoken: bool,
    /// A comment whose deletion may still land. It must go, or what is written into it could vanish.
    pub doomed: Option<u64>,
    /// Whether the thread tells of a held result that nobody has kept.
    pub is_held: bool,
    /// Whether a result from before the entries had signs of a vulnerability. Its comment may be gone.
    pub had_sign: bool,
    /// Whether this is the issue on which maintainers learn that results rest on private code.
    pub tells_of_private_code: bool,
    /// The repository's, where an entry lists them.
    pub notes: Vec<Note>,
}

/// What one job has contributed.
pub struct Entry {
    pub id: i64,
    pub slot: Slot,
    pub asker: Asker,
    pub content: Content,
    /// Whether the reporter's answer started it.
    pub follows_reporter: bool,
    /// Whether it began by rejecting or dismissing all that came before it.
    pub withdraws: bool,
    pub is_withdrawn: bool,
    pub review: Option<Review>,
    /// Why it has been held. That lasts though the label that gave the reason is taken off.
    pub held_for: Option<String>,
    pub exposure: Exposure,
    /// Whether the forge has confirmed a comment with this content.
    pub is_written: bool,
    pub posted_at: Option<jiff::Timestamp>,
}

/// Who waits for a word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Asker {
    /// An issue template, a bot, or someone below the triage role.
    Stranger,
    /// A maintainer, with a label.
    Maintainer,
    Command,
    /// With a backlog or through triage, so nobody on the issue has asked.
    Operator,
}

#[derive(Clone)]
pub enum Content {
    Run(Box<Record>),
    /// A result of which only the text is left.
    Text(Posted),
    Status(Status),
}

impl Asker {
    pub fn new(cause: Cause, by_maintainer: bool) -> Self {
        match cause {
            _ if cause.is_command() => Self::Command,
            _ if cause.is_background() => Self::Operator,
            _ if by_maintainer => Self::Maintainer,
            _ => Self::Stranger,
        }
    }
}

impl Entry {
    /// One about which nothing has been decided or written.
    pub fn new(slot: Slot, asker: Asker, content: Content) -> Self {
        Self {
            id: 0,
            slot,
            asker,
            content,
            follows_reporter: false,
            withdraws: false,
            is_withdrawn: false,
            review: None,
            held_for: None,
            exposure: Exposure::Never,
            is_written: false,
            posted_at: None,
        }
    }
}

impl From<Record> for Content {
    fn from(record: Record) -> Self {
        Self::Run(record.into())
    }
}

impl Content {
    /// A result that a release kept only as text, of code in a folder that nobody can name now.
    pub fn from_old_text(markdown: &str) -> Self {
        Self::Text(Posted {
            text: markdown.into(),
            is_diagnosis: markdown.contains("**Likely cause:**"),
            basis: Basis::of_text(markdown, Some("folder")),
        })
    }

    /// A status rests on no code.
    pub fn basis(&self) -> Option<Basis> {
        match self {
            Self::Run(record) => Some(Basis::of_record(record)),
            Self::Text(posted) => Some(posted.basis.clone()),
            Self::Status(_) => None,
        }
    }

    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Run(record) => Some(record),
            _ => None,
        }
    }

    /// Whether it is a result on the report, and not only an answer or a status.
    pub fn is_result(&self) -> bool {
        match self {
            Self::Run(record) => record.is_a_result(),
            Self::Text(_) => true,
            Self::Status(_) => false,
        }
    }

    pub fn is_diagnosis(&self) -> bool {
        match self {
            Self::Run(record) => record.diagnosis().is_some(),
            Self::Text(posted) => posted.is_diagnosis,
            Self::Status(_) => false,
        }
    }

    /// All of it, for the operator, whether or not it may be posted.
    pub fn to_markdown(&self) -> String {
        match self {
            Self::Run(record) if record.report.follow_up.question.is_some() => {
                render::reply(record)
            }
            Self::Run(record) => render::markdown(record, Venue::Issue),
            Self::Text(posted) => posted.text.clone(),
            Self::Status(status) => status.line(&[], &Phrases::default()).unwrap_or_default(),
        }
    }
}
