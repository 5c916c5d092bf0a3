//! Ranks files and functions for a report, with no language model.
//!
//! `evidence` gathers the values that `features` lists, and `ranker` weighs them with weights that
//! `bugsleuth train` learned from fixed bugs. One ranker shortlists files, and a second ranks the
//! sections of those files against each other. `ranking` derives the suspects from that.

mod areas;
mod calls;
mod catalogs;
mod copies;
mod evidence;
mod feature_table;
pub mod features;
mod frames;
mod graph;
mod history;
mod lexical;
mod line_matches;
mod mentions;
mod messages;
mod paths;
mod pointed;
mod priors;
mod query;
mod quoted;
pub mod ranker;
mod ranking;
mod reasons;
mod releases;
pub mod scoring;
mod section;
mod section_words;
mod sections;
mod shortlist;
mod suspects;
mod test_files;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_reports;

pub use self::evidence::Evidence;
use self::ranker::Weights;
pub use self::suspects::{
    FoundBy, PointedLine, SuspectFile, SuspectSection, SuspectSymbol, Suspects,
};
use crate::index::Codebase;
use crate::repo::releases::Releases;
use crate::report::Report;

pub fn locate(codebase: &Codebase, report: &Report) -> Suspects {
    locate_across(codebase, report, &Releases::default())
}

/// Like [`locate`], but also uses the releases that the report names.
pub fn locate_across(codebase: &Codebase, report: &Report, releases: &Releases) -> Suspects {
    Evidence::gather(codebase, report, releases).rank(Weights::shipped())
}
