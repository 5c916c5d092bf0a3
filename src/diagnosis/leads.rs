//! The few suspects that people are shown.

use serde::{Deserialize, Serialize};

use crate::index::symbols::Language;
use crate::locate::{FoundBy, SuspectFile, SuspectSymbol, Suspects};

const LEADS: usize = 5;
/// After this many, a lead far behind the best one only makes the list longer.
const LEAST_LEADS: usize = 3;
const LEAST_SHARE_OF_BEST: f64 = 0.05;
const EXCERPT_LINES: u32 = 7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lead {
    pub path: String,
    /// `None` for a file in which no function stands out.
    pub function: Option<Function>,
    pub reasons: Vec<String>,
    pub found_by: FoundBy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub start_line: u32,
    pub end_line: u32,
    pub excerpt_line: u32,
    pub excerpt: String,
}

/// A repository of pages or settings can have bugs, but not in these.
fn is_in_any_repository(path: &str) -> bool {
    let names = [
        ".",
        "readme",
        "license",
        "contributing",
        "code_of_conduct",
        "security.",
        "changelog",
    ];
    names
        .iter()
        .any(|name| path.to_lowercase().starts_with(name))
}

/// The best functions, and among them any top file that has none, such as a template.
pub fn choose(suspects: &Suspects, text_of: impl Fn(&str) -> String) -> Vec<Lead> {
    if suspects.vague {
        return Vec::new();
    }
    // The best function is not left out only because the words that it shares are plain ones.
    let reasons_of = |symbol: &SuspectSymbol| match (&symbol.reasons[..], suspects.files.first()) {
        ([], Some(best))
            if best.path == symbol.path && std::ptr::eq(symbol, &suspects.symbols[0]) =>
        {
            best.reasons.clone()
        }
        (own, _) => own.to_vec(),
    };
    let functions = suspects.symbols.iter().take(LEADS).map(|symbol| {
        let (first, last) = symbol.window(EXCERPT_LINES);
        let text = text_of(&symbol.path);
        let lines: Vec<_> = text
            .lines()
            .take(last as usize)
            .skip(first as usize - 1)
            .collect();
        let function = Function {
            name: symbol.name.clone(),
            start_line: symbol.start_line,
            end_line: symbol.end_line,
            excerpt_line: first,
            excerpt: lines.join("\n"),
        };
        (
            symbol.score,
            Lead {
                path: symbol.path.clone(),
                function: Some(function),
                reasons: reasons_of(symbol),
                found_by: symbol.found_by,
            },
        )
    });
    let has_function = |path: &str| suspects.symbols.iter().any(|symbol| symbol.path == path);
    let stands_alone = |suspect: &&SuspectFile| {
        let is_first = suspect.path == suspects.files[0].path;
        !has_function(&suspect.path) && (is_first || Language::from_path(&suspect.path).is_none())
    };
    let files = suspects
        .files
        .iter()
        .take(LEADS)
        .filter(stands_alone)
        .map(|suspect| {
            (
                SuspectFile::weight_for_sections(suspect.score),
                Lead {
                    path: suspect.path.clone(),
                    function: None,
                    reasons: suspect.reasons.clone(),
                    found_by: FoundBy::Search,
                },
            )
        });
    let mut leads: Vec<_> = functions
        .chain(files)
        .filter(|(_, lead)| !lead.reasons.is_empty())
        .filter(|(_, lead)| !(suspects.has_no_code && is_in_any_repository(&lead.path)))
        .collect();
    leads.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = leads
        .first()
        .map_or(0.0, |best| best.0 * LEAST_SHARE_OF_BEST);
    leads.truncate(
        leads
            .partition_point(|(score, _)| *score >= least)
            .max(LEAST_LEADS),
    );
    leads
        .into_iter()
        .take(LEADS)
        .map(|(_, lead)| lead)
        .collect()
}
