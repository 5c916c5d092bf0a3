//! What a repository allows an investigation, whoever starts it.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::draft::Level;
use crate::repo::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Patterns as in `.gitignore`.
    pub never_read: Vec<String>,
    pub use_model: bool,
    pub use_images: bool,
    pub show_changes: bool,
    pub notes: Option<String>,
    pub language: Option<String>,
    pub min_confidence: Level,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            never_read: Vec::new(),
            use_model: true,
            use_images: true,
            show_changes: true,
            notes: None,
            language: None,
            min_confidence: Level::Low,
        }
    }
}

impl Policy {
    /// For code that two repositories have a say in. It allows only what both allow.
    pub fn and(self, other: Self) -> Self {
        Self {
            never_read: [self.never_read, other.never_read].concat(),
            use_model: self.use_model && other.use_model,
            use_images: self.use_images && other.use_images,
            show_changes: self.show_changes && other.show_changes,
            notes: self.notes.or(other.notes),
            language: self.language.or(other.language),
            min_confidence: self.min_confidence.max(other.min_confidence),
        }
    }

    pub fn hide_in(&self, snapshot: &mut Snapshot) {
        let hidden = path_matcher(&self.never_read).expect("checked when it was parsed");
        if hidden.is_empty() {
            return;
        }
        let matches = |path: &str| hidden.matched_path_or_any_parents(path, false).is_ignore();
        // Where only a folder of the repository is read, the patterns may start at either.
        let prefix = snapshot.prefix().to_owned();
        snapshot.hide(|path| {
            matches(path) || (!prefix.is_empty() && matches(&format!("{prefix}{path}")))
        });
    }
}

pub fn path_matcher(patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false);
    for line in patterns.iter().flat_map(|item| item.lines()) {
        // People write paths as their shell does, and a pattern that matched nothing would leak.
        let pattern = line.trim().replace('\\', "/");
        let from_top = pattern
            .strip_prefix('.')
            .filter(|rest| rest.starts_with('/'));
        builder.add_line(None, from_top.unwrap_or(&pattern))?;
    }
    builder.build()
}
