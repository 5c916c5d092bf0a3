//! `bugsleuth action`

use std::path::PathBuf;

use anyhow::Context;

use super::issue::GitHubArgs;
use super::settings::ModelArgs;
use crate::bot::{Bot, Identity, Rules};
use crate::github::event::{self, Delivery, Encoding};
use crate::store::{Address, Store};
use crate::util::data_dir::DataDir;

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
    github: GitHubArgs,
    #[command(flatten)]
    model: ModelArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let payload = std::fs::read(&args.event_path)
        .with_context(|| format!("cannot read {}", args.event_path.display()))?;
    let delivery = event::parse(
        &args.event_name,
        Encoding::Json,
        crate::util::text::decode(&payload).as_bytes(),
    );
    let Some(Delivery::OnIssue(event)) = delivery.context("the event is malformed")? else {
        return super::print("Nothing to do: bugsleuth does not use this event.");
    };
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let token = super::issue::token()
        .context("GITHUB_TOKEN is not set: pass the workflow's token to this step")?;
    let api = args.github.api_or(
        variable("GITHUB_API_URL").as_deref(),
        variable("GITHUB_SERVER_URL").as_deref(),
    )?;
    let folder = tempfile::tempdir()?;
    let data = DataDir::open(folder.path().into())?;
    let mut investigator = args.model.investigator()?;
    args.model
        .agent
        .secure(&mut investigator, &[data.root()])
        .await?;
    let store = Store::open(&Address::Sqlite(data.database())).await?;
    let identity = Identity::Workflow {
        api,
        token,
        checkout: args.repo,
    };
    super::print(
        &Bot::new(identity, store, data, investigator, Rules::of_workflow())
            .handle(event)
            .await?,
    )
}
