//! The one way out. What the bot shows on an issue is derived from the issue's history and from how
//! things are now, by the pure function in `wanted/`. `thread.rs` reads what is there and writes
//! the difference, so order and repetition do no harm. Nothing outside this folder writes to a forge.

mod basis;
mod beside;
mod branch;
mod chat;
mod circumstances;
mod comment;
mod exit;
mod fate;
pub mod filed;
mod history;
mod issues_before;
mod journal;
mod labels;
mod passing;
mod proposal;
mod pull;
mod refusal;
mod status;
mod stored;
#[cfg(test)]
mod tests;
mod thread;
mod tracker;
mod wanted;

pub use self::basis::Basis;
pub use self::chat::{Chat, Notifier};
pub use self::circumstances::{Circumstances, IssueNow};
pub use self::comment::{OurComment, Posted, Slot, without_markers};
pub use self::exit::EarlyExit;
pub use self::fate::{Fate, preview};
pub use self::history::{Asker, Content};
pub use self::issues_before::IssuesBefore;
pub use self::journal::Pace;
pub use self::passing::{Passing, with_retries};
pub use self::proposal::{Proposal, branch_for};
pub use self::pull::FixCommand;
pub use self::refusal::Refusal;
pub use self::status::{MAX_NOTE_CHARS, Status};
pub use self::stored::Stored;
pub use self::thread::{Published, Thread};
pub use self::tracker::{OtherCode, Tracker, our_comments};
