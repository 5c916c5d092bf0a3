//! A function, or a stretch of lines outside any, which is all that a file with no grammar has.

use std::ops::Range;

use super::features::SectionRow;
use crate::index::symbols::Symbol;
use crate::repo::snapshot::{FileId, Lines};

pub struct Section {
    pub file: FileId,
    /// Its file's position in the shortlist.
    pub rank_of_file: usize,
    /// `None` for a stretch.
    pub symbol: Option<Symbol>,
    pub lines: Lines,
    /// Scaled, in the order of `SECTION_FEATURES`.
    pub features: Vec<f32>,
    pub(super) row: SectionRow,
    /// Positions in the query, each with its count.
    pub(super) terms: Vec<(usize, u32)>,
    pub(super) reasons: Vec<String>,
    /// The line of a frame, a link or a message.
    pub(super) pointed_line: Option<u32>,
    /// Positions among the sections.
    pub(super) callees: Vec<usize>,
}

impl Section {
    /// Counted from 0, as in `LineMatches`.
    pub(super) fn range(&self) -> Range<usize> {
        self.lines.0 as usize - 1..self.lines.1 as usize
    }

    pub(super) fn holds(&self, line: u32) -> bool {
        (self.lines.0..=self.lines.1).contains(&line)
    }
}
