//! A commit for a model to read: its message and its diff, less all that is hidden or secret.

use std::fmt::Write;
use std::sync::OnceLock;
use std::time::Duration;

use foldhash::HashSet;
use similar::TextDiff;

use super::commit::NamedCommit;
use super::hidden::former_names;
use crate::index::Codebase;
use crate::repo::ancestors::FileChange;
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::util::{secrets, text};

const MAX_FILES: usize = 30;
const MAX_MESSAGE_CHARS: usize = 2_000;
const DIFF_TIME: Duration = Duration::from_millis(500);

/// It remembers what it has worked out of one codebase's history.
#[derive(Default)]
pub struct Diffs {
    former_names: OnceLock<HashSet<String>>,
}

impl Diffs {
    /// The files in `first` come first. A commit of hidden files alone is not there.
    pub fn show(
        &self,
        codebase: &Codebase,
        hash: &str,
        first: &[FileId],
    ) -> Option<(NamedCommit, String)> {
        let (snapshot, ancestors) = (codebase.snapshot(), codebase.ancestors()?);
        let commit = ancestors.by_hash(hash)?;
        let named = NamedCommit::new(ancestors, commit.id())?;
        if ancestors.is_edge(commit) {
            let text = format!("{named} [The history ends here, so its changes are not known.]");
            return Some((named, text));
        }
        let former_names = self
            .former_names
            .get_or_init(|| former_names(ancestors, snapshot));
        let mut changes = ancestors.changes(commit);
        changes.retain(|change| !snapshot.forbids(&change.path));
        let count = changes.len();
        changes.retain(|change| !former_names.contains(&change.path));
        // A file that has only given some lines away is still there, and its commits are named.
        if changes.is_empty()
            && !ancestors
                .paths(commit)
                .any(|path| snapshot.find(path).is_some())
        {
            return None;
        }
        changes.sort_by_cached_key(|change| {
            let file = snapshot.find(&change.path);
            let rank = first.iter().position(|&suspect| Some(suspect) == file);
            (
                rank.unwrap_or(usize::MAX),
                Role::for_paths([&*change.path].into_iter())[0] as u8,
            )
        });

        let (_, message) = ancestors.describe(commit.id())?;
        let own_words = message
            .lines()
            .skip(1)
            .filter(|line| !line.contains("-by:"));
        let body = secrets::withhold(text::plain(&Vec::from_iter(own_words).join("\n")));
        let mut shown = format!("{named}\n{}\n", text::clip(body.trim(), MAX_MESSAGE_CHARS));
        for FileChange { path, old, new } in changes.iter().take(MAX_FILES) {
            // Whole files, since a key spans many lines and a hunk may start within it.
            let read = |blob: &Option<_>| match blob {
                Some(blob) => ancestors.text(*blob).map(secrets::withhold),
                None => Some(String::new()),
            };
            let how = match (old, new) {
                (None, _) => " (new)",
                (_, None) => " (deleted)",
                _ => "",
            };
            let _ = writeln!(shown, "\n--- {}{how}", text::one_line(path));
            match read(old).zip(read(new)) {
                Some((old, new)) => {
                    let diff = TextDiff::configure()
                        .timeout(DIFF_TIME)
                        .diff_lines(&old, &new);
                    let _ = write!(shown, "{}", diff.unified_diff().missing_newline_hint(false));
                }
                None => shown += "[Binary, or too large.]\n",
            }
        }
        let left_out = count - changes.len().min(MAX_FILES);
        if left_out > 0 {
            let _ = writeln!(shown, "[{} left out.]", text::counted(left_out, "file"));
        }
        Some((named, shown))
    }
}
