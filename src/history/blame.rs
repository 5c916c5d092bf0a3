//! The commits that have changed some lines. Unlike libgit2's blame it looks through reformatting,
//! moves and `.git-blame-ignore-revs`, and opens no commit that the log knows to leave the file alone.

use std::rc::Rc;

use foldhash::HashSet;
use git2::Oid;
use serde::{Deserialize, Serialize};

use super::commit::NamedCommit;
use super::version::{Hunk, Version, read_alike};
use crate::index::Codebase;
use crate::repo::ancestors::{Ancestors, FileChange};
use crate::repo::history::Commit;
use crate::repo::snapshot::{FileId, Lines};
use crate::util::text::file_name;

/// How many versions of files one search may read.
const MAX_VERSIONS: usize = 600;
/// How many files of one commit are searched for lines that have moved.
const MAX_SOURCES: usize = 20;
/// A shorter run of lines stands in many places.
const MIN_MOVED_CHARS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    LastChanges,
    /// On through each change, to the lines that it replaced.
    AllChanges,
}

pub struct Touch {
    pub commit: Oid,
    /// Today's number of a line that it bears on.
    pub line: u32,
    /// Whether it wrote that line as it is today.
    pub is_last: bool,
    /// The search ends here, so the line may be older.
    pub is_edge: bool,
    /// What the commit did at that place.
    pub removed: Rc<[String]>,
    pub added: Rc<[String]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastChange {
    #[serde(flatten)]
    pub named: NamedCommit,
    /// The history that was read ends here, so the change may be older.
    pub is_boundary: bool,
}

pub fn last_change(codebase: &Codebase, file: FileId, lines: Lines) -> Option<LastChange> {
    let found = touches(codebase, file, &[lines], Reach::LastChanges);
    let touch = found.iter().min_by_key(|touch| touch.is_edge)?;
    Some(LastChange {
        named: NamedCommit::new(codebase.ancestors()?, touch.commit)?,
        is_boundary: touch.is_edge,
    })
}

/// Whether the commit has changed these lines, or what stood in their place. A merge has if it
/// brought in one that has.
pub fn has_touched(codebase: &Codebase, commit: Oid, file: FileId, lines: Lines) -> bool {
    let landing = |id| codebase.ancestors()?.landing(id);
    let found = touches(codebase, file, &[lines], Reach::AllChanges);
    let certain = found.iter().filter(|touch| !touch.is_edge);
    let commits: HashSet<_> = certain.map(|touch| touch.commit).collect();
    commits.contains(&commit) || commits.into_iter().any(|id| landing(id) == Some(commit))
}

/// Newest first. A line that is not committed has none.
pub fn touches(codebase: &Codebase, file: FileId, ranges: &[Lines], reach: Reach) -> Vec<Touch> {
    let snapshot = codebase.snapshot();
    let Some(ancestors) = codebase.ancestors().filter(|_| !snapshot.is_added(file)) else {
        return Vec::new();
    };
    let path = snapshot.path(file);
    let Some(blob) = ancestors.blob(ancestors.tip, path) else {
        return Vec::new();
    };
    let today = Version::new(&snapshot.read_with_secrets(file).unwrap_or_default());
    let committed = Version::of(ancestors, Some(blob));
    let hunks = committed.hunks_to(&today);
    let is_wanted = |line: u32| {
        ranges
            .iter()
            .any(|&(first, last)| (first..=last).contains(&line))
    };
    let lines = (today.numbers.iter().enumerate())
        .filter(|(_, line)| is_wanted(**line))
        .filter_map(|(at, &line)| {
            Some(Followed {
                at: follow(&hunks, at).ok()?,
                line,
                is_as_today: true,
            })
        });
    let listed = ancestors.top_blob(ancestors.tip, ".git-blame-ignore-revs");
    let listed = listed
        .and_then(|blob| ancestors.text(blob))
        .unwrap_or_default();
    let hashes = listed
        .lines()
        .filter_map(|line| line.split([' ', '#']).next());
    let mut search = Search {
        codebase,
        ancestors,
        reach,
        ignored: hashes.filter_map(|hash| hash.trim().parse().ok()).collect(),
        versions_read: 0,
        pending: vec![Place {
            commit: ancestors.tip,
            path: path.into(),
            blob,
            lines: lines.collect(),
            version: committed.into(),
        }],
        found: Vec::new(),
    };
    while let Some(place) = search.pending.pop() {
        search.step(place);
    }
    let time = |id| ancestors.get(id).map(|commit| commit.time);
    search
        .found
        .sort_by_key(|touch| std::cmp::Reverse(time(touch.commit)));
    search.found
}

#[derive(Clone, Copy)]
struct Followed {
    /// In the version's `lines`.
    at: usize,
    line: u32,
    is_as_today: bool,
}

/// Some lines as a commit has them.
struct Place {
    commit: Oid,
    path: String,
    blob: Oid,
    version: Rc<Version>,
    lines: Vec<Followed>,
}

struct Search<'a> {
    codebase: &'a Codebase,
    ancestors: Ancestors<'a>,
    reach: Reach,
    ignored: HashSet<Oid>,
    versions_read: usize,
    pending: Vec<Place>,
    found: Vec<Touch>,
}

