//! The commits that lie between others.

use git2::{Oid, Sort};

use super::snapshot::Snapshot;

/// The commit that the files are, or grew from.
pub fn tip(snapshot: &Snapshot) -> Option<Oid> {
    snapshot.origin().map(|(_, tip)| tip)
}

/// The newest commit that `revision` and the tip both descend from. A release is often tagged on a
/// branch of its own.
pub fn fork(snapshot: &Snapshot, revision: &str) -> Option<Oid> {
    let (git, tip) = snapshot.origin()?;
    let other = git.resolve(revision).ok()?;
    git.with(|repository| repository.merge_base(tip, other))
        .ok()
}

/// `last` and its ancestors, less `before` and theirs. No commit comes before one of its descendants.
pub fn between(snapshot: &Snapshot, before: &[Oid], last: Oid) -> Option<Vec<Oid>> {
    let commits = snapshot.origin()?.0.with(|repository| {
        let mut walk = repository.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL)?;
        walk.push(last)?;
        before.iter().try_for_each(|&commit| walk.hide(commit))?;
        walk.collect::<Result<_, git2::Error>>()
    });
    commits.ok()
}
