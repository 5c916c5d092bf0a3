//! The database. Queries go through sqlx's `Any` driver and keep to SQL that SQLite and
//! PostgreSQL share; only the migrations are written for one of them.
//!
//! Nearly every change is one statement, so a replica that stalls holds no lock.

mod admission;
mod background;
mod conditions;
mod database;
mod decision;
mod drafts;
mod feedback;
mod groups;
mod inbox;
mod issues;
mod job;
mod lease;
mod listing;
mod open;
mod pace;
mod queue;
mod scores;
mod served;
mod spend;
mod teaching;
#[cfg(test)]
mod tests;
mod upkeep;

pub use self::background::BacklogIssue;
pub use self::database::{DAY_MS, Store, now};
use self::database::{after, millis, storable};
pub use self::decision::{Decision, DecisionKind};
pub use self::feedback::{GroupRow, StoredItem};
pub use self::groups::{GroupFilter, StoredGroup};
pub use self::inbox::{Inbox, Receipt};
pub use self::issues::LastRun;
pub use self::job::{
    Cause, CommandComment, CommandForm, Job, JobResult, Review, RunOutput, Step, Trigger,
};
pub use self::lease::{Lease, LeaseError};
pub use self::listing::{JobFilter, JobSummary, QueueDepth, State};
pub use self::open::Address;
pub use self::scores::{DaySpend, Score};
pub use self::spend::{Account, Cap, Caps, DailyCaps};
pub use self::teaching::{MAX_NOTES, Note};
