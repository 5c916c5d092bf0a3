//! The webhook of a repository or an organisation. Only its admins may see or change it.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::Url;

use super::client::Gitea;
use crate::forge::ForgeError;

/// Without any of these, the bot is deaf to something.
pub const EVENTS: [&str; 3] = ["issues", "issue_label", "issue_comment"];

#[derive(Clone, Copy)]
pub enum HookOwner<'a> {
    Organisation(&'a str),
    /// `OWNER/REPO`
    Repository(&'a str),
}

impl<'a> HookOwner<'a> {
    fn own_path(self) -> Vec<&'a str> {
        match self {
            Self::Organisation(name) => vec!["orgs", name],
            Self::Repository(name) => ["repos"].into_iter().chain(name.split('/')).collect(),
        }
    }

    fn path(self) -> Vec<&'a str> {
        [self.own_path(), vec!["hooks"]].concat()
    }
}

#[derive(Deserialize)]
pub(super) struct Hook {
    id: u64,
    pub active: bool,
    pub events: Vec<String>,
    pub config: HookConfig,
}

#[derive(Deserialize)]
pub(super) struct HookConfig {
    #[serde(default)]
    pub url: String,
}

impl Gitea {
    pub(super) async fn hooks(&self, owner: HookOwner<'_>) -> Result<Vec<Hook>, ForgeError> {
        self.list(&owner.path(), &[]).await
    }

    pub async fn id_of(&self, owner: HookOwner<'_>) -> Result<u64, ForgeError> {
        #[derive(Deserialize)]
        struct Numbered {
            id: u64,
        }
        Ok(self.get::<Numbered>(&owner.own_path()).await?.id)
    }

    /// It replaces any hook with the same address, whose secret cannot be read or changed.
    pub async fn add_hook(
        &self,
        owner: HookOwner<'_>,
        url: &Url,
        secret: &str,
    ) -> Result<(), ForgeError> {
        let earlier = self.hooks(owner).await?;
        let hook = json!({
            "type": "gitea",
            "active": true,
            "events": ([&EVENTS[..], &["repository"]].concat()),
            "config": {"url": url, "content_type": "json", "secret": secret},
        });
        self.call::<IgnoredAny>(Method::POST, &owner.path(), Some(hook))
            .await?;
        for hook in earlier
            .iter()
            .filter(|hook| hook.config.url == url.as_str())
        {
            let id = hook.id.to_string();
            let path = [&owner.path()[..], &[&id]].concat();
            self.call::<IgnoredAny>(Method::DELETE, &path, None).await?;
        }
        Ok(())
    }
}
