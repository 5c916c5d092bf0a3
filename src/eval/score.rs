//! How one case went.

use serde::Serialize;

use super::baseline;
use super::case::Case;
use crate::diagnosis::{Finding, Outcome};
use crate::index::Codebase;
use crate::index::symbols::{Kind, Symbol};
use crate::locate::{SuspectSymbol, Suspects};
use crate::report::Report;

const RANKED_FILES: usize = 20;
const SHOWN_FILES: usize = 5;
const RANKED_FUNCTIONS: usize = 10;

/// Ranks count from 1, and are absent where the answer is not listed.
#[derive(Debug, Default, Serialize)]
pub struct CaseScore {
    pub id: String,
    pub repo: String,
    pub language: String,
    /// Why the case could not be run, which makes it a miss.
    pub error: Option<String>,
    pub gold_files: Vec<String>,
    pub best_files: Vec<String>,
    pub file_rank: Option<usize>,
    pub all_files_within_5: bool,
    pub function_rank: Option<usize>,
    /// Absent where the fix changes no existing function.
    pub all_functions_within_10: Option<bool>,
    /// The score of the locator's first file.
    pub confidence: f64,
    pub vague: bool,
    pub bm25_file_rank: Option<usize>,
    pub diagnosis: Option<DiagnosisScore>,
}

#[derive(Debug, Serialize)]
pub struct DiagnosisScore {
    pub diagnosed: bool,
    pub names_gold_file: bool,
    pub names_gold_lines: bool,
    pub tool_calls: f64,
    pub tokens: f64,
    pub cost_usd: Option<f64>,
}

impl CaseScore {
    pub fn from_failure(case: &Case, error: &anyhow::Error) -> Self {
        Self {
            error: Some(format!("{error:#}")),
            all_functions_within_10: Some(false),
            ..Self::from_paths(case, Vec::new())
        }
    }

    pub fn of_suspects(
        case: &Case,
        codebase: &Codebase,
        report: &Report,
        suspects: &Suspects,
    ) -> Self {
        Self::from_ranking(case, codebase, report, suspects, Vec::new())
    }

    /// The files that a diagnosis names rank before the other suspects.
    pub fn of_finding(
        case: &Case,
        codebase: &Codebase,
        report: &Report,
        finding: &Finding,
    ) -> Self {
        let places: Vec<_> = match &finding.outcome {
            Outcome::Diagnosed(diagnosis) => diagnosis
                .affected_files
                .iter()
                .map(|citation| &citation.place)
                .collect(),
            _ => Vec::new(),
        };
        let named = places.iter().map(|place| place.path.clone()).collect();
        Self {
            diagnosis: Some(DiagnosisScore {
                diagnosed: !places.is_empty(),
                names_gold_file: places.iter().any(|place| case.is_gold(&place.path)),
                names_gold_lines: places
                    .iter()
                    .any(|place| case.touches(&place.path, place.start_line, place.end_line)),
                tool_calls: finding.usage.tool_calls as f64,
                tokens: finding.usage.tokens() as f64,
                cost_usd: finding.usage.cost_usd,
            }),
            ..Self::from_ranking(case, codebase, report, &finding.suspects, named)
        }
    }

    fn from_ranking(
        case: &Case,
        codebase: &Codebase,
        report: &Report,
        suspects: &Suspects,
        named: Vec<String>,
    ) -> Self {
        let mut paths = Vec::new();
        for path in named
            .into_iter()
            .chain(suspects.files.iter().map(|file| file.path.clone()))
        {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        let is_gold =
            |symbol: &SuspectSymbol| case.touches(&symbol.path, symbol.start_line, symbol.end_line);
        let listed = &suspects.symbols[..RANKED_FUNCTIONS.min(suspects.symbols.len())];
        Self {
            function_rank: suspects
                .symbols
                .iter()
                .position(is_gold)
                .map(|index| index + 1),
            all_functions_within_10: lists_all_functions(case, codebase, listed),
            confidence: suspects.files.first().map_or(0.0, |file| file.score),
            vague: suspects.vague,
            bm25_file_rank: rank(case, &baseline::best_paths(codebase, report, RANKED_FILES)),
            ..Self::from_paths(case, paths)
        }
    }

    fn from_paths(case: &Case, mut paths: Vec<String>) -> Self {
        let file_rank = rank(case, &paths);
        paths.truncate(SHOWN_FILES);
        Self {
            id: case.id.clone(),
            repo: case.repo.clone(),
            language: case.language.as_deref().unwrap_or("unknown").to_lowercase(),
            gold_files: case.gold_files.clone(),
            file_rank,
            all_files_within_5: case.gold_files.iter().all(|gold| paths.contains(gold)),
            best_files: paths,
            ..Self::default()
        }
    }
}

fn rank(case: &Case, paths: &[String]) -> Option<usize> {
    paths
        .iter()
        .take(RANKED_FILES)
        .position(|path| case.is_gold(path))
        .map(|index| index + 1)
}

/// A function inside another counts as listed with the outer one, and the other way round.
fn lists_all_functions(case: &Case, codebase: &Codebase, listed: &[SuspectSymbol]) -> Option<bool> {
    let mut found = Vec::new();
    for path in &case.gold_files {
        let Some(file) = codebase.snapshot().find(path) else {
            continue;
        };
        let is_gold = |symbol: &&Symbol| {
            symbol.kind == Kind::Function && case.touches(path, symbol.start_line, symbol.end_line)
        };
        found.extend(
            codebase
                .outline(file)
                .symbols
                .iter()
                .filter(is_gold)
                .map(|gold| {
                    listed
                        .iter()
                        .filter(|symbol| symbol.file == file)
                        .any(|symbol| {
                            case.touches(path, symbol.start_line, symbol.end_line)
                                && symbol.start_line <= gold.end_line
                                && gold.start_line <= symbol.end_line
                        })
                }),
        );
    }
    (!found.is_empty()).then(|| found.iter().all(|&is_listed| is_listed))
}
