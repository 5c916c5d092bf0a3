//! What the operator has decided. `docs/operations.md` explains each setting.

use std::num::NonZeroU8;
use std::time::Duration;

use crate::github::RepositoryName;
use crate::store::{Cap, Caps};

pub struct Rules {
    pub workers: NonZeroU8,
    /// Empty for everyone.
    pub owners: Vec<String>,
    /// Store every result and post nothing.
    pub is_shadow: bool,
    pub caps: Caps,
    pub max_queue: u64,
    pub max_repository_bytes: u64,
    pub max_disk_bytes: u64,
    pub keep_runs: Duration,
    pub lease: Duration,
    pub retry_wait: Duration,
    pub write_interval: Duration,
    pub recheck_after: Duration,
    pub redeliver_every: Duration,
    pub drain: Duration,
}

impl Rules {
    /// A workflow remembers nothing, so it can keep no cap and take no later look.
    pub fn of_workflow() -> Self {
        let none = Cap {
            runs: u64::MAX,
            usd: f64::INFINITY,
        };
        let never = Duration::from_hours(24);
        let second = Duration::from_secs(1);
        Self {
            workers: NonZeroU8::MIN,
            owners: Vec::new(),
            is_shadow: false,
            caps: Caps {
                overall: none,
                repository: none,
                reporter: none,
            },
            max_queue: 1,
            max_repository_bytes: u64::MAX,
            max_disk_bytes: u64::MAX,
            keep_runs: never,
            lease: never,
            retry_wait: second / 4,
            write_interval: second,
            recheck_after: never,
            redeliver_every: never,
            drain: never,
        }
    }

    pub fn serves(&self, repository: &RepositoryName) -> bool {
        let is_owner = |owner: &String| owner.eq_ignore_ascii_case(repository.owner());
        self.owners.is_empty() || self.owners.iter().any(is_owner)
    }
}
