//! The database. Queries go through sqlx's `Any` driver and keep to SQL that SQLite and
//! PostgreSQL share; only some migrations are written for one of them.
//!
//! Nearly every change is one statement, so a replica that stalls holds no lock.

mod admission;
mod background;
mod comments;
mod conditions;
mod database;
mod decision;
mod drafts;
mod gaps;
pub mod inbox;
mod intake;
mod issue_key;
mod issues;
mod job;
mod lease;
mod listing;
mod notices;
mod open;
mod pace;
mod queue;
mod scores;
mod served;
mod spend;
mod sqlite_file;
mod teaching;
#[cfg(test)]
mod tests;
mod upkeep;

pub use self::background::BacklogIssue;
pub use self::comments::Looks;
pub use self::database::{DAY_MS, Store, now};
use self::database::{after, millis, storable};
pub use self::decision::{Decision, DecisionKind, Exposure, Review};
pub use self::drafts::{Pile, StoredDraft};
pub use self::intake::{Intake, Receipt};
pub use self::issue_key::IssueKey;
pub use self::issues::LastRun;
pub use self::job::{Job, JobResult, Step};
pub use self::lease::{Lease, LeaseError};
pub use self::listing::{Attention, JobFilter, JobSummary, QueueDepth, State};
pub use self::notices::{DueNotice, News, Notice};
pub use self::open::Address;
pub use self::scores::{DaySpend, Score};
pub use self::spend::{Account, Cap, Caps, DailyCaps};
pub use self::sqlite_file::back_up;
pub use self::teaching::{MAX_NOTES, Note};
