//! One short test of the best suspect that has one, as the pattern for a regression test; and
//! the tests that a change to a file may break.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::shown::Shown;
use super::tools::Page;
use crate::index::imports::import_name;
use crate::index::symbols::{Language, SymbolKind};
use crate::index::{Codebase, Field};
use crate::locate::Suspects;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Lines};

const SUSPECTS_TRIED: usize = 3;
const MAX_LINES: u32 = 16;
/// A shorter function is seldom a whole test.
const MIN_LINES: u32 = 3;

pub fn nearest_test(
    codebase: &Codebase,
    suspects: &Suspects,
    budget: usize,
) -> Option<(String, Shown)> {
    let (file, name) = suspects
        .sections
        .iter()
        .take(SUSPECTS_TRIED)
        .filter(|_| !suspects.vague)
        .find_map(|suspect| {
            let name = suspect
                .name
                .as_deref()
                .and_then(|name| name.rsplit('.').next())
                .unwrap_or_default();
            Some((test_file(codebase, suspect.file, name)?, name))
        })?;
    let path = codebase.snapshot().path(file);
    let text = codebase.snapshot().read(file).ok()?;
    let (first, last) = example(codebase, file, &text, name)?;
    let mut page = Page::new(budget);
    page.line(&format!("{path} (lines {first}-{last})"))
        .then_some(())?;
    page.code(path, &text, first, last);
    Some(page.finish())
}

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

/// The test that is named after the suspect's file, or else uses its function.
fn test_file(codebase: &Codebase, suspect: FileId, function: &str) -> Option<FileId> {
    let snapshot = codebase.snapshot();
    let own_path = snapshot.path(suspect);
    // So that `renderWakatimeCard.test.js` is named after `wakatime-card.js`.
    let name = |path| import_name(path).replace(['_', '-'], "").to_lowercase();
    let (stem, language) = (name(own_path), Language::from_path(own_path));
    let users = codebase.files_with(Field::Text, function);
    let tests = (0..snapshot.files().len()).filter(|&file| codebase.role(file) == Role::Test);
    let scored = tests.filter_map(|file| {
        let path = snapshot.path(file);
        let is_named = name(path).contains(&stem);
        // A file in another language that only has the word is some test's input.
        let is_alike = Language::from_path(path) == language;
        let is_user = users.binary_search(&file).is_ok();
        if !(is_named || is_user && is_alike) || Language::from_path(path).is_none() {
            return None;
        }
        let shared_folders = path
            .split('/')
            .filter(|folder| own_path.split('/').any(|own| own == *folder))
            .count();
        Some((
            (
                is_named,
                is_alike,
                is_user,
                shared_folders,
                Reverse(path.len()),
            ),
            file,
        ))
    });
    scored.max().map(|(_, file)| file)
}

/// A short test that names the function, or else the last short one. Where tests are closures,
/// and so have no outline, it is the end of the file.
fn example(codebase: &Codebase, file: FileId, text: &str, function: &str) -> Option<Lines> {
    let lines: Vec<_> = text.lines().collect();
    let outline = codebase.outline(file);
    let functions = outline
        .symbols
        .iter()
        .filter(|symbol| symbol.kind == SymbolKind::Function);
    let short = functions.filter(|symbol| {
        (MIN_LINES - 1..MAX_LINES).contains(&(symbol.end_line - symbol.start_line))
    });
    let holds = |(first, last): Lines, word: &str| {
        lines
            .iter()
            .take(last as usize)
            .skip(first as usize - 1)
            .any(|line| line.to_lowercase().contains(word))
    };
    let tests = short
        .map(|symbol| (symbol.start_line, symbol.end_line))
        .filter(|&range| holds(range, "test"));
    let function = function.to_lowercase();
    let count = lines.len() as u32;
    let end = (count > 0).then(|| (count.saturating_sub(MAX_LINES) + 1, count));
    tests.max_by_key(|&range| holds(range, &function)).or(end)
}
