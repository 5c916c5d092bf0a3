//! Pull requests. On GitHub they take a wider token than all else, so they have a door of their own.

use async_trait::async_trait;

use super::error::ForgeError;
use crate::repo::remote::Remote;

pub struct Pull {
    pub number: u64,
    pub body: String,
    pub is_open: bool,
    pub base: String,
}

pub struct Draft<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[async_trait]
pub trait Pulls: Send + Sync {
    /// Its token may push.
    async fn remote(&self) -> Result<Remote, ForgeError>;

    async fn default_branch(&self) -> Result<String, ForgeError>;

    /// The e-mail address.
    async fn committer_of(&self, commit: &str) -> Result<String, ForgeError>;

    /// The open one from this branch of the repository itself, or else the newest.
    async fn latest_from(&self, branch: &str) -> Result<Option<Pull>, ForgeError>;

    /// Returns its number. A forge refuses a second open one from the same branch.
    async fn open_pull(&self, draft: &Draft<'_>) -> Result<u64, ForgeError>;

    /// Its title, and whether it is still a draft, are left as people have set them.
    async fn edit_pull(&self, number: u64, draft: &Draft<'_>) -> Result<(), ForgeError>;
}

impl Pull {
    /// Both forges write it alike.
    pub(super) fn from_json(pull: &serde_json::Value) -> Option<Self> {
        Some(Self {
            number: pull["number"].as_u64()?,
            body: pull["body"].as_str().unwrap_or_default().into(),
            is_open: pull["state"] == "open",
            base: pull["base"]["ref"].as_str()?.into(),
        })
    }
}

#[derive(serde::Deserialize)]
pub(super) struct Numbered {
    pub number: u64,
}