impl<'a> Search<'a> {
    fn step(&mut self, mut place: Place) {
        let Some(commit) = self
            .last_to_change(&place)
            .filter(|_| !place.lines.is_empty())
        else {
            return;
        };
        place.commit = commit.id();
        if self.ancestors.is_edge(commit) || self.versions_read > MAX_VERSIONS {
            let lines = place.lines.iter();
            let touches = lines.map(|it| Touch {
                is_edge: true,
                ..touch(commit, it, &[], &[])
            });
            return self.found.extend(touches);
        }
        let is_merge = commit.parents().nth(1).is_some();
        let mut earlier = Vec::new();
        for parent in commit.parents() {
            if let Some(mut before) = self.earlier_place(commit, parent, &place) {
                let hunks = before.version.hunks_to(&place.version);
                if !is_merge {
                    self.note_removals(commit, &place, &before, &hunks);
                }
                self.hand_over(&mut place, &mut before, &hunks);
                earlier.push((before, hunks));
            }
        }
        if !is_merge && !place.lines.is_empty() {
            self.follow_moves(commit, &mut place);
        }
        if let Some((before, hunks)) = earlier.first_mut() {
            self.note_changes(commit, &place, before, hunks);
        } else {
            let touches = place.lines.iter().map(|it| touch(commit, it, &[], &[]));
            self.found.extend(touches);
        }
        self.pending
            .extend(earlier.into_iter().map(|(before, _)| before));
    }

