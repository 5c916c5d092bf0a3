//! Ranks files and functions for a report, with no model: BM25 over files, then over the
//! functions in the best of them.

pub mod frames;
pub mod paths;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::index::Codebase;
use crate::index::symbols::Kind;
use crate::index::terms::{Analyzer, Term, identifiers};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::{Report, clues};

const LISTED: usize = 20;
const TITLE_WEIGHT: f64 = 3.0;

#[derive(Clone, Debug, Serialize)]
pub struct Suspects {
    /// Whether the report says too little for the order to mean much.
    pub vague: bool,
    pub files: Vec<SuspectFile>,
    pub symbols: Vec<SuspectSymbol>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SuspectFile {
    #[serde(skip)]
    pub file: FileId,
    pub path: String,
    pub score: f64,
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SuspectSymbol {
    #[serde(skip)]
    pub file: FileId,
    pub path: String,
    pub name: String,
    pub start_line: u32,
    pub end_line: u32,
    pub score: f64,
    pub reasons: Vec<String>,
    /// The line that has most to do with the report.
    #[serde(skip)]
    pub focus_line: u32,
}

impl SuspectSymbol {
    /// The first and last of at most `count` of its lines, around the one that matters most.
    pub fn window(&self, count: u32) -> (u32, u32) {
        let last = (self
            .focus_line
            .saturating_sub(count / 2)
            .max(self.start_line)
            + count
            - 1)
        .min(self.end_line);
        ((last + 1).saturating_sub(count).max(self.start_line), last)
    }
}

struct QueryTerm {
    word: String,
    weight: f64,
}

type Query = HashMap<Term, QueryTerm>;

pub fn locate(codebase: &Codebase, report: &Report) -> Suspects {
    let snapshot = codebase.snapshot();
    let readable: Vec<_> = (0..snapshot.files().len())
        .filter(|&file| codebase.length(file) > 0)
        .collect();
    let average = readable
        .iter()
        .map(|&file| codebase.length(file) as f64)
        .sum::<f64>()
        / readable.len() as f64;
    let mut query = query(report);
    let mut scores = vec![0.0; snapshot.files().len()];
    let mut terms: Vec<_> = query.iter_mut().collect();
    terms.sort_by_key(|(term, _)| **term);
    let mut matched = 0;
    for (&term, entry) in terms {
        let postings = codebase.postings(term);
        let holders = postings.len() as f64;
        matched += usize::from(!postings.is_empty());
        entry.weight *= (1.0 + (readable.len() as f64 - holders + 0.5) / (holders + 0.5)).ln();
        for (file, count) in postings {
            scores[file] += entry.weight * saturate(count, codebase.length(file) as f64 / average);
        }
    }
    let mut analyzer = Analyzer::default();
    let mut ranked: Vec<_> = (readable.into_iter())
        .map(|file| {
            let in_path = matches(&query, snapshot.path(file), &mut analyzer);
            let score = scores[file] + in_path.iter().map(|(term, _)| term.weight).sum::<f64>();
            (file, score * prior(Role::of(snapshot.path(file))))
        })
        .collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(LISTED);
    let total = ranked
        .iter()
        .map(|(_, score)| score)
        .sum::<f64>()
        .max(f64::MIN_POSITIVE);
    let (files, symbols): (Vec<_>, Vec<_>) = (ranked.into_par_iter())
        .map(|(file, score)| examine(codebase, &query, file, score / total))
        .unzip();
    let mut symbols: Vec<_> = symbols.into_iter().flatten().collect();
    symbols.sort_by(|a, b| b.score.total_cmp(&a.score));
    symbols.truncate(LISTED);
    Suspects {
        vague: matched < 2,
        files,
        symbols,
    }
}

fn query(report: &Report) -> Query {
    let (mut query, mut analyzer) = (Query::default(), Analyzer::default());
    let rest = clues::without_boilerplate(&format!("{}\n{}", report.body, report.discussion));
    let hint = report.hint.as_deref().unwrap_or_default();
    for (text, weight) in [
        (&*report.title, TITLE_WEIGHT),
        (hint, TITLE_WEIGHT),
        (&rest, 1.0),
    ] {
        for (_, word) in identifiers(text).filter(|(_, word)| !clues::is_stop_word(word)) {
            analyzer.terms(word, |term| {
                let new = || QueryTerm {
                    word: word.to_owned(),
                    weight: 0.0,
                };
                query.entry(term).or_insert_with(new).weight += weight;
            });
        }
    }
    // A word that a log repeats fifty times is not fifty times as telling.
    query
        .values_mut()
        .for_each(|term| term.weight /= term.weight + 4.0);
    query
}

fn saturate(count: u32, relative_length: f64) -> f64 {
    count as f64 * 2.2 / (count as f64 + 1.2 * (0.25 + 0.75 * relative_length))
}

fn prior(role: Role) -> f64 {
    match role {
        Role::Source => 1.0,
        Role::Resource => 0.6,
        Role::Test | Role::Example | Role::Doc | Role::Vendored | Role::Generated => 0.4,
    }
}

/// The query's terms in `text` with their counts, the most telling first.
fn matches<'q>(query: &'q Query, text: &str, analyzer: &mut Analyzer) -> Vec<(&'q QueryTerm, u32)> {
    let mut counts = std::collections::BTreeMap::new();
    for (_, word) in identifiers(text) {
        analyzer.terms(word, |term| {
            if query.contains_key(&term) {
                *counts.entry(term).or_insert(0) += 1;
            }
        });
    }
    let mut found: Vec<_> = counts
        .into_iter()
        .map(|(term, count)| (&query[&term], count))
        .collect();
    found.sort_by(|a, b| b.0.weight.total_cmp(&a.0.weight));
    found
}

fn reasons(found: &[(&QueryTerm, u32)]) -> Vec<String> {
    let mut words = Vec::new();
    for word in found.iter().map(|(term, _)| format!("`{}`", term.word)) {
        if words.len() < 4 && !words.contains(&word) {
            words.push(word);
        }
    }
    (!words.is_empty())
        .then(|| format!("shares {} with the report", words.join(", ")))
        .into_iter()
        .collect()
}

fn examine(
    codebase: &Codebase,
    query: &Query,
    file: FileId,
    score: f64,
) -> (SuspectFile, Vec<SuspectSymbol>) {
    let path = codebase.snapshot().path(file);
    let text = codebase.snapshot().read(file).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    let mut analyzer = Analyzer::default();
    let line_weights: Vec<f64> = (lines.iter())
        .map(|line| {
            matches(query, line, &mut analyzer)
                .iter()
                .map(|(term, _)| term.weight)
                .sum()
        })
        .collect();
    let outline = codebase.outline(file);
    let functions = outline
        .symbols
        .iter()
        .filter(|symbol| symbol.kind == Kind::Function);
    let mut symbols: Vec<_> = functions
        .filter_map(|symbol| {
            let range = symbol.start_line as usize - 1..symbol.end_line as usize;
            let body = format!("{}\n{}", symbol.name, lines.get(range.clone())?.join("\n"));
            let found = matches(query, &body, &mut analyzer);
            let length = range.len() as f64 / 25.0;
            let focus = range
                .rev()
                .max_by(|&a, &b| line_weights[a].total_cmp(&line_weights[b]))?;
            Some(SuspectSymbol {
                file,
                path: path.to_owned(),
                name: symbol.name.clone(),
                start_line: symbol.start_line,
                end_line: symbol.end_line,
                score: found
                    .iter()
                    .map(|(term, count)| term.weight * saturate(*count, length))
                    .sum(),
                reasons: reasons(&found),
                focus_line: focus as u32 + 1,
            })
        })
        .collect();
    let best = symbols
        .iter()
        .map(|symbol| symbol.score)
        .fold(f64::MIN_POSITIVE, f64::max);
    symbols
        .iter_mut()
        .for_each(|symbol| symbol.score *= score / best);
    let reasons = reasons(&matches(query, &text, &mut analyzer));
    (
        SuspectFile {
            file,
            path: path.to_owned(),
            score,
            reasons,
        },
        symbols,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn source_outranks_the_test_that_shares_its_words() {
        let codebase = testing::codebase(&[
            (
                "cart.py",
                "def add(item):\n    pass\n\ndef lineTotal(item):\n    return item.discount\n",
            ),
            ("mail.py", "def send(to):\n    pass\n"),
            (
                "tests/test_cart.py",
                "def test_line_total():\n    assert discount\n",
            ),
        ]);
        let suspects = locate(
            &codebase,
            &Report::parse("Line total ignores discounts").unwrap(),
        );
        assert_eq!(suspects.files[0].path, "cart.py");
        assert_eq!(
            (&*suspects.symbols[0].name, suspects.symbols[0].start_line),
            ("lineTotal", 4)
        );
        assert!(!suspects.vague);
        assert!(locate(&codebase, &Report::parse("It is broken").unwrap()).vague);
    }
}
