//! One pass over a candidate's text: on which lines it has the report's words, and how closely.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::features::{FileRow, OfFile};
use super::messages::{ECHO_WORDS, Matcher, literals};
use super::query::{Query, View, saturate};
use crate::index::terms::{Analyzer, Term, identifiers, parts};

/// A window is about as long as one function.
const WINDOW_LINES: usize = 24;
const USUAL_LINES: f32 = 300.0;
/// Longer lines are data or minified code.
const MAX_LINE_BYTES: usize = 1_000;

const MIN_TELLING_BYTES: usize = 20;

/// Each list is in line order, and lines count from 0.
#[derive(Default)]
pub struct LineMatches {
    /// Positions in the query.
    pub terms: Vec<(usize, usize)>,
    pub pairs: Vec<(usize, (usize, usize))>,
    pub echoes: Vec<(usize, [Term; ECHO_WORDS])>,
    pub messages: Vec<(usize, Message)>,
    /// Lines that decide something.
    pub branches: Vec<(usize, ())>,
    /// Those of `terms` that stand outside comments.
    pub live_terms: Vec<(usize, usize)>,
    pub live_lines: Vec<(usize, ())>,
    pub line_count: usize,
    /// Of the lines long enough to be told from any other, sorted and each once.
    pub line_hashes: Vec<u64>,
}

pub struct Message {
    pub text: String,
    pub weight: f32,
}

/// The entries of a list in line order that lie on `lines`.
pub fn on_lines<'a, T>(entries: &'a [(usize, T)], lines: &Range<usize>) -> &'a [(usize, T)] {
    let before = |line| entries.partition_point(|entry| entry.0 < line);
    &entries[before(lines.start)..before(lines.end.max(lines.start))]
}

/// What one identifier means to the query, worked out once for each file.
struct Word {
    spelling: Term,
    whole: Option<usize>,
    parts: Range<usize>,
}

impl LineMatches {
    pub fn find(text: &str, query: &Query, matcher: &Matcher, analyzer: &mut Analyzer) -> Self {
        let mut matches = Self::default();
        let mut words: HashMap<&str, Word> = HashMap::default();
        let mut in_docstring = false;
        let mut word_parts: Vec<Option<usize>> = Vec::new();
        for (line, content) in text
            .lines()
            .enumerate()
            .filter(|(_, line)| line.len() <= MAX_LINE_BYTES)
        {
            let mut run = [Term::lowercase(""); ECHO_WORDS];
            let mut previous = None;
            let terms_before = matches.terms.len();
            let is_live = !is_comment(content, &mut in_docstring);
            for (index, (_, identifier)) in identifiers(content).enumerate() {
                let word = words.entry(identifier).or_insert_with(|| {
                    let start = word_parts.len();
                    word_parts
                        .extend(parts(identifier).map(|part| query.position(analyzer.stem(part))));
                    let spelling = Term::lowercase(identifier);
                    Word {
                        spelling,
                        whole: query
                            .position(spelling)
                            .filter(|_| word_parts.len() > start + 1),
                        parts: start..word_parts.len(),
                    }
                });
                matches
                    .terms
                    .extend(word.whole.map(|position| (line, position)));
                for &part in &word_parts[word.parts.clone()] {
                    matches.terms.extend(part.map(|position| (line, position)));
                    let pair = previous
                        .zip(part)
                        .filter(|pair| query.pairs.contains_key(pair));
                    matches.pairs.extend(pair.map(|pair| (line, pair)));
                    previous = part;
                }
                run = [run[1], run[2], run[3], word.spelling];
                if index + 1 >= ECHO_WORDS
                    && matches.terms.len() > terms_before
                    && matcher.echoes(&run)
                {
                    matches.echoes.push((line, run));
                }
                if is_live
                    && index < 2
                    && matches!(
                        identifier,
                        "if" | "elif" | "for" | "while" | "case" | "when" | "match"
                    )
                {
                    matches.branches.push((line, ()));
                }
            }
            if is_live {
                matches.live_lines.push((line, ()));
                let code = content.trim_ascii();
                matches.line_hashes.extend(
                    (code.len() >= MIN_TELLING_BYTES
                        && !code.contains("import ")
                        && !code.starts_with('#'))
                    .then(|| FixedState::default().hash_one(code)),
                );
                matches
                    .live_terms
                    .extend_from_slice(&matches.terms[terms_before..]);
            }
            if is_live && matches.terms.len() > terms_before {
                for literal in literals(content) {
                    let weight = matcher.weight(literal);
                    if weight > 0.0 {
                        matches.messages.push((
                            line,
                            Message {
                                text: literal.to_owned(),
                                weight,
                            },
                        ));
                    }
                }
            }
        }
        matches.line_count = text.lines().count();
        matches.line_hashes.sort_unstable();
        matches.line_hashes.dedup();
        matches
    }

