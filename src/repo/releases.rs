//! Earlier releases, and what has become of lines since.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use git2::Oid;
use similar::{DiffOp, TextDiff};

use super::snapshot::{FileId, Lines, Snapshot};

const DIFF_TIME: Duration = Duration::from_secs(1);

pub struct Release {
    pub tag: String,
    pub snapshot: Snapshot,
}

/// The releases that a report names.
#[derive(Default)]
pub struct Releases {
    pub reported: Option<Release>,
    pub last_good: Option<Release>,
}

impl Releases {
    /// Those of today's files that differ between the good release and the bad one, or today.
    pub fn changed_files(&self, today: &Snapshot) -> Vec<FileId> {
        let Some(good) = &self.last_good else {
            return Vec::new();
        };
        let bad = self
            .reported
            .as_ref()
            .map_or(today, |release| &release.snapshot);
        let content =
            |snapshot: &Snapshot, file| snapshot.content_id(snapshot.find(today.path(file))?);
        (0..today.files().len())
            .filter(|&file| content(&good.snapshot, file) != content(bad, file))
            .collect()
    }
}

/// The tags that the snapshot's repository holds, by their full names.
pub fn local_tags(snapshot: &Snapshot) -> Result<BTreeMap<String, Oid>, git2::Error> {
    let Some((git, _)) = snapshot.origin() else {
        return Ok(BTreeMap::new());
    };
    git.with(|repository| {
        let tags = repository.references_glob("refs/tags/*")?.flatten();
        Ok(tags
            .filter_map(|tag| Some((tag.name().ok()?.into(), tag.target()?)))
            .collect())
    })
}

pub fn commit_of(snapshot: &Snapshot, revision: &str) -> Option<String> {
    Some(snapshot.origin()?.0.resolve(revision).ok()?.to_string())
}

/// Whether a tag was there when the snapshot's commit was made.
pub fn is_earlier(tag: Oid, snapshot: &Snapshot) -> bool {
    let Some((git, tip)) = snapshot.origin() else {
        return false;
    };
    let compared = git.with(|repository| {
        let tagged = repository.find_object(tag, None)?.peel_to_commit()?;
        let is_older = tagged.time() < repository.find_commit(tip)?.time();
        Ok::<_, git2::Error>(
            is_older || tagged.id() == tip || repository.graph_descendant_of(tip, tagged.id())?,
        )
    });
    compared.unwrap_or(false)
}

/// How one file's lines have moved from a release to today.
pub struct LineMap(Vec<DiffOp>);

impl LineMap {
    /// `None` where the release has no such file. Indentation does not count as a change.
    pub fn since(release: &Release, today: &Snapshot, file: FileId) -> Option<Self> {
        let old = release
            .snapshot
            .read(release.snapshot.find(today.path(file))?)
            .ok()?;
        Some(Self::between(&old, &today.read(file).ok()?))
    }

    fn between(old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
        Self(
            TextDiff::configure()
                .deadline(Instant::now() + DIFF_TIME)
                .diff_slices(&old, &new)
                .ops()
                .to_vec(),
        )
    }

    /// Where a line of the release is now or, as the error, the lines that stand in its place.
    pub fn follow(&self, line: u32) -> Option<Result<u32, Lines>> {
        let index = (line as usize).checked_sub(1)?;
        let op = self.0.iter().find(|op| op.old_range().contains(&index))?;
        let new = op.new_range();
        Some(match op {
            DiffOp::Equal { old_index, .. } => Ok((new.start + index - old_index + 1) as u32),
            _ if new.is_empty() => Err((new.start.max(1) as u32, new.start.max(1) as u32)),
            _ => Err((new.start as u32 + 1, new.end as u32)),
        })
    }

    /// Whether any of today's lines is new, or something was removed from between them.
    pub fn touches(&self, (first, last): Lines) -> bool {
        let mut changes = self
            .0
            .iter()
            .filter(|op| !matches!(op, DiffOp::Equal { .. }));
        changes
            .any(|op| op.new_range().start < last as usize && op.new_range().end >= first as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_followed_through_insertions_changes_and_removals() {
        let line_map = LineMap::between("a\nb\nc\nd\ne\nf\n", "new\n  a\nB\nc\nd\nf\n");
        let followed = [1, 2, 3, 5, 6, 7].map(|line| line_map.follow(line));
        assert_eq!(
            followed,
            [
                Some(Ok(2)),
                Some(Err((3, 3))),
                Some(Ok(4)),
                Some(Err((5, 5))),
                Some(Ok(6)),
                None
            ]
        );
        let touched = [(2, 2), (2, 3), (4, 5), (5, 6), (6, 6)].map(|lines| line_map.touches(lines));
        assert_eq!(touched, [false, true, false, true, false]);
    }
}
