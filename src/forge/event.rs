//! What a forge tells us has happened.

use super::issue::{Comment, User};
use super::repository::{Grant, RepositoryRef};

pub enum Delivery {
    OnIssue(Vec<Event>),
    IssueDeleted {
        repository_id: u64,
        issue: u64,
    },
    /// Other people may now be able to read it, or it can be written to again.
    RepositoryChanged {
        repository_id: u64,
    },
    /// The bot has been given these repositories.
    Added(Vec<RepositoryRef>),
    /// The bot has lost the repositories with these ids or, with none named, all of the grant.
    Removed {
        grant: Grant,
        repositories: Option<Vec<u64>>,
    },
    /// It is well-formed and of no use to us, for this reason.
    Ignored(&'static str),
}

/// Something that happened on an issue, never on a pull request.
pub struct Event {
    /// Where the forge can tell of it in more than one way. Otherwise its delivery's id serves.
    pub id: Option<String>,
    pub repository: RepositoryRef,
    pub issue: u64,
    pub author: Option<User>,
    pub sender: Option<User>,
    pub kind: EventKind,
    /// When it happened, where the forge says. A missed delivery comes much later.
    pub at: Option<jiff::Timestamp>,
}

pub enum EventKind {
    /// With these labels and this issue type.
    Opened(Vec<String>),
    /// With the labels that were added.
    Labeled(Vec<String>),
    Typed(Vec<String>),
    Commented(Comment),
    /// The issue or one of its comments.
    Edited,
    Closed,
    /// With the labels and the issue type that it has.
    Reopened(Vec<String>),
}
