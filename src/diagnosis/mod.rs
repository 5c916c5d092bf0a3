//! From an explorer's Markdown to a checked result, and from that to what people read.
//! Nothing here knows which explorer ran.

mod draft;
mod edit;
mod finding;
mod matching;
mod remarks;
mod second_opinion;
mod structure;
mod trust;
mod validate;

pub use self::draft::{Level, object_in, strict_schema};
pub use self::finding::{Finding, Lead, Outcome, Reason};
pub use self::remarks::Remarks;
pub use self::trust::{Judge, Trust};
#[cfg(test)]
pub use self::validate::tests;
pub use self::validate::{Change, Citation, Diagnosis};
