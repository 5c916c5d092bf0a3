//! Checks what a model has drafted against the snapshot, with no model. Only this folder can make
//! a [`Diagnosis`] or a [`Reply`].

mod changes;
mod diagnosis;
mod past;
mod quotes;
mod reply;
#[cfg(test)]
pub mod tests;

pub use self::changes::Change;
pub use self::diagnosis::{Diagnosis, Difference, validate};
pub use self::past::{Facts, Undone};
pub use self::quotes::{Citation, DraftError};
pub use self::reply::{Reply, validate_reply};
