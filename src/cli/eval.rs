//! `bugsleuth eval`

use std::path::PathBuf;

use super::settings::{DataArgs, ModelArgs};
use super::{Format, print, print_json};
use crate::eval::case::{self, Case};
use crate::eval::clones::Clones;
use crate::eval::score::CaseScore;
use crate::eval::summary::Summary;
use crate::eval::table;
use crate::investigate::{self, Investigator, Start};
use crate::locate::locate;
use crate::util::progress::Progress;
use crate::util::text::counted;

/// Score `locate`, or the full diagnosis when a model is set, against fixed bugs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth eval cases.jsonl --clones ~/clones --misses")]
pub struct Args {
    #[command(flatten)]
    cases: CasesArgs,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(clap::Args)]
pub struct CasesArgs {
    /// Fixed bugs, one JSON object a line
    cases: PathBuf,
    /// A folder that holds a clone of each repository, as OWNER__NAME
    #[arg(long, env = "BUGSLEUTH_CLONES", value_name = "DIR")]
    clones: PathBuf,
    /// Also list the cases whose first file is wrong
    #[arg(long, env = "BUGSLEUTH_MISSES")]
    misses: bool,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    data: DataArgs,
}

impl CasesArgs {
    pub fn open(&self) -> anyhow::Result<(Vec<Case>, Clones)> {
        Ok((
            case::read(&self.cases)?,
            Clones::open(self.clones.clone(), self.data.open()?)?,
        ))
    }

    pub fn describe(&self, summary: &Summary) -> String {
        let mut parts = vec![table::summary(summary)];
        parts.extend(self.misses.then(|| table::misses(summary)));
        parts.join("\n\n")
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let investigator = args.models.investigator()?;
    let (cases, clones) = args.cases.open()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let progress = Progress::on_stderr();
    let case_scores = score(&cases, &clones, &investigator, &runtime, &progress);
    let summary = Summary::new(case_scores, investigator.models.is_some());
    match args.cases.format {
        Format::Json => print_json(&summary),
        _ => print(&args.cases.describe(&summary)),
    }
}

pub fn score(
    cases: &[Case],
    clones: &Clones,
    investigator: &Investigator,
    runtime: &tokio::runtime::Runtime,
    progress: &Progress,
) -> Vec<CaseScore> {
    progress.step(&format!("Scoring {}", counted(cases.len(), "case")));
    let case_scores = clones.each(cases, progress, |case| {
        let score = match investigator.models {
            Some(_) => runtime.block_on(diagnose(case, clones, investigator)),
            None => rank(case, clones),
        };
        score.unwrap_or_else(|error| CaseScore::from_failure(case, &error))
    });
    progress.finish();
    case_scores
}

fn rank(case: &Case, clones: &Clones) -> anyhow::Result<CaseScore> {
    let codebase = clones.codebase(case)?;
    let report = case.report()?;
    Ok(CaseScore::of_suspects(
        case,
        &codebase,
        &report,
        &locate(&codebase, &report),
    ))
}

async fn diagnose(
    case: &Case,
    clones: &Clones,
    investigator: &Investigator,
) -> anyhow::Result<CaseScore> {
    let (snapshot, cache) = clones.snapshot(case)?;
    let report = case.report()?;
    let input = investigate::Case {
        releases: Default::default(),
        report: report.clone(),
        snapshot,
        cache,
        start: Start::Afresh,
    };
    let finding = investigator
        .investigate(input, |_| async { Ok(()) }, &Progress::hidden())
        .await?;
    Ok(CaseScore::of_finding(
        case,
        &clones.codebase(case)?,
        &report,
        &finding,
    ))
}
