//! A forge as a whole: the way into its repositories, and the way its events reach us.

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderMap;
use jiff::Timestamp;

use super::error::ForgeError;
use super::event::Delivery;
use super::repository::{Repository, RepositoryRef};

#[async_trait]
pub trait Forge: Send + Sync {
    /// The web host, with its port where that is not the usual one.
    fn host(&self) -> &str;

    /// The name of a repository that a person has typed, or pasted the address of.
    fn parse_repository(&self, text: &str) -> anyhow::Result<String>;

    /// The repository's name and the issue's number, from an address as a browser shows it.
    fn parse_issue_url(&self, address: &str) -> anyhow::Result<(String, u64)>;

    /// Looks a repository up by its name.
    async fn find(&self, name: &str) -> Result<Arc<dyn Repository>, ForgeError>;

    /// Looks up a repository that may have been renamed or transferred since we heard of it.
    async fn open(&self, known: &RepositoryRef) -> Result<Arc<dyn Repository>, ForgeError>;
}

#[async_trait]
pub trait Webhook: Send + Sync {
    /// The forge's id of a delivery, which it keeps when it delivers it again.
    fn delivery_id<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str>;

    /// Checks the signature, and only then reads the body.
    fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, DeliveryError>;

    /// The deliveries since a time that we want and have never taken, oldest first.
    async fn missed(&self, since: Timestamp) -> Result<Vec<MissedDelivery>, ForgeError>;

    async fn redeliver(&self, delivery: &MissedDelivery) -> Result<(), ForgeError>;

    /// For `doctor`: whether the credentials and the webhook are as the bot needs them.
    async fn check(&self) -> Vec<Check>;
}

/// Its text is the answer to the delivery.
#[derive(Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error(
        "bad or missing signature: the App's webhook secret must equal BUGSLEUTH_WEBHOOK_SECRET"
    )]
    Unsigned,
    #[error("{0}")]
    Malformed(String),
}

pub struct MissedDelivery {
    pub id: String,
    pub at: Timestamp,
    /// The forge's id of the first attempt.
    pub(super) attempt: u64,
}

/// The name of what was checked, and what was found or how to mend it.
pub type Check = (&'static str, anyhow::Result<String>);
