//! The commits that lead up to a snapshot, and their files. Paths are spelled as the snapshot's are.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;
use git2::{FileMode, Oid, Repository, Tree};

use super::git::Git;
use super::history::{Commit, DEPTH, Log, MAX_FOLDER_DEPTH};
use super::snapshot::{Snapshot, as_text};

/// Trees can nest the same subtree many times, so comparing two must end somewhere.
const MAX_COMPARED: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Ancestors<'a> {
    git: &'a Git,
    log: &'a Log,
    pub tip: Oid,
}

/// A regular file that a commit has added, changed or deleted.
pub struct FileChange {
    pub path: String,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

impl<'a> Ancestors<'a> {
    pub fn new(snapshot: &'a Snapshot, log: &'a Log) -> Option<Self> {
        let (git, _) = snapshot.origin()?;
        let tip = log.commits.first()?.id();
        Some(Self { git, log, tip })
    }

    /// Newest first. No other commit can be found here, so a later one stays out of sight.
    pub fn all(self) -> &'a [Commit] {
        &self.log.commits
    }

    pub fn get(self, id: Oid) -> Option<&'a Commit> {
        self.log.find(id)
    }

    /// By its hash, or by at least seven digits of that.
    pub fn by_hash(self, hash: &str) -> Option<&'a Commit> {
        let start = Oid::from_str(hash).ok().filter(|_| hash.len() >= 7)?;
        let hash = hash.to_lowercase();
        let mut near =
            (self.all().iter()).filter(|it| it.id().as_bytes()[0] == start.as_bytes()[0]);
        near.find(|commit| commit.id().to_string().starts_with(&hash))
    }

    /// Whether the commit has a parent that was not read.
    pub fn is_edge(self, commit: &Commit) -> bool {
        // The header still names the parents that a shallow copy lacks.
        let names_one = |repository: &Repository| {
            (repository
                .find_commit(commit.id())?
                .header_field_bytes("parent"))
            .map(drop)
        };
        match commit.parents().next() {
            None => self.git.with(names_one).is_ok(),
            Some(_) => commit.parents().any(|parent| self.get(parent).is_none()),
        }
    }

    /// Whether the copy ends before we would have stopped reading.
    pub fn is_shallow(self) -> bool {
        let mut first = self.all().iter().filter(|it| it.parents().next().is_none());
        self.all().len() < DEPTH && first.any(|commit| self.is_edge(commit))
    }

    /// `false` only where the log knows that the file is the same in the first parent.
    pub fn may_change(self, commit: &Commit, path: &str) -> bool {
        commit.paths.is_empty() || self.paths(commit).any(|changed| changed == path)
    }

    /// Those that the commit has added or changed, unless it is a sweeping one.
    pub fn paths(self, commit: &Commit) -> impl Iterator<Item = &str> {
        (commit.paths.iter()).filter_map(move |path| path.strip_prefix(&self.log.prefix))
    }

    /// Of any commit that the repository holds: when it was made, and its whole message.
    pub fn describe(self, id: Oid) -> Option<(i64, String)> {
        let read = |repository: &Repository| {
            let commit = repository.find_commit(id)?;
            let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
            Ok::<_, git2::Error>((commit.time().seconds(), message))
        };
        self.git.with(read).ok()
    }

    /// The newest ancestor that another commit descends from too.
    pub fn fork(self, other: Oid) -> Option<Oid> {
        let find = || self.git.with(|it| it.merge_base(self.tip, other)).ok();
        self.get(other).map(Commit::id).or_else(find)
    }

    pub fn descends_from(self, commit: Oid, ancestor: Oid) -> bool {
        let descends = || self.git.with(|it| it.graph_descendant_of(commit, ancestor));
        commit == ancestor || descends().unwrap_or(false)
    }

    /// Adds `last` and all that lead up to it.
    pub fn reach(self, last: Oid, reached: &mut HashSet<Oid>) {
        let mut pending = vec![last];
        while let Some(id) = pending.pop() {
            if let Some(commit) = self.get(id).filter(|_| reached.insert(id)) {
                pending.extend(commit.parents());
            }
        }
    }

    /// The commit with which this one came onto the branch: itself, or a merge.
    pub fn landing(self, id: Oid) -> Option<Oid> {
        let line = std::iter::successors(self.get(self.tip), |it| self.get(it.parents().next()?));
        let mut reached = HashSet::default();
        Vec::from_iter(line.map(Commit::id))
            .into_iter()
            .rfind(|&step| {
                self.reach(step, &mut reached);
                reached.contains(&id)
            })
    }

    pub fn blob(self, commit: Oid, path: &str) -> Option<Oid> {
        self.top_blob(commit, &format!("{}{path}", self.log.prefix))
    }

    /// `path` starts at the repository's top, wherever the snapshot does.
    pub fn top_blob(self, commit: Oid, path: &str) -> Option<Oid> {
        let entry = self
            .git
            .with(|it| it.find_commit(commit)?.tree()?.get_path(Path::new(path)));
        let entry = entry.ok().filter(|entry| is_regular(entry.filemode()))?;
        Some(entry.id())
    }

    /// With its secrets, so nothing of it may be shown as it is.
    pub fn text(self, blob: Oid) -> Option<String> {
        self.git.read_blob(blob, as_text).flatten().ok()
    }

    /// Against its first parent. An edge has none that could be told.
    pub fn changes(self, commit: &Commit) -> Vec<FileChange> {
        let (mut changes, mut budget) = (Vec::new(), MAX_COMPARED);
        if self.is_edge(commit) {
            return changes;
        }
        let _ = self.git.with(|repository| {
            let root = |id| {
                let tree = repository.find_commit(id).ok()?.tree().ok()?;
                match self.log.prefix.strip_suffix('/') {
                    Some(folder) => Some(tree.get_path(Path::new(folder)).ok()?.id()),
                    None => Some(tree.id()),
                }
            };
            let trees = [commit.parents().next().and_then(root), root(commit.id())];
            compare(repository, "", trees, &mut changes, &mut budget)
        });
        changes
    }
}

fn is_regular(mode: i32) -> bool {
    ![FileMode::Tree, FileMode::Link, FileMode::Commit]
        .map(i32::from)
        .contains(&mode)
}

/// Unlike libgit2's diff it never opens a folder that is the same on both sides.
fn compare(
    repository: &Repository,
    folder: &str,
    trees: [Option<Oid>; 2],
    changes: &mut Vec<FileChange>,
    budget: &mut usize,
) -> Result<(), git2::Error> {
    let mut entries = BTreeMap::<(Vec<u8>, bool), [Option<Oid>; 2]>::new();
    for (side, id) in trees.into_iter().enumerate() {
        let tree: Option<Tree> = id.map(|id| repository.find_tree(id)).transpose()?;
        for entry in tree.iter().flatten() {
            let is_folder = entry.filemode() == i32::from(FileMode::Tree);
            if is_folder || is_regular(entry.filemode()) {
                let key = (entry.name_bytes().to_vec(), is_folder);
                entries.entry(key).or_default()[side] = Some(entry.id());
            }
        }
    }
    for ((name, is_folder), [old, new]) in entries {
        if old == new || *budget == 0 {
            continue;
        }
        *budget -= 1;
        let path = format!("{folder}{}", String::from_utf8_lossy(&name));
        if !is_folder {
            changes.push(FileChange { path, old, new });
        } else if path.matches('/').count() < MAX_FOLDER_DEPTH {
            compare(repository, &format!("{path}/"), [old, new], changes, budget)?;
        }
    }
    Ok(())
}
