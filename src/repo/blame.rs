//! When some lines were last changed.

use std::path::Path;

use git2::BlameOptions;
use serde::{Deserialize, Serialize};

use super::snapshot::{FileId, Lines, Snapshot};

/// Blame reads every commit back to the one that it finds, and cannot be interrupted.
const BLAME_DEPTH: usize = 1_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastChange {
    pub commit: String,
    pub date: jiff::civil::Date,
    /// The history that was read ends here, so the change may be older.
    pub is_boundary: bool,
}

pub fn last_change(snapshot: &Snapshot, file: FileId, (first, last): Lines) -> Option<LastChange> {
    // With uncommitted changes, the line numbers may not be those of any commit.
    snapshot.commit().filter(|_| !snapshot.is_added(file))?;
    let (git, tip) = snapshot.origin()?;
    let path = format!("{}{}", git.prefix, snapshot.path(file));
    let blamed = git.with(|repository| {
        let ancestors = std::iter::successors(repository.find_commit(tip).ok(), |commit| {
            commit.parent(0).ok()
        });
        let oldest = ancestors
            .take(BLAME_DEPTH)
            .last()
            .map_or(tip, |commit| commit.id());
        let mut options = BlameOptions::new();
        options
            .newest_commit(tip)
            .oldest_commit(oldest)
            .min_line(first as usize)
            .max_line(last as usize);
        let blame = repository.blame_file(Path::new(&path), Some(&mut options))?;
        let hunks = blame.iter().filter_map(|hunk| {
            Some((
                repository.find_commit(hunk.final_commit_id()).ok()?,
                hunk.is_boundary(),
            ))
        });
        let newest =
            hunks.max_by_key(|(commit, is_boundary)| (!is_boundary, commit.time().seconds()));
        Ok::<_, git2::Error>(newest.map(|(commit, is_boundary)| {
            // The header still names the parents that a shallow copy lacks.
            let has_parents = commit.header_field_bytes("parent").is_ok();
            let time = jiff::Timestamp::from_second(commit.time().seconds()).unwrap_or_default();
            LastChange {
                commit: commit.id().to_string(),
                date: time.to_zoned_datetime(jiff::tz::TimeZone::UTC).date(),
                is_boundary: has_parents && (is_boundary || commit.parent_count() == 0),
            }
        }))
    });
    blamed.ok()?
}
