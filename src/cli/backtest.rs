//! `bugsleuth backtest`

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};

use super::input;
use super::output::{BadUsage, Format, SaveArgs, print, print_json};
use super::settings::{DataArgs, ForgeArgs, ModelArgs, TestArgs};
use crate::eval::backtest::Backtest;
use crate::eval::{page, table};
use crate::investigate::Models;
use crate::publish::Tracker;
use crate::render::inert;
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
    /// The label, or failing that the issue type, that marks a bug [default: the repository's bug label]
    #[arg(long)]
    label: Option<String>,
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
    #[command(flatten)]
    test: TestArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut investigator = args.models.investigator()?;
    investigator.prover = args.test.prover(args.data.open()?.root())?;
    let forge = args.forge.forge()?;
    let name = forge
        .site()
        .parse_repository(&args.repository)
        .map_err(|error| BadUsage(error.to_string()))?;
    let cannot_read = || format!("cannot read {name}");
    let repository = forge.find(&name).await.with_context(cannot_read)?;
    let tracker = Tracker::new(forge, repository.clone());
    let config = tracker.config().await.with_context(cannot_read)?.clone()?;
    let now = tracker.circumstances().await.with_context(cannot_read)?;
    let label = match args.label {
        Some(label) => label,
        None => config
            .bug_label(&*repository)
            .await
            .with_context(cannot_read)?,
    };
    match &investigator.models {
        Some(_) if !config.policy().use_model => {
            anstream::eprintln!("The repository has `use_model: false`, so no model is asked.")
        }
        Some(models) if !args.yes => confirm(models, args.count)?,
        _ => {}
    }
    file::check_writable(&args.html)?;
    args.save.check()?;
    let backtest = Backtest {
        repository,
        config,
        now,
        data: args.data.open()?,
        progress: Progress::on_stderr(),
    };
    let gathered = backtest
        .gather(&label, args.count.into())
        .await
        .with_context(cannot_read)?;
    ensure!(
        !gathered.bugs.is_empty(),
        "no closed issue labelled `{}` was fixed by a commit in this repository, so there is nothing to compare with. --label names another label. {}",
        label,
        gathered.notes().join(" ")
    );
    if let Some(path) = &args.save_cases {
        let lines = gathered
            .bugs
            .iter()
            .map(|bug| Ok(serde_json::to_string(&bug.case)? + "\n"));
        file::replace(path, lines.collect::<anyhow::Result<String>>()?)?;
    }
    let scored = backtest.run(&gathered, &investigator).await;
    backtest.progress.finish();
    if scored.records().next().is_none() {
        if scored.cost.usd != Some(0.0) {
            anstream::eprintln!("The cost was {}.", scored.cost);
        }
        let failures = scored.summary.cases.iter().flat_map(|score| &score.error);
        let cause = scored.stopped_by.iter().chain(failures).next();
        return Err(anyhow!(cause.cloned().unwrap_or_default()).context("no bug could be scored"));
    }
    args.save.write(scored.records())?;
    let address = &backtest.repository.info().web.url;
    file::replace(&args.html, page::backtest(address, &scored))?;
    scored
        .notes
        .iter()
        .for_each(|note| anstream::eprintln!("{note}"));
    anstream::eprintln!("Each case is in {}.", args.html.display());
    let warning = scored.warning();
    match args.format {
        Format::Json => print_json(&scored)?,
        _ => {
            let mut parts = Vec::from_iter(warning.as_deref().map(inert::text));
            parts.extend([
                table::verdicts(&scored),
                scored.in_words(),
                table::summary(&scored.summary),
            ]);
            print(&parts.join("\n\n"))?;
        }
    }
    match scored.stopped_by {
        Some(error) => bail!(
            "stopped after {}: {error}",
            counted(scored.verdicts.len(), "bug")
        ),
        None => Ok(()),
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
    input::confirm(
        &format!("{question}. Go on?"),
        &format!("{question}. Add --yes, or unset BUGSLEUTH_EXPLORER for a free backtest"),
    )
}
