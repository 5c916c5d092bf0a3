//! The flags of an unattended bot: its database, its caps and limits, and its timing.

use std::num::NonZeroU8;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use bytesize::ByteSize;

use super::common::{DataArgs, duration, given};
use crate::bot::BotSettings;
use crate::cli::output::BadUsage;
use crate::investigate::Investigator;
use crate::publish::Pace;
use crate::server::ServerSettings;
use crate::store::{Address, Cap, Caps, Store};
use crate::util::data_dir::DataDir;

/// Nothing limits how often the pages' password can be guessed.
const MIN_ADMIN_TOKEN_CHARS: usize = 16;

#[derive(clap::Args)]
pub struct DatabaseArgs {
    /// postgres://USER:PASSWORD@HOST/NAME, for replicas that share a queue [default: SQLite in the data folder]
    #[arg(
        long,
        env = "BUGSLEUTH_DATABASE_URL",
        value_name = "URL",
        hide_env_values = true,
        global = true
    )]
    database_url: Option<String>,
}

impl DatabaseArgs {
    pub fn address(&self, data: &DataDir) -> Result<Address, BadUsage> {
        match given(&self.database_url) {
            None => Ok(Address::Sqlite(data.database())),
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Ok(Address::Postgres(url.into()))
            }
            Some(_) => Err(BadUsage(
                "BUGSLEUTH_DATABASE_URL must start with postgres://; leave it unset for SQLite"
                    .into(),
            )),
        }
    }

    /// For commands that only look: a mistyped folder must not pass for an empty queue.
    pub fn existing_address(&self, data: &DataArgs) -> anyhow::Result<Address> {
        let address = self.address(&data.open()?)?;
        if let Address::Sqlite(file) = &address {
            ensure!(
                file.exists(),
                "there is no database at {}; give BUGSLEUTH_DATA_DIR or BUGSLEUTH_DATABASE_URL the values that `serve` has",
                file.display()
            );
        }
        Ok(address)
    }

    pub async fn open_existing(&self, data: &DataArgs) -> anyhow::Result<Store> {
        Store::open(&self.existing_address(data)?).await
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Caps and limits")]
pub struct LimitArgs {
    /// Serve only these users and organisations [default: everyone who installs the App, or on Gitea has the webhook]
    #[arg(long, env = "BUGSLEUTH_OWNERS", value_name = "NAME,…")]
    owners: Option<String>,
    /// Store every result and post nothing, for a trial
    #[arg(long, env = "BUGSLEUTH_SHADOW", value_parser = clap::builder::FalseyValueParser::new())]
    shadow: bool,
    #[command(flatten)]
    caps: CapArgs,
    /// Unfinished jobs of one repository
    #[arg(long, env = "BUGSLEUTH_MAX_QUEUE", value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..))]
    max_queue: u64,
    /// The largest repository to fetch, by GitHub's figure
    #[arg(long, env = "BUGSLEUTH_MAX_REPOSITORY_SIZE", value_name = "SIZE", default_value = "10GB", value_parser = size)]
    max_repository_size: u64,
    /// Room for all mirrors and caches
    #[arg(long, env = "BUGSLEUTH_MAX_DISK", value_name = "SIZE", default_value = "20GB", value_parser = size)]
    max_disk: u64,
    /// How long a finished job and its text are kept
    #[arg(long, env = "BUGSLEUTH_KEEP_RUNS", value_name = "TIME", default_value = "90days", value_parser = humantime::parse_duration)]
    keep_runs: Duration,
    #[command(flatten)]
    timing: TimingArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Caps and limits")]
pub struct CapArgs {
    /// Paid runs a day, in all
    #[arg(
        long,
        env = "BUGSLEUTH_DAILY_RUNS",
        value_name = "N",
        default_value_t = 200
    )]
    daily_runs: u32,
    /// Paid runs a day for one repository
    #[arg(
        long,
        env = "BUGSLEUTH_DAILY_RUNS_PER_REPOSITORY",
        value_name = "N",
        default_value_t = 50
    )]
    daily_runs_per_repository: u32,
    /// Paid runs a day for one reporter below the triage role
    #[arg(
        long,
        env = "BUGSLEUTH_DAILY_RUNS_PER_REPORTER",
        value_name = "N",
        default_value_t = 3
    )]
    daily_runs_per_reporter: u32,
    /// US dollars a day, in all [default: 50]
    #[arg(long, env = "BUGSLEUTH_DAILY_COST", value_name = "USD", value_parser = super::run::dollars)]
    daily_cost: Option<f64>,
    /// US dollars a day for one repository [default: 20]
    #[arg(long, env = "BUGSLEUTH_DAILY_COST_PER_REPOSITORY", value_name = "USD", value_parser = super::run::dollars)]
    daily_cost_per_repository: Option<f64>,
    /// US dollars a day for one reporter below the triage role [default: 4]
    #[arg(long, env = "BUGSLEUTH_DAILY_COST_PER_REPORTER", value_name = "USD", value_parser = super::run::dollars)]
    daily_cost_per_reporter: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Timing")]
