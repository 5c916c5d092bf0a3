//! What a file's history says: how often it changes, and whether its commits resemble the report.

use foldhash::HashMap;

use super::feature_table::FeatureTable;
use super::features::OfFile;
use super::graph::Weighted;
use super::query::{Query, View, rarity};
use crate::index::history::{History, IndexedCommit};
use crate::repo::snapshot::FileId;
use crate::util::text;

const SIMILAR_CHANGES: usize = 15;
/// A commit must share about this much weight with the report to be shown as a reason.
const MIN_SIMILARITY: f32 = 6.0;

/// How much a commit's message shares with the whole report, and with its title.
#[derive(Clone, Copy, Default)]
struct Similarity {
    all: f32,
    title: f32,
}

pub fn score(History { commits, .. }: &History, query: &Query, table: &mut FeatureTable) {
    let similarities = compare_messages(commits, query, table);
    for (age, (commit, similarity)) in commits.iter().zip(&similarities).enumerate() {
        // 1 for the newest commit, and a half for the one that is so many commits back.
        let freshness = |half_life: f32| half_life / (half_life + age as f32);
        let share = share(commit);
        for &file in &commit.files {
            let row = &mut table.rows[file];
            row[OfFile::Churn] += 4.0 * share * freshness(300.0);
            for (feature, value) in [
                (OfFile::IsTouched, 1.0),
                (OfFile::Recency, freshness(50.0)),
                (
                    OfFile::SimilarTitles,
                    similarity.title * share * brevity(commit),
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
    let mut similar: Vec<_> = commits
        .iter()
        .zip(similarities)
        .map(|(commit, similarity)| (similarity.all * brevity(commit), commit))
        .collect();
    similar.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (rank, &(similarity, commit)) in similar.iter().take(SIMILAR_CHANGES).enumerate() {
        for &file in &commit.files {
            table.rows[file][OfFile::SimilarChanges] += similarity.powi(2) * share(commit);
            if rank < 2 && similarity > MIN_SIMILARITY {
                let reason = format!(
                    "changed by the similar commit “{}”",
                    text::clip(&crate::util::secrets::withhold(commit.subject.clone()), 70)
                );
                table.explain(file, OfFile::SimilarChanges, reason);
            }
        }
    }
}

/// A commit says less about each file the more it changes.
fn share(commit: &IndexedCommit) -> f32 {
    1.0 / (commit.files.len() as f32).sqrt()
}

/// A long message shares more words by chance. About 1 for a message of one line.
fn brevity(commit: &IndexedCommit) -> f32 {
    2.0 / (commit.terms.len() as f32 + 6.0).powf(0.3)
}

fn compare_messages(
    commits: &[IndexedCommit],
    query: &Query,
    table: &mut FeatureTable,
) -> Vec<Similarity> {
    let mut holders = vec![Vec::new(); query.terms.len()];
    for (index, commit) in commits.iter().enumerate() {
        for position in commit.terms.iter().filter_map(|&term| query.position(term)) {
            holders[position].push(index);
        }
    }
    let mut similarities = vec![Similarity::default(); commits.len()];
    for (term, holders) in query.terms.iter().zip(holders) {
        // What is rare in code may be common in commit messages.
        let rarity = rarity(holders.len(), commits.len()) / term.rarity;
        let mut uses: HashMap<FileId, f32> = HashMap::default();
        for index in holders {
            similarities[index].all += term.weight(View::All) * rarity;
            similarities[index].title += term.weight(View::Title) * rarity;
            for &file in &commits[index].files {
                *uses.entry(file).or_default() += share(&commits[index]);
            }
        }
        for (file, uses) in uses {
            table.rows[file][OfFile::CommitWords] +=
                term.weight(View::All) * rarity * uses / (uses + 1.0);
        }
    }
    similarities
}

/// Credits the files that tend to change together with the matching tests and manual pages.
pub fn score_companions(
    History { commits, .. }: &History,
    guides: &Weighted,
    table: &mut FeatureTable,
) {
    for &(guide, weight) in guides {
        let commits: Vec<_> = commits
            .iter()
            .filter(|commit| commit.files.contains(&guide))
            .collect();
        for commit in &commits {
            for &file in commit.files.iter().filter(|&&file| file != guide) {
                table.rows[file][OfFile::ChangedWithGuides] +=
                    weight * share(commit) / (commits.len() as f32 + 3.0);
            }
        }
    }
}
