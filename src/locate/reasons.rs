//! Why something is a suspect, in plain words.

use super::evidence::{Candidate, Evidence};
use super::features::OfFile;
use super::line_matches::{Message, tally};
use super::query::{Query, View, saturate};
use crate::report::vocabulary;
use crate::util::text::{self, WordList};

pub const MAX_REASONS: usize = 3;
const MAX_WORDS: usize = 4;
/// That of a word in a third of the files. In a small repository, a telling word may be in as many.
const MIN_RARITY: f32 = 1.1;
const MIN_FILES_FOR_RARITY: usize = 30;
/// Shorter literals match by chance too often to be shown as a reason.
const MIN_MESSAGE_WEIGHT: f32 = 2.0;

static OF_ANY_PROGRAM: WordList = WordList::new(
    "max min main list index len length size count number num int float double bool boolean str string char byte bytes array vec \
     map dict object type types value values val key keys name names item items data arg args argument arguments param params \
     var let const def func class struct static public private void self null nil none true false undefined import include \
     print println set call init create default start end next empty range src lib std util utils tmp temp exception",
);

/// Lists the strongest evidence first.
pub fn for_file(evidence: &Evidence, candidate: &Candidate) -> Vec<String> {
    let noted = |feature| evidence.table.reason(candidate.file, feature).cloned();
    let reasons = [
        noted(OfFile::Frame),
        noted(OfFile::Named),
        candidate
            .matches
            .best_message(&(0..usize::MAX))
            .and_then(|(_, found)| message(found)),
        evidence
            .from_releases
            .has_changed(candidate.file)
            .then(|| evidence.from_releases.reason.clone()),
        noted(OfFile::Shows),
        noted(OfFile::DefinesName),
        noted(OfFile::UsesRareName),
        shared_words(&evidence.query, &tally(&candidate.matches.terms)),
        (candidate.features[OfFile::StemInTitle as usize] == 1.0)
            .then(|| "its name is in the title".into()),
        noted(OfFile::TestedBy),
        noted(OfFile::SimilarChanges),
        noted(OfFile::ImportedByBest),
    ];
    reasons.into_iter().flatten().take(MAX_REASONS).collect()
}

pub fn message(message: &Message) -> Option<String> {
    (message.weight >= MIN_MESSAGE_WEIGHT)
        .then(|| format!("holds the text “{}”", text::clip(&message.text, 60)))
}

/// `terms` are positions in the query, each with its count.
pub fn shared_words(query: &Query, terms: &[(usize, u32)]) -> Option<String> {
    let is_everywhere = |position: usize| {
        query.terms[position].rarity < MIN_RARITY && query.source_count > MIN_FILES_FOR_RARITY
    };
    let mut weighted: Vec<_> = terms
        .iter()
        .filter(|(position, _)| !is_everywhere(*position))
        .map(|&(position, count)| (&query.terms[position], saturate(count, 1.0)))
        .map(|(term, frequency)| {
            (
                &term.word,
                term.weight(View::Topical)
                    .mul_add(2.0, term.weight(View::All))
                    * frequency,
            )
        })
        .collect();
    // Numbers and everyday words count for the score, but explain nothing.
    let is_specific = |word: &str| {
        word.chars().count() > 2
            && !word.starts_with(char::is_numeric)
            && vocabulary::weight(word) == 1.0
            && !OF_ANY_PROGRAM.contains(&word.to_lowercase())
    };
    weighted.retain(|(word, _)| is_specific(word));
    // A word that stands only in comments explains nothing while there is one that the code uses as a name.
    let is_name = |word: &String| {
        query.terms.iter().any(|term| {
            term.word == *word
                && (!term.definers.is_empty()
                    || term.weight(View::Exact) + term.weight(View::Title) > 0.0)
        })
    };
    if weighted.iter().any(|(word, _)| is_name(word)) {
        weighted.retain(|(word, _)| is_name(word));
    }
    weighted.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut words: Vec<String> = Vec::new();
    for (word, _) in weighted.into_iter().take(3 * MAX_WORDS) {
        let lowercase = word.to_lowercase();
        if words.len() < MAX_WORDS
            && !words
                .iter()
                .any(|shown| shown.to_lowercase().contains(&lowercase))
        {
            // `toISOString` says all that `ISO` does.
            words.retain(|shown| !lowercase.contains(&shown.trim_matches('`').to_lowercase()));
            words.push(format!("`{word}`"));
        }
    }
    (!words.is_empty()).then(|| format!("shares {} with the report", words.join(", ")))
}
