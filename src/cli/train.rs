//! `bugsleuth train`

use std::path::PathBuf;

use serde_json::json;

use super::eval::CasesArgs;
use super::output::{Format, print, print_json};
use crate::eval::{table, train};
use crate::util::file;
use crate::util::progress::Progress;

/// Retrain the rankers on fixed bugs, and score them cross-validated by repository
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bugsleuth train cases.jsonl --clones ~/clones --weights src/locate/weights.json"
)]
pub struct Args {
    #[command(flatten)]
    cases: CasesArgs,
    /// Where to write the weights; a build takes them from src/locate/weights.json
    #[arg(long, env = "BUGSLEUTH_WEIGHTS", value_name = "FILE")]
    weights: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (cases, clones) = args.cases.open()?;
    let progress = Progress::on_stderr();
    let training = train::train(&cases, &clones, &progress)?;
    progress.finish();
    match args.cases.format {
        Format::Json => print_json(
            &json!({"cross_validated": training.cross_validated, "groups": training.groups}),
        )?,
        _ => print(&format!(
            "{}\n\n{}",
            table::contributions(&training.groups),
            args.cases.describe(&training.cross_validated)
        ))?,
    }
    if let Some(path) = &args.weights {
        let json = serde_json::to_string_pretty(&training.weights)?;
        file::replace(path, json + "\n")?;
    }
    Ok(())
}
