//! The items and groups that last in the database, where `serve` shows them and people correct them.

mod carry;
mod decide;
mod figures;
mod rows;
mod watch;

pub use self::carry::carry_over;
pub use self::decide::{Choice, Refusal, decide, undo};
pub use self::figures::{load, refresh, totals};
pub use self::rows::{change, entries};
pub use self::watch::{Inbox, Scope};
