//! The latest ancestors of a snapshot's commit, and the paths that each changed.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use git2::{ObjectType, Oid, Repository, TreeEntry};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use crate::util::text;

/// How many commits are read, merges included.
pub const DEPTH: usize = 4_000;
/// A commit that changes more is a reformatting or a move, and says nothing about any one file.
const MAX_CHANGED_PATHS: usize = 30;
const MAX_MESSAGE_CHARS: usize = 300;
pub(super) const MAX_FOLDER_DEPTH: usize = 64;

type Id = [u8; 20];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    id: Id,
    parents: Vec<Id>,
    pub time: i64,
    pub message: String,
    /// From the repository's root, and against the first parent. Empty for a sweeping change.
    pub paths: Vec<String>,
}

impl Commit {
    pub fn id(&self) -> Oid {
        oid_of(&self.id)
    }

    pub fn parents(&self) -> impl Iterator<Item = Oid> {
        self.parents.iter().map(oid_of)
    }
}

#[derive(Default)]
pub struct Log {
    /// Newest first.
    pub commits: Vec<Commit>,
    /// Whether any of them was not known before.
    pub has_news: bool,
    /// What to take off a commit's path to get the snapshot's.
    pub prefix: String,
    places: HashMap<Id, usize>,
}

impl Log {
    pub(super) fn find(&self, id: Oid) -> Option<&Commit> {
        Some(&self.commits[*self.places.get(id.as_bytes())?])
    }
}

/// `known` saves reading commits again. Those that are no ancestors are never reached.
pub fn log(snapshot: &Snapshot, known: Vec<Commit>) -> Option<Log> {
    let (git, tip) = snapshot.origin()?;
    // A commit with no parents may be where a shallow copy ended, and have some by now. And where
    // a shallow copy ends now, a commit has lost those that it had.
    let ends = git.with(|repository| {
        anyhow::Ok(std::fs::read_to_string(
            repository.commondir().join("shallow"),
        )?)
    });
    let ends: HashSet<Oid> = ends
        .unwrap_or_default()
        .lines()
        .flat_map(str::parse)
        .collect();
    let mut known: HashMap<_, _> = known
        .into_iter()
        .filter(|commit| !commit.parents.is_empty() && !ends.contains(&commit.id()))
        .map(|commit| (commit.id, commit))
        .collect();
    let mut walked = git
        .with(|repository| {
            anyhow::Ok(walk(id_of(tip)?, |id| match known.remove(&id) {
                Some(commit) => Some((commit, None)),
                None => read(repository, id),
            }))
        })
        .ok()?;
    let trees: HashMap<Id, Oid> = walked
        .iter()
        .filter_map(|(commit, tree)| Some((commit.id, (*tree)?)))
        .collect();
    let has_news = walked
        .iter()
        .any(|(commit, tree)| tree.is_some() && !commit.parents.is_empty());
    // Neighbouring commits share their trees, which each repository handle caches.
    walked.par_chunks_mut(250).for_each(|chunk| {
        let _ = git.with(|repository| {
            for (commit, tree) in chunk {
                if let (Some(tree), [parent, ..]) = (tree, &commit.parents[..]) {
                    let before = trees
                        .get(parent)
                        .copied()
                        .or_else(|| read(repository, *parent)?.1);
                    let mut paths = Vec::new();
                    if before
                        .and_then(|_| compare(repository, "", before, *tree, &mut paths))
                        .is_some()
                    {
                        commit.paths = paths;
                    }
                }
            }
            anyhow::Ok(())
        });
    });
    Some(Log {
        places: walked
            .iter()
            .map(|(commit, _)| commit.id)
            .zip(0..)
            .collect(),
        commits: walked.into_iter().map(|(commit, _)| commit).collect(),
        has_news,
        prefix: git.prefix.clone(),
    })
}

/// How many commits lead up to `tip`, counting no further than [`DEPTH`].
pub(super) fn length(repository: &Repository, tip: Oid) -> usize {
    id_of(tip).map_or(0, |tip| walk(tip, |id| read(repository, id)).len())
}

