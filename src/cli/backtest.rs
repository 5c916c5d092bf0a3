//! `bugsleuth backtest`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::output::{BadUsage, Format, SaveArgs, print, print_json};
use super::settings::{DataArgs, ForgeArgs, ModelArgs};
use crate::config::RepoConfig;
use crate::eval::backtest::Backtest;
use crate::eval::{page, table};
use crate::investigate::Models;
use crate::util::file;
use crate::util::progress::Progress;
use crate::util::text::counted;

/// Score bugsleuth on a repository's own closed bugs. It posts nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  GITHUB_TOKEN=... bugsleuth backtest OWNER/REPO --count 30")]
pub struct Args {
    /// As OWNER/REPO, or its address
    repository: String,
    /// How many bugs, the newest first
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=500))]
    count: u16,
    /// The label, or failing that the issue type, that marks a bug
    #[arg(long, default_value = "bug")]
    label: String,
    /// Where to write the page
    #[arg(long, value_name = "FILE", default_value = "backtest.html")]
    html: PathBuf,
    /// Also write the cases, for `bugsleuth eval`
    #[arg(long, value_name = "FILE")]
    save_cases: Option<PathBuf>,
    #[command(flatten)]
    save: SaveArgs,
    /// Use the model without asking first
    #[arg(long, short)]
    yes: bool,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    forge: ForgeArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let investigator = args.models.investigator()?;
    let forge = args.forge.forge()?;
    let name = forge
        .site()
        .parse_repository(&args.repository)
        .map_err(|error| BadUsage(error.to_string()))?;
    let cannot_read = || format!("cannot read {name}");
    let repository = forge.find(&name).await.with_context(cannot_read)?;
    let policy = RepoConfig::load(&*repository)
        .await
        .with_context(cannot_read)??
        .policy();
    match &investigator.models {
        Some(_) if !policy.use_model => {
            anstream::eprintln!("The repository has `use_model: false`, so no model is asked.")
        }
        Some(models) if !args.yes => confirm(models, args.count)?,
        _ => {}
    }
    file::check_writable(&args.html)?;
    args.save.check()?;
    let backtest = Backtest {
        repository,
        policy,
        data: args.data.open()?,
        progress: Progress::on_stderr(),
    };
    let gathered = backtest
        .gather(&args.label, args.count.into())
        .await
        .with_context(cannot_read)?;
    let notes = gathered.notes();
    let cases = gathered.cases;
    ensure!(
        !cases.is_empty(),
        "no closed issue labelled `{}` has a fix to compare with; try --label. {}",
        args.label,
        notes.join(" ")
    );
    if let Some(path) = &args.save_cases {
        let lines = cases
            .iter()
            .map(|case| Ok(serde_json::to_string(case)? + "\n"));
        file::replace(path, lines.collect::<anyhow::Result<String>>()?)?;
    }
    let (summary, records) = backtest.run(&cases, &investigator).await;
    backtest.progress.finish();
    args.save.write(&records)?;
    let address = &backtest.repository.info().web.url;
    file::replace(
        &args.html,
        page::backtest(address, &cases, &summary, &notes),
    )?;
    notes.iter().for_each(|note| anstream::eprintln!("{note}"));
    anstream::eprintln!("Each case is in {}.", args.html.display());
    match args.format {
        Format::Json => print_json(&summary),
        _ => print(&format!(
            "{}\n\n{}",
            table::cases(&cases, &summary),
            table::summary(&summary)
        )),
    }
}

fn confirm(models: &Models, count: u16) -> anyhow::Result<()> {
    let most = models
        .allowance
        .usd
        .map_or("; BUGSLEUTH_MAX_COST caps each".into(), |usd| {
            format!(", at most ${:.2} in all", usd * f64::from(count))
        });
    let question = format!(
        "This pays for up to {} of a model{most}",
        counted(count.into(), "run")
    );
    if !std::io::stdin().is_terminal() {
        return Err(BadUsage(format!(
            "{question}. Add --yes, or unset BUGSLEUTH_EXPLORER for a free backtest"
        ))
        .into());
    }
    anstream::eprint!("{question}. Go on? [y/N] ");
    let answer = std::io::stdin()
        .lines()
        .next()
        .transpose()?
        .unwrap_or_default();
    ensure!(
        matches!(&*answer.trim().to_lowercase(), "y" | "yes"),
        "nothing was run"
    );
    Ok(())
}
