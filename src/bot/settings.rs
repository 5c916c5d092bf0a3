//! What the operator has decided about jobs. `docs/operations.md` explains each setting.

use std::time::Duration;

use crate::forge::RepositoryRef;
use crate::publish::Pace;
use crate::store::Caps;

#[derive(Clone)]
pub struct BotSettings {
    /// Empty for everyone.
    pub owners: Vec<String>,
    /// Store every result and post nothing.
    pub is_shadow: bool,
    pub caps: Caps,
    pub max_repository_bytes: u64,
    pub lease: Duration,
    pub retry_wait: Duration,
    pub pace: Pace,
}

impl BotSettings {
    pub fn serves(&self, repository: &RepositoryRef) -> bool {
        self.owners.is_empty()
            || self
                .owners
                .iter()
                .any(|owner| repository.is_owned_by(owner))
    }
}
