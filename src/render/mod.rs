//! A record as people and programs read it. Nothing here does any I/O.

pub mod html;
pub mod inert;
mod json;
mod links;
mod markdown;
mod remarks;
mod terminal;
mod transcript;
mod wording;

pub use self::json::json;
pub use self::markdown::markdown;
pub use self::terminal::terminal;
pub use self::transcript::transcript;
pub use self::wording::{TOO_VAGUE, Venue, WHAT_WOULD_HELP, cap_name, effort_and_cost};
