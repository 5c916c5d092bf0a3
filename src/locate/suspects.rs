//! The result of locating. The fields that are not serialised are valid only for the snapshot that
//! was searched.

use serde::{Deserialize, Serialize};

use crate::repo::snapshot::{FileId, Lines};

/// How many files are listed, and how many functions.
pub const MAX_SUSPECTS: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suspects {
    /// Whether the report says too little for the order to mean much.
    pub vague: bool,
    /// What in the report could not be used, and what would help.
    pub notes: Vec<String>,
    /// Whether the repository has no source file, as one that is kept for issues alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_no_code: bool,
    #[serde(skip)]
    pub from_releases: super::releases::ReleaseEvidence,
    pub files: Vec<SuspectFile>,
    pub symbols: Vec<SuspectSymbol>,
    /// The functions and the stretches outside them, the likeliest first.
    #[serde(skip)]
    pub sections: Vec<SuspectSection>,
    #[serde(skip)]
    pub pointed_lines: Vec<PointedLine>,
    /// The few test files that are nearest to the suspects, the nearest first.
    #[serde(skip)]
    pub tests: Vec<FileId>,
}

#[derive(Clone, Debug)]
pub struct PointedLine {
    pub file: FileId,
    pub line: u32,
    /// How the report points at it.
    pub how: String,
    /// Why it cannot be the line that the reporter ran.
    pub misfit: Option<String>,
}

#[derive(Clone, Debug)]
pub struct SuspectSection {
    pub file: FileId,
    /// `None` for a stretch of lines outside any function.
    pub name: Option<String>,
    pub lines: Lines,
    /// The line that has most to do with the report.
    pub focus_line: u32,
    pub chance: f64,
    pub callees: Vec<SuspectSection>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuspectFile {
    #[serde(skip)]
    pub file: FileId,
    pub path: String,
    /// The chance that the fix changes this file.
    pub score: f64,
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuspectSymbol {
    #[serde(skip)]
    pub file: FileId,
    pub path: String,
    pub name: String,
    pub start_line: u32,
    pub end_line: u32,
    pub score: f64,
    pub reasons: Vec<String>,
    #[serde(skip)]
    pub found_by: FoundBy,
    /// The line that has most to do with the report.
    #[serde(skip)]
    pub focus_line: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FoundBy {
    #[default]
    Search,
    /// The report points at this very place, so naming it tells nobody anything.
    Reporter,
}

impl SuspectFile {
    /// What the scores of a file's sections add up to. The power favours the likeliest files, so that more of
    /// their functions are listed.
    pub fn weight_for_sections(score: f64) -> f64 {
        score.powf(1.5)
    }
}

impl SuspectSymbol {
    /// The first and last of at most `count` of its lines, around the one that matters most.
    pub fn window(&self, count: u32) -> (u32, u32) {
        let last = (self
            .focus_line
            .saturating_sub(count / 2)
            .max(self.start_line)
            + count
            - 1)
        .min(self.end_line);
        ((last + 1).saturating_sub(count).max(self.start_line), last)
    }
}
