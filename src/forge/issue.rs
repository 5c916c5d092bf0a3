//! Issues and their comments.

use std::path::Path;

use anyhow::Context;
use jiff::Timestamp;

use super::attachments::Attachment;
use crate::repo::fix::{self, Fix};

#[derive(Clone, Debug)]
pub struct User {
    pub login: String,
    pub is_bot: bool,
}

#[derive(Clone)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    /// Attached beside the text. Those that the text links to are not among them.
    pub files: Vec<Attachment>,
    pub author: User,
    pub created_at: Option<Timestamp>,
    pub changed_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    pub labels: Vec<String>,
    /// Its issue type, such as `Bug`.
    pub type_name: Option<String>,
    pub state: IssueState,
    pub is_locked: bool,
    pub is_assigned: bool,
    pub is_pull_request: bool,
    /// Whether it has been transferred to another repository.
    pub has_moved: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IssueState {
    Open,
    Closed,
    ClosedAsDuplicate,
    ClosedAsNotPlanned,
}

#[derive(Clone, Copy)]
pub enum IssueFilter<'a> {
    Open,
    /// Open or closed, with the label in any letter case.
    Labelled(&'a str),
    /// Open or closed. Editing, locking, closing and a comment each count as a change.
    ChangedSince(Timestamp),
    ClosedWithLabel(&'a str),
    ClosedWithType(&'a str),
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: User,
    pub text: String,
    /// Attached beside the text. Those that the text links to are not among them.
    pub files: Vec<Attachment>,
    pub created_at: Option<Timestamp>,
    /// When it was written or last edited.
    pub changed_at: Option<jiff::Timestamp>,
}

#[derive(Clone, Copy)]
pub enum Reaction {
    Eyes,
    Rocket,
    Confused,
    ThumbsDown,
}

impl Reaction {
    /// In the API of every forge so far.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Eyes => "eyes",
            Self::Rocket => "rocket",
            Self::Confused => "confused",
            Self::ThumbsDown => "-1",
        }
    }
}

/// What closed an issue.
#[derive(Clone, Default)]
pub struct Closing {
    /// On the default branch: the fix itself, or the last commit that its pull request put there.
    pub commit: Option<String>,
    pub pull_request: Option<PullRequest>,
    /// What the issue was called at first, if it has been renamed.
    pub first_title: Option<String>,
}

#[derive(Clone)]
pub struct PullRequest {
    pub number: u64,
    /// How many commits it put on the branch's first-parent line.
    pub landed_commits: usize,
}

impl Issue {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| is_same_label(label, name))
    }
}

pub fn is_same_label(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// From each time that a label was put on, oldest first, with whether it was by us.
pub(super) fn last_put_on_by_us(additions: impl Iterator<Item = (String, bool)>) -> Vec<String> {
    let last: std::collections::BTreeMap<_, _> = additions.collect();
    let ours = last.into_iter().filter(|&(_, is_ours)| is_ours);
    ours.map(|(label, _)| label).collect()
}

impl Closing {
    /// The change that closed the issue, by the forge's word or else by a commit's own. Blocks.
    pub fn fix(&self, mirror: &Path, issue: u64) -> anyhow::Result<Fix> {
        let commit = self
            .commit
            .clone()
            .or_else(|| fix::announced(mirror, issue));
        let count = self
            .pull_request
            .as_ref()
            .map_or(1, |pull| pull.landed_commits);
        Fix::read(
            mirror,
            &commit.context("no commit closed the issue")?,
            count,
        )
    }
}

/// An issue as it is now, or as it was written.
pub struct IssueText<'a> {
    pub number: u64,
    pub author: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub files: &'a [Attachment],
    pub comments: Vec<Comment>,
}

impl<'a> IssueText<'a> {
    pub fn new(issue: &'a Issue, comments: Vec<Comment>) -> Self {
        Self {
            number: issue.number,
            author: &issue.author.login,
            title: &issue.title,
            body: &issue.body,
            files: &issue.files,
            comments,
        }
    }
}
