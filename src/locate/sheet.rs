//! The evidence on every file, as it is gathered.

use foldhash::HashMap;

use super::features::{FileRow, OfFile};
use crate::repo::snapshot::FileId;

pub struct Sheet {
    pub rows: Vec<FileRow>,
    reasons: HashMap<(FileId, usize), String>,
}

impl Sheet {
    pub fn new(file_count: usize) -> Self {
        Self {
            rows: vec![FileRow::EMPTY; file_count],
            reasons: HashMap::default(),
        }
    }

    /// Puts a feature's value in plain words. The first words given stand.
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
        let value = |file: FileId| self.rows[file][feature];
        let order = |a: &FileId, b: &FileId| value(*b).total_cmp(&value(*a)).then(a.cmp(b));
        let mut files: Vec<_> = files
            .iter()
            .copied()
            .filter(|&file| value(file) > 0.0)
            .collect();
        if files.len() > count {
            files.select_nth_unstable_by(count, order);
            files.truncate(count);
        }
        files.sort_unstable_by(order);
        files
    }

    /// The feature's highest value among `files`, and never zero.
    pub fn highest(&self, files: &[FileId], feature: OfFile) -> f32 {
        files
            .iter()
            .map(|&file| self.rows[file][feature])
            .fold(1e-6, f32::max)
    }
}
