//! A report's words as weighted terms, each with the files that hold it.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::index::terms::{Analyzer, Term, identifiers, parts};
use crate::index::{Codebase, Field};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::clues::{Clues, Zone};
use crate::report::inflection::Inflection;
use crate::report::vocabulary;

/// Beyond these, a long log only adds noise and time.
const MAX_CANDIDATE_TERMS: usize = 1_500;
const MAX_TERMS: usize = 400;
const TITLE_WEIGHT: f32 = 4.0;

/// One way to read the report. The ranker learns what each is worth.
#[derive(Clone, Copy)]
pub enum View {
    All,
    Title,
    Prose,
    Code,
    /// Names of several words, taken whole.
    Exact,
    /// With rarity counted twice.
    Rare,
    /// Words that the code repeats or defines, rather than mentions once in a comment.
    Topical,
    Quoted,
}

pub const VIEWS: usize = View::Quoted as usize + 1;

pub struct QueryTerm {
    pub term: Term,
    /// As the report spells it.
    pub word: String,
    /// Its weight in each view, rarity included.
    weights: [f32; VIEWS],
    pub rarity: f32,
    pub holders: Vec<(FileId, u32)>,
    pub definers: Vec<(FileId, u32)>,
}

impl QueryTerm {
    pub fn weight(&self, view: View) -> f32 {
        self.weights[view as usize]
    }
}

pub struct Query {
    /// Only the terms that the repository holds, with the highest weight first.
    pub terms: Vec<QueryTerm>,
    positions: HashMap<Term, usize>,
    /// Terms that stand next to each other in the report, and whether they do so in the title.
    pub pairs: HashMap<(usize, usize), bool>,
    pub source_count: usize,
}

impl Query {
    pub fn new(codebase: &Codebase, clues: &Clues) -> Self {
        let prose = clues
            .passages
            .iter()
            .filter(|passage| matches!(passage.zone, Zone::Title | Zone::Prose));
        let prose: Vec<_> = prose.take(20).map(|passage| &*passage.text).collect();
        let mut counter = TermCounter {
            inflection: Inflection::detect(&prose.join(" ")),
            ..TermCounter::default()
        };
        for passage in &clues.passages {
            counter.add(&passage.text, passage.zone);
        }
        for quote in &clues.quotes {
            counter.add_quote(quote);
        }
        let mut counted: Vec<_> = counter.counts.into_iter().collect();
        counted.sort_by(|a, b| {
            b.1.prominence()
                .total_cmp(&a.1.prominence())
                .then(a.1.order.cmp(&b.1.order))
        });
        counted.truncate(MAX_CANDIDATE_TERMS);

        let roles = || (0..codebase.snapshot().files().len()).map(|file| codebase.role(file));
        let source_count = roles().filter(|&role| role == Role::Source).count();
        let written_count = roles().filter(|&role| is_written_here(role)).count();
        let mut terms: Vec<_> = counted
            .into_par_iter()
            .filter_map(|(term, counts)| look_up(codebase, term, counts, written_count))
            .collect();
        terms.sort_by(|a, b| b.weight(View::All).total_cmp(&a.weight(View::All)));
        terms.truncate(MAX_TERMS);

        let positions: HashMap<_, _> = terms
            .iter()
            .enumerate()
            .map(|(at, term)| (term.term, at))
            .collect();
        let pairs = counter
            .pairs
            .into_iter()
            .filter_map(|((a, b), in_title)| {
                Some(((*positions.get(&a)?, *positions.get(&b)?), in_title))
            })
            .collect();
        Self {
            terms,
            positions,
            pairs,
            source_count,
        }
    }

    /// How much the report says in words that this repository uses and that not every report does.
    pub fn substance(&self) -> f32 {
        let rare = (self.source_count / 20).max(2);
        self.terms
            .iter()
            .filter(|term| vocabulary::weight(&term.word) == 1.0)
            .map(|term| {
                term.weight(View::All) / term.rarity
                    * if term.holders.len() <= rare { 2.0 } else { 1.0 }
            })
            .sum()
    }

