//! Our own diffs, read back: applied to a file's bytes, or made into commits with nothing checked out.

use std::collections::BTreeMap;

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, Signature, Tree};
use sha2::{Digest, Sha256};

/// What a diff does to one file.
pub struct FilePatch<'a> {
    /// From the top of the repository.
    pub path: String,
    pub is_new: bool,
    hunks: diffy::Patch<'a, str>,
}

/// `None` for a text that does more than to change files and add them.
pub fn files(diff: &str) -> Option<Vec<FilePatch<'_>>> {
    let files = PatchSet::parse(diff, ParseOptions::gitdiff()).map(|file| {
        let file = file.ok()?;
        let (FileOperation::Create(name) | FileOperation::Modify { modified: name, .. }) =
            file.operation()
        else {
            return None;
        };
        Some(FilePatch {
            path: name.strip_prefix("b/")?.into(),
            is_new: file.operation().is_create(),
            hunks: file.patch().as_text()?.clone(),
        })
    });
    files.collect()
}

impl FilePatch<'_> {
    /// Bytes in and out, so that the rest of the file keeps its encoding and its line ends.
    pub fn apply(&self, old: Option<&[u8]>) -> Option<Vec<u8>> {
        let bytes = self.hunks.to_bytes();
        let hunks = diffy::Patch::from_bytes(&bytes).ok()?;
        (self.is_new == old.is_none()).then_some(())?;
        diffy::apply_bytes(old.unwrap_or_default(), &hunks).ok()
    }
}

/// One commit for each message and its diff, on top of `base`. Returns the last, or `None` if a
/// diff does not apply. No reference is moved.
pub fn commit_all(
    repository: &Repository,
    base: Oid,
    author: &Signature,
    commits: &[(String, &str)],
) -> Result<Option<Oid>, git2::Error> {
    let mut tip = repository.find_commit(base)?;
    for (message, diff) in commits {
        let Some(tree) = patched(repository, tip.tree()?, diff) else {
            return Ok(None);
        };
        let id = repository.commit(None, author, author, message, &tree, &[&tip])?;
        tip = repository.find_commit(id)?;
    }
    Ok(Some(tip.id()))
}

/// libgit2 refuses a path that leads into `.git`, out of the tree or through a link.
fn patched<'a>(repository: &'a Repository, mut tree: Tree<'a>, diff: &str) -> Option<Tree<'a>> {
    for file in files(diff)? {
        let entry = tree.get_path(file.path.as_ref()).ok();
        let regular = [FileMode::Blob, FileMode::BlobExecutable];
        let (old, mode) = match entry {
            Some(entry) => (
                Some(repository.find_blob(entry.id()).ok()?),
                (regular.into_iter()).find(|&mode| i32::from(mode) == entry.filemode())?,
            ),
            None => (None, FileMode::Blob),
        };
        let new = file.apply(old.as_ref().map(git2::Blob::content))?;
        let mut update = TreeUpdateBuilder::new();
        update.upsert(&file.path, repository.blob(&new).ok()?, mode);
        let updated = update.create_updated(repository, &tree).ok()?;
        tree = repository.find_tree(updated).ok()?;
    }
    Some(tree)
}

/// A digest of the lines that each file gains and loses. It stays the same where the diff is cut
/// into other hunks, or lands on other line numbers.
pub fn effect(diff: &str) -> Option<String> {
    let mut counts = BTreeMap::<_, i32>::new();
    for file in files(diff)? {
        for line in file.hunks.hunks().iter().flat_map(|hunk| hunk.lines()) {
            let (text, step) = match line {
                diffy::Line::Insert(text) => (text, 1),
                diffy::Line::Delete(text) => (text, -1),
                diffy::Line::Context(_) => continue,
            };
            *counts
                .entry((file.path.clone(), text.to_string()))
                .or_default() += step;
        }
    }
    counts.retain(|_, count| *count != 0);
    Some(hex::encode(&Sha256::digest(format!("{counts:?}"))[..8]))
}
