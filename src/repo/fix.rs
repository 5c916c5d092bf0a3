//! What a fix changed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use git2::{Delta, DiffOptions, Repository};
use jiff::Timestamp;
use regex::Regex;

use super::role::Role;
use super::snapshot::Lines;
use super::{history, patch};

pub struct Fix {
    pub commit: String,
    /// The last commit without any of the fix.
    pub base: String,
    pub time: Timestamp,
    /// The source files that it changed, with their lines at the base. A fix with none has its other files.
    pub lines: BTreeMap<String, Vec<Lines>>,
    /// The other existing files that it changed.
    pub others: Vec<String>,
}

impl Fix {
    /// Of the `count` commits that end with `commit`.
    pub fn read(mirror: &Path, commit: &str, count: usize) -> anyhow::Result<Self> {
        let repository = Repository::open(mirror)?;
        let last = repository
            .find_commit(commit.parse()?)
            .context("the fix is not in this repository")?;
        let base = (0..count)
            .try_fold(last.clone(), |commit, _| commit.parent(0))
            .context("the fix has no commit before it")?;
        let mut options = DiffOptions::new();
        let diff = repository.diff_tree_to_tree(
            Some(&base.tree()?),
            Some(&last.tree()?),
            Some(options.context_lines(0)),
        )?;
        let mut lines: BTreeMap<String, Vec<Lines>> = BTreeMap::new();
        let mut on_hunk = |delta: git2::DiffDelta, hunk: git2::DiffHunk| {
            if let Some(path) = delta
                .old_file()
                .path()
                .filter(|_| delta.status() != Delta::Added)
            {
                let first = hunk.old_start().max(1);
                lines
                    .entry(path.display().to_string())
                    .or_default()
                    .push((first, first + hunk.old_lines().saturating_sub(1)));
            }
            true
        };
        diff.foreach(&mut |_, _| true, None, Some(&mut on_hunk), None)?;
        let mut others = Vec::from_iter(lines.keys().cloned());
        let roles = Role::for_paths(lines.keys().map(String::as_str));
        if roles.contains(&Role::Source) {
            let mut roles = roles.into_iter();
            lines.retain(|_, _| roles.next() == Some(Role::Source));
        }
        ensure!(!lines.is_empty(), "the fix changes no existing file");
        others.retain(|path| !lines.contains_key(path));
        Ok(Self {
            others,
            commit: last.id().to_string(),
            base: base.id().to_string(),
            time: Timestamp::from_second(last.time().seconds())?,
            lines,
        })
    }

    /// As [`patch::effect`] gives it.
    pub fn effect(&self, mirror: &Path) -> Option<String> {
        let repository = Repository::open(mirror).ok()?;
        let tree = |commit: &str| {
            repository
                .find_commit(commit.parse().ok()?)
                .ok()?
                .tree()
                .ok()
        };
        let (old, new) = (tree(&self.base)?, tree(&self.commit)?);
        let mut options = DiffOptions::new();
        let diff = repository
            .diff_tree_to_tree(Some(&old), Some(&new), Some(options.context_lines(0)))
            .ok()?;
        let mut text = String::new();
        for file in 0..diff.deltas().len() {
            text += &String::from_utf8_lossy(
                &git2::Patch::from_diff(&diff, file).ok()??.to_buf().ok()?,
            );
        }
        patch::effect(&text)
    }

    /// Whether `commit` has the fix already.
    pub fn is_in(&self, mirror: &Path, commit: &str) -> bool {
        let descends =
            || Repository::open(mirror)?.graph_descendant_of(commit.parse()?, self.commit.parse()?);
        commit == self.commit || descends().unwrap_or(false)
    }
}

/// Matches a message that closes the issue with one of GitHub's keywords.
pub fn closes(issue: u64) -> Regex {
    let pattern = format!(r"(?i-u)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? #{issue}\b");
    Regex::new(&pattern).expect("a number breaks no pattern")
}

/// The latest commit that says it closes the issue.
pub fn announced(mirror: &Path, issue: u64) -> Option<String> {
    let closes = closes(issue);
    let repository = Repository::open(mirror).ok()?;
    let head = repository
        .head()
        .and_then(|head| head.peel_to_commit())
        .ok();
    let mut line = std::iter::successors(head, |commit| commit.parent(0).ok()).take(history::DEPTH);
    let found =
        line.find(|commit| closes.is_match(&String::from_utf8_lossy(commit.message_bytes())));
    found.map(|commit| commit.id().to_string())
}