    pub fn position(&self, term: Term) -> Option<usize> {
        self.positions.get(&term).copied()
    }

    /// The positions of the query's terms in a short text such as a name, each once.
    pub fn found_in(&self, text: &str, analyzer: &mut Analyzer) -> Vec<usize> {
        let mut found = Vec::new();
        for (_, word) in identifiers(text) {
            analyzer.terms(word, |term| found.extend(self.position(term)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn total(&self, positions: &[usize], view: View) -> f32 {
        positions
            .iter()
            .map(|&at| self.terms[at].weight(view))
            .sum()
    }

    /// The share of a name's words that the view holds.
    pub fn share_of(&self, name: &str, view: View, analyzer: &mut Analyzer) -> f32 {
        let mut holds = |word| {
            let position = analyzer.whole(word).and_then(|term| self.position(term));
            position.is_some_and(|at| self.terms[at].weight(view) > 0.0)
        };
        if holds(name) {
            return 1.0;
        }
        let words: Vec<_> = identifiers(name)
            .flat_map(|(_, word)| parts(word))
            .collect();
        words.iter().filter(|word| holds(word)).count() as f32 / words.len().max(1) as f32
    }
}

/// BM25's inverse document frequency.
pub fn rarity(holders: usize, total: usize) -> f32 {
    ((total.max(holders) as f32 + 1.0) / (holders as f32 + 0.5)).ln()
}

/// BM25's term frequency: `relative_length` is 1 for a text of the usual length.
pub fn saturate(count: u32, relative_length: f32) -> f32 {
    count as f32 * 2.5 / (count as f32 + 1.5 * (0.25 + 0.75 * relative_length))
}

/// Tests and manuals count towards a word's rarity, since they show which words every user
/// writes. Translations and copied code would only distort it.
fn is_written_here(role: Role) -> bool {
    matches!(role, Role::Source | Role::Test | Role::Doc | Role::Example)
}

fn look_up(
    codebase: &Codebase,
    term: Term,
    counts: ZoneCounts,
    written_count: usize,
) -> Option<QueryTerm> {
    let holders = codebase.postings(term);
    if holders.is_empty() {
        return None;
    }
    let definers = codebase.postings(term.within(Field::Definition));
    let in_source = |postings: &[(FileId, u32)]| {
        let sources = postings
            .iter()
            .filter(|(file, _)| codebase.role(*file) == Role::Source);
        sources.fold((0, 0), |(files, uses), (_, count)| {
            (files + 1, uses + *count as usize)
        })
    };
    let (files, uses) = in_source(&holders);
    let written = holders
        .iter()
        .filter(|(file, _)| is_written_here(codebase.role(*file)))
        .count();
    let rarity = rarity(
        if written > 0 { written } else { holders.len() },
        written_count.max(1),
    );
    let burst = (uses as f32 / files.max(1) as f32).max(1.0).ln().min(2.0) / 2.0;
    let topicality = (burst + f32::from(in_source(&definers).0 > 0)) / 2.0;

    // A word that a log repeats fifty times is not fifty times as important.
    let level = |count: f32| count / (count + 2.0);
    let all = counts.prominence() / (counts.prominence() + 4.0);
    let weights = [
        all,
        counts.title.min(1.0),
        level(counts.prose + counts.span),
        level(counts.block + 2.0 * counts.span),
        if counts.is_compound { all } else { 0.0 },
        all * rarity,
        all * topicality,
        counts.quoted.min(1.0),
    ];
    Some(QueryTerm {
        term,
        word: counts.word,
        weights: weights.map(|weight| weight * rarity),
        rarity,
        holders,
        definers,
    })
}

#[derive(Default)]
struct ZoneCounts {
    word: String,
    order: usize,
    is_compound: bool,
    title: f32,
    prose: f32,
    span: f32,
    block: f32,
    quoted: f32,
}

impl ZoneCounts {
    fn prominence(&self) -> f32 {
        TITLE_WEIGHT * self.title + 1.5 * self.span + self.prose + self.block.sqrt() * 0.7
    }
}

#[derive(Default)]
struct TermCounter {
    inflection: Option<Inflection>,
    analyzer: Analyzer,
    counts: HashMap<Term, ZoneCounts>,
    pairs: HashMap<(Term, Term), bool>,
}

impl TermCounter {
    fn add(&mut self, text: &str, zone: Zone) {
        let words: Vec<_> = identifiers(text).collect();
        let mut previous = None;
        for (index, &(start, word)) in words.iter().enumerate() {
            let weight = match (zone, vocabulary::weight(word)) {
                // In backticks, `only` and `user` are names.
                (Zone::Span, weight) if weight > 0.0 || words.len() <= 3 => 1.0,
                (Zone::Title, weight) => (2.0 * weight).min(1.0),
                (_, weight) => weight,
            };
            let Some(whole) = self.analyzer.whole(word) else {
                continue;
            };
            let is_compound = parts(word).nth(1).is_some();
            if weight > 0.0 && (word.len() > 1) {
                self.count(whole, word, zone, weight).is_compound |= is_compound;
                // People write `querysets` for `QuerySet`, and the other way round.
                let respelled = if is_compound {
                    self.analyzer.stem(word)
                } else {
                    Term::lowercase(word)
                };
                if respelled != whole {
                    self.count(respelled, word, zone, weight * 0.5);
                }
                let inflection = self
                    .inflection
                    .as_ref()
                    .filter(|_| zone != Zone::Block && !is_compound);
                let forms = inflection.map(|inflection| inflection.other_forms(word));
                let mut terms: Vec<_> = forms
                    .iter()
                    .flatten()
                    .map(|form| self.analyzer.stem(form))
                    .collect();
                terms.sort_unstable();
                terms.dedup();
                for term in terms.into_iter().filter(|&term| term != whole) {
                    self.count(term, word, zone, weight * 0.8);
                }
            }
            for part in parts(word).filter(|part| part.len() > 1 && vocabulary::weight(part) > 0.0)
            {
                let term = self.analyzer.stem(part);
                if is_compound {
                    self.count(term, part, zone, vocabulary::weight(part) * 0.7);
                }
                if let Some(previous) = previous.replace(term).filter(|&previous| previous != term)
                {
                    *self.pairs.entry((previous, term)).or_default() |= zone == Zone::Title;
                }
            }
            // "Sleep timer" and `--max-line-length` are `SleepTimer` and `max_line_length` in code.
            let mut joined = word.to_owned();
            let mut end = start + word.len();
            for &(next_start, next) in words[index + 1..].iter().take(3) {
                let gap = &text[end..next_start];
                if gap != "-" && (gap != " " || zone == Zone::Block || weight == 0.0) {
                    break;
                }
                joined += next;
                end = next_start + next.len();
                let weight = if gap == "-" {
                    1.0
                } else {
                    0.6 * vocabulary::weight(next).max(0.3)
                };
                self.count(Term::lowercase(&joined), &text[start..end], zone, weight)
                    .is_compound = true;
            }
        }
    }

    fn add_quote(&mut self, quote: &str) {
        for (_, word) in identifiers(quote) {
            if let Some(counts) = self
                .analyzer
                .whole(word)
                .and_then(|term| self.counts.get_mut(&term))
            {
                counts.quoted += vocabulary::weight(word);
            }
        }
    }

    fn count(&mut self, term: Term, word: &str, zone: Zone, weight: f32) -> &mut ZoneCounts {
        let order = self.counts.len();
        let counts = self.counts.entry(term).or_insert_with(|| ZoneCounts {
            word: word.to_owned(),
            order,
            ..ZoneCounts::default()
        });
        *match zone {
            Zone::Title => &mut counts.title,
            Zone::Span => &mut counts.span,
            Zone::Prose => &mut counts.prose,
            Zone::Block => &mut counts.block,
        } += weight;
        counts
    }
}
