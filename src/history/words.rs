//! How alike two texts are, by the words that they share and how rare those are.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::index::terms::{Analyzer, Term, identifiers};
use crate::report::clues::{Clues, Zone};
use crate::report::{Report, vocabulary};

const MAX_TERMS: usize = 150;
/// With few texts, no word is known to be common. So each is taken to have this many more beside it.
const UNSEEN_TEXTS: f32 = 20.0;
/// From this likeness on, a report is worth naming to people with no model having read the two.
pub const CLOSE: f32 = 0.55;

/// A text's weightiest terms. They are hashes, so a cache of them holds nobody's words.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Words(Vec<(Term, f32)>);

impl Words {
    pub fn of_report(report: &Report) -> Self {
        let mut analyzer = Analyzer::default();
        let mut counts = HashMap::<Term, (f32, f32)>::default();
        let clues = Clues::from_report(report, "");
        let frames = clues
            .traces
            .iter()
            .flat_map(|trace| trace.frames.iter().take(5));
        let names = frames.filter_map(|frame| Some((Zone::Block, frame.function.as_deref()?)));
        for (zone, text) in (clues.passages.iter().map(|it| (it.zone, &*it.text))).chain(names) {
            let prominence = match zone {
                Zone::Title => 4.0,
                Zone::Span | Zone::Prose => 1.0,
                Zone::Block => 0.4,
            };
            for (_, word) in identifiers(text) {
                let worth = vocabulary::weight(word);
                analyzer.terms(word, |term| {
                    counts.entry(term).or_insert((0.0, worth)).0 += prominence
                });
            }
        }
        let weighed = counts
            .into_iter()
            .map(|(term, (count, worth))| (term, count.ln_1p() * worth));
        let mut terms: Vec<_> = weighed.filter(|(_, weight)| *weight > 0.0).collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        terms.truncate(MAX_TERMS);
        Self(terms)
    }

    pub fn of_terms(terms: &[Term]) -> Self {
        Self(terms.iter().map(|&term| (term, 1.0)).collect())
    }

    /// For each of the others, from 0 to 1.
    pub fn likeness_to<'a>(&self, others: impl Iterator<Item = &'a Self> + Clone) -> Vec<f32> {
        let (mut holders, mut count) = (HashMap::<Term, f32>::default(), UNSEEN_TEXTS);
        for other in others.clone() {
            count += 1.0;
            other
                .0
                .iter()
                .for_each(|(term, _)| *holders.entry(*term).or_default() += 1.0);
        }
        let weigh = |&(term, weight): &(Term, f32)| {
            (
                term,
                weight * (count / holders.get(&term).unwrap_or(&1.0)).ln(),
            )
        };
        let own: HashMap<_, _> = self.0.iter().map(weigh).collect();
        let own_square: f32 = self.0.iter().map(|term| weigh(term).1.powi(2)).sum();
        let cosine = |other: &Self| {
            let (mut shared, mut square) = (0.0, 0.0);
            for (term, weight) in other.0.iter().map(weigh) {
                shared += weight * own.get(&term).unwrap_or(&0.0);
                square += weight * weight;
            }
            if shared > 0.0 {
                shared / (square * own_square).sqrt()
            } else {
                0.0
            }
        };
        others.map(cosine).collect()
    }
}

/// The numbers with their likeness, the nearest first. A number may have several texts.
pub fn nearest(words: &Words, texts: &[(u64, Words)]) -> Vec<(u64, f32)> {
    let likeness = words.likeness_to(texts.iter().map(|(_, words)| words));
    let mut ranked: Vec<_> = texts
        .iter()
        .map(|(number, _)| *number)
        .zip(likeness)
        .collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let mut seen = foldhash::HashSet::default();
    ranked.retain(|(number, _)| seen.insert(*number));
    ranked
}
