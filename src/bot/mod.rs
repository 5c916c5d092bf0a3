//! From an event on an issue to its record. `policy/` decides and does no I/O. The worker takes
//! stored jobs through `jobs/`, and `action.rs` handles one event with no database. Both use
//! `admit.rs`, `commands.rs` and `run.rs`, and leave all writing to `publish/`.

mod action;
mod admit;
pub mod backlog;
pub mod code;
pub mod commands;
mod discussion;
mod earlier;
pub mod jobs;
mod metrics;
pub mod policy;
pub mod posted;
mod reopening;
mod run;
mod settings;
mod worker;

pub use self::action::Action;
pub use self::metrics::Metrics;
pub use self::run::{RunOptions, request_for};
pub use self::settings::BotSettings;
pub use self::worker::Workers;