    pub fn score(&self, query: &Query, row: &mut FileRow) {
        let everything = 0..usize::MAX;
        row[OfFile::Window] = best_stretch(&self.terms, query, View::All, WINDOW_LINES);
        row[OfFile::LiveWindow] =
            best_stretch(&self.live_terms, query, View::Topical, WINDOW_LINES);
        let bm25 = |terms: &[(usize, usize)]| -> f32 {
            let length = (self.live_lines.len() as f32 / USUAL_LINES).sqrt();
            tally(terms)
                .iter()
                .map(|&(at, count)| query.terms[at].weight(View::All) * saturate(count, length))
                .sum()
        };
        let on_branches: Vec<_> = self
            .branches
            .iter()
            .flat_map(|&(line, ())| on_lines(&self.terms, &(line..line + 1)))
            .copied()
            .collect();
        row[OfFile::LiveWords] = bm25(&self.live_terms);
        row[OfFile::BranchWords] = bm25(&on_branches);
        row[OfFile::BranchDensity] =
            self.branches.len() as f32 / (self.live_lines.len() as f32 + 20.0);
        row[OfFile::Pairs] = self.pair_weight(query, &everything, false);
        row[OfFile::TitlePairs] = self.pair_weight(query, &everything, true);
        row[OfFile::Emits] = self.message_weight(&everything);
        row[OfFile::Echoed] = self.echo_count(&everything);
    }

    pub fn pair_weight(&self, query: &Query, lines: &Range<usize>, title_only: bool) -> f32 {
        let weight = |position: usize| query.terms[position].weight(View::All);
        tally(on_lines(&self.pairs, lines))
            .into_iter()
            .filter(|(pair, _)| !title_only || query.pairs[pair])
            .map(|((a, b), count)| {
                (weight(a) * weight(b)).sqrt() * count as f32 / (count as f32 + 1.0)
            })
            .sum()
    }

    pub fn echo_count(&self, lines: &Range<usize>) -> f32 {
        tally(on_lines(&self.echoes, lines)).len() as f32
    }

    pub fn message_weight(&self, lines: &Range<usize>) -> f32 {
        self.best_message(lines)
            .map_or(0.0, |(_, message)| message.weight)
    }

    pub fn best_message(&self, lines: &Range<usize>) -> Option<&(usize, Message)> {
        on_lines(&self.messages, lines)
            .iter()
            .rev()
            .max_by(|a, b| a.1.weight.total_cmp(&b.1.weight))
    }
}

/// The most weight of distinct terms that any window of lines holds.
pub fn best_stretch(terms: &[(usize, usize)], query: &Query, view: View, lines: usize) -> f32 {
    let mut counts = vec![0_u32; query.terms.len()];
    let mut weight = 0.0;
    let mut best = 0.0_f32;
    let mut leaving = terms.iter().peekable();
    for &(line, position) in terms {
        while let Some(&(_, old)) = leaving.next_if(|(old_line, _)| old_line + lines <= line) {
            counts[old] -= 1;
            weight -= f32::from(counts[old] == 0) * query.terms[old].weight(view);
        }
        weight += f32::from(counts[position] == 0) * query.terms[position].weight(view);
        counts[position] += 1;
        best = best.max(weight);
    }
    best
}

/// Guesses from how the line starts, so that it works in any language.
fn is_comment(line: &str, in_docstring: &mut bool) -> bool {
    let line = line.trim_ascii_start();
    let was_in_docstring = *in_docstring;
    let opens = line.trim_start_matches('r').starts_with("\"\"\"");
    if opens || was_in_docstring {
        *in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
    }
    opens
        || was_in_docstring
        || line.is_empty()
        || line == "*"
        || ["//", "/*", "* ", "# "]
            .iter()
            .any(|start| line.starts_with(start))
}

/// The distinct values in order, each with its count.
pub fn tally<T: Copy + Ord>(entries: &[(usize, T)]) -> Vec<(T, u32)> {
    let mut values: Vec<_> = entries.iter().map(|entry| entry.1).collect();
    values.sort_unstable();
    values
        .chunk_by(T::eq)
        .map(|same| (same[0], same.len() as u32))
        .collect()
}
