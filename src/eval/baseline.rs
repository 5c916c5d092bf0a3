//! Plain BM25, the figure to beat: every word of the report against every file of code,
//! tests included, all weighted alike.

use std::collections::BTreeMap;

use crate::index::Codebase;
use crate::index::symbols::Language;
use crate::index::terms::{Analyzer, identifiers};
use crate::report::Report;

const K1: f64 = 1.2;
const B: f64 = 0.75;

pub fn best_paths(codebase: &Codebase, report: &Report, count: usize) -> Vec<String> {
    let mut analyzer = Analyzer::default();
    let mut terms = BTreeMap::<_, f64>::new();
    for (_, word) in identifiers(&report.title).chain(identifiers(&report.body)) {
        analyzer.terms(word, |term| *terms.entry(term).or_default() += 1.0);
    }
    let length = |file| f64::from(codebase.length(file));
    let mut files: Vec<_> = (0..codebase.snapshot().files().len())
        .filter(|&file| {
            length(file) > 0.0 && Language::from_path(codebase.snapshot().path(file)).is_some()
        })
        .collect();
    let usual_length = files.iter().map(|&file| length(file)).sum::<f64>() / files.len() as f64;
    let mut scores = vec![0.0; codebase.snapshot().files().len()];
    for (term, repeats) in terms {
        let mut postings = codebase.postings(term);
        postings.retain(|(file, _)| files.binary_search(file).is_ok());
        let rarity = ((files.len() as f64 + 1.0) / (postings.len() as f64 + 0.5)).ln();
        for (file, count) in postings {
            let count = f64::from(count);
            scores[file] += repeats * rarity * count
                / (count + K1 * (1.0 - B + B * length(file) / usual_length));
        }
    }
    files.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    files
        .into_iter()
        .take(count)
        .map(|file| codebase.snapshot().path(file).to_owned())
        .collect()
}
