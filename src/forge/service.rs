//! A forge as a whole: the way into its repositories, and the way its events reach us.

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderMap;
use jiff::Timestamp;

use super::error::ForgeError;
use super::event::{Delivery, Event};
use super::repository::{Repository, RepositoryRef};
use super::site::Site;

#[async_trait]
pub trait Forge: Send + Sync {
    /// The kind of forge, as people write it.
    fn name(&self) -> &'static str;

    fn site(&self) -> &Site;

    /// Looks a repository up by its name.
    async fn find(&self, name: &str) -> Result<Arc<dyn Repository>, ForgeError>;

    /// Looks up a repository that may have been renamed or transferred since we heard of it.
    async fn open(&self, known: &RepositoryRef) -> Result<Arc<dyn Repository>, ForgeError>;

    /// Those in which the bot is installed, as far as `limit`.
    async fn installed(&self, limit: usize) -> Result<Vec<RepositoryRef>, ForgeError>;
}

/// Whether we serve a repository, given also the id of its owner.
pub type IsServed<'a> = &'a (dyn Fn(&RepositoryRef, u64) -> bool + Sync);

#[async_trait]
pub trait Webhook: Send + Sync {
    /// The forge's id of a delivery, which it keeps when it delivers it again.
    fn delivery_id<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str>;

    /// Checks the signature, and only then reads the body.
    async fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, DeliveryError>;

    /// What has not reached us. `settled` is the time up to which all is dealt with, if we have looked before.
    /// A forge that must read issues to tell reads only those of the repositories that we serve.
    async fn missed(
        &self,
        settled: Option<Timestamp>,
        is_served: IsServed<'_>,
    ) -> Result<Missed, ForgeError>;

    /// Another try at what could not be read or stored. Only a forge that reads issues is asked this.
    async fn read_gap(&self, _gap: Gap, _is_served: IsServed<'_>) -> Vec<Reading> {
        Vec::new()
    }

    /// Only a forge that lists missed deliveries is asked this.
    async fn redeliver(&self, _delivery: &MissedDelivery) -> Result<(), ForgeError> {
        Ok(())
    }

    /// For `doctor`: whether the credentials and the webhook are as the bot needs them.
    async fn check(&self) -> Vec<Check>;
}

/// Its text is the answer to the delivery.
#[derive(Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error("bad or missing signature: the webhook's secret must equal BUGSLEUTH_WEBHOOK_SECRET")]
    Unsigned,
    #[error("{0}")]
    Malformed(String),
    #[error("the forge did not say what the event was about: {0}")]
    Unclear(#[from] ForgeError),
}

impl DeliveryError {
    pub(super) fn malformed(cause: impl std::fmt::Display) -> Self {
        Self::Malformed(format!("malformed payload: {cause}"))
    }
}

/// Each list is oldest first.
#[derive(Default)]
pub struct Missed {
    /// Those that the forge can send again.
    pub deliveries: Vec<MissedDelivery>,
    /// Found by reading the issues. Some may have been delivered, and are then known by their id.
    pub events: Vec<Reading>,
}

/// What has happened in a gap, or why that is still unknown.
pub struct Reading {
    pub gap: Gap,
    pub events: Result<Vec<Event>, ForgeError>,
}

/// A place and a time from which on events may not have reached us.
#[derive(Clone, Copy)]
pub struct Gap {
    pub scope: Scope,
    pub since: Timestamp,
}

/// A repository, or one of its issues.
#[derive(Clone, Copy, PartialEq)]
pub struct Scope {
    pub repository_id: u64,
    pub issue: Option<u64>,
}

pub struct MissedDelivery {
    pub id: String,
    pub at: Timestamp,
    /// The forge's id of the first attempt.
    pub(super) attempt: u64,
}

/// The name of what was checked, and what was found or how to mend it.
pub type Check = (&'static str, anyhow::Result<Finding>);

/// What a check has found, if it has not failed.
pub enum Finding {
    Good(String),
    /// It may be as the operator wants it, or could not be checked.
    Doubtful(String),
}
