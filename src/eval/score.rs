//! How one case went.

use indexmap::IndexSet;
use serde::Serialize;

use super::baseline;
use super::case::Case;
use crate::diagnosis::{Outcome, ProofStatus, Reason, Record, ReportKind};
use crate::explore::{Findings, Limits, briefing};
use crate::history::Past;
use crate::index::Codebase;
use crate::index::symbols::{Symbol, SymbolKind};
use crate::locate::Suspects;
use crate::render;
use crate::repo::role::Role;
use crate::repo::snapshot::Lines;
use crate::report::Report;
use crate::util::tokens;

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
    /// Whether the bot would post the suspects on a stranger's issue.
    pub posted_unasked: bool,
    /// Whether the explorer's first message shows a line that the fix changed.
    pub first_message_shows_fix: bool,
    /// Whether the test that it shows is in a file that the fix changed. Absent if that changed no existing test.
    pub first_message_shows_test: Option<bool>,
    pub first_message_tokens: usize,
    /// The hashes of the commits that it names.
    pub first_message_commits: Vec<String>,
    pub bm25_file_rank: Option<usize>,
    pub diagnosis: Option<DiagnosisScore>,
}

#[derive(Debug, Serialize)]
pub struct DiagnosisScore {
    pub diagnosed: bool,
    pub model: String,
    pub outcome: &'static str,
    /// The root cause, or why none was named.
    pub cause: String,
    pub proof: Option<ProofStatus>,
    pub names_gold_file: bool,
    pub names_gold_lines: bool,
    pub tool_calls: f64,
    pub tokens: f64,
    pub cost_usd: Option<f64>,
}

/// The files and the functions that are scored, the best first.
pub struct Ranking {
    files: IndexSet<String>,
    functions: Vec<(String, Lines)>,
}

impl Ranking {
    fn from_suspects(suspects: &Suspects) -> Self {
        let functions = suspects
            .symbols
            .iter()
            .map(|symbol| (symbol.path.clone(), (symbol.start_line, symbol.end_line)));
        Self {
            files: suspects
                .files
                .iter()
                .map(|file| file.path.clone())
                .collect(),
            functions: functions.collect(),
        }
    }

    /// All the suspects, after the files that a diagnosis cites.
    pub fn whole(record: &Record) -> Self {
        let cited = record
            .diagnosis()
            .into_iter()
            .flat_map(|diagnosis| &diagnosis.affected_files);
        let suspects = Self::from_suspects(&record.suspects);
        Self {
            files: cited
                .map(|citation| citation.place.path.clone())
                .chain(suspects.files)
                .collect(),
            ..suspects
        }
    }

    /// Only what the comment shows, in its order. One that denies the bug gets no credit for its places.
    pub fn in_comment(record: &Record) -> Self {
        if denial(record).is_some() {
            return Self {
                files: IndexSet::new(),
                functions: Vec::new(),
            };
        }
        let places = record.named_places().into_iter();
        Self {
            files: record.named_files().into_iter().map(Into::into).collect(),
            functions: places
                .filter_map(|(path, lines)| Some((path.into(), lines?)))
                .collect(),
        }
    }
}

/// What the comment calls the report, if not a bug in this code. Every case is one, since it was fixed here.
pub fn denial(record: &Record) -> Option<&'static str> {
    match &record.outcome {
        Outcome::Diagnosed(diagnosis) => match diagnosis.kind {
            ReportKind::Bug => None,
            ReportKind::FeatureRequest => Some("a feature request"),
            ReportKind::IntendedBehaviour => Some("intended behaviour"),
            ReportKind::AlreadyFixed => Some("fixed already"),
            ReportKind::Duplicate => None,
        },
        Outcome::Inconclusive {
            reason: Reason::NotThisCode,
            ..
        } => Some("a fault outside this code"),
        _ => None,
    }
}

impl CaseScore {
    pub fn from_failure(case: &Case, error: &anyhow::Error) -> Self {
        Self {
            error: Some(format!("{error:#}")),
            all_functions_within_10: Some(false),
            ..Self::from_paths(case, Vec::new())
        }
    }

