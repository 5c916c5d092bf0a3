//! `bugsleuth triage`

use std::path::PathBuf;
use std::time::Duration;

use super::input::RepoArgs;
use super::output::{Format, print, print_json};
use super::settings::{CapArgs, DatabaseArgs, ForgeArgs, ModelArgs, SourceArgs};
use crate::store::Store;
use crate::triage::memory::Memory;
use crate::triage::pipeline::{Filing, Pipeline};
use crate::triage::{classifier, render};

/// Sort reviews, crash logs and issues into a few groups, and locate each bug
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bugsleuth triage reviews.csv crashes/ --repo . --mapping mapping.txt"
)]
pub struct Args {
    #[command(flatten)]
    sources: SourceArgs,
    /// Keep polling the paths and the stores, and report whenever there is news
    #[arg(long)]
    watch: bool,
    /// The time between polls
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = super::settings::duration)]
    every: Duration,
    /// Remember what was seen in this file [default: with --watch, one in the data folder]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    repo: RepoArgs,
    /// With --repo, how many of the worst bugs get their suspects
    #[arg(long, value_name = "N", default_value_t = 500)]
    locate: usize,
    /// With --repo and a model, how many of the worst bugs get a diagnosis
    #[arg(long, value_name = "N", default_value_t = 3)]
    diagnose: usize,
    /// How many doubtful items the structurer may decide in one round
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    max_model_items: usize,
    /// Open an issue for each bug and crash group, with GITHUB_TOKEN or BUGSLEUTH_GITEA_TOKEN
    #[arg(long, value_name = "OWNER/REPO", help_heading = "Filing")]
    file_issues: Option<String>,
    /// Say what would be filed; write nothing and ask no model
    #[arg(long, requires = "file_issues", help_heading = "Filing")]
    dry_run: bool,
    /// Only this many of the worst groups are filed
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Filing")]
    max_issues: usize,
    /// File in a public repository, where no logs are included
    #[arg(long, requires = "file_issues", help_heading = "Filing")]
    allow_public: bool,
    #[command(flatten)]
    forge: ForgeArgs,
    #[command(flatten)]
    models: ModelArgs,
    #[command(flatten)]
    caps: CapArgs,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub async fn run(mut args: Args) -> anyhow::Result<()> {
    // A structurer alone sorts items, and diagnoses nothing.
    if !args.models.has_explorer() && args.models.has_structurer() {
        args.models = args.models.without_exploring()?;
        args.diagnose = 0;
    }
    let pipeline = pipeline(&args).await?;
    let memory = match &args.state {
        Some(file) => Memory::open(file)?,
        None if args.watch => {
            let name = format!("triage-{}.json", args.sources.key());
            Memory::open(&args.repo.data.open()?.root().join(name))?
        }
        None => Memory::default(),
    };
    let watch_every = args.watch.then_some(args.every);
    pipeline
        .run(
            args.sources.open()?,
            memory,
            watch_every,
            |items, groups, problems| match args.format {
                Format::Json => print_json(&render::json(items, groups, problems)),
                Format::Markdown => print(&render::markdown(items, groups)),
                Format::Text => print(&render::terminal(items, groups)),
            },
        )
        .await
}

async fn pipeline(args: &Args) -> anyhow::Result<Pipeline> {
    let investigator = args.models.investigator()?;
    let store = match investigator.models {
        Some(_) => Some(Store::open(&args.database.address(&args.repo.data.open()?)?).await?),
        None => None,
    };
    let code = match args.repo.repo {
        Some(_) => Some((args.repo.code(None), args.repo.data.open()?)),
        None => None,
    };
    let filing = match &args.file_issues {
        Some(repository) => Some(Filing {
            forge: if args.dry_run {
                args.forge.forge()?
            } else {
                args.forge.forge_to_write_to()?
            },
            repository: repository.clone(),
            is_dry_run: args.dry_run,
            allows_public: args.allow_public,
            max_issues: args.max_issues,
        }),
        None => None,
    };
    Ok(Pipeline {
        caps: args.caps.caps(&investigator)?,
        investigator,
        store,
        code,
        max_located: args.locate,
        max_diagnosed: args.diagnose,
        max_model_items: args.max_model_items,
        filing,
    })
}

/// Cross-validate the classifier of `triage`, and write new weights
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bugsleuth train-classifier issue-kinds.jsonl review-kinds.jsonl"
)]
pub struct TrainArgs {
    /// Issues with their `kind`, one JSON object a line
    issues: PathBuf,
    /// Reviews, likewise
    reviews: PathBuf,
    /// Where to write the weights
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
}

pub fn train(args: TrainArgs) -> anyhow::Result<()> {
    print(&classifier::train(
        &args.issues,
        &args.reviews,
        args.weights.as_deref(),
    )?)
}
