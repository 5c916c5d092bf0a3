//! `bugsleuth diagnose`

use std::path::PathBuf;

use super::input::{RepoArgs, read_report};
use super::issue::{self, GitHubArgs};
use super::settings::ModelArgs;
use super::{BadUsage, Format, print, print_json};
use crate::diagnosis::render::{self, Context, Venue};
use crate::investigate::Case;
use crate::progress::Progress;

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
    #[command(flatten)]
    github: GitHubArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let investigator = args.models.investigator()?;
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
                    report,
                    snapshot,
                    cache,
                    resume: None,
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
    let finding = investigator
        .investigate(case, |_| async { Ok(()) }, &progress)
        .await?;
    progress.finish();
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
