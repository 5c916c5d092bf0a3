//! Hand-set corrections to the learned scores. Training cannot find them, because its answers are
//! all source files and its reports are hardly ever short.

use super::catalogs::is_catalog;
use super::evidence::{Candidate, Evidence};
use super::features::OfFile;
use crate::repo::role::Role;

/// Evidence that singles out a file with no help from the words around it.
const POINTERS: [OfFile; 4] = [OfFile::Frame, OfFile::Named, OfFile::Emits, OfFile::Shows];
/// What a pointer adds to the score in a report that holds nothing else.
const LONE_POINTER: f32 = 6.0;
/// Below this a report is vague. Two common words in the title reach it, and so does one rare one.
const ENOUGH_SUBSTANCE: f32 = 0.9;

impl Evidence<'_> {
    /// Added to the learned score.
    pub fn prior(&self, candidate: &Candidate) -> f32 {
        let path = self.codebase.snapshot().path(candidate.file);
        let row = &self.table.rows[candidate.file];
        let is_unrelated = row[OfFile::Words] + row[OfFile::StemWords] + pointer(candidate) == 0.0;
        let penalty = match self.codebase.role(candidate.file) {
            _ if is_unrelated => 6.0,
            Role::Source => 0.0,
            // Translations and the settings of tools match many reports, and cause few bugs.
            Role::Resource if is_catalog(path) || path.starts_with('.') => 4.0,
            Role::Resource => 1.5,
            Role::Example | Role::Generated | Role::Vendored => 4.0,
            Role::Test | Role::Doc => 5.0,
        };
        LONE_POINTER * pointer(candidate) / (1.0 + (self.substance / 3.0).powi(2)) - penalty
    }

    pub(super) fn is_vague(&self) -> bool {
        self.substance < ENOUGH_SUBSTANCE
            && self
                .candidates
                .iter()
                .all(|candidate| pointer(candidate) < 0.25)
    }
}

fn pointer(candidate: &Candidate) -> f32 {
    POINTERS
        .iter()
        .map(|&feature| candidate.features[feature as usize])
        .fold(0.0, f32::max)
}
