//! One issue for each group.

mod filer;
mod opened;
mod record;
mod round;
mod tracker;

pub use self::tracker::{Filing, Mandate, OpenFiling};
