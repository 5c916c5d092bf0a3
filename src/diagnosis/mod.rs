//! From an explorer's Markdown to a checked result, and the record that holds it. Nothing here
//! knows which explorer ran.

mod code_blocks;
mod draft;
mod edit;
mod formats;
mod judge;
mod leads;
mod matching;
mod outcome;
mod patch;
mod policy;
mod proof;
mod record;
mod remarks;
mod second_opinion;
mod signs;
mod structure;
mod validate;
pub mod vulnerability;
mod warnings;

pub use self::draft::{Level, ReportKind, object_in, strict_schema};
pub use self::judge::{Judge, Trust};
pub use self::leads::Lead;
pub use self::outcome::{CapScope, NoModel, Outcome, Reason};
pub use self::patch::Patch;
pub use self::policy::{Policy, path_matcher};
pub use self::proof::{NotRun, Origin, Proof, ProofStatus, ProofStep, TestRun};
pub use self::record::Record;
pub use self::remarks::Remarks;
#[cfg(test)]
pub use self::validate::tests;
pub use self::validate::{Change, Citation, Diagnosis, Difference, Undone};
