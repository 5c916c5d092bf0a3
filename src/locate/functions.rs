//! The evidence on each function of one file, to rank it against the others there.

use std::ops::Range;

use foldhash::HashMap;

use super::evidence::Evidence;
use super::features::{self, FUNCTION_FEATURES, FunctionRow, OfFunction};
use super::line_matches::{LineMatches, on_lines, tally};
use super::mentions::{closeness, frame_reason, prominence};
use super::query::{View, rarity, saturate};
use super::suspects::FoundBy;
use super::{catalogs, reasons};
use crate::index::symbols::{Kind, Outline, Symbol};
use crate::index::terms::Analyzer;
use crate::repo::snapshot::FileId;

const USUAL_LINES: f32 = 30.0;
const BM25_VIEWS: [(OfFunction, View); 4] = [
    (OfFunction::Words, View::All),
    (OfFunction::TitleWords, View::Title),
    (OfFunction::ProseWords, View::Prose),
    (OfFunction::CodeWords, View::Code),
];

pub struct FunctionCandidate {
    pub symbol: Symbol,
    /// Scaled, in the order of [`FUNCTION_FEATURES`].
    pub features: Vec<f32>,
    pub(super) reasons: Vec<String>,
    pub(super) found_by: FoundBy,
    pub(super) focus_line: u32,
}

/// A function while its evidence is gathered.
struct FunctionEvidence<'a> {
    symbol: &'a Symbol,
    /// Counted from 0.
    lines: Range<usize>,
    terms: Vec<(usize, u32)>,
    row: FunctionRow,
    reasons: Vec<String>,
    focus_line: Option<u32>,
}

