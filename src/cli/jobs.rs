//! `bugsleuth jobs`

use anyhow::{Context, ensure};
use serde::Serialize;

use super::output::{Format, SaveArgs, print, print_json};
use super::settings::{DataArgs, DatabaseArgs};
use super::table;
use crate::publish::Content;
use crate::render;
use crate::store::{JobSummary, State, Store};
use crate::util::text;

/// The table shows this many, unless --limit says otherwise.
const SHOWN: u32 = 50;

/// List the bot's jobs, or queue a failed one again
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugsleuth jobs --state failed\n  bugsleuth jobs retry 41")]
pub struct Args {
    #[command(subcommand)]
    command: Option<JobsCommand>,
    /// Only the jobs in this state
    #[arg(long, value_enum, ignore_case = true, global = true)]
    state: Option<State>,
    /// Only the newest N [default: 50, and all of them in JSON]
    #[arg(long, value_name = "N", global = true)]
    limit: Option<u32>,
    #[arg(long, value_enum, ignore_case = true, default_value_t, global = true)]
    format: Format,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(clap::Subcommand)]
enum JobsCommand {
    /// List the jobs, which is also the default
    List,
    /// Print a job's answer, whether or not it was posted: as Markdown, or with the job as JSON
    Show {
        id: i64,
        #[command(flatten)]
        save: SaveArgs,
    },
    /// Queue failed or skipped jobs again. What they have paid for is kept
    Retry {
        #[arg(value_name = "ID", required_unless_present = "failed")]
        ids: Vec<i64>,
        /// Every failed job that no later one has overtaken
        #[arg(long, conflicts_with = "ids")]
        failed: bool,
    },
}

#[derive(Serialize)]
struct JobWithResult {
    #[serde(flatten)]
    job: JobSummary,
    /// As `diagnose --format json` prints it.
    result: Option<serde_json::Value>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let store = args.database.open_existing(&args.data).await?;
    match args.command {
        Some(JobsCommand::Retry { ids, failed }) => retry(&store, ids, failed, args.format).await,
        Some(JobsCommand::Show { id, save }) => {
            let missing = || format!("there is no job {id}");
            let job = store.job(id).await?.with_context(missing)?;
            let record = job.record()?;
            ensure!(
                record.is_some() || !save.is_asked(),
                "job {id} has no record to save"
            );
            save.write(&record)?;
            if matches!(args.format, Format::Json) {
                return print_json(&JobWithResult {
                    job: store.summary(id).await?.with_context(missing)?,
                    result: record.as_ref().map(render::json),
                });
            }
            let content =
                Content::of_job(&job).with_context(|| format!("job {id} has no answer"))?;
            print(&content.to_markdown())
        }
        None | Some(JobsCommand::List) => {
            let limit = args
                .limit
                .or((!matches!(args.format, Format::Json)).then_some(SHOWN));
            let jobs = store.list(args.state, limit).await?;
            match args.format {
                Format::Json => print_json(&jobs),
                _ if jobs.is_empty() => print("No jobs."),
                format => print(&table::render(format, HEADINGS, jobs.iter().map(cells))),
            }
        }
    }
}

async fn retry(
    store: &Store,
    mut ids: Vec<i64>,
    all_failed: bool,
    format: Format,
) -> anyhow::Result<()> {
    if all_failed {
        let failed = store.list(Some(State::Failed), None).await?;
        ids = failed.iter().rev().map(|job| job.id).collect();
    }
    let mut queued = Vec::new();
    for id in ids {
        match (store.retry(id).await, format) {
            (Ok(()), Format::Json) => queued.extend(store.summary(id).await?),
            (Ok(()), _) => print(&format!("Job {id} is waiting again."))?,
            (Err(error), _) if all_failed => tracing::warn!("{error}"),
            (Err(error), _) => return Err(error),
        }
    }
    match format {
        Format::Json => print_json(&queued),
        _ => Ok(()),
    }
}

const HEADINGS: [&str; 7] = [
    "Job",
    "Issue",
    "State",
    "Attempts",
    "Received (UTC)",
    "Cost",
    "Reason",
];

fn cells(job: &JobSummary) -> [String; 7] {
    let merged = job.merged_into.map(|id| format!("answered by job {id}"));
    [
        job.id.to_string(),
        job.subject(),
        <&str>::from(job.state).into(),
        job.attempts.to_string(),
        job.created_at.strftime("%Y-%m-%d %H:%M").to_string(),
        job.cost.to_text(2),
        text::one_line(
            &merged
                .or(job.error.clone())
                .or(job.decision_reason.clone())
                .unwrap_or_default(),
        ),
    ]
}
