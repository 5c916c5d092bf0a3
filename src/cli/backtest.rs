//! `bugsleuth backtest`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::issue::{self, GitHubArgs};
use super::settings::{DataArgs, ModelArgs};
use super::{BadUsage, Format, eval, print, print_json};
use crate::bot::intake;
use crate::eval::backtest::{self, Gathered};
use crate::eval::clones::Clones;
use crate::eval::summary::Summary;
use crate::eval::{page, table};
use crate::github::RepositoryClient;
use crate::investigate::Models;
use crate::repo::mirror::Refs;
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
    /// Use the model without asking first
    #[arg(long, short)]
    yes: bool,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    github: GitHubArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let investigator = args.models.investigator()?;
    let data = args.data.open()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let progress = Progress::on_stderr();
    if let Some(models) = investigator.models.as_ref().filter(|_| !args.yes) {
        confirm(models, args.count)?;
    }
    let (address, folders, gathered) = runtime
        .block_on(async {
            let api = args.github.api()?;
            let name = api
                .hosts()
                .parse_repository(&args.repository)
                .map_err(|error| BadUsage(error.to_string()))?;
            let github = RepositoryClient::open(api, &name, issue::token()).await?;
            let (folders, _) = intake::fetch(&github, Refs::All, &data, &progress).await?;
            let gathered = backtest::gather(
                &github,
                &folders.mirror,
                &args.label,
                args.count.into(),
                &progress,
            )
            .await?;
            anyhow::Ok((
                github.hosts().web_url(&github.repository().name),
                folders,
                gathered,
            ))
        })
        .map_err(|error| issue::explained(&args.repository, &error))?;
    let notes = notes(&gathered);
    let cases = gathered.cases;
    ensure!(
        !cases.is_empty(),
        "no closed issue labelled `{}` has a fix to compare with; try --label. {}",
        args.label,
        notes.join(" ")
    );
    if let Some(file) = &args.save_cases {
        let lines = cases
            .iter()
            .map(|case| Ok(serde_json::to_string(case)? + "\n"));
        write(file, &lines.collect::<anyhow::Result<String>>()?)?;
    }
    // So that a page that cannot be written shows before anything is paid.
    write(&args.html, "")?;
    let clones = Clones::of_one(folders.mirror.clone(), data);
    let summary = Summary::new(
        eval::score(&cases, &clones, &investigator, &runtime, &progress),
        investigator.models.is_some(),
    );
    write(
        &args.html,
        &page::backtest(&address, &cases, &summary, &notes),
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

fn notes(gathered: &Gathered) -> Vec<String> {
    let left_out: Vec<_> = gathered
        .left_out
        .iter()
        .map(|(reason, count)| format!("{count} ({reason})"))
        .collect();
    let notes = [
        (!left_out.is_empty()).then(|| format!("Left out: {}.", left_out.join(", "))),
        (gathered.unchecked > 0).then(|| {
            format!(
                "{} may have been edited after the fix; GitHub tells that only to a GITHUB_TOKEN.",
                counted(gathered.unchecked, "report")
            )
        }),
        gathered
            .stopped_by
            .as_ref()
            .map(|error| format!("The search stopped early: {error}.")),
    ];
    notes.into_iter().flatten().collect()
}

fn write(file: &Path, content: &str) -> anyhow::Result<()> {
    std::fs::write(file, content).with_context(|| format!("cannot write {}", file.display()))
}
