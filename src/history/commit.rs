//! A commit as people and models are told of it. Its author is never named.

use std::fmt;
use std::sync::LazyLock;

use git2::Oid;
use jiff::civil::Date;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::index::Codebase;
use crate::repo::ancestors::Ancestors;
use crate::util::{secrets, text};

const MAX_SUBJECT_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedCommit {
    pub commit: String,
    pub date: Date,
    #[serde(default)]
    pub subject: String,
}

/// A commit, and how it has reached its users. It is stored, and is also in the JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    #[serde(flatten)]
    pub named: NamedCommit,
    /// Those of today's files that it changed.
    pub files: Vec<String>,
    pub pull_request: Option<u64>,
    /// The first that has it.
    pub release: Option<String>,
    /// Whether there are releases, and none has it.
    pub is_unreleased: bool,
}

impl NamedCommit {
    pub fn new(ancestors: Ancestors, id: Oid) -> Option<Self> {
        let (seconds, message) = ancestors.describe(id)?;
        let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
        let subject = secrets::withhold(text::one_line(subject(&message)));
        Some(Self {
            commit: id.to_string(),
            date: time.to_zoned_datetime(jiff::tz::TimeZone::UTC).date(),
            subject: text::clip(&subject, MAX_SUBJECT_CHARS).into(),
        })
    }

    pub fn short_hash(&self) -> &str {
        self.commit.get(..7).unwrap_or(&self.commit)
    }

    /// Under this name its lines count as shown: the first once it is named, and more once it is read.
    pub fn path(&self) -> String {
        format!("commit/{}", self.commit)
    }
}

impl fmt::Display for NamedCommit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.short_hash(), self.date, self.subject)
    }
}

impl Landed {
    /// With no release yet, since the tags are another's to list.
    pub fn new(codebase: &Codebase, id: Oid) -> Option<Self> {
        let ancestors = codebase.ancestors()?;
        let mut named = NamedCommit::new(ancestors, id)?;
        let number_in = |id| pull_request_in(ancestors.describe(id)?.1.lines().next()?);
        let pull_request = number_in(id).or_else(|| number_in(ancestors.landing(id)?));
        if let Some(rest) =
            pull_request.and_then(|it| named.subject.strip_suffix(&format!("(#{it})")))
        {
            named.subject = rest.trim_end().into();
        }
        let paths = ancestors
            .get(id)
            .into_iter()
            .flat_map(|it| ancestors.paths(it));
        let files = paths.filter(|path| codebase.snapshot().find(path).is_some());
        Some(Self {
            named,
            files: files.map(Into::into).collect(),
            pull_request,
            release: None,
            is_unreleased: false,
        })
    }
}

/// Of a merge, the title of what was merged: its own first line names a person's branch.
fn subject(message: &str) -> &str {
    let mut lines = message.lines().filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default();
    match first.strip_prefix("Merge pull request ") {
        Some(rest) => (rest
            .strip_prefix('\'')
            .and_then(|rest| rest.rsplit_once("' (#")))
        .map(|(title, _)| title)
        .or(lines.next())
        .unwrap_or("Merge pull request"),
        None => first,
    }
}

/// As a forge writes it when it merges or squashes.
fn pull_request_in(first_line: &str) -> Option<u64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^Merge pull request (?:'.*' \()?#([0-9]+)|\(#([0-9]+)\)\s*$").unwrap()
    });
    let found = NUMBER.captures(first_line)?;
    found.get(1).or(found.get(2))?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forges_merge_gives_a_title_and_a_number_and_no_person() {
        for (message, title, number) in [
            (
                "Merge pull request #7 from who/fix\n\nRound up",
                "Round up",
                Some(7),
            ),
            (
                "Merge pull request 'It's up' (#8) from fix into main\n\nReviewed-on: x",
                "It's up",
                Some(8),
            ),
            ("Round up (#9)\n\nMore", "Round up (#9)", Some(9)),
            ("Fixed #10 -- Rounded up.", "Fixed #10 -- Rounded up.", None),
        ] {
            let first_line = message.lines().next().unwrap();
            assert_eq!(
                (subject(message), pull_request_in(first_line)),
                (title, number)
            );
        }
    }
}
