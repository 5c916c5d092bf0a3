//! In whose name a request within a repository is made.

use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use octocrab::FromResponse;
use secrecy::SecretString;
use serde_json::Value;
use url::Url;

use super::api::{Api, ApiResponse, NAME};
use super::hosts::Hosts;
use super::installation::Installation;
use crate::forge::error::{ForgeError, ForgeErrorKind};
use crate::forge::repository::Grant;
use crate::forge::rest;

const PAUSE_AFTER_NOT_FOUND: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Caller {
    /// A person, a workflow, or with no token anyone.
    Token(Api, Option<SecretString>),
    Installation(Installation),
}

impl Caller {
    pub fn api(&self) -> &Api {
        match self {
            Self::Token(api, _) => api,
            Self::Installation(installation) => &installation.app.api,
        }
    }

    pub fn hosts(&self) -> &Hosts {
        self.api().hosts()
    }

    pub fn grant(&self) -> Grant {
        match self {
            Self::Token(..) => Grant::OWN,
            Self::Installation(installation) => Grant(installation.id),
        }
    }

    /// With the time from which GitHub surely knows it.
    pub async fn token(&self) -> Result<(Option<SecretString>, Instant), ForgeError> {
        Ok(match self {
            Self::Token(_, token) => (token.clone(), Instant::now()),
            Self::Installation(installation) => {
                let token = installation.token().await?;
                (Some(token.secret), token.settles_at)
            }
        })
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self, Self::Token(_, None))
    }

    /// The answer's data, which is null if there is none for us, as for anyone without a token.
    pub async fn graphql(&self, query: Value) -> Result<Value, ForgeError> {
        if self.is_anonymous() {
            return Ok(Value::Null);
        }
        let url = self.hosts().graphql_url();
        let response = self.send::<Value>(Method::POST, url, Some(query)).await;
        let Some(response) = ForgeError::unless_refused(response)? else {
            return Ok(Value::Null);
        };
        // GraphQL tells of a spent limit with the status 200.
        let mut errors = response.value["errors"].as_array().into_iter().flatten();
        if errors.any(|error| matches!(error["type"].as_str(), Some("RATE_LIMITED" | "RATE_LIMIT")))
        {
            let wait = response.spent_for.unwrap_or(rest::DEFAULT_RATE_LIMIT_WAIT);
            return Err(rest::rate_limited(NAME, wait));
        }
        Ok(response.value["data"].clone())
    }

    pub async fn get<T: FromResponse>(&self, path: &[&str]) -> Result<T, ForgeError> {
        Ok(self
            .send(Method::GET, self.hosts().api_url(path), None)
            .await?
            .value)
    }

    /// For what is expected to be there. GitHub's replicas lag, so that an issue which has just been
    /// made may get one 404, and a 404 ends a job for good.
    pub async fn send_to_known<T: FromResponse>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        match self.send(method.clone(), url.clone(), body.clone()).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => {}
            response => return response,
        }
        tokio::time::sleep(PAUSE_AFTER_NOT_FOUND).await;
        self.send(method, url, body).await
    }

    pub async fn send<T: FromResponse>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        match self {
            Self::Token(api, token) => {
                let response = api.send(method, url, token.as_ref(), body).await;
                response.map_err(|error| with_token_remedy(error, token.is_some()))
            }
            Self::Installation(installation) => installation.send(method, url, body).await,
        }
    }
}

fn with_token_remedy(error: ForgeError, has_token: bool) -> ForgeError {
    use ForgeErrorKind::{RateLimited, Rejected};
    let remedy = match error.kind {
        RateLimited(_) if !has_token => "set GITHUB_TOKEN for a higher limit",
        Rejected(StatusCode::UNAUTHORIZED) => "set GITHUB_TOKEN to a valid token",
        Rejected(StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) if has_token => {
            "check the address, and that GITHUB_TOKEN has access to the repository and its issues"
        }
        Rejected(StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) => {
            "check the address, and set GITHUB_TOKEN if the repository is private"
        }
        Rejected(status) if status.is_server_error() => "try again later",
        _ => return error,
    };
    error.with_remedy(remedy)
}
