//! Ranks files and functions for a report, with no language model.
//!
//! `evidence` gathers the values that `features` lists, and `ranker` weighs them with weights that
//! `bugsleuth train` learned from fixed bugs.

mod catalogs;
mod evidence;
mod feature_table;
pub mod features;
mod frames;
mod functions;
mod graph;
mod history;
mod lexical;
mod line_matches;
mod mentions;
mod messages;
mod paths;
mod priors;
mod query;
pub mod ranker;
mod reasons;
mod releases;
mod shortlist;
mod suspects;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

pub use self::evidence::Evidence;
use self::features::{FILE_FEATURES, FUNCTION_FEATURES};
use self::ranker::{Weights, softmax};
use self::suspects::MAX_SUSPECTS;
pub use self::suspects::{FoundBy, SuspectFile, SuspectSymbol, Suspects};
use crate::index::Codebase;
use crate::repo::releases::Releases;
use crate::report::Report;
use crate::report::trace::Obscured;

/// Parsing is the slowest step, and functions in the files after these hardly ever make the list.
const PARSED_FILES: usize = 8;
/// Features are relative to the best file's, so even a vague report has a clear first suspect. Its
/// scores are multiplied by this to even them out.
const VAGUE_TRUST: f32 = 0.3;

pub fn locate(codebase: &Codebase, report: &Report) -> Suspects {
    locate_across(codebase, report, &Releases::default())
}

/// Like [`locate`], but also uses the releases that the report names.
pub fn locate_across(codebase: &Codebase, report: &Report, releases: &Releases) -> Suspects {
    Evidence::gather(codebase, report, releases).rank(Weights::shipped())
}

impl Evidence<'_> {
    pub fn rank(&self, weights: &Weights) -> Suspects {
        let vague = self.is_vague();
        let trust = if vague { VAGUE_TRUST } else { 1.0 };
        let rows = self
            .candidates
            .iter()
            .map(|candidate| &candidate.features[..]);
        let scores: Vec<_> = weights
            .files
            .scores(FILE_FEATURES, rows)
            .into_iter()
            .zip(&self.candidates)
            .map(|(score, candidate)| {
                let boost = if self.from_releases.has_changed(candidate.file) {
                    self.from_releases.boost
                } else {
                    0.0
                };
                score * trust + self.prior(candidate) + boost
            })
            .collect();
        let mut ranked: Vec<_> = softmax(&scores).into_iter().zip(&self.candidates).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let files: Vec<_> = ranked
            .into_iter()
            .take(MAX_SUSPECTS)
            .map(|(share, candidate)| SuspectFile {
                file: candidate.file,
                path: self.codebase.snapshot().path(candidate.file).to_owned(),
                score: weights.calibration.chance(share).into(),
                reasons: reasons::for_file(self, candidate),
            })
            .collect();

        let (first, rest) = files.split_at(PARSED_FILES.min(files.len()));
        let mut symbols: Vec<_> = first
            .par_iter()
            .flat_map_iter(|file| self.rank_functions(file, weights))
            .collect();
        for file in rest {
            if symbols.len() < MAX_SUSPECTS {
                symbols.extend(self.rank_functions(file, weights));
            }
        }
        symbols.sort_by(|a, b| b.score.total_cmp(&a.score));
        symbols.truncate(MAX_SUSPECTS);
        Suspects {
            vague,
            notes: self.notes(),
            from_releases: self.from_releases.clone(),
            files,
            symbols,
        }
    }

    fn rank_functions(&self, file: &SuspectFile, weights: &Weights) -> Vec<SuspectSymbol> {
        let functions = self.functions(file.file);
        let changed = self
            .from_releases
            .has_changed(file.file)
            .then(|| self.from_releases.reason.clone());
        let rows = functions.iter().map(|function| &function.features[..]);
        let shares = softmax(&weights.functions.scores(FUNCTION_FEATURES, rows));
        functions
            .into_iter()
            .zip(shares)
            .map(|(function, share)| SuspectSymbol {
                file: file.file,
                path: file.path.clone(),
                name: function.symbol.name,
                start_line: function.symbol.start_line,
                end_line: function.symbol.end_line,
                score: file.score_as_function() * f64::from(share),
                reasons: changed
                    .clone()
                    .into_iter()
                    .chain(function.reasons)
                    .collect(),
                found_by: function.found_by,
                focus_line: function.focus_line,
            })
            .collect()
    }

    fn notes(&self) -> Vec<String> {
        let notes = [
            (
                Obscured::Obfuscated,
                "The stack trace is obfuscated, so its names were not used. Retrace it with the build's mapping file or source map.",
            ),
            (
                Obscured::Unsymbolicated,
                "The stack trace is unsymbolicated, so its addresses were not used. Symbolicate it with the build's debug symbols.",
            ),
        ];
        let applies = |kind| {
            self.clues
                .traces
                .iter()
                .any(|trace| trace.obscured == Some(kind))
        };
        notes
            .into_iter()
            .filter(|&(kind, _)| applies(kind))
            .map(|(_, note)| note.into())
            .collect()
    }
}
