//! One file for each kind of work that comes from the database. Any of it may be repeated after a
//! crash or a failure at any point.

pub(super) mod admit;
pub(super) mod caps;
mod context;
pub(super) mod diagnose;
pub mod group;
mod hooks;
pub mod looks;
mod proof;
pub mod score;
mod task;

pub use self::context::JobContext;
pub(super) use self::context::share_rate_limit;
pub use self::task::{POLL, isolated};
pub(super) use self::task::{persist, span};
