//! How the candidates hang together with each other, and with the tests and manual pages that
//! match the report. It goes by who names whom in the word index, so nothing is parsed.

use foldhash::HashMap;

use super::features::OfFile;
use super::lexical::stem;
use super::mentions::definers;
use super::query::rarity;
use super::sheet::Sheet;
use crate::index::imports::split_folder;
use crate::index::terms::{Analyzer, Term, identifiers, parts};
use crate::index::{Codebase, Field};
use crate::repo::snapshot::FileId;

/// Files with their weights, which are 1 for the best.
pub type Weighted = [(FileId, f32)];

/// Credits the source file that each matching test is named after.
pub fn score_tested(codebase: &Codebase, tests: &Weighted, sources: &[FileId], sheet: &mut Sheet) {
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
            let tested = &mut sheet.rows[file][OfFile::TestedBy];
            *tested = tested.max(weight / (files.len() as f32).sqrt());
            if weight > 0.8 && files.len() == 1 {
                sheet.explain(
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

/// Credits the files that define what a matching passage calls, since a fault often lies one step
/// below the code that a report describes.
pub fn score_callees(codebase: &Codebase, (caller, weight): (FileId, f32), calls: &[(Term, f32)], feature: OfFile, sheet: &mut Sheet) {
    for &(name, closeness) in calls {
        let definers = definers(codebase, name);
        if !definers.contains(&caller) {
            for &file in &definers {
                sheet.rows[file][feature] += weight * closeness / definers.len() as f32;
            }
        }
    }
}

pub fn score_links(
    codebase: &Codebase,
    candidates: &[FileId],
    best: &Weighted,
    guides: &Weighted,
    sheet: &mut Sheet,
) {
    let path = |file| codebase.snapshot().path(file);
    let mut analyzer = Analyzer::default();
    for &file in candidates {
        let name = stem(path(file)).replace('-', "_");
        let Some(term) = analyzer.whole(&name) else {
            continue;
        };
        let importers = codebase.postings(term.within(Field::Import));
        let users = codebase.postings(term);
        let rarity = rarity(users.len(), sheet.rows.len());
        let is_among = |other: FileId, files: &[(FileId, u32)]| {
            files
                .iter()
                .find(|(file, _)| *file == other)
                .map(|(_, count)| *count as f32)
        };
        let uses = |other: FileId| {
            is_among(other, &users)
                .filter(|_| other != file)
                .map_or(0.0, |count| rarity * count / (count + 2.0))
        };

        let row = &mut sheet.rows[file];
        row[OfFile::Importers] = importers.len() as f32;
        row[OfFile::NamedByGuides] = guides
            .iter()
            .map(|&(guide, weight)| weight * uses(guide))
            .sum();
        row[OfFile::UsedByBest] = best
            .iter()
            .map(|&(leader, weight)| weight * uses(leader))
            .sum();
        if let Some(&(leader, _)) = best
            .first()
            .filter(|(leader, _)| *leader != file && is_among(*leader, &importers).is_some())
        {
            sheet.explain(
                file,
                OfFile::UsedByBest,
                format!("imported by {}", path(leader)),
            );
        }
        if let Some(&(_, weight)) = best.iter().find(|(leader, _)| *leader == file) {
            for &user in candidates {
                sheet.rows[user][OfFile::UsesBest] += weight * uses(user);
            }
        }
    }

    let mut by_folder: HashMap<&str, f32> = HashMap::default();
    let weight = |sheet: &Sheet, file: FileId| sheet.rows[file][OfFile::Rough].powi(3);
    for &file in candidates {
        *by_folder.entry(split_folder(path(file)).0).or_default() += weight(sheet, file);
    }
    for &file in candidates {
        let mates = by_folder[split_folder(path(file)).0] - weight(sheet, file);
        sheet.rows[file][OfFile::FolderMates] = mates.max(0.0).sqrt();
    }
}
