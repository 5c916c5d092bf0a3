//! Everything that knows GitHub: its addresses, its authentication, its API and its webhooks.

mod api;
mod app;
pub mod event;
mod hosts;
mod repository;

pub use api::{Api, ApiError};
pub use app::App;
pub use hosts::{Hosts, RepositoryName};
pub use repository::{IssueComment, Reaction, RepositoryClient};

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    /// Outlives renames and transfers, so all state is kept under it.
    pub id: u64,
    #[serde(rename = "full_name")]
    pub name: RepositoryName,
}
