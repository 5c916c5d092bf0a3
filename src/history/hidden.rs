//! The names that hidden files have had. What may not be read today may not be read in an old commit.

use foldhash::HashSet;

use super::version::Version;
use crate::repo::ancestors::{Ancestors, FileChange};
use crate::repo::snapshot::Snapshot;

/// Fewer lines, unless they are all that a file has lost, may be the same by chance.
const MIN_MOVED_LINES: usize = 3;
/// In a larger commit the files are not compared, and each that was deleted counts as moved.
const MAX_COMPARED_FILES: usize = 200;

/// The files that have become hidden ones, or have lost lines to one.
pub fn former_names(ancestors: Ancestors, snapshot: &Snapshot) -> HashSet<String> {
    let mut names = HashSet::default();
    for commit in ancestors.all().iter().filter(|_| snapshot.forbids_any()) {
        let is_hidden = |path: &str| snapshot.forbids(path) || names.contains(path);
        if !commit.paths.is_empty() && !ancestors.paths(commit).any(is_hidden) {
            continue;
        }
        let (hidden, open): (Vec<_>, Vec<_>) =
            (ancestors.changes(commit).into_iter()).partition(|change| is_hidden(&change.path));
        let gainers: Vec<_> = hidden
            .iter()
            .filter(|change| change.new.is_some())
            .collect();
        if gainers.is_empty() {
            continue;
        }
        let losers = open.into_iter().filter(|change| change.old.is_some());
        if gainers.len() + losers.size_hint().1.unwrap_or(0) > MAX_COMPARED_FILES {
            names.extend(losers.filter(|it| it.new.is_none()).map(|it| it.path));
            continue;
        }
        let versions =
            |change: &FileChange| [change.old, change.new].map(|blob| Version::of(ancestors, blob));
        let gained: HashSet<String> = (gainers.into_iter().map(versions))
            .flat_map(|[old, new]| Vec::from_iter(new.beyond(&old).into_iter().cloned()))
            .collect();
        let has_lost_lines = |change: &FileChange| {
            let [old, new] = versions(change);
            let lost = old.beyond(&new);
            let moved = lost.iter().filter(|line| gained.contains(**line)).count();
            moved >= MIN_MOVED_LINES.min(lost.len().div_ceil(2)).max(1)
        };
        names.extend(losers.filter(has_lost_lines).map(|change| change.path));
    }
    names
}
