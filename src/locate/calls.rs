//! Which of the shortlisted sections call which. People name the front door that they went through,
//! and the bug is often one call behind it.

use foldhash::HashMap;

use super::features::{OfSection, SectionRow};
use super::section::Section;
use crate::index::Codebase;

/// Among more namesakes than this, a call cannot be placed.
const MAX_NAMESAKES: usize = 8;

struct Call {
    caller: usize,
    callee: usize,
    line: u32,
    /// Less than 1 where the name fits several functions.
    certainty: f32,
}

/// Also notes each section's callees.
pub fn score(codebase: &Codebase, sections: &mut [Section]) {
    let calls = find(codebase, sections);
    let best_words = sections
        .iter()
        .map(|section| section.row[OfSection::AllWords])
        .fold(1e-6, f32::max);
    for call in &calls {
        let from = sections[call.caller].row;
        let is_in_frame = sections[call.caller]
            .pointed_line
            .is_some_and(|line| line.abs_diff(call.line) <= 1);
        let is_same_file = sections[call.caller].file == sections[call.callee].file;
        let to = &mut sections[call.callee].row;
        let mut raise = |feature, value: f32| to[feature] = to[feature].max(value * call.certainty);
        raise(
            if is_same_file {
                OfSection::CalledByNamed
            } else {
                OfSection::CalledFromAfar
            },
            pointed_at(&from),
        );
        raise(
            OfSection::CalledByBest,
            (from[OfSection::AllWords] / best_words).powi(3),
        );
        raise(OfSection::CalledAtFrame, f32::from(is_in_frame));
        to[OfSection::Callers] += call.certainty;
        let reaches = pointed_at(to) * call.certainty;
        let caller = &mut sections[call.caller];
        caller.row[OfSection::CallsNamed] = caller.row[OfSection::CallsNamed].max(reaches);
        if call.certainty == 1.0 {
            caller.callees.push(call.callee);
        }
    }
    for call in &calls {
        let from = sections[call.caller].row;
        let reached =
            from[OfSection::CalledByNamed].max(from[OfSection::CalledFromAfar]) * call.certainty;
        let behind = &mut sections[call.callee].row[OfSection::TwoCallsBehind];
        *behind = behind.max(reached);
    }
}

fn pointed_at(row: &SectionRow) -> f32 {
    row[OfSection::Named].max(row[OfSection::Frame])
}

/// Each pair once.
fn find(codebase: &Codebase, sections: &[Section]) -> Vec<Call> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, section) in sections.iter().enumerate() {
        let Some(symbol) = &section.symbol else {
            continue;
        };
        let is_constructor = section.row[OfSection::IsConstructor] > 0.0;
        let name = symbol.name.rsplit('.').nth(usize::from(is_constructor));
        by_name
            .entry(name.unwrap_or(&symbol.name))
            .or_default()
            .push(index);
    }
    by_name.retain(|_, namesakes| namesakes.len() <= MAX_NAMESAKES);
    let mut calls = Vec::new();
    for (caller, section) in sections.iter().enumerate() {
        let outline = codebase.outline(section.file);
        let (first, last) = section.lines;
        let start = outline
            .references
            .partition_point(|reference| reference.line < first);
        let within = outline.references[start..]
            .iter()
            .take_while(|reference| reference.line <= last);
        for reference in within {
            let namesakes = by_name.get(&*reference.name).map_or(&[][..], Vec::as_slice);
            let certainty = 1.0 / (namesakes.len() as f32).sqrt();
            let callees = namesakes.iter().filter(|&&callee| callee != caller);
            calls.extend(callees.map(|&callee| Call {
                caller,
                callee,
                line: reference.line,
                certainty,
            }));
        }
    }
    let distance = |call: &Call| {
        sections[call.caller]
            .pointed_line
            .map(|line| line.abs_diff(call.line))
    };
    calls.sort_by_key(|call| (call.caller, call.callee, distance(call)));
    calls.dedup_by_key(|call| (call.caller, call.callee));
    calls
}
