//! The tree of folders, and its outline.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::budget::largest_fitting;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::util::text::one_line;

/// This many folders fill any useful budget.
const MAX_SHOWN: usize = 400;
const ROOT: usize = 0;

/// A folder that holds only one other is merged with it, so a Java package is one step.
pub(super) struct Tree<'a> {
    folders: Vec<FolderNode<'a>>,
}

struct FolderNode<'a> {
    /// With its closing slash; empty for the root.
    path: &'a str,
    /// Paths are sorted, so the files below a folder are a run.
    files: Range<FileId>,
    /// Words of source code in those files.
    weight: u64,
    children: Vec<usize>,
}

impl<'a> Tree<'a> {
    pub fn new(snapshot: &'a Snapshot, weights: &[u32]) -> Self {
        let folder = |path, files: Range<FileId>| FolderNode {
            path,
            weight: weights[files.clone()].iter().copied().map(u64::from).sum(),
            files,
            children: Vec::new(),
        };
        let mut folders = vec![folder("", 0..weights.len())];
        let mut parent = ROOT;
        while let Some(FolderNode { path, files, .. }) = folders.get(parent) {
            let depth = path.len();
            let mut files = files.clone();
            while let Some(first) = files.next() {
                let path = snapshot.path(first);
                let Some(slash) = path[depth..].find('/') else {
                    continue;
                };
                let prefix = &path[..=depth + slash];
                let is_inside = |&file: &FileId| snapshot.path(file).starts_with(prefix);
                let last = files.clone().take_while(is_inside).last().unwrap_or(first);
                files.start = last + 1;
                let child = folders.len();
                folders.push(folder(
                    shared_folder(path, snapshot.path(last)),
                    first..last + 1,
                ));
                folders[parent].children.push(child);
            }
            parent += 1;
        }
        Self { folders }
    }

    /// The outermost folder around the file that holds a modest part of all source code.
    /// `None` when even its own folder holds more, which makes the file a module by itself.
    pub fn module_of(&self, file: FileId) -> Option<&'a str> {
        let modest = self.folders[ROOT].weight / 4;
        let mut folder = &self.folders[ROOT];
        loop {
            let mut children = folder.children.iter().map(|&child| &self.folders[child]);
            folder = children.find(|child| child.files.contains(&file))?;
            if folder.weight <= modest {
                return Some(folder.path);
            }
        }
    }

    /// Opens the folders around the `focus` files first, then those with the most source code.
    pub fn render(&self, focus: &[&str], budget: usize) -> String {
        let order = self.by_importance(focus);
        largest_fitting(order.len(), budget, |count| {
            let mut shown = order[..count].to_vec();
            shown.sort_unstable();
            let total = self.folders[ROOT].files.len();
            let mut text = format!("## Folders, with file counts ({total} in all)\n");
            self.write(ROOT, "", &shown, &mut text);
            text
        })
    }

    /// A folder always comes after its parent.
    fn by_importance(&self, focus: &[&str]) -> Vec<usize> {
        let entry = |parent: usize, id: usize| {
            let folder = &self.folders[id];
            let holds_focus = focus.iter().any(|path| path.starts_with(folder.path));
            // Tests and docs hold no source code, but one should see where they are.
            let per_file = if parent == ROOT { 200 } else { 5 };
            let size = folder.weight + per_file * folder.files.len() as u64;
            (
                size * if holds_focus { 4 } else { 1 },
                std::cmp::Reverse(id),
            )
        };
        let children = |id: usize| {
            self.folders[id]
                .children
                .iter()
                .map(move |&child| entry(id, child))
        };
        let mut waiting: BinaryHeap<_> = children(ROOT).collect();
        let next = || {
            let (_, std::cmp::Reverse(id)) = waiting.pop()?;
            waiting.extend(children(id));
            Some(id)
        };
        std::iter::from_fn(next).take(MAX_SHOWN).collect()
    }

    /// Lists a folder's closed children on its own line, and each open one on a line below.
    fn write(&self, id: usize, indent: &str, shown: &[usize], text: &mut String) {
        let folder = &self.folders[id];
        let is_shown = |id: &usize| shown.binary_search(id).is_ok();
        let label = |child: usize| {
            let child = &self.folders[child];
            format!(
                "{} {}",
                one_line(&child.path[folder.path.len()..]),
                child.files.len()
            )
        };
        let (open, closed): (Vec<usize>, Vec<usize>) = folder
            .children
            .iter()
            .copied()
            .filter(is_shown)
            .partition(|&child| self.folders[child].children.iter().any(is_shown));
        let hidden = folder.children.len() - open.len() - closed.len();
        let listed: Vec<String> = closed
            .into_iter()
            .map(label)
            .chain((hidden > 0).then(|| format!("+{hidden} more")))
            .collect();
        let listed = listed.join(", ");
        match (id, listed.is_empty()) {
            (ROOT, true) => {}
            (ROOT, false) => *text += &format!("{listed}\n"),
            (_, true) => *text += "\n",
            (_, false) => *text += &format!(": {listed}\n"),
        }
        for child in open {
            *text += &format!("{indent}{}", label(child));
            self.write(child, &format!("{indent}  "), shown, text);
        }
    }
}

/// The deepest folder that holds both paths, with its closing slash.
fn shared_folder<'p>(first: &'p str, last: &str) -> &'p str {
    let shared = first
        .split_inclusive('/')
        .zip(last.split_inclusive('/'))
        .take_while(|(a, b)| a == b && a.ends_with('/'));
    &first[..shared.map(|(segment, _)| segment.len()).sum()]
}
