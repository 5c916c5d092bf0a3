//! The one way to run an investigation: a [`Request`] in, a `Record` out. `investigator.rs` has
//! the steps in order.

mod afterwards;
mod code;
mod error;
mod hooks;
mod investigator;
mod ledger;
mod listing;
mod models;
mod past;
mod proving;
mod releases;
mod request;
pub mod retry;

pub use self::code::{Code, Submodules};
pub use self::error::{Retry, RunError};
pub use self::hooks::{Hooks, NoHooks};
pub use self::investigator::Investigator;
pub use self::ledger::{Booking, Cost, Ledger, Payer};
pub use self::listing::{LocalCode, Revision};
pub use self::models::{Explorer, Models};
pub use self::request::{EarlierIssues, Request, Start};
