//! How the candidates relate to each other, and to the tests that match the report. It looks up in
//! the word index which file mentions which, so nothing is parsed.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::feature_table::{FeatureTable, best_by};
use super::features::OfFile;
use super::lexical::stem;
use super::query::rarity;
use crate::index::imports::{import_name, split_folder};
use crate::index::terms::{Analyzer, Term, identifiers, parts};
use crate::index::{Codebase, Field};
use crate::repo::snapshot::FileId;

const NAMED_FILES: usize = 3;

/// Files with their weights, which are 1 for the best.
pub type Weighted = [(FileId, f32)];

/// Credits the source file that each matching test is named after.
pub fn score_tested(
    codebase: &Codebase,
    tests: &Weighted,
    sources: &[FileId],
    table: &mut FeatureTable,
) {
    let path = |file| codebase.snapshot().path(file);
    let subjects: Vec<_> = tests
        .iter()
        .map(|&(test, _)| subject(stem(path(test))))
        .collect();
    let mut namesakes = vec![Vec::new(); tests.len()];
    for &file in sources {
        let name = Term::lowercase(stem(path(file)));
        for index in (0..tests.len()).filter(|&index| subjects[index] == name) {
            namesakes[index].push(file);
        }
    }
    for (&(test, weight), files) in tests.iter().zip(namesakes) {
        for &file in &files {
            let tested = &mut table.rows[file][OfFile::TestedBy];
            *tested = tested.max(weight / (files.len() as f32).sqrt());
            if weight > 0.8 && files.len() == 1 {
                table.explain(
                    file,
                    OfFile::TestedBy,
                    format!("its test {} matches the report", path(test)),
                );
            }
        }
    }
}

/// `Cart` for `CartTests`, `test_cart` or `unit-cart`.
fn subject(test_stem: &str) -> Term {
    let marks_test = |word: &str| {
        ["test", "tests", "spec", "unit"]
            .iter()
            .any(|mark| mark.eq_ignore_ascii_case(word))
    };
    let words = identifiers(test_stem).flat_map(|(_, word)| parts(word));
    Term::lowercase(&words.filter(|word| !marks_test(word)).collect::<String>())
}

/// `best` are the files that match the report best so far.
pub fn score_links(
    codebase: &Codebase,
    candidates: &[FileId],
    best: &Weighted,
    table: &mut FeatureTable,
) {
    let path = |file| codebase.snapshot().path(file);
    let named = best_by(candidates, NAMED_FILES, |file| {
        table.rows[file][OfFile::DefinesName]
    });
    let text = |file| codebase.snapshot().read(file).unwrap_or_default();
    let best = Vec::from_iter(
        best.iter()
            .map(|&(file, weight)| (file, weight, LazyCell::new(move || text(file)))),
    );
    let mut analyzer = Analyzer::default();
    for &file in candidates {
        let Some(term) = analyzer.whole(&stem(path(file)).replace('-', "_")) else {
            continue;
        };
        let users = codebase.postings(term);
        let importers = codebase.postings(term.within(Field::Import));
        let rarity = rarity(users.len(), table.rows.len());
        let count_in = |other: FileId, postings: &[(FileId, u32)]| {
            let posting = postings
                .iter()
                .find(|posting| posting.0 == other && other != file);
            posting.map_or(0.0, |posting| posting.1 as f32)
        };
        let row = &mut table.rows[file];
        row[OfFile::Importers] = importers.len() as f32;
        for &(other, weight) in &named {
            let count = count_in(other, &users);
            row[OfFile::UsedByNamed] += weight * rarity * count / (count + 2.0);
        }
        for (other, weight, text) in best
            .iter()
            .filter(|(other, ..)| count_in(*other, &importers) > 0.0)
        {
            table.rows[file][OfFile::ImportedByBest] += weight * rarity;
            // The index takes `util` for `utils`, which is good for a score but would be false to say.
            if text.contains(import_name(path(file))) {
                let reason = format!("named in the imports of {}", path(*other));
                table.explain(file, OfFile::ImportedByBest, reason);
            }
        }
    }
}

/// Credits each candidate for the others in its folder.
pub fn score_folders(codebase: &Codebase, candidates: &[FileId], table: &mut FeatureTable) {
    let folder = |file| split_folder(codebase.snapshot().path(file)).0;
    let mut totals: HashMap<&str, f32> = HashMap::default();
    for &file in candidates {
        *totals.entry(folder(file)).or_default() += table.rough[file].powi(3);
    }
    for &file in candidates {
        let others = totals[folder(file)] - table.rough[file].powi(3);
        table.rows[file][OfFile::FolderMates] = others.max(0.0).sqrt();
    }
}
