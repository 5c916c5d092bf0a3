//! `bugsleuth triage`

use std::path::PathBuf;

use super::input::RepoArgs;
use super::output::{print, print_json};
use super::settings::{
    AppArgs, CapArgs, DatabaseArgs, ModelArgs, PaceArgs, SourceArgs, TriageArgs,
};
use crate::store::Store;
use crate::triage::group::Listing;
use crate::triage::local::StateFile;
use crate::triage::memory::Memory;
use crate::triage::pipeline::Polls;
use crate::triage::{classifier, one_file, render};

/// Sort reviews, crash logs and issues into a few groups, and locate each bug
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bugsleuth triage reviews.csv crashes/ --repo . --mapping mapping.txt"
)]
pub struct Args {
    /// Review exports, tables, JSON and crash logs, folders of them, or - for standard input
    #[arg(value_name = "PATH", required_unless_present_any = ["play_package", "app_store_app", "sentry_project"])]
    paths: Vec<PathBuf>,
    /// Keep polling the paths and the stores, and feed the inbox that `serve` shows
    #[arg(long)]
    watch: bool,
    /// Feed that inbox with one poll, as from cron
    #[arg(long)]
    inbox: bool,
    /// Remember what was seen in this file
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: TriageFormat,
    #[command(flatten)]
    repo: RepoArgs,
    /// With --repo, how many of the worst bugs get their suspects
    #[arg(long, value_name = "N", default_value_t = 500)]
    locate: usize,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    triage: TriageArgs,
    /// Say what would be filed; write nothing and ask no model
    #[arg(long, requires = "file_issues", help_heading = "Filing")]
    dry_run: bool,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    models: ModelArgs,
    #[command(flatten)]
    caps: CapArgs,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    pace: PaceArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum TriageFormat {
    #[default]
    #[value(alias = "terminal")]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    /// The inbox as one file, which needs no server
    Html,
}

pub async fn run(mut args: Args) -> anyhow::Result<()> {
    // A structurer alone sorts items, and diagnoses nothing.
    let only_sorts = !args.models.has_explorer() && args.models.has_structurer();
    if only_sorts {
        args.models = args.models.without_exploring()?;
    }
    let investigator = args.models.investigator()?;
    let caps = args.caps.caps(&investigator)?;
    let mut pipeline = args.triage.pipeline(investigator.into(), caps);
    pipeline.max_located = args.locate;
    if only_sorts {
        pipeline.max_diagnosed = 0;
    }
    let data = || args.repo.data.open();
    if args.repo.repo.is_some() {
        pipeline.code = Some((args.repo.code(None), data()?));
    }
    if args.triage.file_issues.is_some() {
        pipeline.filing = args.triage.filing(
            args.app.forge_to_file_in(&data()?, args.dry_run)?,
            args.pace.pace(),
            args.dry_run,
        );
    }
    let feeds_inbox = args.watch || args.inbox;
    if feeds_inbox || pipeline.investigator.models.is_some() {
        pipeline.store = Some(Store::open(&args.database.address(&data()?)?).await?);
    }
    let state = args.state.as_deref();
    let earlier_watch = args.sources.earlier_watch(&args.paths, state);
    let sources = args.sources.open(args.paths)?;
    let store = pipeline.store.clone().filter(|_| feeds_inbox);
    let inbox = store.map(|store| args.triage.inbox(store, sources.origins(), &earlier_watch));
    let (memory, copy, earlier_state) = match inbox {
        Some(inbox) if args.dry_run => (Memory::Local(inbox.to_local().await?, None), None, None),
        Some(inbox) => (
            Memory::Inbox(inbox),
            state.map(StateFile::lock).transpose()?,
            Some(data()?.earlier_state(&earlier_watch)),
        ),
        None => (Memory::local(state, args.dry_run)?, None, None),
    };
    if let Some(filing) = &mut pipeline.filing {
        filing.ledgers = Some(data()?.root().into());
    }
    let mut show = |listing: &Listing| match args.format {
        TriageFormat::Json => print_json(&render::json(listing)),
        TriageFormat::Markdown => print(&render::markdown(listing)),
        TriageFormat::Text => print(&render::terminal(listing)),
        TriageFormat::Html => print(&one_file::page(listing)),
    };
    let polls = Polls {
        name: format!("triage {:?}", sources.origins()),
        sources,
        memory,
        is_monitor: feeds_inbox || state.is_some(),
        every: args.watch.then_some(args.triage.every),
        copy,
        earlier_state,
        show: Some(&mut show),
    };
    pipeline.run(polls).await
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
