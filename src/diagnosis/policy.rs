//! What a repository allows an investigation, whoever starts it.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::draft::Level;
use crate::repo::snapshot::{FileKind, Snapshot};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Patterns as in `.gitignore`.
    pub never_read: Vec<String>,
    /// The lists of others who have a say. Each applies by itself, so no `!` in one undoes another.
    pub others_never_read: Vec<Vec<String>>,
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
            others_never_read: Vec::new(),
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
            never_read: self.never_read,
            others_never_read: [
                self.others_never_read,
                other.others_never_read,
                vec![other.never_read],
            ]
            .concat(),
            use_model: self.use_model && other.use_model,
            use_images: self.use_images && other.use_images,
            show_changes: self.show_changes && other.show_changes,
            notes: self.notes.or(other.notes),
            language: self.language.or(other.language),
            min_confidence: self.min_confidence.max(other.min_confidence),
        }
    }

    /// What of it applies to a whole run that reads this repository among others.
    pub fn for_whole_run(&self) -> Self {
        Self {
            use_model: self.use_model,
            use_images: self.use_images,
            show_changes: self.show_changes,
            ..Self::default()
        }
    }

    /// A test of whether a file's path, from the top of the repository, is under `never_read`.
    pub fn hidden(&self) -> impl Fn(&str) -> bool + use<> {
        let matchers = self.matchers();
        move |path| (matchers.iter()).any(|matcher| matches(matcher, path, false))
    }

    pub fn hide_in(&self, snapshot: &mut Snapshot) {
        // Where only a folder of the repository is read, the patterns may start at either.
        for matcher in self.matchers() {
            let prefix = snapshot.prefix().to_owned();
            snapshot.forbid(move |path, kind| {
                let is_hidden = |path: &str| matches(&matcher, path, kind == FileKind::Submodule);
                is_hidden(path) || (!prefix.is_empty() && is_hidden(&format!("{prefix}{path}")))
            });
        }
    }

    /// For each of the repository's own patterns that hides none of these files, a line that says so.
    pub fn idle_patterns(&self, snapshot: &Snapshot) -> Vec<String> {
        let hides = |pattern: &str, fold: fn(&str) -> String| {
            path_matcher(&[fold(pattern)]).is_ok_and(|matcher| {
                (snapshot.files().iter()).any(|file| {
                    let is_submodule = file.kind == FileKind::Submodule;
                    // What is inside a submodule is not listed, and may well be there.
                    let is_inside = pattern
                        .trim_start_matches(['.', '/'])
                        .starts_with(&file.path);
                    matches(&matcher, &fold(&file.path), is_submodule)
                        || (is_submodule && is_inside)
                })
            })
        };
        let patterns = self.never_read.iter().flat_map(|item| item.lines());
        let hiding = (patterns.map(str::trim))
            .filter(|pattern| !pattern.is_empty() && !pattern.starts_with(['!', '#']));
        (hiding.filter(|pattern| !hides(pattern, str::to_owned)))
            .map(|pattern| {
                let hint = if hides(pattern, str::to_lowercase) {
                    "; its letter case differs from the file's"
                } else if pattern.contains([',', ' ']) {
                    "; make each path an item of its own"
                } else {
                    ""
                };
                format!("`{pattern}` under never_read matches no file{hint}")
            })
            .collect()
    }

    fn matchers(&self) -> Vec<Gitignore> {
        let lists = self.others_never_read.iter().chain([&self.never_read]);
        (lists.filter(|patterns| !patterns.is_empty()))
            .map(|patterns| path_matcher(patterns).expect("checked when it was parsed"))
            .collect()
    }
}

fn matches(matcher: &Gitignore, path: &str, is_folder: bool) -> bool {
    // The matcher panics at a path that has a root, and some of ours come from a model.
    let path = std::path::Path::new(path.trim_start_matches('/'));
    !path.has_root()
        && matcher
            .matched_path_or_any_parents(path, is_folder)
            .is_ignore()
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