    pub fn from_record(
        case: &Case,
        codebase: &Codebase,
        record: &Record,
        ranking: Ranking,
        limits: &Limits,
    ) -> Self {
        let (report, suspects) = (record.report.clone(), record.suspects.clone());
        let past = Past::gather(codebase, &report, &suspects, &Default::default()).into();
        let first_message = briefing(
            codebase,
            &Findings {
                report,
                suspects,
                past,
            },
            limits,
        );
        let is_a_test = |path: &&String| {
            codebase
                .snapshot()
                .find(path)
                .is_some_and(|file| codebase.role(file) == Role::Test)
        };
        let tests = Vec::from_iter(case.other_files.iter().filter(is_a_test));
        let citations = record
            .diagnosis()
            .map_or(&[][..], |diagnosis| &diagnosis.affected_files);
        let places = || citations.iter().map(|citation| &citation.place);
        let diagnosis = DiagnosisScore {
            diagnosed: !citations.is_empty(),
            model: record.explorer.clone().unwrap_or_default(),
            outcome: record.outcome.name(),
            cause: match &record.outcome {
                Outcome::Diagnosed(diagnosis) => diagnosis.root_cause.clone(),
                Outcome::Inconclusive { reason, .. } => render::why_inconclusive(*reason).into(),
                _ => String::new(),
            },
            proof: record.proof().map(|proof| proof.status),
            names_gold_file: places().any(|place| case.is_gold(&place.path)),
            names_gold_lines: places()
                .any(|place| case.touches(&place.path, place.start_line, place.end_line)),
            tool_calls: record.usage.tool_calls as f64,
            tokens: record.usage.tokens() as f64,
            cost_usd: record.usage.cost_usd,
        };
        Self {
            diagnosis: record.explorer.is_some().then_some(diagnosis),
            posted_unasked: record.has_confident_suspects(),
            first_message_shows_fix: first_message
                .shown
                .ranges()
                .any(|(path, (first, last))| case.touches(path, first, last)),
            first_message_shows_test: (!tests.is_empty()).then(|| {
                first_message
                    .test
                    .as_ref()
                    .is_some_and(|shown| tests.contains(&shown))
            }),
            first_message_commits: (first_message.shown.ranges())
                .filter_map(|(path, _)| Some(path.strip_prefix("commit/")?.to_owned()))
                .collect(),
            first_message_tokens: tokens::estimate(&first_message.text),
            ..Self::from_ranking(case, codebase, &record.report, &record.suspects, ranking)
        }
    }

    fn from_ranking(
        case: &Case,
        codebase: &Codebase,
        report: &Report,
        suspects: &Suspects,
        ranking: Ranking,
    ) -> Self {
        let functions = &ranking.functions;
        let is_gold = |(path, (first, last)): &(String, Lines)| case.touches(path, *first, *last);
        let listed = &functions[..RANKED_FUNCTIONS.min(functions.len())];
        let paths = ranking.files.into_iter().collect();
        Self {
            function_rank: functions.iter().position(is_gold).map(|index| index + 1),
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
fn lists_all_functions(
    case: &Case,
    codebase: &Codebase,
    listed: &[(String, Lines)],
) -> Option<bool> {
    let mut found = Vec::new();
    for path in &case.gold_files {
        let Some(file) = codebase.snapshot().find(path) else {
            continue;
        };
        let is_gold = |symbol: &&Symbol| {
            symbol.kind == SymbolKind::Function
                && case.touches(path, symbol.start_line, symbol.end_line)
        };
        for gold in codebase.outline(file).symbols.iter().filter(is_gold) {
            found.push(listed.iter().any(|(other, (first, last))| {
                other == path
                    && case.touches(path, *first, *last)
                    && *first <= gold.end_line
                    && gold.start_line <= *last
            }));
        }
    }
    (!found.is_empty()).then(|| found.iter().all(|&is_listed| is_listed))
}
