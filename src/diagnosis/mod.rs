//! From an explorer's Markdown to a checked result, and from that to what people read.
//! Nothing here knows which explorer ran.

mod draft;
mod edit;
mod finding;
mod matching;
pub mod render;
mod structure;
mod validate;

pub use self::finding::{Finding, Outcome};
pub use self::structure::conclude;
