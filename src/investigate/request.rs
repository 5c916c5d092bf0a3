//! What an investigation is asked to do. Callers differ only in how they fill it.

use super::code::Code;
use super::hooks::{Hooks, NoHooks};
use super::ledger::Payer;
use crate::diagnosis::Policy;
use crate::explore::Exploration;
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
    pub payer: Payer<'a>,
    pub start: Start,
    pub hooks: &'a dyn Hooks,
    pub progress: Progress,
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
