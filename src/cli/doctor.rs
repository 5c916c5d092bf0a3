//! `bugsleuth doctor`

use anyhow::ensure;

use super::output::print;
use super::settings::{AppArgs, BotProofArgs, DataArgs, DatabaseArgs, ModelArgs};
use crate::forge::{Check, Finding};
use crate::server::doctor::Doctor;
use crate::util::text::{self, counted};

/// Check the bot's credentials and webhook, the database, the disk and the models, and say how to mend each fault
#[derive(clap::Args)]
#[command(after_help = "Example, with the settings that `serve` has:\n  bugsleuth doctor")]
pub struct Args {
    /// Also run each repository's `test:` block on a test that it has
    #[arg(long)]
    try_tests: bool,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    proof: BotProofArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let data = args.data.open()?;
    let mut investigator = args.model.investigator();
    let agent = match &mut investigator {
        Ok(investigator) => args.model.agent.secure(investigator, &[data.root()]).await,
        Err(_) => Ok(()),
    };
    let doctor = Doctor {
        access: args
            .app
            .load(&data)
            .map(|loaded| (loaded.forge, loaded.webhook)),
        database: args.database.address(&data).map_err(Into::into),
        prover: args.proof.for_server(data.root()),
        tries_tests: args.try_tests,
        data,
        investigator,
        agent,
    };
    let mut failed = 0;
    let show = |(name, result): Check| {
        failed += usize::from(result.is_err());
        let (colour, mark, text) = match result {
            Ok(Finding::Good(text)) => (anstyle::AnsiColor::Green, "ok  ", text),
            Ok(Finding::Doubtful(text)) => (anstyle::AnsiColor::Yellow, "warn", text),
            Err(error) => (anstyle::AnsiColor::Red, "FAIL", format!("{error:#}")),
        };
        let style = colour.on_default().bold();
        print(&format!(
            "{style}{mark}{style:#}  {name:<12}  {}",
            text::one_line(&text)
        ))
        .ok();
    };
    doctor.examine(show).await;
    ensure!(failed == 0, "{} failed", counted(failed, "check"));
    Ok(())
}
