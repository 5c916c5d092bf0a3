//! Which forge a command talks to, and with which token.

use std::sync::Arc;

use anyhow::Context;
use secrecy::SecretString;

use super::common::given;
use crate::forge::github::{self, Api, GitHub, Hosts};
use crate::forge::{Delivery, Forge};

#[derive(clap::Args)]
#[command(next_help_heading = "GitHub Enterprise")]
pub struct ForgeArgs {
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
        Ok(Arc::new(GitHub::Token(self.api()?, token())))
    }

    pub fn forge_to_write_to(&self) -> anyhow::Result<Arc<dyn Forge>> {
        token().context("set GITHUB_TOKEN to a token that can write the repository's issues")?;
        self.forge()
    }

    /// The GitHub that a workflow runs on, with the workflow's token.
    pub fn workflow_forge(&self) -> anyhow::Result<Arc<dyn Forge>> {
        let token =
            token().context("GITHUB_TOKEN is not set: pass the workflow's token to this step")?;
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

fn variable(name: &str) -> Option<String> {
    given(&std::env::var(name).ok()).map(Into::into)
}

fn token() -> Option<SecretString> {
    variable("GITHUB_TOKEN").map(Into::into)
}
