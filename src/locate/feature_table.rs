//! The feature values of every file, filled in as the evidence is gathered.

use foldhash::HashMap;

use super::features::{FileRow, OfFile};
use crate::repo::snapshot::FileId;

pub struct FeatureTable {
    pub rows: Vec<FileRow>,
    /// A first, hand-set score, which chooses the files that are read.
    pub rough: Vec<f32>,
    reasons: HashMap<(FileId, usize), String>,
}

impl FeatureTable {
    pub fn new(file_count: usize) -> Self {
        Self {
            rows: vec![FileRow::EMPTY; file_count],
            rough: Vec::new(),
            reasons: HashMap::default(),
        }
    }

    /// Notes a reason to show for the feature. If there is one already, it is kept.
    pub fn explain(&mut self, file: FileId, feature: OfFile, reason: String) {
        self.reasons
            .entry((file, feature as usize))
            .or_insert(reason);
    }

    pub fn reason(&self, file: FileId, feature: OfFile) -> Option<&String> {
        self.reasons.get(&(file, feature as usize))
    }

    /// Up to `count` of `files` that have the feature at all, the best first.
    pub fn best(&self, files: &[FileId], feature: OfFile, count: usize) -> Vec<FileId> {
        let best = best_by(files, count, |file| self.rows[file][feature]);
        best.into_iter().map(|(file, _)| file).collect()
    }

    /// The feature's highest value among `files`, and never zero.
    pub fn highest(&self, files: &[FileId], feature: OfFile) -> f32 {
        files
            .iter()
            .map(|&file| self.rows[file][feature])
            .fold(1e-6, f32::max)
    }
}

/// Up to `count` of `files` with a value above zero, the highest first.
pub fn best_by(
    files: &[FileId],
    count: usize,
    value: impl Fn(FileId) -> f32,
) -> Vec<(FileId, f32)> {
    let order = |a: &(FileId, f32), b: &(FileId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let mut valued: Vec<_> = files
        .iter()
        .map(|&file| (file, value(file)))
        .filter(|&(_, value)| value > 0.0)
        .collect();
    if valued.len() > count {
        valued.select_nth_unstable_by(count, order);
        valued.truncate(count);
    }
    valued.sort_unstable_by(order);
    valued
}
