//! `bugsleuth diagnose`

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, ensure};

use super::input::{RepoArgs, read_report, read_text};
use super::output::{BadUsage, Format, SaveArgs, print, print_json};
use super::settings::{ForgeArgs, ModelArgs};
use crate::bot;
use crate::bot::policy::posting::PostingFacts;
use crate::config::RepoConfig;
use crate::diagnosis::Record;
use crate::investigate::{Code, Investigator, Request, Revision, Start};
use crate::render::{self, Venue};
use crate::util::file;
use crate::util::progress::Progress;

/// Diagnose a bug from its report; with no model, rank the suspects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bugsleuth diagnose --repo ~/src/shop report.md
  bugsleuth diagnose https://github.com/OWNER/REPO/issues/12")]
pub struct Args {
    /// A file whose first line is the title, - for standard input, or the URL of a GitHub issue
    report: PathBuf,
    #[command(flatten)]
    repo: RepoArgs,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: Format,
    /// Structure and check this Markdown write-up instead of exploring
    #[arg(long, env = "BUGSLEUTH_EXPLORER_REPORT", value_name = "FILE")]
    explorer_report: Option<PathBuf>,
    /// Save the whole investigation here, as Markdown
    #[arg(long, env = "BUGSLEUTH_TRANSCRIPT", value_name = "FILE")]
    transcript: Option<PathBuf>,
    #[command(flatten)]
    save: SaveArgs,
    #[command(flatten)]
    forge: ForgeArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub async fn run(mut args: Args) -> anyhow::Result<()> {
    if args.explorer_report.is_some() {
        args.models = args.models.without_exploring()?;
    }
    let investigator = args.models.investigator()?;
    if let Some(path) = &args.transcript {
        ensure!(
            investigator.models.is_some(),
            BadUsage("with no model there is no transcript; set BUGSLEUTH_EXPLORER".into())
        );
        file::check_writable(path).context("there can be no transcript")?;
    }
    args.save.check()?;
    let is_url = |text: &&str| text.starts_with("https://") || text.starts_with("http://");
    let (record, venue) = match args.report.to_str().filter(is_url) {
        Some(url) => (
            diagnose_issue(&args, &investigator, url).await?,
            Venue::Issue,
        ),
        None => (
            diagnose_file(&args, &investigator).await?,
            Venue::CommandLine,
        ),
    };
    match args.format {
        Format::Text => print(&render::terminal(&record))?,
        Format::Json => print_json(&render::json(&record))?,
        Format::Markdown => print(&render::markdown(&record, venue))?,
    }
    args.save.write([&record])
}

async fn diagnose_file(args: &Args, investigator: &Investigator) -> anyhow::Result<Record> {
    let report = read_report(&args.report)?;
    let code = Code::local(args.repo.code(Some(&args.report)), &args.repo.data.open()?);
    investigate(
        args,
        investigator,
        Request::new(report, &code, args.repo.policy()?),
    )
    .await
}

/// Runs it as the bot would, and posts nothing.
async fn diagnose_issue(
    args: &Args,
    investigator: &Investigator,
    url: &str,
) -> anyhow::Result<Record> {
    ensure!(
        args.repo.repo.is_none(),
        BadUsage("an issue URL brings its own repository; leave out --repo".into())
    );
    let forge = args.forge.forge()?;
    let (name, number) = forge.site().parse_issue_url(url)?;
    let cannot_read = || format!("cannot read {name}#{number}");
    let repository = forge
        .find(&name.to_string())
        .await
        .with_context(cannot_read)?;
    let issue = repository.issue(number).await.with_context(cannot_read)?;
    ensure!(
        !issue.is_pull_request,
        "number {number} is a pull request, not an issue"
    );
    let config = RepoConfig::load(&*repository)
        .await
        .with_context(cannot_read)??;
    let revision = args
        .repo
        .rev
        .clone()
        .map_or(Revision::DefaultBranch, Revision::Any);
    let code = Code::remote(
        repository.remote().await?,
        revision,
        &args.repo.data.open()?,
    );
    let request = bot::request_for(&*repository, &issue, None, &config, &code).await;
    let record = investigate(args, investigator, request.with_context(cannot_read)?).await?;
    if let Some(sign) = PostingFacts::from_record(&record).vulnerability(&issue)
        && !repository.info().is_private
    {
        anstream::eprintln!("The bot would hold this as a possible vulnerability: {sign}.");
    }
    Ok(record)
}

async fn investigate(
    args: &Args,
    investigator: &Investigator,
    request: Request<'_>,
) -> anyhow::Result<Record> {
    let start = args
        .explorer_report
        .as_deref()
        .map_or(Ok(Start::Afresh), read_write_up)?;
    // Only now, since the progress line would write over a report that is being typed.
    let progress = Progress::on_stderr();
    let explored = Mutex::default();
    let record = investigator
        .investigate(Request {
            start,
            hooks: &explored,
            progress: progress.clone(),
            ..request
        })
        .await;
    progress.finish();
    // Also when a later step failed, which is when it is wanted most.
    if let (Some(path), Ok(Some(exploration))) = (&args.transcript, explored.into_inner()) {
        let checks = record.as_ref().map_or(&[][..], |record| &record.checks);
        if let Err(error) = file::replace(path, render::transcript(&exploration, checks)) {
            tracing::warn!("{error:#}");
        }
    }
    Ok(record?)
}

fn read_write_up(path: &Path) -> anyhow::Result<Start> {
    let (name, text) = read_text(path)?;
    ensure!(
        !text.trim().is_empty(),
        "{name} is empty; give --explorer-report a write-up of the cause"
    );
    Ok(Start::WriteUp(text.lines().collect::<Vec<_>>().join("\n")))
}
