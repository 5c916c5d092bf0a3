//! `bugsleuth diagnose`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::input::{RepoArgs, read_report, read_text};
use super::issue::{self, GitHubArgs};
use super::settings::ModelArgs;
use super::{BadUsage, Format, print, print_json};
use crate::investigate::{Case, Start};
use crate::render::{self, Context, Venue};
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
    github: GitHubArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (investigator, start) = match &args.explorer_report {
        Some(path) => (
            args.models.without_exploring()?.investigator()?,
            read_write_up(path)?,
        ),
        None => (args.models.investigator()?, Start::Afresh),
    };
    let transcript = args.transcript.as_deref();
    if let Some(path) = transcript {
        if investigator.models.is_none() {
            return Err(BadUsage(
                "with no model there is no transcript; set BUGSLEUTH_EXPLORER".into(),
            )
            .into());
        }
        // Before anything is paid for, and without touching what the file holds.
        File::options()
            .create(true)
            .append(true)
            .open(path)
            .with_context(|| cannot_write(path))?;
    }
    let url = args.report.to_str().filter(|report| issue::is_url(report));
    // Before the progress line starts, which would write over a report being typed.
    let report = url
        .is_none()
        .then(|| read_report(&args.report))
        .transpose()?;
    let progress = Progress::on_stderr();
    let (case, repository_url) = match (report, url) {
        (Some(report), _) => {
            let (snapshot, cache) = args.repo.snapshot(Some(&args.report))?;
            (
                Case {
                    releases: Default::default(),
                    report,
                    snapshot,
                    cache,
                    start: Start::Afresh,
                },
                None,
            )
        }
        (None, Some(url)) if args.repo.repo.is_none() => {
            let data = args.repo.data.open()?;
            let (case, web_url) = issue::load(
                url,
                &args.github,
                args.repo.rev.as_deref(),
                &data,
                &progress,
            )
            .await?;
            (case, Some(web_url))
        }
        _ => {
            return Err(BadUsage(
                "an issue URL brings its own repository; leave out --repo".into(),
            )
            .into());
        }
    };
    let mut explored = None;
    let keep = |exploration| {
        explored = Some(exploration);
        async { Ok(()) }
    };
    let finding = investigator
        .investigate(Case { start, ..case }, keep, &progress)
        .await;
    progress.finish();
    // Also when a later step failed: that is when it is wanted most.
    if let (Some(path), Some(exploration)) = (transcript, explored) {
        let checks = finding.as_ref().map_or(&[][..], |finding| &finding.checks);
        if let Err(error) = std::fs::write(path, render::transcript(&exploration, checks)) {
            tracing::warn!("{}: {error}", cannot_write(path));
        }
    }
    let finding = finding?;
    match args.format {
        Format::Text => print(&render::terminal(&finding)),
        Format::Json => print_json(&finding.to_json()),
        Format::Markdown => {
            let context = Context {
                repository_url,
                date: jiff::ZonedDateTime::now().date(),
                venue: Venue::CommandLine,
            };
            print(&render::markdown(&finding, &context))
        }
    }
}

fn read_write_up(path: &Path) -> anyhow::Result<Start> {
    let (name, text) = read_text(path)?;
    ensure!(
        !text.trim().is_empty(),
        "{name} is empty; give --explorer-report a write-up of the cause"
    );
    Ok(Start::WriteUp(text.lines().collect::<Vec<_>>().join("\n")))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the transcript {}", path.display())
}
