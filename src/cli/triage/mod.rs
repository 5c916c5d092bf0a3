//! `bugsleuth triage`

mod round;
mod sources;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;

use self::round::{Round, RoundArgs};
use self::sources::SourceArgs;
use super::{Format, print, print_json};
use crate::triage::memory::Memory;
use crate::triage::{self, classifier, render};
use crate::util::text;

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
    round: RoundArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let round = Round::new(args.round)?;
    let own = || {
        anyhow::Ok(
            round
                .data()?
                .root()
                .join(format!("triage-{}.json", args.sources.key())),
        )
    };
    let state = args
        .state
        .map(Ok)
        .or_else(|| args.watch.then(own))
        .transpose()?;
    let mut memory = state
        .map(|file| Memory::open(&file))
        .transpose()?
        .unwrap_or_default();
    let mut sources = args.sources.open()?;
    // What a failure or a restart has cut short is done again, news or none.
    let mut is_unfinished = true;
    loop {
        let mut haul = sources.collect(&mut memory, args.watch).await;
        if !args.watch && haul.sources_read == 0 {
            bail!(if haul.failures.is_empty() {
                "there is no file to read".into()
            } else {
                haul.failures.join("; ")
            });
        }
        haul.problems.append(&mut haul.failures);
        let has_news = !haul.items.is_empty();
        let mut new = triage::sort(haul.items, sources.mapping.as_ref());
        haul.problems.extend(round.judge(&mut new).await);
        haul.problems
            .iter()
            .for_each(|problem| anstream::eprintln!("warning: {}", text::one_line(problem)));
        memory.add(new);
        if has_news || is_unfinished {
            memory.save()?;
            let mut groups = triage::group::build(&memory.items);
            let followed = round.follow_up(&mut groups, &mut memory).await;
            match args.format {
                _ if args.watch
                    && !has_news
                    && groups.iter().all(|group| {
                        group
                            .finding
                            .as_ref()
                            .is_none_or(|finding| finding.explorer.is_none())
                    }) => {}
                Format::Json => print_json(&render::json(&memory.items, &groups, &haul.problems))?,
                Format::Markdown => print(&render::markdown(&memory.items, &groups))?,
                Format::Text => print(&render::terminal(&memory.items, &groups))?,
            }
            if !args.watch {
                return followed;
            }
            is_unfinished = followed
                .inspect_err(|error| tracing::warn!("{error:#}"))
                .is_err();
        }
        tokio::time::sleep(args.every).await;
    }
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
