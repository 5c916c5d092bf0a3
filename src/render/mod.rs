//! A finding as people read it.

pub mod html;
pub mod inert;
mod links;
mod markdown;
mod remarks;
mod terminal;
mod transcript;
mod wording;

use url::Url;

pub use self::markdown::markdown;
pub use self::terminal::terminal;
pub use self::transcript::transcript;
pub use self::wording::{TOO_VAGUE, WHAT_WOULD_HELP, effort_and_cost};

pub struct Context {
    /// Such as `https://github.com/owner/name`. Without it, places are named but not linked.
    pub repository_url: Option<Url>,
    pub date: jiff::civil::Date,
    pub venue: Venue,
}

/// Where the result is read, which decides how to ask for another.
#[derive(Clone, Copy, PartialEq)]
pub enum Venue {
    Issue {
        /// Whether the operator has named a model, even if this run used none.
        has_model: bool,
    },
    CommandLine,
}
