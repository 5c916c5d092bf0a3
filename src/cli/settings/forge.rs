//! Which forge a command talks to, and with which token.

use std::sync::Arc;

use anyhow::{Context, ensure};
use secrecy::SecretString;

use super::common::given;
use crate::forge::gitea::Gitea;
use crate::forge::github::{self, Api, GitHub, Hosts};
use crate::forge::{Delivery, Forge};
use crate::util::environment::{secret, variable};

/// The tokens have no flags, which other users could see.
const GITEA_TOKEN: &str = "BUGSLEUTH_GITEA_TOKEN";
const GITEA_VISITOR_TOKEN: &str = "BUGSLEUTH_GITEA_VISITOR_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "Gitea, Forgejo and GitHub Enterprise")]
pub struct ForgeArgs {
    /// Use this Gitea or Forgejo in place of GitHub, with the token in BUGSLEUTH_GITEA_TOKEN
    #[arg(long, env = "BUGSLEUTH_GITEA_URL", value_name = "URL")]
    gitea_url: Option<String>,

    /// The REST API, such as https://HOST/api/v3 [default: that of github.com]
    #[arg(long, env = "BUGSLEUTH_GITHUB_API_URL", value_name = "URL")]
    github_api_url: Option<String>,

    /// Base of git addresses and permalinks [default: derived from the API's]
    #[arg(long, env = "BUGSLEUTH_GITHUB_URL", value_name = "URL")]
    github_url: Option<String>,
}

impl ForgeArgs {
    /// With the user's own token, if there is one.
    pub fn forge(&self) -> anyhow::Result<Arc<dyn Forge>> {
        Ok(match self.gitea()? {
            Some(gitea) => Arc::new(gitea),
            None => Arc::new(GitHub::Token(self.api()?, token()?)),
        })
    }

    pub fn forge_to_write_to(&self) -> anyhow::Result<Arc<dyn Forge>> {
        if self.gitea_with_token()?.is_none() {
            token()?
                .context("set GITHUB_TOKEN to a token that can write the repository's issues, or give the App's credentials")?;
        }
        self.forge()
    }

    /// `None` where the forge is GitHub.
    pub fn gitea_with_token(&self) -> anyhow::Result<Option<Gitea>> {
        let gitea = self.gitea()?;
        ensure!(
            gitea.is_none() || secret(GITEA_TOKEN)?.is_some(),
            "{GITEA_TOKEN} is not set: make a token for the bot's account under Settings > Applications"
        );
        Ok(gitea)
    }

    fn gitea(&self) -> anyhow::Result<Option<Gitea>> {
        let Some(url) = given(&self.gitea_url) else {
            return Ok(None);
        };
        ensure!(
            given(&self.github_api_url)
                .or(given(&self.github_url))
                .is_none(),
            "both BUGSLEUTH_GITEA_URL and an address of GitHub are set; keep one"
        );
        let gitea = Gitea::new(url, secret(GITEA_TOKEN)?.map(Into::into))?;
        Ok(Some(gitea.with_visitor(
            secret(GITEA_VISITOR_TOKEN)?.map(Into::into),
        )))
    }

    /// The GitHub that a workflow runs on, with the workflow's token.
    pub fn workflow_forge(&self) -> anyhow::Result<Arc<dyn Forge>> {
        let token =
            token()?.context("GITHUB_TOKEN is not set: pass the workflow's token to this step")?;
        let api = self.api_or(
            variable("GITHUB_API_URL").as_deref(),
            variable("GITHUB_SERVER_URL").as_deref(),
        )?;
        Ok(Arc::new(GitHub::Token(api, Some(token))))
    }

    pub fn workflow_event(&self, name: &str, json: &str) -> anyhow::Result<Delivery> {
        github::read_workflow_event(name, json.as_bytes()).context("the event is malformed")
    }

    pub fn api(&self) -> anyhow::Result<Api> {
        self.api_or(None, None)
    }

    /// These two addresses apply where the settings give neither.
    pub(super) fn api_or(&self, api: Option<&str>, web: Option<&str>) -> anyhow::Result<Api> {
        Api::new(
            match (given(&self.github_api_url), given(&self.github_url)) {
                (None, None) => Hosts::new(api, web)?,
                (api, web) => Hosts::new(api, web)?,
            },
        )
    }
}

fn token() -> anyhow::Result<Option<SecretString>> {
    Ok(secret("GITHUB_TOKEN")?.map(Into::into))
}
