//! The test files that exercise the suspects, and so are where a regression test would go.

use foldhash::{HashMap, HashSet};

use super::evidence::Evidence;
use super::features::OfFile;
use super::suspects::{SuspectFile, SuspectSection};
use crate::index::Field;
use crate::index::terms::{identifiers, parts};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::util::text::file_name;

const FILES: usize = 5;
const FUNCTIONS: usize = 12;
const KEPT: usize = 5;
/// Only so many, the best by what costs nothing, have their names compared.
const SHORTLIST: usize = 300;

// The weights, from a logistic fit on the training cases.
const CHANGES_WITH_SUSPECT: f32 = 3.2;
const USES_FUNCTION: f32 = 0.8;
const NAMED_AFTER_FILE: f32 = 0.7;
const NAMED_AFTER_FUNCTION: f32 = 1.7;
const NAMED_AS_A_TEST: f32 = 0.3;
/// Each is taken as a share of the best test's value.
const OF_THE_REPORT: [(OfFile, f32); 2] = [(OfFile::Words, 4.2), (OfFile::SimilarChanges, 1.0)];
const NAMED_IN_TITLE: f32 = 1.2;

impl Evidence<'_> {
    /// The nearest first.
    pub(super) fn test_files(
        &self,
        files: &[SuspectFile],
        sections: &[SuspectSection],
    ) -> Vec<FileId> {
        let (codebase, rows) = (self.codebase, &self.table.rows);
        let is_test =
            |&file: &FileId| codebase.role(file) == Role::Test && codebase.length(file) > 0;
        let tests = Vec::from_iter((0..rows.len()).filter(is_test));
        let files = &files[..FILES.min(files.len())];
        let functions = sections
            .iter()
            .filter_map(|section| Some((section.name.as_deref()?, section.chance as f32)));
        let functions = Vec::from_iter(functions.take(FUNCTIONS));

        let mut uses = HashMap::<FileId, f32>::default();
        for (name, chance) in &functions {
            let mut users =
                codebase.files_with(Field::Text, name.rsplit('.').next().unwrap_or(name));
            users.retain(is_test);
            users.iter().for_each(|&file| {
                *uses.entry(file).or_default() += chance / (users.len() as f32).sqrt()
            });
        }
        let changes = self.changes_with(files, is_test);
        let of_report = OF_THE_REPORT
            .map(|(feature, weight)| (feature, weight / self.table.highest(&tests, feature)));
        let score = |file: FileId| {
            let root =
                |all: &HashMap<FileId, f32>| all.get(&file).map_or(0.0, |value| value.sqrt());
            CHANGES_WITH_SUSPECT * root(&changes)
                + USES_FUNCTION * root(&uses)
                + NAMED_IN_TITLE * rows[file][OfFile::StemInTitle]
                + of_report
                    .iter()
                    .map(|&(feature, weight)| weight * rows[file][feature])
                    .sum::<f32>()
        };
        let best_first = |scored: &mut Vec<(f32, FileId)>, count| {
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            scored.truncate(count);
        };
        let mut scored = Vec::from_iter(tests.iter().map(|&file| (score(file), file)));
        best_first(&mut scored, SHORTLIST);

        let stems = Vec::from_iter(
            files
                .iter()
                .map(|suspect| (words(stem(&suspect.path)).concat(), suspect.score as f32)),
        );
        let functions = Vec::from_iter(
            functions
                .iter()
                .map(|&(name, chance)| (HashSet::from_iter(words(name)), chance)),
        );
        for (score, file) in &mut scored {
            let path = codebase.snapshot().path(*file);
            let (name, lower) = (words(stem(path)), file_name(path).to_lowercase());
            let of_file = stems
                .iter()
                .filter(|(stem, _)| !name.is_empty() && *stem == name.concat())
                .map(|(_, score)| score);
            let of_function = functions.iter().map(|(own, chance)| {
                chance
                    * (name.iter().filter(|word| own.contains(*word)).count() as f32
                        / name.len().max(1) as f32)
                        .powi(2)
            });
            *score += NAMED_AFTER_FILE * of_file.sum::<f32>()
                + NAMED_AFTER_FUNCTION * of_function.sum::<f32>()
                + NAMED_AS_A_TEST * f32::from(lower.contains("test") || lower.contains("spec"));
        }
        best_first(&mut scored, KEPT);
        scored.into_iter().map(|(_, file)| file).collect()
    }

    /// For each test, its share of the suspects' commits that changed any test. Small and recent commits count for more.
    fn changes_with(
        &self,
        suspects: &[SuspectFile],
        is_test: impl Fn(&FileId) -> bool,
    ) -> HashMap<FileId, f32> {
        let mut all = HashMap::default();
        for suspect in suspects {
            let (mut shares, mut total) = (Vec::new(), 0.1);
            let commits = self.codebase.history().commits.iter().enumerate();
            for (age, commit) in commits.filter(|(_, commit)| commit.files.contains(&suspect.file))
            {
                let (share, before) = (
                    500.0 / (500.0 + age as f32) / commit.files.len() as f32,
                    shares.len(),
                );
                shares.extend(
                    commit
                        .files
                        .iter()
                        .filter(|file| is_test(file))
                        .map(|&file| (file, share)),
                );
                total += if shares.len() > before { share } else { 0.0 };
            }
            for (file, share) in shares {
                *all.entry(file).or_default() += suspect.score as f32 * share / total;
            }
        }
        all
    }
}

/// In the singular, and without those that only mark a test.
fn words(name: &str) -> Vec<String> {
    let all = identifiers(name)
        .flat_map(|(_, word)| parts(word))
        .map(str::to_lowercase);
    let singular = all.map(|word| word.strip_suffix('s').unwrap_or(&word).to_owned());
    singular
        .filter(|word| !matches!(&**word, "test" | "spec" | "unit"))
        .collect()
}

/// The file's name, or its folder's if any folder may have a file of that name.
fn stem(path: &str) -> &str {
    let mut names = path.rsplit('/');
    let name = names.next().unwrap_or(path);
    match name.rsplit_once('.').map_or(name, |(stem, _)| stem) {
        stem @ ("tests" | "test" | "index" | "mod" | "__init__" | "lib") => {
            names.next().unwrap_or(stem)
        }
        stem => stem,
    }
}
