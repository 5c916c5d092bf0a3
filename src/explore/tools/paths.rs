//! Looks up the paths that a model names. Each error is text that helps it to correct its call.

use std::ops::Range;

use crate::repo::snapshot::{FileId, LeftOut, Snapshot};
use crate::util::text;

/// The file at `path`, or the files below it.
pub fn resolve(snapshot: &Snapshot, path: &str) -> Result<Range<FileId>, String> {
    let files = snapshot
        .find(path)
        .map_or_else(|| snapshot.below(path), |file| file..file + 1);
    if !files.is_empty() {
        return Ok(files);
    }
    let mut parents = path.rmatch_indices('/').map(|(slash, _)| &path[..slash]);
    // A path that goes on past a link or a submodule.
    if let Some(file) = parents.clone().find_map(|parent| snapshot.find(parent)) {
        read(snapshot, file)?;
    }
    let mut error = format!("{} is not in this repository.", text::clip(path, 300));
    let nearest = snapshot.nearest(path);
    if !nearest.is_empty() {
        error += &format!(" Nearest: {}", nearest.join(", "));
    } else if let Some(folder) = parents.find(|parent| !snapshot.below(parent).is_empty()) {
        error += &format!(" The nearest folder is {folder}/");
    }
    Err(error)
}

pub fn read(snapshot: &Snapshot, file: FileId) -> Result<String, String> {
    snapshot
        .read(file)
        .map_err(|why: LeftOut| format!("{} is left out: it is {why}.", snapshot.path(file)))
}
