//! The source files in the folders that a report's labels and form fields name.

use crate::repo::snapshot::{FileId, Snapshot};

/// In the order of `sources`. An area that holds most of them tells nothing, and is left out.
pub fn files_in(snapshot: &Snapshot, sources: &[FileId], areas: &[String]) -> Vec<FileId> {
    let mut files = Vec::new();
    for area in areas {
        // Packages often have the project's name before their own.
        let ending = format!("-{area}");
        let is_named = |folder: &str| {
            let folder = folder.to_lowercase().replace(['_', '.', ' '], "-");
            folder == *area || folder.ends_with(&ending)
        };
        let within: Vec<_> = sources
            .iter()
            .filter(|&&file| snapshot.path(file).rsplit('/').skip(1).any(is_named))
            .collect();
        if within.len() * 5 <= sources.len() * 4 {
            files.extend(within);
        }
    }
    files.sort_unstable();
    files.dedup();
    files
}
