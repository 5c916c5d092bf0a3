//! `bugsleuth action`

use std::path::PathBuf;

use anyhow::Context;

use super::output::{SaveArgs, print};
use super::settings::{BotProofArgs, ForgeArgs, ModelArgs, PaceArgs};
use crate::bot::Action;
use crate::forge::Delivery;
use crate::util::data_dir::DataDir;
use crate::util::text;

/// Handle one event inside GitHub Actions, with the workflow's token and checkout
#[derive(clap::Args)]
#[command(
    after_help = "Example, as a step after actions/checkout:\n  GITHUB_TOKEN=${{ github.token }} bugsleuth action"
)]
pub struct Args {
    /// Such as `issues`
    #[arg(long, env = "GITHUB_EVENT_NAME", value_name = "NAME")]
    event_name: String,
    /// The event's JSON
    #[arg(long, env = "GITHUB_EVENT_PATH", value_name = "FILE")]
    event_path: PathBuf,
    /// The checkout
    #[arg(
        long,
        env = "GITHUB_WORKSPACE",
        value_name = "PATH",
        default_value = "."
    )]
    repo: PathBuf,
    #[command(flatten)]
    save: SaveArgs,
    #[command(flatten)]
    forge: ForgeArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    proof: BotProofArgs,
    #[command(flatten)]
    pace: PaceArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let payload = std::fs::read(&args.event_path)
        .with_context(|| format!("cannot read {}", args.event_path.display()))?;
    let Delivery::OnIssue(mut events) = args
        .forge
        .workflow_event(&args.event_name, &text::decode(&payload))?
    else {
        return print("Nothing to do: bugsleuth does not use this event.");
    };
    let forge = args.forge.workflow_forge()?;
    let folder = tempfile::tempdir()?;
    let data = DataDir::open(folder.path().into())?;
    let mut investigator = args.model.investigator()?;
    investigator.prover = args.proof.prover(data.root())?;
    args.model
        .agent
        .secure(&mut investigator, &[data.root()])
        .await?;
    args.save.check()?;
    let action = Action {
        forge,
        investigator,
        checkout: args.repo,
        data,
        pace: args.pace.pace(),
    };
    let (summary, record) = action.handle(events.remove(0)).await?;
    args.save.write(&record)?;
    print(&summary)
}
