//! The commits, releases, dependencies and earlier issues that bear on a report. Nothing here knows
//! a model or a forge.

mod blame;
mod commit;
mod dependencies;
mod hidden;
mod issue;
mod past;
mod release;
mod show;
#[cfg(test)]
mod tests;
mod undoing;
mod version;
mod words;

pub use self::blame::{LastChange, has_touched, last_change};
pub use self::commit::{Landed, NamedCommit};
pub use self::issue::{EarlierIssue, Ending, issue_path, numbers_in};
pub use self::past::{Gap, Past};
pub use self::release::Shipped;
pub use self::show::Diffs;
pub use self::undoing::{Undoing, WholeChange, undone_by};
pub use self::words::{CLOSE, Words, nearest};