impl Evidence<'_> {
    pub fn functions(&self, file: FileId) -> Vec<FunctionCandidate> {
        let unread;
        let matches = match self
            .candidates
            .iter()
            .find(|candidate| candidate.file == file)
        {
            Some(candidate) => &candidate.matches,
            None => {
                let text = self.codebase.snapshot().read(file).unwrap_or_default();
                unread =
                    LineMatches::find(&text, &self.query, &self.matcher, &mut Analyzer::default());
                &unread
            }
        };
        let outline = self.codebase.outline(file);
        let mut functions: Vec<_> = outline
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == Kind::Function)
            .map(|symbol| {
                let lines = symbol.start_line as usize - 1..symbol.end_line as usize;
                FunctionEvidence {
                    symbol,
                    terms: tally(on_lines(&matches.terms, &lines)),
                    lines,
                    row: FunctionRow::EMPTY,
                    reasons: Vec::new(),
                    focus_line: None,
                }
            })
            .collect();
        self.score_pointers(file, &outline, &mut functions);
        self.score_messages(file, matches, &mut functions);
        self.score_names(&mut functions);
        self.score_words(matches, &mut functions);
        score_calls(&outline, &mut functions);

        let mut rows: Vec<_> = functions
            .iter()
            .map(|function| function.row.0.to_vec())
            .collect();
        features::scale(FUNCTION_FEATURES, &mut rows, |_| true);
        functions
            .into_iter()
            .zip(rows)
            .map(|(mut function, features)| {
                function
                    .reasons
                    .extend(reasons::shared_words(&self.query, &function.terms));
                function.reasons.truncate(reasons::MAX_REASONS);
                FunctionCandidate {
                    focus_line: function
                        .focus_line
                        .unwrap_or_else(|| self.best_matching_line(matches, &function.lines)),
                    found_by: if function.row[OfFunction::Linked] > 0.0 {
                        FoundBy::Reporter
                    } else {
                        FoundBy::Search
                    },
                    symbol: function.symbol.clone(),
                    features,
                    reasons: function.reasons,
                }
            })
            .collect()
    }

    /// Stack frames and links to a line.
    fn score_pointers(&self, file: FileId, outline: &Outline, functions: &mut [FunctionEvidence]) {
        let holds = |function: &FunctionEvidence, line: u32| {
            (function.symbol.start_line..=function.symbol.end_line).contains(&line)
        };
        for frame in self.frames.iter().filter(|frame| frame.file == file) {
            let symbol = frame.symbol(outline).map(|index| &outline.symbols[index]);
            if let Some(function) = functions
                .iter_mut()
                .find(|function| Some(function.symbol) == symbol)
                && function.row[OfFunction::Frame] < closeness(frame)
            {
                function.row[OfFunction::Frame] = closeness(frame);
                function.reasons = vec![frame_reason(frame)];
                function.focus_line = frame.line.filter(|&line| holds(function, line));
            }
        }
        for &(_, line) in self
            .linked_lines
            .iter()
            .filter(|(linked, _)| *linked == file)
        {
            for function in functions
                .iter_mut()
                .filter(|function| holds(function, line) && function.row[OfFunction::Linked] == 0.0)
            {
                function.row[OfFunction::Linked] = 1.0;
                function
                    .reasons
                    .push(format!("the report points at line {line}"));
                function.focus_line.get_or_insert(line);
            }
        }
    }

    fn score_messages(
        &self,
        file: FileId,
        matches: &LineMatches,
        functions: &mut [FunctionEvidence],
    ) {
        let shows_text = self.table.rows[file][features::OfFile::Shows] > 0.0;
        let text = shows_text
            .then(|| self.codebase.snapshot().read(file).ok())
            .flatten()
            .unwrap_or_default();
        let shown: Vec<_> = text
            .lines()
            .enumerate()
            .filter_map(|(line, code)| {
                Some((
                    line,
                    self.catalog_texts
                        .iter()
                        .find(|entry| code.contains(&entry.key))?,
                ))
            })
            .collect();
        for function in functions {
            function.row[OfFunction::Echoed] = matches.echo_count(&function.lines);
            let literal = matches
                .best_message(&function.lines)
                .map(|(line, message)| (line, message.weight, reasons::message(message)));
            let keyed = on_lines(&shown, &function.lines)
                .iter()
                .map(|(line, entry)| (line, entry.weight, Some(catalogs::reason(&entry.text))));
            if let Some((&line, weight, reason)) =
                keyed.chain(literal).max_by(|a, b| a.1.total_cmp(&b.1))
            {
                function.row[OfFunction::Emits] = weight;
                function.focus_line = function
                    .focus_line
                    .or(reason.as_ref().map(|_| line as u32 + 1));
                function.reasons.extend(reason);
            }
        }
    }

    fn score_names(&self, functions: &mut [FunctionEvidence]) {
        let mut mentions: HashMap<&str, Vec<_>> = HashMap::default();
        for name in &self.clues.names {
            mentions.entry(&name.name).or_default().push(name);
        }
        let named = |name: &str| {
            mentions
                .get(name)
                .map_or(0.0, |mentions| prominence(mentions[0].zone))
        };
        let query = &self.query;
        let mut analyzer = Analyzer::default();
        for FunctionEvidence {
            symbol,
            row,
            reasons,
            ..
        } in functions
        {
            let name = symbol.short_name();
            let owner = symbol.name.rsplit('.').nth(1).unwrap_or_default();
            let found = query.found_in(name, &mut analyzer);
            let has_owner = mentions.get(name).into_iter().flatten().any(|mention| {
                mention
                    .owner
                    .as_ref()
                    .is_some_and(|other| other.eq_ignore_ascii_case(owner))
            });
            row[OfFunction::NameWords] = query.total(&found, View::All);
            row[OfFunction::NameCovered] = query.share_of(name, View::All, &mut analyzer);
            row[OfFunction::Named] = named(name);
            row[OfFunction::NamedWithOwner] = f32::from(has_owner);
            row[OfFunction::OwnerNamed] = named(owner);
            row[OfFunction::IsConstructor] = f32::from(
                name == owner
                    || matches!(
                        name,
                        "__init__"
                            | "__new__"
                            | "new"
                            | "init"
                            | "constructor"
                            | "initialize"
                            | "__construct"
                    ),
            );
            if named(name) > 0.0 && name != owner {
                reasons.push("the report names it".into());
            }
        }
    }

    fn score_words(&self, matches: &LineMatches, functions: &mut [FunctionEvidence]) {
        let mut holders = vec![0; self.query.terms.len()];
        for &(position, _) in functions.iter().flat_map(|function| &function.terms) {
            holders[position] += 1;
        }
        let total = functions.len();
        let mut open_until = 0;
        for FunctionEvidence {
            lines, terms, row, ..
        } in &mut *functions
        {
            for &(position, count) in terms.iter() {
                let term = &self.query.terms[position];
                // A word that the whole file is about does not tell its functions apart.
                let distinction = rarity(holders[position], total).sqrt();
                for (feature, view) in BM25_VIEWS {
                    row[feature] += term.weight(view)
                        * distinction
                        * saturate(count, lines.len() as f32 / USUAL_LINES);
                }
                row[OfFunction::Coverage] += term.weight(View::All) * distinction;
            }
            row[OfFunction::Pairs] = matches.pair_weight(&self.query, lines, false);
            row[OfFunction::Length] = lines.len() as f32;
            row[OfFunction::Branches] = on_lines(&matches.branches, lines).len() as f32;
            row[OfFunction::IsNested] = f32::from(lines.end <= open_until);
            open_until = open_until.max(lines.end);
        }
        for after in 1..functions.len() {
            functions[after].row[OfFunction::NeighbourWords] +=
                functions[after - 1].row[OfFunction::Words];
            functions[after - 1].row[OfFunction::NeighbourWords] +=
                functions[after].row[OfFunction::Words];
        }
    }

    fn best_matching_line(&self, matches: &LineMatches, lines: &Range<usize>) -> u32 {
        let weight = |hits: &[(usize, usize)]| -> f32 {
            tally(hits)
                .iter()
                .map(|&(position, _)| self.query.terms[position].weight(View::All))
                .sum()
        };
        let by_line = on_lines(&matches.terms, lines)
            .chunk_by(|a, b| a.0 == b.0)
            .map(|hits| (hits[0].0, weight(hits)));
        by_line
            .rev()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(lines.start, |(line, _)| line) as u32
            + 1
    }
}

/// People name the function that they called, but the bug is often in one that it calls.
fn score_calls(outline: &Outline, functions: &mut [FunctionEvidence]) {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, function) in functions.iter().enumerate() {
        by_name
            .entry(function.symbol.short_name())
            .or_default()
            .push(index);
    }
    // Among many overloads a call cannot be placed.
    by_name.retain(|_, namesakes| namesakes.len() <= 8);
    let calls: Vec<_> = outline
        .references
        .iter()
        .filter_map(|reference| Some((reference.line as usize - 1, by_name.get(&*reference.name)?)))
        .collect();
    for caller in 0..functions.len() {
        let from = functions[caller].row;
        let pointed_at = from[OfFunction::Named].max(from[OfFunction::Frame]);
        let callees = on_lines(&calls, &functions[caller].lines)
            .iter()
            .flat_map(|call| call.1);
        for &callee in callees.filter(|&&callee| callee != caller) {
            let called = &mut functions[callee].row[OfFunction::CalledByNamed];
            *called = called.max(pointed_at);
        }
    }
}
