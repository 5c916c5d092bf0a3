//! A record as people and programs read it. Nothing here does any I/O.

mod brief;
mod change;
mod earlier;
pub mod html;
pub mod inert;
mod json;
mod links;
mod markdown;
mod phrases;
mod proof;
mod remarks;
mod terminal;
mod transcript;
mod wording;

pub use self::brief::brief;
pub use self::change::{INCOMPLETE, TEST, UNRUN_TEST};
pub use self::earlier::{earlier_result, earlier_result_in, is_by_a_model_at};
pub use self::json::json;
pub use self::markdown::{markdown, no_answer, reply};
pub use self::phrases::Phrases;
pub use self::proof::{trial, what_went_wrong};
pub use self::terminal::{proof_alone, terminal};
pub use self::transcript::transcript;
pub use self::wording::{
    TOO_VAGUE, Venue, WHAT_WOULD_HELP, cap_name, effort_and_cost, why_inconclusive,
};
