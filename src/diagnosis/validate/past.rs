//! Checks what a draft says of commits and earlier issues, and what its change would undo.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::quotes::Citation;
use crate::diagnosis::draft::Level;
use crate::diagnosis::patch::EditedFile;
use crate::diagnosis::signs::sign_in;
use crate::explore::Shown;
use crate::history::{
    self, EarlierIssue, Ending, Landed, NamedCommit, Past, Undoing, WholeChange, issue_path,
};
use crate::index::Codebase;
use crate::util::text;

const MAX_UNDONE: usize = 3;

/// All that a draft is checked against.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub codebase: &'a Codebase,
    pub past: &'a Past,
    /// Absent where we did not see the investigation.
    pub shown: Option<&'a Shown>,
}

/// A commit whose work a change would take back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    #[serde(flatten)]
    pub named: NamedCommit,
    pub purpose: Purpose,
    /// Otherwise the change only rewrites its lines, which is told of a security fix alone.
    pub is_reversed: bool,
}

/// By the commit's own message.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    SecurityFix,
    Fix,
    Other,
}

impl Facts<'_> {
    /// `lines` is how much of it must have been shown: one to name it, and two to have read it.
    fn commit(self, hash: &str, lines: u32) -> Result<(git2::Oid, Landed), String> {
        let hash = hash.trim().trim_matches('`');
        let hash = hash.strip_prefix("commit/").unwrap_or(hash);
        let found = (self.codebase.ancestors()).and_then(|ancestors| {
            let id = ancestors.by_hash(hash)?.id();
            Some((id, Landed::new(self.codebase, id)?))
        });
        let hash = text::clip(hash, 64);
        let (id, landed) =
            found.ok_or_else(|| format!("commit: {hash} is not in this code's history."))?;
        match self
            .shown
            .is_none_or(|shown| shown.contains(&landed.named.path(), lines))
        {
            true => Ok((id, landed)),
            false => Err(format!("commit: the investigator was never shown {hash}.")),
        }
    }

    pub(super) fn fix(self, hash: Option<&str>) -> Result<Landed, String> {
        let hash = hash.ok_or("commit: `already_fixed` needs the commit that fixed it.")?;
        Ok(self.commit(hash, 1)?.1)
    }

    pub(super) fn issue(&self, number: Option<u64>) -> Result<&EarlierIssue, String> {
        let number = number.ok_or("issue: `duplicate` needs the earlier issue's number.")?;
        let is_shown = self
            .shown
            .is_none_or(|shown| shown.contains(&issue_path(number), 1));
        (self.past.issue(number))
            .filter(|issue| is_shown && issue.ending != Ending::PullRequest)
            .ok_or_else(|| {
                format!("issue: {number} is none of the issues that the investigator was shown.")
            })
    }

    /// A guess that does not hold is dropped, since the diagnosis does not rest on it.
    pub(super) fn culprit(self, hash: &str, cited: &[Citation]) -> Option<Landed> {
        self.shown?;
        let (id, landed) = self.commit(hash, 2).ok()?;
        let is_touched = |Citation { place, quote_line }: &Citation| {
            let lines = (
                *quote_line,
                quote_line + place.quote.lines().skip(1).count() as u32,
            );
            let file = self.codebase.snapshot().find(&place.path);
            file.is_some_and(|file| history::has_touched(self.codebase, id, file, lines))
        };
        cited.iter().any(is_touched).then_some(landed)
    }
}

pub(super) fn undone(
    codebase: &Codebase,
    edited: &EditedFile,
    whole: &WholeChange,
) -> Option<Vec<Undone>> {
    let (ancestors, file) = (
        codebase.ancestors()?,
        codebase.snapshot().find(&edited.path)?,
    );
    let found = history::undone_by(codebase, file, edited.old.as_deref()?, &edited.new, whole);
    let undone = found.into_iter().filter_map(|(id, undoing)| {
        let purpose = Purpose::of(&ancestors.describe(id)?.1);
        let is_reversed = undoing == Undoing::Reverses;
        let named = NamedCommit::new(ancestors, id)?;
        (is_reversed || purpose == Purpose::SecurityFix).then_some(Undone {
            named,
            purpose,
            is_reversed,
        })
    });
    let mut undone: Vec<_> = undone.collect();
    undone.sort_by_key(|it| it.purpose as u8);
    undone.truncate(MAX_UNDONE);
    Some(undone)
}

impl Purpose {
    fn of(message: &str) -> Self {
        static WORDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [
                r"(?i-u)\b(security|unsanitized|sanitiz\w+ (user|input|html)|timing attack)\b",
                r"(?i-u)\b(\w*fix(e[sd]|ing)?|bugs?|prevent\w*|avoid\w*|guard\w*|crash\w*|regression|correct(ed|s|ly)?|clos(es?|ed) #|resolve[sd]? #)\b",
            ]
            .map(|pattern| Regex::new(pattern).unwrap())
        });
        // A squashed feature lists every small commit that went into it.
        let own_words = message.split("\n* ").next().unwrap_or_default();
        let subject = message.lines().next().unwrap_or_default();
        // A new feature's message may well say what it is not vulnerable to.
        let telling = if WORDS[1].is_match(subject) {
            own_words
        } else {
            subject
        };
        if WORDS[0].is_match(subject) || sign_in(telling).is_some() {
            Self::SecurityFix
        } else if WORDS[1].is_match(own_words) {
            Self::Fix
        } else {
            Self::Other
        }
    }
}

impl Undone {
    pub(super) fn raise(&self, risk: Level) -> Level {
        match (self.purpose, risk) {
            (Purpose::Other, Level::Low) => Level::Medium,
            _ => Level::High,
        }
    }

    /// The warning, with places for the commit and its subject.
    pub fn phrase(&self) -> &'static str {
        match (self.purpose, self.is_reversed) {
            (Purpose::SecurityFix, false) => "It rewrites lines of the security fix {}, “{}”.",
            (Purpose::SecurityFix, true) => "It undoes work of the security fix {}, “{}”.",
            (Purpose::Fix, _) => "It undoes work of the fix {}, “{}”.",
            (Purpose::Other, _) => "It undoes work of the commit {}, “{}”.",
        }
    }
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let values = [self.named.short_hash(), &self.named.subject, ""];
        (self.phrase().split("{}").zip(values))
            .try_for_each(|(words, value)| write!(f, "{words}{value}"))
    }
}
