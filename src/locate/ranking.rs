//! From the evidence and the weights to the suspects.

use super::evidence::{Candidate, Evidence};
use super::features::OfSection;
use super::ranker::Weights;
use super::reasons;
use super::scoring::{self, FileInput, SHORTLIST};
use super::section::Section;
use super::suspects::{
    FoundBy, MAX_SUSPECTS, SuspectFile, SuspectSection, SuspectSymbol, Suspects,
};
use crate::index::symbols::Language;
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::trace::Obscured;

/// Features are relative to the best file's, so even a vague report has a clear first suspect. Its
/// scores are multiplied by this to even them out.
const VAGUE_TRUST: f32 = 0.3;
/// A share is only relative, so a file with no evidence has a large one where no other has any.
const MAX_CHANCE_WITHOUT_EVIDENCE: f32 = 0.01;
/// More than fit into the explorer's first message.
const KEPT_SECTIONS: usize = 60;
/// A file with this share of the best one's score may as well be the right one.
const RIVAL_SHARE: f64 = 0.5;
/// A resource that is first with less is often there by chance.
const LIKELY_RESOURCE: f64 = 0.6;
/// As many as the shortest comment lists.
const FILES_IN_ORDER: usize = 3;

impl Evidence<'_> {
    /// Every candidate by the first ranker, the best first.
    pub fn order_files(&self, weights: &Weights) -> Vec<&Candidate> {
        let inputs: Vec<_> = self
            .candidates
            .iter()
            .map(|candidate| self.input(candidate))
            .collect();
        let mut scored: Vec<_> = scoring::first_scores(weights, &inputs)
            .into_iter()
            .zip(&self.candidates)
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, candidate)| candidate).collect()
    }

    pub fn input<'c>(&self, candidate: &'c Candidate) -> FileInput<'c> {
        let has_changed = self.from_releases.has_changed(candidate.file);
        FileInput {
            features: &candidate.features,
            trust: if self.is_thin { VAGUE_TRUST } else { 1.0 },
            prior: self.prior(candidate) + f32::from(has_changed) * self.from_releases.boost,
        }
    }

    /// Each file's chance, the best first, and each section's in the order of `sections`.
    fn chances<'c>(
        &self,
        weights: &Weights,
        ordered: &[&'c Candidate],
        sections: &[Section],
    ) -> (Vec<(f64, &'c Candidate)>, Vec<f64>) {
        let inputs: Vec<_> = ordered
            .iter()
            .map(|candidate| self.input(candidate))
            .collect();
        let by_file = sections.chunk_by(|a, b| a.file == b.file);
        let rows: Vec<_> = by_file
            .map(|of_file| {
                of_file
                    .iter()
                    .map(|section| &section.features[..])
                    .collect()
            })
            .collect();
        let (shares, within_files) = scoring::shares(weights, &inputs, &rows);
        let chance = |(share, &candidate): (f32, &&'c Candidate)| {
            let limit = if self.is_unrelated(candidate) {
                MAX_CHANCE_WITHOUT_EVIDENCE
            } else {
                1.0
            };
            (
                f64::from(weights.calibration.chance(share).min(limit)),
                candidate,
            )
        };
        let mut files: Vec<_> = shares.into_iter().zip(ordered).map(chance).collect();
        let of_sections = sections
            .iter()
            .zip(within_files.concat())
            .map(|(section, share)| {
                SuspectFile::weight_for_sections(files[section.rank_of_file].0) * f64::from(share)
            });
        let of_sections = of_sections.collect();
        files.sort_by(|a, b| b.0.total_cmp(&a.0));
        files.truncate(MAX_SUSPECTS);
        (files, of_sections)
    }

    pub fn rank(&self, weights: &Weights) -> Suspects {
        let ordered = self.order_files(weights);
        let shortlist = &ordered[..SHORTLIST.min(ordered.len())];
        let sections = self.sections(shortlist);
        let (files, chances) = self.chances(weights, &ordered, &sections);

        let mut order: Vec<_> = (0..sections.len()).collect();
        order.sort_by(|&a, &b| chances[b].total_cmp(&chances[a]));
        let describe = |index: usize| {
            self.describe(
                &sections[index],
                shortlist[sections[index].rank_of_file],
                chances[index],
            )
        };
        // Where the best file has no functions to list, those of the others would take its place.
        let has_no_grammar =
            |file| Language::from_path(self.codebase.snapshot().path(file)).is_none();
        let least = files.first().filter(|(score, best)| {
            (best.role == Role::Source || *score >= LIKELY_RESOURCE)
                && has_no_grammar(best.file)
                && self.codebase.outline(best.file).symbols.is_empty()
        });
        let least = least.map_or(0.0, |(score, _)| score * RIVAL_SHARE);
        let is_a_rival = |file| {
            least == 0.0
                || files
                    .iter()
                    .any(|(score, other)| other.file == file && *score >= least)
        };
        let functions = order
            .iter()
            .copied()
            .filter(|&index| sections[index].symbol.is_some() && is_a_rival(sections[index].file));
        let mut symbols: Vec<_> = functions
            .take(MAX_SUSPECTS)
            .map(|index| self.symbol(&sections[index], describe(index)))
            .collect();
        let best_files: Vec<_> = files
            .iter()
            .take(FILES_IN_ORDER)
            .map(|(_, candidate)| candidate.file)
            .collect();
        follow_order_of_files(&mut symbols, &best_files);
        let with_callees = |&index: &usize| SuspectSection {
            callees: sections[index]
                .callees
                .iter()
                .copied()
                .map(describe)
                .collect(),
            ..describe(index)
        };
        let best: Vec<_> = files.iter().map(|(_, candidate)| *candidate).collect();
        let mut suspects = Suspects {
            tests: Vec::new(),
            vague: self.is_thin && !self.clues.is_precise(),
            notes: self.notes(),
            has_no_code: !self.codebase.has_source(),
            from_releases: self.from_releases.clone(),
            pointed_lines: self.pointed_lines(&best),
            sections: order
                .iter()
                .filter(|&&index| !self.is_unrelated(shortlist[sections[index].rank_of_file]))
                .take(KEPT_SECTIONS)
                .map(with_callees)
                .collect(),
            symbols,
            files: files
                .into_iter()
                .map(|(score, candidate)| SuspectFile {
                    file: candidate.file,
                    path: self.codebase.snapshot().path(candidate.file).to_owned(),
                    score,
                    reasons: reasons::for_file(self, candidate),
                })
                .collect(),
        };
        suspects.tests = self.test_files(&suspects.files, &suspects.sections);
        suspects
    }

    fn describe(&self, section: &Section, candidate: &Candidate, chance: f64) -> SuspectSection {
        SuspectSection {
            file: section.file,
            name: section.symbol.as_ref().map(|symbol| symbol.name.clone()),
            lines: section.lines,
            focus_line: self.focus_line(section, &candidate.matches),
            chance,
            callees: Vec::new(),
        }
    }

    fn symbol(&self, section: &Section, described: SuspectSection) -> SuspectSymbol {
        let changed = self
            .from_releases
            .has_changed(section.file)
            .then(|| self.from_releases.reason.clone());
        let own = section
            .reasons
            .iter()
            .cloned()
            .chain(reasons::shared_words(&self.query, &section.terms));
        // Choosing among a trace's frames is a finding, unless the choice was merely its innermost.
        let is_pointed_at = if section.row[OfSection::Frame] == 0.0 {
            section.row[OfSection::Linked] > 0.0
        } else {
            self.for_innermost_frame(section.file) > 0.0
        };
        SuspectSymbol {
            file: section.file,
            path: self.codebase.snapshot().path(section.file).to_owned(),
            name: described.name.unwrap_or_default(),
            start_line: section.lines.0,
            end_line: section.lines.1,
            score: described.chance,
            reasons: changed
                .into_iter()
                .chain(own.take(reasons::MAX_REASONS))
                .collect(),
            found_by: if is_pointed_at {
                FoundBy::Reporter
            } else {
                FoundBy::Search
            },
            focus_line: described.focus_line,
        }
    }

    fn notes(&self) -> Vec<String> {
        let notes = [
            (
                Obscured::Obfuscated,
                "The stack trace is obfuscated, so its names were not used. Retrace it with the build's mapping file or source map.",
            ),
            (
                Obscured::Unsymbolicated,
                "The stack trace is unsymbolicated, so its addresses were not used. Symbolicate it with the build's debug symbols.",
            ),
        ];
        let applies = |kind| {
            self.clues
                .traces
                .iter()
                .any(|trace| trace.obscured == Some(kind))
        };
        notes
            .into_iter()
            .filter(|&(kind, _)| applies(kind))
            .map(|(_, note)| note.into())
            .collect()
    }
}

/// A file can be likely for having many likely functions, none of which stands out. So that the two
/// lists agree, the best files first appear among the functions in their own order. A function that
/// moves up for that takes the score of its new place.
fn follow_order_of_files(symbols: &mut [SuspectSymbol], best_files: &[FileId]) {
    for (rank, &file) in best_files.iter().enumerate() {
        let own = symbols.iter().position(|symbol| symbol.file == file);
        let due = symbols
            .iter()
            .position(|symbol| !best_files[..rank].contains(&symbol.file));
        if let Some((own, due)) = own.zip(due) {
            symbols[own].score = symbols[due].score;
            symbols[due..=own].rotate_right(1);
        }
    }
}
