//! The tests that a change to a file may break.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::index::imports::import_name;
use crate::index::symbols::Language;
use crate::index::{Codebase, Field};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;

/// The test files in the file's language whose paths share the most words with its own. So
/// `views/generic/base.py` leads to `generic_views/test_base.py`, and not to any other `base`.
pub fn nearest_tests(codebase: &Codebase, file: FileId) -> Vec<FileId> {
    let snapshot = codebase.snapshot();
    let own_path = snapshot.path(file);
    let lower = own_path
        .rsplit_once('.')
        .map_or(own_path, |(path, _)| path)
        .to_lowercase();
    let words: BTreeSet<_> = lower
        .split(['/', '_', '-'])
        .filter(|word| word.len() > 1)
        .collect();
    let users = codebase.files_with(Field::Text, import_name(own_path));
    let scored = (0..snapshot.files().len()).filter_map(|test| {
        let path = snapshot.path(test);
        let is_alike = codebase.role(test) == Role::Test
            && Language::from_path(path) == Language::from_path(own_path);
        let path = is_alike.then(|| path.to_lowercase())?;
        // Beside the tests lie their helpers and their inputs.
        let mut names = path.rsplit('/');
        let (name, folder) = (names.next()?, names.next().unwrap_or_default());
        let is_test = name.contains("test")
            || name.contains("spec")
            || folder.trim_matches('_').starts_with("test");
        let shared = words.iter().filter(|word| path.contains(**word)).count();
        let is_user = users.binary_search(&test).is_ok();
        (is_test && (shared > 0 || is_user)).then_some((
            Reverse((shared, is_user)),
            path.len(),
            test,
        ))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., test)| test).collect()
}
