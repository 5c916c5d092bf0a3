//! From an event on an issue to one comment. `policy/` decides and does no I/O. The worker takes
//! stored jobs through `jobs/`, and `action.rs` handles one event with no database. Both use
//! `admit.rs`, `run.rs` and `thread.rs`.

mod action;
mod admit;
pub mod backlog;
pub mod code;
mod discussion;
mod exit;
pub mod jobs;
mod metrics;
pub mod policy;
mod run;
mod settings;
mod thread;
mod worker;

pub use self::action::Action;
pub use self::metrics::Metrics;
pub use self::run::{RunOptions, request_for};
pub use self::settings::BotSettings;
pub use self::worker::Workers;
