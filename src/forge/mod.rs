//! Where repositories and their issues are hosted. Apart from the settings and `setup`, the
//! crate sees only the types and traits here; what is particular to one forge lies in its folder.

mod attachments;
mod audience;
mod ci;
mod error;
mod event;
mod evidence;
pub mod gitea;
pub mod github;
mod issue;
mod pulls;
mod report;
mod repository;
mod rest;
mod service;
mod signed;
mod site;

pub use self::attachments::{Attachment, Unread};
pub use self::audience::{Audience, Circle};
pub use self::ci::{CiRun, JobLog};
pub use self::error::{ForgeError, ForgeErrorKind};
pub use self::event::{Delivery, Event, EventKind};
pub use self::evidence::evidence;
pub use self::issue::{
    Closing, Comment, Issue, IssueFilter, IssueState, IssueText, PullRequest, Reaction, User,
    is_same_label,
};
pub use self::pulls::{Draft, Pull, Pulls};
pub use self::report::read_report;
pub use self::repository::{
    CONFIG_FOLDERS, FileContent, Grant, Permission, Repository, RepositoryInfo, RepositoryRef,
};
pub use self::service::{
    Check, DeliveryError, Finding, Forge, Gap, IsServed, Missed, MissedDelivery, Reading, Scope,
    Webhook,
};
pub use self::site::{RepositoryName, Site};