/// In seconds since 1970.
pub fn commit_time(repository: &Path, revision: &str) -> Option<i64> {
    let repository = Repository::open(repository).ok()?;
    let commit = repository
        .revparse_single(revision)
        .ok()?
        .peel_to_commit()
        .ok()?;
    Some(commit.time().seconds())
}

/// A commit, with its tree if its paths are still to be found.
type Step = (Commit, Option<Oid>);

/// libgit2's own sorted walk reads the whole history before it yields the first commit.
fn walk(tip: Id, mut find: impl FnMut(Id) -> Option<Step>) -> Vec<Step> {
    let mut seen = HashSet::default();
    let mut waiting = HashMap::default();
    let mut newest = BinaryHeap::new();
    let mut walked = Vec::new();
    let mut next = vec![tip];
    while walked.len() < DEPTH {
        for step in next
            .into_iter()
            .filter(|&id| seen.insert(id))
            .filter_map(&mut find)
        {
            newest.push((step.0.time, step.0.id));
            waiting.insert(step.0.id, step);
        }
        let Some(step) = newest.pop().and_then(|(_, id)| waiting.remove(&id)) else {
            break;
        };
        next = step.0.parents.clone();
        walked.push(step);
    }
    walked
}

fn id_of(id: Oid) -> anyhow::Result<Id> {
    Ok(id.as_bytes().try_into()?)
}

fn oid_of(id: &Id) -> Oid {
    Oid::from_bytes(id).expect("it has the length")
}

fn read(repository: &Repository, id: Id) -> Option<Step> {
    let found = repository.find_commit(oid_of(&id)).ok()?;
    let message = String::from_utf8_lossy(found.message_bytes());
    let commit = Commit {
        id,
        parents: found
            .parent_ids()
            .filter_map(|parent| id_of(parent).ok())
            .collect(),
        time: found.time().seconds(),
        message: gist(&message),
        paths: Vec::new(),
    };
    Some((commit, Some(found.tree_id())))
}

/// The start of a message, without the lines that git and GitHub write.
fn gist(message: &str) -> String {
    let is_stock =
        |line: &str| line.is_empty() || line.starts_with("Merge ") || line.contains("-by:");
    let lines: Vec<_> = message
        .lines()
        .filter(|line| !is_stock(line))
        .take(12)
        .collect();
    text::clip(&lines.join("\n"), MAX_MESSAGE_CHARS).into()
}

/// Adds the files that are new or changed in `after`, and gives up on a sweeping change.
/// Unlike libgit2's diff it never opens a folder whose id is the same, which is twenty times faster.
fn compare(
    repository: &Repository,
    folder: &str,
    before: Option<Oid>,
    after: Oid,
    paths: &mut Vec<String>,
) -> Option<()> {
    if folder.matches('/').count() > MAX_FOLDER_DEPTH {
        return None;
    }
    let before = before.map(|id| repository.find_tree(id)).transpose().ok()?;
    let mut old_entries = before.iter().flatten().peekable();
    let is_folder = |entry: &TreeEntry| entry.kind() == Some(ObjectType::Tree);
    for entry in &repository.find_tree(after).ok()? {
        if old_entries
            .next_if(|old| old.id() == entry.id() && old.name_bytes() == entry.name_bytes())
            .is_some()
        {
            continue;
        }
        while old_entries
            .next_if(|old| old.cmp(&entry) == Ordering::Less)
            .is_some()
        {}
        let old = old_entries.next_if(|old| old.name_bytes() == entry.name_bytes());
        if old.as_ref().is_some_and(|old| old.id() == entry.id()) {
            continue;
        }
        let path = [folder, &String::from_utf8_lossy(entry.name_bytes())].concat();
        let count = paths.len();
        if is_folder(&entry) {
            let old = old.filter(is_folder).map(|old| old.id());
            compare(repository, &format!("{path}/"), old, entry.id(), paths)?;
        }
        // A folder that only lost files counts too, so that every step brings the limit nearer.
        if paths.len() == count {
            paths.push(path);
        }
        if paths.len() > MAX_CHANGED_PATHS {
            return None;
        }
    }
    Some(())
}