    /// Goes back for as long as some parent has the same file.
    fn last_to_change(&self, place: &Place) -> Option<&'a Commit> {
        let ancestors = self.ancestors;
        let line = std::iter::successors(ancestors.get(place.commit), |commit| {
            let has_the_same = |&parent: &Oid| {
                !ancestors.may_change(commit, &place.path)
                    || ancestors.blob(parent, &place.path) == Some(place.blob)
            };
            ancestors.get(commit.parents().find(has_the_same)?)
        });
        line.last()
    }

    /// The file in the parent, under the name that it had there, with no lines yet.
    fn earlier_place(&mut self, commit: &Commit, parent: Oid, place: &Place) -> Option<Place> {
        if let Some(blob) = self.ancestors.blob(parent, &place.path) {
            return Some(self.open(parent, place.path.clone(), blob));
        }
        let mut deleted = self.sources(commit, place);
        deleted.retain(|change| change.new.is_none() && commit.parents().next() == Some(parent));
        deleted.into_iter().take(MAX_SOURCES).find_map(|change| {
            let before = self.open(parent, change.path, change.old?);
            let new_lines = place.version.beyond(&before.version).len();
            (new_lines * 2 <= place.version.lines.len()).then_some(before)
        })
    }

    fn open(&mut self, commit: Oid, path: String, blob: Oid) -> Place {
        self.versions_read += 1;
        let version = Version::of(self.ancestors, Some(blob)).into();
        Place {
            commit,
            path,
            blob,
            version,
            lines: Vec::new(),
        }
    }

    /// The commit's files from which lines may have come, the likeliest first.
    fn sources(&self, commit: &Commit, place: &Place) -> Vec<FileChange> {
        let extension = |path: &str| file_name(path).rsplit('.').next().map(str::to_owned);
        let mut changes = self.ancestors.changes(commit);
        changes.retain(|change| {
            change.old.is_some()
                && (change.new.is_none() || extension(&change.path) == extension(&place.path))
                && !self.codebase.snapshot().forbids(&change.path)
        });
        changes.sort_by_key(|change| {
            let is_namesake = file_name(&change.path) == file_name(&place.path);
            (
                change.old != Some(place.blob),
                !is_namesake,
                change.new.is_some(),
            )
        });
        changes
    }

    /// Leaves in `place` the lines that the parent does not have in any form.
    fn hand_over(&self, place: &mut Place, before: &mut Place, hunks: &[Hunk]) {
        let is_ignored = self.ignored.contains(&place.commit);
        place.lines.retain(|line| {
            let at = follow(hunks, line.at).or_else(|hunk| {
                let old = &before.version.lines[hunk.old.clone()];
                let is_cosmetic =
                    is_ignored || read_alike(old, &place.version.lines[hunk.new.clone()]);
                counterpart(hunk, line.at).filter(|_| is_cosmetic).ok_or(())
            });
            at.map(|at| before.lines.push(Followed { at, ..*line }))
                .is_err()
        });
    }

    fn follow_moves(&mut self, commit: &Commit, place: &mut Place) {
        let Some(parent) = commit.parents().next() else {
            return;
        };
        for change in self.sources(commit, place).into_iter().take(MAX_SOURCES) {
            let Some(blob) = change.old.filter(|_| !place.lines.is_empty()) else {
                break;
            };
            let mut source = self.open(parent, change.path, blob);
            let lost = source
                .version
                .hunks_to(&Version::of(self.ancestors, change.new));
            let (old, new) = (&source.version.lines, &place.version.lines);
            let has_moved = |hunk: &Hunk, there: usize, here: usize| {
                let is_same = |(old, new): &(&String, &String)| old == new;
                let above = old[hunk.old.start..there]
                    .iter()
                    .rev()
                    .zip(new[..here].iter().rev());
                let below = old[there..hunk.old.end].iter().zip(&new[here..]);
                let run = below.take_while(is_same).chain(above.take_while(is_same));
                let chars = || {
                    run.take(MIN_MOVED_CHARS)
                        .map(|(line, _)| line.len())
                        .sum::<usize>()
                };
                old[there] == new[here] && chars() >= MIN_MOVED_CHARS
            };
            place.lines.retain(|line| {
                let find = |hunk: &Hunk| hunk.old.clone().find(|&at| has_moved(hunk, at, line.at));
                let moved = lost.iter().find_map(find);
                source
                    .lines
                    .extend(moved.map(|at| Followed { at, ..*line }));
                moved.is_none()
            });
            self.pending.push(source);
        }
    }

    /// A guard that was taken out leaves no line to blame. To change the lines last, it must have
    /// stood between them.
    fn note_removals(&mut self, commit: &Commit, place: &Place, before: &Place, hunks: &[Hunk]) {
        let at = |at: usize| place.lines.iter().find(|line| line.at == at);
        let is_ignored = self.ignored.contains(&place.commit);
        for hunk in hunks
            .iter()
            .filter(|hunk| hunk.new.is_empty() && !is_ignored)
        {
            let (above, below) = (at(hunk.new.start.wrapping_sub(1)), at(hunk.new.start));
            let beside = match self.reach {
                Reach::LastChanges => above.and(below),
                Reach::AllChanges => below.or(above),
            };
            let removed = &before.version.lines[hunk.old.clone()];
            let touch = |line| Touch {
                is_last: false,
                ..touch(commit, line, removed, &[])
            };
            self.found.extend(beside.map(touch));
        }
    }

    fn note_changes(&mut self, commit: &Commit, place: &Place, before: &mut Place, hunks: &[Hunk]) {
        for hunk in hunks {
            let mut lines = place
                .lines
                .iter()
                .filter(|line| hunk.new.contains(&line.at))
                .peekable();
            let Some(first) = lines.peek() else {
                continue;
            };
            let removed = &before.version.lines[hunk.old.clone()];
            let shared = touch(
                commit,
                first,
                removed,
                &place.version.lines[hunk.new.clone()],
            );
            for line in lines {
                self.found.push(Touch {
                    line: line.line,
                    is_last: line.is_as_today,
                    removed: shared.removed.clone(),
                    added: shared.added.clone(),
                    ..shared
                });
                let at = counterpart(hunk, line.at).filter(|_| self.reach == Reach::AllChanges);
                before.lines.extend(at.map(|at| Followed {
                    at,
                    is_as_today: false,
                    ..*line
                }));
            }
        }
    }
}

fn touch(commit: &Commit, line: &Followed, removed: &[String], added: &[String]) -> Touch {
    Touch {
        commit: commit.id(),
        line: line.line,
        is_last: line.is_as_today,
        is_edge: false,
        removed: removed.into(),
        added: added.into(),
    }
}

/// Where a line of the newer version stands in the older, or the hunk that holds it.
fn follow(hunks: &[Hunk], at: usize) -> Result<usize, &Hunk> {
    match hunks.iter().rfind(|hunk| hunk.new.start <= at) {
        Some(hunk) if hunk.new.contains(&at) => Err(hunk),
        Some(hunk) => Ok(hunk.old.end + at - hunk.new.end),
        None => Ok(at),
    }
}

/// The old line that lies as far into the hunk.
fn counterpart(hunk: &Hunk, at: usize) -> Option<usize> {
    hunk.old
        .clone()
        .nth((at - hunk.new.start) * hunk.old.len() / hunk.new.len())
}
