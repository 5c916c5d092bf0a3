//! The evidence on each section of the shortlisted files.

use foldhash::HashMap;
use rayon::prelude::*;

use super::evidence::{Candidate, Evidence};
use super::features::{self, OfFile, OfSection, SECTION_FEATURES, SectionRow};
use super::line_matches::{LineMatches, on_lines, tally};
use super::mentions::{closeness, frame_reason, prominence};
use super::query::View;
use super::section::Section;
use super::{calls, catalogs, reasons, section_words};
use crate::index::symbols::{Symbol, SymbolKind};
use crate::index::terms::Analyzer;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Lines};

const STRETCH_LINES: u32 = 30;
const CONSTRUCTORS: [&str; 7] = [
    "__init__",
    "__new__",
    "new",
    "init",
    "constructor",
    "initialize",
    "__construct",
];

impl Evidence<'_> {
    /// In the order of the shortlist. Every file has at least one.
    pub fn sections(&self, shortlist: &[&Candidate]) -> Vec<Section> {
        let of_file = |(rank, candidate): (usize, &&Candidate)| {
            let mut sections = self.divide(rank, candidate);
            self.score_pointers(candidate.file, &mut sections);
            self.score_messages(candidate, &mut sections);
            self.score_names(&mut sections);
            section_words::score_within_file(&self.query, &candidate.matches, &mut sections);
            sections
        };
        let mut sections: Vec<_> = shortlist
            .par_iter()
            .enumerate()
            .flat_map_iter(of_file)
            .collect();
        section_words::score_overall(&self.query, shortlist, &mut sections);
        calls::score(self.codebase, &mut sections);

        let mut rows = Vec::with_capacity(sections.len());
        for of_file in sections.chunk_by(|a, b| a.file == b.file) {
            let start = rows.len();
            rows.extend(of_file.iter().map(|section| section.row.0.to_vec()));
            features::scale(SECTION_FEATURES, &mut rows[start..], |_| true);
        }
        let has_source = shortlist
            .iter()
            .any(|candidate| candidate.role == Role::Source);
        features::scale_overall(SECTION_FEATURES, &mut rows, |row| {
            !has_source || shortlist[sections[row].rank_of_file].role == Role::Source
        });
        sections
            .iter_mut()
            .zip(rows)
            .for_each(|(section, row)| section.features = row);
        sections
    }

    /// The functions, and then those stretches that have something to do with the report.
    fn divide(&self, rank_of_file: usize, candidate: &Candidate) -> Vec<Section> {
        let Candidate { file, matches, .. } = candidate;
        let section = |symbol: Option<&Symbol>, lines: Lines| Section {
            file: *file,
            rank_of_file,
            symbol: symbol.cloned(),
            lines,
            features: Vec::new(),
            row: SectionRow::EMPTY,
            terms: tally(on_lines(
                &matches.terms,
                &(lines.0 as usize - 1..lines.1 as usize),
            )),
            reasons: Vec::new(),
            pointed_line: None,
            callees: Vec::new(),
        };
        let outline = self.codebase.outline(*file);
        let functions = outline
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == SymbolKind::Function);
        let mut sections: Vec<_> = functions
            .map(|symbol| section(Some(symbol), (symbol.start_line, symbol.end_line)))
            .collect();
        let end = matches.line_count.max(1) as u32;
        let mut stretches = Vec::new();
        let mut next = 1;
        for (first, last) in sections
            .iter()
            .map(|function| function.lines)
            .chain([(end + 1, end + 1)])
        {
            let starts = (next..first).step_by(STRETCH_LINES as usize);
            stretches.extend(
                starts.map(|start| section(None, (start, (start + STRETCH_LINES).min(first) - 1))),
            );
            next = next.max(last + 1);
        }
        let is_pointed_at = |stretch: &Section| {
            let frames = self
                .frames
                .iter()
                .filter_map(|frame| Some((frame.file, frame.line?)));
            frames
                .chain(self.linked_lines.iter().copied())
                .any(|(other, line)| other == *file && stretch.holds(line))
        };
        stretches.retain(|stretch| {
            !on_lines(&matches.live_terms, &stretch.range()).is_empty() || is_pointed_at(stretch)
        });
        sections.extend(stretches);
        if sections.is_empty() {
            sections.push(section(None, (1, end.min(STRETCH_LINES))));
        }
        sections
    }

    /// Stack frames and links to a line.
    fn score_pointers(&self, file: FileId, sections: &mut [Section]) {
        let outline = self.codebase.outline(file);
        for frame in self.frames.iter().filter(|frame| frame.file == file) {
            let symbol = frame
                .symbol(&outline)
                .map(|index| &outline.symbols[index])
                .filter(|symbol| symbol.kind == SymbolKind::Function);
            let is_its = |section: &&mut Section| {
                section.symbol.as_ref() == symbol
                    && (symbol.is_some() || frame.line.is_some_and(|line| section.holds(line)))
            };
            if let Some(section) = sections.iter_mut().find(is_its)
                && section.row[OfSection::Frame] < closeness(frame)
            {
                section.row[OfSection::Frame] = closeness(frame);
                section.row[OfSection::FirstFrame] = f32::from(frame.rank == 0);
                section.reasons = vec![frame_reason(frame)];
                section.pointed_line = frame.line.filter(|&line| section.holds(line));
            }
        }
        for &(_, line) in self
            .linked_lines
            .iter()
            .filter(|(linked, _)| *linked == file)
        {
            for section in sections
                .iter_mut()
                .filter(|section| section.holds(line) && section.row[OfSection::Linked] == 0.0)
            {
                section.row[OfSection::Linked] = 1.0;
                section
                    .reasons
                    .push(format!("the report points at line {line}"));
                section.pointed_line.get_or_insert(line);
            }
        }
    }

    fn score_messages(
        &self,
        Candidate { file, matches, .. }: &Candidate,
        sections: &mut [Section],
    ) {
        let shows_text = self.table.rows[*file][OfFile::Shows] > 0.0;
        let text = shows_text
            .then(|| self.codebase.snapshot().read(*file).ok())
            .flatten()
            .unwrap_or_default();
        let entry_in = |code: &str| {
            self.catalog_texts
                .iter()
                .find(|entry| code.contains(&entry.key))
        };
        let shown: Vec<_> = text
            .lines()
            .enumerate()
            .filter_map(|(line, code)| Some((line, entry_in(code)?)))
            .collect();
        for section in sections {
            let lines = section.range();
            section.row[OfSection::Echoed] = matches.echo_count(&lines);
            let literal = matches
                .best_message(&lines)
                .map(|(line, message)| (line, message.weight, reasons::message(message)));
            let keyed = on_lines(&shown, &lines)
                .iter()
                .map(|(line, entry)| (line, entry.weight, Some(catalogs::reason(&entry.text))));
            if let Some((&line, weight, reason)) =
                keyed.chain(literal).max_by(|a, b| a.1.total_cmp(&b.1))
            {
                section.row[OfSection::Emits] = weight;
                section.pointed_line = section
                    .pointed_line
                    .or(reason.as_ref().map(|_| line as u32 + 1));
                section.reasons.extend(reason);
            }
        }
    }

    fn score_names(&self, sections: &mut [Section]) {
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
        for Section {
            symbol,
            row,
            reasons,
            ..
        } in sections
        {
            let Some(symbol) = symbol else {
                row[OfSection::IsStretch] = 1.0;
                continue;
            };
            let name = symbol.short_name();
            let owner = symbol.name.rsplit('.').nth(1).unwrap_or_default();
            let found = query.found_in(name, &mut analyzer);
            let mut owners = mentions
                .get(name)
                .into_iter()
                .flatten()
                .filter_map(|mention| mention.owner.as_ref());
            let whole = analyzer.whole(name).and_then(|term| query.position(term));
            row[OfSection::NameWords] = query.total(&found, View::All);
            row[OfSection::AllNameWords] = row[OfSection::NameWords];
            row[OfSection::NameTitleWords] = query.total(&found, View::Title);
            row[OfSection::NameCovered] = query.share_of(name, View::All, &mut analyzer);
            row[OfSection::NameInTitle] = query.share_of(name, View::Title, &mut analyzer);
            row[OfSection::OwnerWords] =
                query.total(&query.found_in(owner, &mut analyzer), View::All);
            row[OfSection::Named] = named(name);
            row[OfSection::RareName] = whole.map_or(0.0, |at| query.terms[at].weight(View::Rare));
            row[OfSection::NamedWithOwner] =
                f32::from(owners.any(|other| other.eq_ignore_ascii_case(owner)));
            row[OfSection::OwnerNamed] = named(owner);
            row[OfSection::IsConstructor] =
                f32::from(name == owner || CONSTRUCTORS.contains(&name));
            row[OfSection::IsPrivate] = f32::from(
                (name.starts_with('_') && !name.ends_with('_'))
                    || symbol.signature.contains("private "),
            );
            if named(name) > 0.0 && name != owner {
                reasons.push("the report names it".into());
            }
        }
    }

    /// The line that has most to do with the report.
    pub(super) fn focus_line(&self, section: &Section, matches: &LineMatches) -> u32 {
        let weight = |hits: &[(usize, usize)]| -> f32 {
            tally(hits)
                .iter()
                .map(|&(position, _)| self.query.terms[position].weight(View::All))
                .sum()
        };
        let lines = section.range();
        let by_line = on_lines(&matches.live_terms, &lines)
            .chunk_by(|a, b| a.0 == b.0)
            .map(|hits| (hits[0].0, weight(hits)));
        let best = by_line.rev().max_by(|a, b| a.1.total_cmp(&b.1));
        section
            .pointed_line
            .unwrap_or(best.map_or(lines.start, |(line, _)| line) as u32 + 1)
    }
}
