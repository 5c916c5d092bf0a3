//! What triage does with its groups, alike for `triage` and for a `serve` that polls.

use std::sync::Arc;
use std::time::Duration;

use super::common::{duration, given};
use crate::forge::Forge;
use crate::investigate::Investigator;
use crate::publish::Pace;
use crate::store::{Caps, Store};
use crate::triage::filing::{Filing, Mandate};
use crate::triage::inbox::Inbox;
use crate::triage::pipeline::Pipeline;

#[derive(clap::Args)]
pub struct TriageArgs {
    /// The time between polls
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = duration)]
    pub every: Duration,
    /// Have `serve` diagnose the inbox's groups in this repository [default: that of --file-issues]
    #[arg(long, env = "BUGSLEUTH_DIAGNOSE_IN", value_name = "OWNER/REPO")]
    diagnose_in: Option<String>,
    /// How many of the worst bugs get a diagnosis. With --repo and a model, also the most in one round
    #[arg(long, value_name = "N", default_value_t = 3)]
    diagnose: usize,
    /// How many doubtful items, and how many doubtful pairs, the structurer may decide in one round
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    max_model_items: usize,
    /// Open an issue for each bug and crash group, with the user's token or as the bot
    #[arg(long, value_name = "OWNER/REPO", help_heading = "Filing")]
    pub file_issues: Option<String>,
    /// The most issues to open in one round. Beyond this many of the worst groups, only traces and news are filed
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Filing")]
    max_issues: usize,
    /// File in a public repository, where no logs are included
    #[arg(long, requires = "file_issues", help_heading = "Filing")]
    allow_public: bool,
}

impl TriageArgs {
    /// One that books, locates, files and shows nothing, for the caller to add to.
    pub fn pipeline(&self, investigator: Arc<Investigator>, caps: Caps) -> Pipeline {
        Pipeline {
            investigator,
            store: None,
            caps,
            code: None,
            max_located: 0,
            max_diagnosed: self.diagnose,
            max_handed_over: self.diagnose,
            max_model_items: self.max_model_items,
            filing: None,
        }
    }

    pub fn filing(&self, forge: Arc<dyn Forge>, pace: Pace, is_dry_run: bool) -> Option<Filing> {
        Some(Filing {
            forge,
            repository: self.file_issues.clone()?,
            is_dry_run,
            pace,
            mandate: Mandate::Worst {
                max_issues: self.max_issues,
                allows_public: self.allow_public,
            },
            ledgers: None,
        })
    }

    pub fn inbox(&self, store: Store, mut origins: Vec<u64>, earlier_watch: &str) -> Inbox {
        let repository = given(&self.diagnose_in).or(self.file_issues.as_deref());
        origins.push(Inbox::earlier_origin(earlier_watch));
        Inbox::new(store, origins, repository.map(Into::into))
    }
}
