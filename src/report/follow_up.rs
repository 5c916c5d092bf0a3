//! What has been said to the bot since the report was written, and what it has said itself.

use serde::{Deserialize, Serialize};

use crate::util::{secrets, text};

const MAX_CHARS: usize = 2_000;

/// It is stored with the record, so a field that is added needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FollowUp {
    /// The comments of the discussion whose authors are maintainers.
    pub from_maintainers: Vec<Statement>,
    /// What maintainers have asked the bot to remember about the repository.
    pub remembered: Vec<Statement>,
    pub rejections: Vec<Rejection>,
    /// What the last run asked the reporter.
    pub asked_of_reporter: Option<String>,
    /// The maintainers' earlier questions, oldest first.
    pub exchanges: Vec<Exchange>,
    /// With one, the run answers it instead of diagnosing anew.
    pub question: Option<Question>,
}

/// A maintainer's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub author: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    /// Its text may be empty.
    pub why: Statement,
    /// What was rejected, where it is still known: the cause on the first line, then the change.
    pub cause: Option<String>,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub question: String,
    pub answer: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// The result that it is about, if there is one.
    pub about: Option<EarlierResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierResult {
    pub text: String,
    /// The cause first.
    pub places: Vec<Place>,
}

/// Lines that an earlier result named. They may have moved since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub lines: (u32, u32),
    /// Empty where only a link is left of them.
    pub quote: String,
}

impl FollowUp {
    /// Drops what we have said earlier wherever it names a file that may no longer be read. It may
    /// quote that file, or retell it.
    pub fn forget_hidden(&mut self, is_hidden: impl Fn(&str) -> bool) {
        let names_one = |text: &str| {
            let words = text.split(|c: char| c.is_whitespace() || "`'\"()[]<>:,#".contains(c));
            let mut paths = words
                .map(|word| word.trim_end_matches('.'))
                .filter(|word| word.contains(['/', '.']));
            // A diff puts a letter before each path.
            paths.any(|path| is_hidden(path) || path.strip_prefix("b/").is_some_and(&is_hidden))
        };
        if let Some(question) = &mut self.question {
            question.about.take_if(|about| {
                names_one(&about.text) || about.places.iter().any(|place| is_hidden(&place.path))
            });
        }
        self.exchanges
            .retain(|exchange| !names_one(&exchange.answer));
        for rejection in &mut self.rejections {
            let is_placed = rejection
                .place
                .take_if(|place| is_hidden(&place.path))
                .is_some();
            rejection
                .cause
                .take_if(|cause| is_placed || names_one(cause));
        }
    }
}

impl Statement {
    pub fn new(author: &str, text: &str) -> Self {
        Self {
            author: text::one_line(author),
            text: for_a_prompt(text),
        }
    }
}

impl Question {
    pub fn new(text: &str, about: Option<EarlierResult>) -> Self {
        Self {
            text: for_a_prompt(text),
            about,
        }
    }
}

impl Exchange {
    pub fn new(question: &str, answer: &str) -> Self {
        Self {
            question: for_a_prompt(question),
            answer: for_a_prompt(answer),
        }
    }
}

fn for_a_prompt(foreign: &str) -> String {
    text::clip(secrets::withhold(text::plain(foreign)).trim(), MAX_CHARS).into()
}
