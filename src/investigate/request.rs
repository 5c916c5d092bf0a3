//! What an investigation is asked to do. Callers differ only in how they fill it.

use async_trait::async_trait;

use super::code::Code;
use super::error::RunError;
use super::hooks::{Hooks, NoHooks};
use super::ledger::Payer;
use crate::diagnosis::Policy;
use crate::explore::Exploration;
use crate::history::{EarlierIssue, Words};
use crate::prove::Plan;
use crate::repo::web::WebPages;
use crate::report::Report;
use crate::util::progress::Progress;

pub struct Request<'a> {
    pub report: Report,
    pub code: &'a Code,
    pub policy: Policy,
    /// The base of the record's links.
    pub web: Option<WebPages>,
    /// How the repository runs its tests. That alone runs nothing.
    pub test: Option<Plan>,
    /// With none, the report is in no tracker.
    pub issues: Option<Box<dyn EarlierIssues + 'a>>,
    pub payer: Payer<'a>,
    pub start: Start,
    pub hooks: &'a dyn Hooks,
    pub progress: Progress,
}

/// The issues that came before the report's own.
#[async_trait]
pub trait EarlierIssues: Send + Sync {
    fn own_number(&self) -> u64;

    /// It may hold some that are gone by now.
    async fn words(&self) -> Result<Vec<(u64, Words)>, RunError>;

    /// As it is now, or `None` if it is gone or is not an earlier one.
    async fn read(&self, number: u64, policy: &Policy) -> Result<Option<EarlierIssue>, RunError>;
}

pub enum Start {
    Afresh,
    /// From what an earlier attempt has paid for, if its commit can still be read.
    Resume(Box<Exploration>),
    /// From a write-up in Markdown that something else has made.
    WriteUp(String),
}

impl<'a> Request<'a> {
    /// A fresh run that the person at the terminal pays for, with no output on the way.
    pub fn new(report: Report, code: &'a Code, policy: Policy) -> Self {
        Self {
            report,
            code,
            policy,
            web: None,
            test: None,
            issues: None,
            payer: Payer::User,
            start: Start::Afresh,
            hooks: &NoHooks,
            progress: Progress::hidden(),
        }
    }
}

impl Start {
    pub fn from_checkpoint(checkpoint: Option<Exploration>) -> Self {
        checkpoint.map_or(Self::Afresh, |exploration| Self::Resume(exploration.into()))
    }

    /// The commit that an earlier attempt explored.
    pub(super) fn commit(&self) -> Option<&str> {
        match self {
            Self::Resume(exploration) => exploration.commit.as_deref(),
            _ => None,
        }
    }
}
