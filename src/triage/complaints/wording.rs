//! The words by which two complaints are compared, and how alike they make them.

use super::words;
use crate::index::terms::Term;

/// Only this many words are compared, because a long text names its subject at the start.
const MAX_TERMS: usize = 8;

/// A set of terms, sorted, with their weights. It has a fixed size, so comparing allocates nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Wording {
    terms: [Term; MAX_TERMS],
    weights: [u8; MAX_TERMS],
    length: u8,
}

impl Default for Wording {
    fn default() -> Self {
        Self {
            terms: [Term::lowercase(""); MAX_TERMS],
            weights: [0; MAX_TERMS],
            length: 0,
        }
    }
}

impl Wording {
    /// The terms must be distinct.
    pub fn new(terms: impl Iterator<Item = Term>) -> Self {
        let mut terms: Vec<_> = terms.take(MAX_TERMS).collect();
        terms.sort_unstable();
        Self::from_sorted(terms.into_iter().map(|term| (term, words::weight(term))))
    }

    fn from_sorted(weighted: impl Iterator<Item = (Term, u8)>) -> Self {
        let mut wording = Self::default();
        for (at, (term, weight)) in weighted.enumerate() {
            (wording.terms[at], wording.weights[at]) = (term, weight);
            wording.length += 1;
        }
        wording
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.terms[..self.length.into()].iter().copied()
    }

    fn weighted(&self) -> impl Iterator<Item = (Term, u8)> {
        self.terms().zip(self.weights)
    }

    /// Each word alone, and the whole without each word.
    pub fn shorter_forms(&self) -> impl Iterator<Item = Self> {
        self.weighted().flat_map(|word| {
            let others = self.weighted().filter(|other| *other != word);
            [
                Self::from_sorted([word].into_iter()),
                Self::from_sorted(others),
            ]
        })
    }

    pub fn overlap(&self, other: &Self) -> Overlap {
        let theirs = &other.terms[..other.length.into()];
        let shared = self.weighted().filter(|(term, _)| theirs.contains(term));
        Overlap {
            shared: shared.map(|(_, weight)| square(weight)).sum(),
            first: self.weights.map(square).iter().sum(),
            second: other.weights.map(square).iter().sum(),
        }
    }
}

/// Sums of squared weights: of the words that two wordings share, and of each one's words.
#[derive(Clone, Copy)]
pub struct Overlap {
    shared: u32,
    first: u32,
    second: u32,
}

impl Overlap {
    pub fn cosine(self) -> f32 {
        self.shared as f32 / ((self.first * self.second).max(1) as f32).sqrt()
    }

    /// As if one more ordinary word were in the first, the second or both.
    pub fn with_word(self, in_first: bool, in_second: bool) -> Self {
        let added = |is_in: bool| u32::from(is_in) * square(words::ORDINARY);
        Self {
            shared: self.shared + added(in_first && in_second),
            first: self.first + added(in_first),
            second: self.second + added(in_second),
        }
    }
}

fn square(weight: u8) -> u32 {
    u32::from(weight).pow(2)
}
