//! What a file's past says: how often it changes, and whether its commits sound like the report.

use foldhash::HashMap;

use super::features::OfFile;
use super::graph::Weighted;
use super::query::{Query, View, rarity};
use super::sheet::FeatureTable;
use crate::index::history::{Change, History};
use crate::repo::snapshot::FileId;
use crate::util::text;

const SIMILAR_CHANGES: usize = 15;
/// A commit must share about this much weight with the report to be shown as a reason.
const TELLING_SIMILARITY: f32 = 6.0;

/// How much a commit's message shares with the whole report, and with its title.
#[derive(Clone, Copy, Default)]
struct Similarity {
    all: f32,
    title: f32,
}

pub fn score(History(changes): &History, query: &Query, sheet: &mut FeatureTable) {
    let similarities = compare_messages(changes, query, sheet);
    for (age, (change, similarity)) in changes.iter().zip(&similarities).enumerate() {
        // 1 for the newest commit, and a half for the one that is so many commits back.
        let freshness = |half_life: f32| half_life / (half_life + age as f32);
        let share = share(change);
        for &file in &change.files {
            let row = &mut sheet.rows[file];
            row[OfFile::Churn] += 4.0 * share * freshness(300.0);
            for (feature, value) in [
                (OfFile::IsTouched, 1.0),
                (OfFile::Recency, freshness(50.0)),
                (
                    OfFile::SimilarTitles,
                    similarity.title * share * brevity(change),
                ),
                (
                    OfFile::RecentSimilar,
                    similarity.all * share * freshness(100.0),
                ),
                (
                    OfFile::RecentTitles,
                    similarity.title * share * freshness(100.0),
                ),
            ] {
                row[feature] = row[feature].max(value);
            }
        }
    }
    let mut similar: Vec<_> = changes
        .iter()
        .zip(similarities)
        .map(|(change, similarity)| (similarity.all * brevity(change), change))
        .collect();
    similar.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (rank, &(similarity, change)) in similar.iter().take(SIMILAR_CHANGES).enumerate() {
        for &file in &change.files {
            sheet.rows[file][OfFile::SimilarChanges] += similarity.powi(2) * share(change);
            if rank < 2 && similarity > TELLING_SIMILARITY {
                let reason = format!(
                    "changed by the similar commit “{}”",
                    text::clip(&crate::util::secrets::withhold(change.subject.clone()), 70)
                );
                sheet.explain(file, OfFile::SimilarChanges, reason);
            }
        }
    }
}

/// A commit says less about each file the more it changes.
fn share(change: &Change) -> f32 {
    1.0 / (change.files.len() as f32).sqrt()
}

/// A long message shares more words by chance. About 1 for a message of one line.
fn brevity(change: &Change) -> f32 {
    2.0 / (change.terms.len() as f32 + 6.0).powf(0.3)
}

fn compare_messages(
    changes: &[Change],
    query: &Query,
    sheet: &mut FeatureTable,
) -> Vec<Similarity> {
    let mut holders = vec![Vec::new(); query.terms.len()];
    for (index, change) in changes.iter().enumerate() {
        for position in change.terms.iter().filter_map(|&term| query.position(term)) {
            holders[position].push(index);
        }
    }
    let mut similarities = vec![Similarity::default(); changes.len()];
    for (term, holders) in query.terms.iter().zip(holders) {
        // What is rare in code may be common in commit messages.
        let rarity = rarity(holders.len(), changes.len()) / term.rarity;
        let mut uses: HashMap<FileId, f32> = HashMap::default();
        for index in holders {
            similarities[index].all += term.weight(View::All) * rarity;
            similarities[index].title += term.weight(View::Title) * rarity;
            for &file in &changes[index].files {
                *uses.entry(file).or_default() += share(&changes[index]);
            }
        }
        for (file, uses) in uses {
            sheet.rows[file][OfFile::CommitWords] +=
                term.weight(View::All) * rarity * uses / (uses + 1.0);
        }
    }
    similarities
}

/// Credits the files that tend to change together with the matching tests and manual pages.
pub fn score_companions(History(changes): &History, guides: &Weighted, sheet: &mut FeatureTable) {
    for &(guide, weight) in guides {
        let changes: Vec<_> = changes
            .iter()
            .filter(|change| change.files.contains(&guide))
            .collect();
        for change in &changes {
            for &file in change.files.iter().filter(|&&file| file != guide) {
                sheet.rows[file][OfFile::ChangedWithGuides] +=
                    weight * share(change) / (changes.len() as f32 + 3.0);
            }
        }
    }
}
