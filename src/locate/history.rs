//! What a file's past says: how often it is fixed, and whether commits to it sound like the report.

use foldhash::HashMap;

use super::features::OfFile;
use super::query::{Query, View, rarity};
use super::sheet::Sheet;
use crate::index::history::{Change, History};
use crate::index::terms::{Analyzer, identifiers};
use crate::repo::snapshot::FileId;
use crate::text::{self, WordList};

static FIX_WORDS: WordList = WordList::new(
    "fix fixed fixes fixing bug bugfix crash regression prevent avoid correct handle",
);
/// A commit this many commits back counts half.
const HALF_LIFE: f32 = 300.0;
const SIMILAR_CHANGES: usize = 15;

pub fn score(history: &History, query: &Query, sheet: &mut Sheet) {
    for (age, change) in history.0.iter().enumerate() {
        let freshness = HALF_LIFE / (HALF_LIFE + age as f32);
        let is_fix = identifiers(&change.subject)
            .any(|(_, word)| FIX_WORDS.contains(&word.to_ascii_lowercase()));
        for &file in &change.files {
            let row = &mut sheet.rows[file];
            row[OfFile::Churn] += 4.0 * freshness * share(change);
            row[OfFile::FixChurn] += 4.0 * f32::from(is_fix) * share(change);
            row[OfFile::IsTouched] = 1.0;
            row[OfFile::Recency] = row[OfFile::Recency].max(50.0 / (50.0 + age as f32));
        }
    }
    score_subjects(&history.0, query, sheet);
}

/// A commit says less about each file the more it changes.
fn share(change: &Change) -> f32 {
    1.0 / (change.files.len() as f32).sqrt()
}

fn score_subjects(changes: &[Change], query: &Query, sheet: &mut Sheet) {
    let mut analyzer = Analyzer::default();
    let mut holders = vec![Vec::new(); query.terms.len()];
    for (index, change) in changes.iter().enumerate() {
        for position in query.found_in(&change.subject, &mut analyzer) {
            holders[position].push(index);
        }
    }
    let mut similarities = vec![0.0; changes.len()];
    for (term, holders) in query.terms.iter().zip(holders) {
        let weight = term.weight(View::All) / term.rarity * rarity(holders.len(), changes.len());
        let mut uses: HashMap<FileId, f32> = HashMap::default();
        for index in holders {
            similarities[index] += weight;
            for &file in &changes[index].files {
                *uses.entry(file).or_default() += share(&changes[index]);
            }
        }
        for (file, uses) in uses {
            sheet.rows[file][OfFile::Subjects] += weight * uses / (uses + 1.0);
        }
    }
    for (age, (similarity, change)) in similarities.iter().zip(changes).enumerate().take(300) {
        for &file in &change.files {
            let recent = &mut sheet.rows[file][OfFile::RecentSimilar];
            *recent = recent.max(similarity * share(change) * 100.0 / (100.0 + age as f32));
        }
    }
    let mut similar: Vec<(f32, &Change)> = similarities.into_iter().zip(changes).collect();
    similar.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (rank, &(similarity, change)) in similar.iter().take(SIMILAR_CHANGES).enumerate() {
        for &file in &change.files {
            sheet.rows[file][OfFile::SimilarChanges] += similarity * similarity * share(change);
            if rank < 2 && similarity > 5.0 {
                let subject = text::clip(&change.subject, 70);
                sheet.explain(
                    file,
                    OfFile::SimilarChanges,
                    format!("changed by the similar commit “{subject}”"),
                );
            }
        }
    }
}

/// Credits the files that tend to change together with the best ones so far.
pub fn score_companions(history: &History, best: &[(FileId, f32)], sheet: &mut Sheet) {
    for &(leader, weight) in best {
        let changes = || {
            history
                .0
                .iter()
                .filter(|change| change.files.contains(&leader))
        };
        let count = changes().count() as f32;
        for change in changes() {
            for &file in change.files.iter().filter(|&&file| file != leader) {
                sheet.rows[file][OfFile::ChangedWithBest] += weight * share(change) / (count + 3.0);
            }
        }
    }
}
