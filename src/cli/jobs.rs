//! `bugsleuth jobs`

use anyhow::Context;

use super::output::{Format, SaveArgs, print, print_json};
use super::settings::{DataArgs, DatabaseArgs};
use super::table;
use crate::publish::Content;
use crate::store::{JobSummary, State};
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
    /// Print a job's answer as Markdown, whether or not it was posted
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

pub async fn run(args: Args) -> anyhow::Result<()> {
    let store = args.database.open_existing(&args.data).await?;
    match args.command {
        Some(JobsCommand::Retry { failed: true, .. }) => {
            for job in store.list(Some(State::Failed), None).await?.iter().rev() {
                match store.retry(job.id).await {
                    Ok(()) => print(&format!("Job {} is waiting again.", job.id))?,
                    Err(error) => tracing::warn!("{error}"),
                }
            }
            Ok(())
        }
        Some(JobsCommand::Retry { ids, .. }) => {
            for id in ids {
                store.retry(id).await?;
                print(&format!("Job {id} is waiting again."))?;
            }
            Ok(())
        }
        Some(JobsCommand::Show { id, save }) => {
            let job = store
                .job(id)
                .await?
                .with_context(|| format!("there is no job {id}"))?;
            save.write(&job.record()?)?;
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
