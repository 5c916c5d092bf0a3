//! `bugsleuth backlog`

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::input::confirm;
use super::output::{BadUsage, print};
use super::settings::{AppArgs, DataArgs, DatabaseArgs, LimitArgs, ModelArgs};
use crate::bot::backlog::{Backlog, Selection};
use crate::config::RepoConfig;
use crate::investigate::Models;
use crate::store::{Caps, Store};
use crate::util::text::counted;

/// Queue a repository's open bugs behind live work. Their results wait as drafts on the operator's page
#[derive(clap::Args)]
#[command(
    after_help = "Example, with the settings that `serve` has:\n  bugsleuth backlog OWNER/REPO --since 2026-01-01 --limit 20"
)]
pub struct Args {
    /// As OWNER/REPO, or its address
    repository: String,
    /// Take the issues with this label or type; may be repeated [default: those that start a run]
    #[arg(long)]
    label: Vec<String>,
    /// Queue only this many, the newest first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only issues opened since this day or this long ago, as in 2026-01-31 or 90d
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Post each result, which notifies everyone on its issue
    #[arg(long)]
    post: bool,
    /// Queue them without asking first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    let day = || format!("{text}T00:00Z").parse().ok();
    let ago = || {
        Timestamp::now()
            .checked_sub(humantime::parse_duration(text).ok()?)
            .ok()
    };
    text.parse()
        .ok()
        .or_else(day)
        .or_else(ago)
        .ok_or("write a day such as 2026-01-31, or a time such as 90d")
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let data = args.data.open()?;
    let forge = args.app.forge(&data)?;
    let investigator = args.model.investigator()?;
    let settings = args.limits.bot_settings(&investigator)?;
    let name = forge
        .site()
        .parse_repository(&args.repository)
        .map_err(|error| BadUsage(error.to_string()))?;
    let cannot_read = || format!("cannot read {name}");
    let repository = forge.find(&name).await.with_context(cannot_read)?;
    let reference = &repository.info().reference;
    ensure!(
        settings.serves(reference),
        "the owner of {name} is not in BUGSLEUTH_OWNERS"
    );
    ensure!(!repository.info().is_archived, "{name} is archived");
    let config = RepoConfig::load(&*repository)
        .await
        .with_context(cannot_read)??;
    let store = Store::open(&args.database.address(&data)?).await?;
    store.tie_to(forge.name()).await?;
    store.serve_repository(reference.id).await?;

    let selection = Selection {
        labels: &args.label,
        since: args.since,
        limit: args.limit.unwrap_or(usize::MAX),
    };
    let backlog = selection
        .find(&*repository, &config, &store)
        .await
        .with_context(cannot_read)?;
    print(&found(&name, &backlog))?;
    if backlog.to_queue.is_empty() {
        return Ok(());
    }
    let models = investigator
        .models
        .as_ref()
        .filter(|_| config.policy().use_model);
    print(&estimate(
        backlog.to_queue.len(),
        models,
        store.mean_cost().await?,
        settings.caps,
    ))?;
    print(if args.post && !config.review {
        "Each result is posted on its issue."
    } else {
        "Nobody is notified: the results wait as drafts at /admin/drafts, which BUGSLEUTH_ADMIN_TOKEN turns on in `serve`."
    })?;
    if !args.yes {
        confirm("Queue them?", "nothing was queued. Add --yes to queue them")?;
    }
    let queued = store
        .queue_backlog(reference, &backlog.to_queue, !args.post)
        .await?;
    print(&format!(
        "Queued {}. `bugsleuth serve` takes them whenever no live work waits.",
        counted(queued as usize, "issue")
    ))
}

fn found(name: &str, backlog: &Backlog) -> String {
    if backlog.open_bugs == 0 {
        return format!("{name} has no open bug that fits. --label names the label to look for.");
    }
    let aside = |count, why| {
        if count == 0 {
            String::new()
        } else {
            format!("{count} {why}, ")
        }
    };
    format!(
        "{name} has {}: {}{}{} to queue.",
        counted(backlog.open_bugs, "open bug"),
        aside(backlog.dealt_with, "queued or answered already"),
        aside(backlog.skipped, "locked or skipped"),
        backlog.to_queue.len()
    )
}

/// `mean` is the cost of the latest runs, with how many those are.
fn estimate(count: usize, models: Option<&Models>, mean: Option<(f64, i64)>, caps: Caps) -> String {
    let Some(models) = models else {
        return "They cost nothing, since no model is asked. Each gets its ranked suspects.".into();
    };
    let total = |each: f64| each * count as f64;
    let cost = match (mean, models.max_usd()) {
        (Some((each, runs)), _) => format!(
            "They will cost about ${:.2}, going by the last {}.",
            total(each),
            counted(runs as usize, "run")
        ),
        (None, Some(most)) => format!(
            "They will cost at most ${:.2}. After a first few with --limit, this goes by what those have cost.",
            total(most)
        ),
        (None, None) => "Their cost is unknown, since the model has no price.".into(),
    };
    let days = [caps.repository, caps.overall].map(|cap| {
        let cap = cap.for_background();
        (count as f64 / cap.runs as f64)
            .max(mean.map_or(0.0, |(each, _)| total(each) / cap.usd))
            .ceil()
    });
    match days[0].max(days[1]) {
        days if !days.is_finite() => {
            format!("{cost} A daily cap is 0, so each gets only its suspects.")
        }
        days if days > 1.0 => format!("{cost} Under the daily caps they take about {days} days."),
        _ => cost,
    }
}
