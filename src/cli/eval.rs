//! `bugsleuth eval`

use std::path::PathBuf;

use super::output::{Format, print, print_json};
use super::settings::{DataArgs, ModelArgs, TestArgs};
use crate::eval::case::{self, Case};
use crate::eval::clones::Clones;
use crate::eval::summary::Summary;
use crate::eval::{run, table};
use crate::util::progress::Progress;

/// Score `locate`, or the full diagnosis when a model is set, against fixed bugs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth eval cases.jsonl --clones ~/clones --misses")]
pub struct Args {
    #[command(flatten)]
    cases: CasesArgs,
    #[command(flatten)]
    models: ModelArgs,
    #[command(flatten)]
    test: TestArgs,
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
    let mut investigator = args.models.investigator()?;
    investigator.prover = args.test.prover(args.cases.data.open()?.root())?;
    let (cases, clones) = args.cases.open()?;
    let progress = Progress::on_stderr();
    let summary = run::evaluate(&cases, &clones, &investigator, &progress)?;
    progress.finish();
    match args.cases.format {
        Format::Json => print_json(&summary),
        _ => print(&args.cases.describe(&summary)),
    }
}
