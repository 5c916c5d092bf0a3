//! GitHub's REST API at the configured address.

use http::Method;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::hosts::Hosts;
use crate::forge::ForgeError;
pub(super) use crate::forge::rest::ApiResponse;
use crate::forge::rest::Rest;

pub(super) const NAME: &str = "GitHub";

#[derive(Clone)]
pub struct Api {
    rest: Rest,
    hosts: Hosts,
}

impl Api {
    pub fn new(hosts: Hosts) -> anyhow::Result<Self> {
        let rest = Rest::new(
            NAME,
            "BUGSLEUTH_GITHUB_API_URL",
            "application/vnd.github+json",
        )?;
        Ok(Self { rest, hosts })
    }

    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    pub(super) async fn get_with_html(
        &self,
        url: Url,
        token: Option<&SecretString>,
    ) -> Result<Value, ForgeError> {
        let rest = self.rest.accepting("application/vnd.github.full+json");
        Ok(rest.send(Method::GET, url, token, None).await?.value)
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        self.rest.send(method, url, token, body).await
    }
}
