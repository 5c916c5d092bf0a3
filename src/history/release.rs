//! Which commits a release has.

use foldhash::HashSet;
use git2::Oid;

use super::version::Version;
use crate::repo::ancestors::Ancestors;
use crate::repo::history::Commit;
use crate::repo::role::Role;

const MAX_COMPARED_FILES: usize = 5;

pub struct Shipped<'a> {
    ancestors: Ancestors<'a>,
    release: Oid,
    time: i64,
    reached: HashSet<Oid>,
    /// Whether it was made on a branch of its own, or was fetched without its history.
    is_aside: bool,
}

impl<'a> Shipped<'a> {
    pub fn at(ancestors: Ancestors<'a>, release: Oid) -> Option<Self> {
        let (fork, mut reached) = (ancestors.fork(release), HashSet::default());
        fork.into_iter()
            .for_each(|fork| ancestors.reach(fork, &mut reached));
        Some(Self {
            ancestors,
            release,
            time: ancestors.describe(release)?.0,
            reached,
            is_aside: fork != Some(release),
        })
    }

    pub fn has(&self, id: Oid) -> bool {
        let Some(commit) = self.ancestors.get(id) else {
            return self.ancestors.descends_from(self.release, id);
        };
        self.reached.contains(&id)
            || (self.is_aside && commit.time <= self.time && self.has_lines_of(commit))
    }

    /// A backport has another hash, so the release's files are asked. Only what has lasted until
    /// today can tell, since the rest may have gone again before the release.
    fn has_lines_of(&self, commit: &Commit) -> bool {
        let ancestors = self.ancestors;
        let mut changes = ancestors.changes(commit);
        changes.sort_by_cached_key(|it| Role::for_paths([&*it.path].into_iter())[0] as u8);
        let mut balance = 0;
        for change in changes.iter().take(MAX_COMPARED_FILES) {
            let at = |commit| ancestors.blob(commit, &change.path);
            let [old, new, today, released] =
                [change.old, change.new, at(ancestors.tip), at(self.release)]
                    .map(|blob| Version::of(ancestors, blob));
            let [today, released] = [&today, &released].map(|it| HashSet::from_iter(&it.lines));
            let added = new
                .beyond(&old)
                .into_iter()
                .filter(|line| today.contains(line));
            let removed = old
                .beyond(&new)
                .into_iter()
                .filter(|line| !today.contains(line));
            for line in added.chain(removed) {
                balance += if released.contains(line) == today.contains(line) {
                    1
                } else {
                    -1
                };
            }
        }
        balance >= 0
    }
}
