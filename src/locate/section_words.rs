//! The report's words in each section, weighed against the rest of its file and against all files.

use super::evidence::Candidate;
use super::features::OfSection;
use super::line_matches::{LineMatches, best_stretch, on_lines, tally};
use super::query::{Query, View, rarity, saturate};
use super::section::Section;

const USUAL_LINES: f32 = 30.0;
const WINDOW_LINES: usize = 6;
const WITHIN_FILE: [(OfSection, View); 4] = [
    (OfSection::Words, View::All),
    (OfSection::TitleWords, View::Title),
    (OfSection::ProseWords, View::Prose),
    (OfSection::CodeWords, View::Code),
];
const OVERALL: [(OfSection, View); 6] = [
    (OfSection::AllWords, View::All),
    (OfSection::AllTitleWords, View::Title),
    (OfSection::AllProseWords, View::Prose),
    (OfSection::AllCodeWords, View::Code),
    (OfSection::AllExactWords, View::Exact),
    (OfSection::AllRareWords, View::Rare),
];
const LIVE: [(OfSection, View); 2] = [
    (OfSection::LiveWords, View::All),
    (OfSection::LiveTitleWords, View::Title),
];

pub fn score_within_file(query: &Query, matches: &LineMatches, sections: &mut [Section]) {
    let distinctions = distinctions(query, sections);
    let siblings = (sections.len() as f32).ln() / 4.0;
    let mut open_until = 0;
    for section in &mut *sections {
        let lines = section.range();
        let Section {
            terms, row, symbol, ..
        } = section;
        for (feature, view) in WITHIN_FILE {
            row[feature] = bm25(query, terms, &distinctions, view, lines.len());
        }
        row[OfSection::Coverage] = coverage(query, terms, &distinctions);
        row[OfSection::Pairs] = matches.pair_weight(query, &lines, false);
        row[OfSection::Length] = lines.len() as f32;
        row[OfSection::Branches] = on_lines(&matches.branches, &lines).len() as f32;
        row[OfSection::Siblings] = siblings;
        row[OfSection::IsNested] = f32::from(symbol.is_some() && lines.end <= open_until);
        open_until = open_until.max(lines.end);
    }
    let functions = sections.partition_point(|section| section.symbol.is_some());
    for after in 1..functions {
        sections[after].row[OfSection::NeighbourWords] += sections[after - 1].row[OfSection::Words];
        sections[after - 1].row[OfSection::NeighbourWords] += sections[after].row[OfSection::Words];
    }
}

pub fn score_overall(query: &Query, shortlist: &[&Candidate], sections: &mut [Section]) {
    let distinctions = distinctions(query, sections);
    for section in sections {
        let matches = &shortlist[section.rank_of_file].matches;
        let lines = section.range();
        let Section { terms, row, .. } = section;
        let live_lines = on_lines(&matches.live_lines, &lines).len();
        row[OfSection::LiveLines] = live_lines as f32;
        row[OfSection::CommentLines] = (lines.len() - live_lines) as f32;
        row[OfSection::BranchCount] = row[OfSection::Branches];
        if terms.is_empty() {
            continue;
        }
        for (feature, view) in OVERALL {
            row[feature] = bm25(query, terms, &distinctions, view, lines.len());
        }
        let live = on_lines(&matches.live_terms, &lines);
        for (feature, view) in LIVE {
            row[feature] = bm25(query, &tally(live), &distinctions, view, live_lines);
        }
        let on_branch = |&(line, ()): &(usize, ())| on_lines(live, &(line..line + 1));
        let on_branches: Vec<_> = on_lines(&matches.branches, &lines)
            .iter()
            .flat_map(on_branch)
            .copied()
            .collect();
        row[OfSection::BranchWords] = coverage(query, &tally(&on_branches), &distinctions);
        row[OfSection::Window] = best_stretch(live, query, View::All, WINDOW_LINES);
        row[OfSection::AllCoverage] = coverage(query, terms, &distinctions);
        row[OfSection::AllPairs] = row[OfSection::Pairs];
        row[OfSection::AllTitlePairs] = matches.pair_weight(query, &lines, true);
    }
}

/// For each term, how well it tells these sections apart. A word that they are all about does not.
fn distinctions(query: &Query, sections: &[Section]) -> Vec<f32> {
    let mut holders = vec![0; query.terms.len()];
    for &(position, _) in sections.iter().flat_map(|section| &section.terms) {
        holders[position] += 1;
    }
    holders
        .into_iter()
        .map(|count| rarity(count, sections.len()).sqrt())
        .collect()
}

fn bm25(
    query: &Query,
    terms: &[(usize, u32)],
    distinctions: &[f32],
    view: View,
    lines: usize,
) -> f32 {
    let weight = |&(at, count): &(usize, u32)| {
        query.terms[at].weight(view)
            * distinctions[at]
            * saturate(count, lines as f32 / USUAL_LINES)
    };
    terms.iter().map(weight).sum()
}

fn coverage(query: &Query, terms: &[(usize, u32)], distinctions: &[f32]) -> f32 {
    terms
        .iter()
        .map(|&(at, _)| query.terms[at].weight(View::All) * distinctions[at])
        .sum()
}