struct TimingArgs {
    /// How many issues are diagnosed at once
    #[arg(long, env = "BUGSLEUTH_WORKERS", value_name = "N", default_value = "2")]
    workers: NonZeroU8,
    /// After this much silence, another worker takes a job over
    #[arg(long, env = "BUGSLEUTH_LEASE", value_name = "TIME", default_value = "1m", value_parser = duration)]
    lease: Duration,
    /// The first wait before a failed attempt is made again
    #[arg(long, env = "BUGSLEUTH_RETRY_WAIT", value_name = "TIME", default_value = "1s", value_parser = duration)]
    retry_wait: Duration,
    #[command(flatten)]
    pace: PaceArgs,
    /// How often to look for missed deliveries; 0 for never
    #[arg(long, env = "BUGSLEUTH_REDELIVER_EVERY", value_name = "TIME", default_value = "10m", value_parser = duration_or_zero)]
    redeliver_every: Duration,
    /// How long jobs under way may go on after SIGTERM
    #[arg(long, env = "BUGSLEUTH_DRAIN", value_name = "TIME", default_value = "2m", value_parser = duration_or_zero)]
    drain: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Timing")]
pub struct PaceArgs {
    /// The least time between writes to the forge; 0 for none
    #[arg(long, env = "BUGSLEUTH_WRITE_INTERVAL", value_name = "TIME", default_value = "1s", value_parser = duration_or_zero)]
    write_interval: Duration,
    /// When to look once more at what was written [default: 1m in `serve`; otherwise 15s, and only after a write that timed out]
    #[arg(long, env = "BUGSLEUTH_RECHECK_AFTER", value_name = "TIME", value_parser = duration)]
    recheck_after: Option<Duration>,
}

impl PaceArgs {
    /// For a command that someone waits for. GitHub gives up on a request after ten seconds.
    pub fn pace(&self) -> Pace {
        self.pace_or(Duration::from_secs(15))
    }

    fn pace_or(&self, recheck_after: Duration) -> Pace {
        Pace {
            write_interval: self.write_interval,
            recheck_after: self.recheck_after.unwrap_or(recheck_after),
        }
    }
}

impl CapArgs {
    /// A cap on cost that was asked for and could not be kept is refused rather than ignored.
    pub fn caps(&self, investigator: &Investigator) -> Result<Caps, BadUsage> {
        if investigator
            .models
            .as_ref()
            .is_some_and(|models| !models.are_priced())
        {
            let problem = "a model's price is not known; give it in BUGSLEUTH_PRICES";
            if self
                .daily_cost
                .or(self.daily_cost_per_repository)
                .or(self.daily_cost_per_reporter)
                .is_some()
            {
                return Err(BadUsage(format!(
                    "BUGSLEUTH_DAILY_COST cannot be kept: {problem}"
                )));
            }
            tracing::warn!("the daily caps count runs only, since {problem}");
        }
        let cap = |runs: u32, usd: Option<f64>, default| Cap {
            runs: runs.into(),
            usd: usd.unwrap_or(default),
        };
        Ok(Caps {
            overall: cap(self.daily_runs, self.daily_cost, 50.0),
            repository: cap(
                self.daily_runs_per_repository,
                self.daily_cost_per_repository,
                20.0,
            ),
            reporter: cap(
                self.daily_runs_per_reporter,
                self.daily_cost_per_reporter,
                4.0,
            ),
        })
    }
}

impl LimitArgs {
    pub fn bot_settings(&self, investigator: &Investigator) -> Result<BotSettings, BadUsage> {
        let owners = self
            .owners
            .iter()
            .flat_map(|list| list.split([',', ';', ' ', '\n', '\r']));
        let owners = owners
            .map(|owner| owner.trim_matches(['@', '/']))
            .filter(|owner| !owner.is_empty());
        Ok(BotSettings {
            owners: owners.map(Into::into).collect(),
            is_shadow: self.shadow,
            caps: self.caps.caps(investigator)?,
            max_repository_bytes: self.max_repository_size,
            lease: self.timing.lease,
            retry_wait: self.timing.retry_wait,
            pace: self.timing.pace.pace_or(Duration::from_mins(1)),
        })
    }

    pub fn server_settings(
        &self,
        admin_token: Option<&str>,
        poll_every: Duration,
    ) -> Result<ServerSettings, BadUsage> {
        if admin_token.is_some_and(|token| token.chars().count() < MIN_ADMIN_TOKEN_CHARS) {
            return Err(BadUsage(format!(
                "BUGSLEUTH_ADMIN_TOKEN is shorter than {MIN_ADMIN_TOKEN_CHARS} characters, and could be guessed: set it to the output of `openssl rand -hex 32`"
            )));
        }
        Ok(ServerSettings {
            workers: self.timing.workers,
            max_queue: self.max_queue,
            max_disk_bytes: self.max_disk,
            keep_runs: self.keep_runs,
            redeliver_every: self.timing.redeliver_every,
            drain: self.timing.drain,
            poll_every,
            admin_token: admin_token.map(Into::into),
        })
    }
}

fn size(setting: &str) -> anyhow::Result<u64> {
    let size: ByteSize = setting
        .trim()
        .parse()
        .map_err(|_| anyhow!("give a size such as 500MB or 20GB"))?;
    Ok(size.as_u64())
}

fn duration_or_zero(setting: &str) -> anyhow::Result<Duration> {
    match humantime::parse_duration(setting) {
        Ok(Duration::ZERO) => Ok(Duration::ZERO),
        _ => duration(setting),
    }
}
