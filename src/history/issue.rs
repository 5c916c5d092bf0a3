//! An earlier issue of the same tracker, as anyone who reads this one may read it.

use std::sync::LazyLock;

use regex::Regex;

use super::commit::NamedCommit;
use crate::report::Report;

#[derive(Clone, Debug)]
pub struct EarlierIssue {
    pub number: u64,
    pub report: Report,
    pub ending: Ending,
    /// The hash of the commit that closed it, by the forge's word.
    pub closed_by: Option<String>,
    /// That commit or one that says so itself, if the code has it.
    pub fix: Option<NamedCommit>,
    /// What stands in our own comment there.
    pub our_result: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Ending {
    #[strum(to_string = "open")]
    Open,
    #[strum(to_string = "closed")]
    Closed,
    #[strum(to_string = "closed as a duplicate")]
    Duplicate,
    #[strum(to_string = "closed as not planned")]
    NotPlanned,
    #[strum(to_string = "a pull request")]
    PullRequest,
}

/// The name under which it is read, and counts as shown.
pub fn issue_path(number: u64) -> String {
    format!("issue/{number}")
}

/// The issues of its own tracker that a text refers to, as `#12`. A debugger numbers its frames so too.
pub fn numbers_in(text: &str) -> impl Iterator<Item = u64> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:[^\s#][ \t]+|\()#([1-9][0-9]{0,8})\b").unwrap());
    REFERENCE
        .captures_iter(text)
        .filter_map(|found| found[1].parse().ok())
}
