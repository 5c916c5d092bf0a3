//! Acting as the App: its JWT, and the calls that only the App itself may make.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use foldhash::HashMap;
use http::Method;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use octocrab::FromResponse;
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;

use super::api::{self, Api, ApiResponse};
use super::hosts::Hosts;
use super::json::Numbered;
use super::purpose::TokenKey;
use super::rate_limit::Pauses;
use crate::forge::error::ForgeError;
use crate::forge::repository::Grant;
use crate::forge::site::RepositoryName;

/// A new token takes some seconds to reach all of GitHub's servers, which meanwhile answer 401,
/// 403 or 404.
const SETTLING_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct App {
    pub(super) api: Api,
    id: String,
    key: Arc<EncodingKey>,
    pub(super) tokens: Arc<Mutex<HashMap<TokenKey, Token>>>,
    pub(super) pauses: Arc<Pauses>,
}

#[derive(Clone)]
pub(super) struct Token {
    pub secret: SecretString,
    pub expires_at: Timestamp,
    /// Until then, some of GitHub's servers may not know it yet.
    pub settles_at: Instant,
}

/// One attempt to deliver a webhook.
#[derive(Deserialize)]
pub struct DeliveryAttempt {
    pub id: u64,
    /// The same for all attempts of one delivery.
    pub guid: String,
    pub delivered_at: Timestamp,
    /// 0 where there was no answer.
    #[serde(default)]
    pub status_code: u16,
    pub event: String,
    pub action: Option<String>,
}

impl App {
    /// Proves that the key can sign, and asks GitHub nothing.
    pub fn new(api: Api, id: &str, key_file: &Path) -> anyhow::Result<Self> {
        let remedy = "set BUGSLEUTH_PRIVATE_KEY_FILE to the .pem file from the App's settings page";
        let path = key_file.to_string_lossy();
        anyhow::ensure!(
            !path.contains("PRIVATE KEY"),
            "the key was given in place of its path: {remedy}"
        );
        let pem = std::fs::read(key_file).map_err(|error| {
            anyhow::anyhow!("cannot read the private key {path} ({error}): {remedy}")
        })?;
        Self::with_key(api, id, &pem)
            .with_context(|| format!("{path} is not an RSA private key: {remedy}"))
    }

    pub fn with_key(api: Api, id: &str, pem: &[u8]) -> Option<Self> {
        let key = EncodingKey::from_rsa_pem(pem)
            .ok()
            .filter(|key| sign(id, key).is_ok())?;
        Some(Self {
            api,
            id: id.to_owned(),
            key: key.into(),
            tokens: Arc::default(),
            pauses: Arc::default(),
        })
    }

    pub fn hosts(&self) -> &Hosts {
        self.api.hosts()
    }

    /// The installation that covers the repository now, which a transfer changes.
    pub async fn installation_of(&self, name: &RepositoryName) -> Result<u64, ForgeError> {
        let url = self.url(&[&name.api_path()[..], &["installation"]].concat());
        let installation: Numbered = self.send(Method::GET, url, None).await?.value;
        Ok(installation.id)
    }

    /// The name under which the App's comments appear. It changes when the App is renamed.
    pub async fn login(&self) -> Result<String, ForgeError> {
        #[derive(Deserialize)]
        struct Identity {
            slug: String,
        }
        let app: Identity = self
            .send(Method::GET, self.url(&["app"]), None)
            .await?
            .value;
        Ok(format!("{}[bot]", app.slug))
    }

    pub async fn read(&self, path: &[&str]) -> Result<Value, ForgeError> {
        Ok(self.send(Method::GET, self.url(path), None).await?.value)
    }

    /// The attempts since a time, newest first, and some before it.
    pub async fn attempts(&self, since: Timestamp) -> Result<Vec<DeliveryAttempt>, ForgeError> {
        const MAX_PAGES: u32 = 1_000;
        let url = self.url(&["app", "hook", "deliveries"]);
        let is_enough =
            |all: &[DeliveryAttempt]| all.last().is_none_or(|last| last.delivered_at < since);
        let get = |url| self.send(Method::GET, url, None);
        api::pages(url, MAX_PAGES, is_enough, get).await
    }

    /// octocrab's own tokens have all of the App's permissions, so we ask with a scope ourselves.
    pub(super) async fn grant(&self, installation: u64, scope: Value) -> Result<Token, ForgeError> {
        #[derive(Deserialize)]
        struct Granted {
            token: String,
            expires_at: Option<Timestamp>,
        }
        let id = installation.to_string();
        let url = self.url(&["app", "installations", &id, "access_tokens"]);
        let granted: Granted = self.send(Method::POST, url, Some(scope)).await?.value;
        Ok(Token {
            secret: granted.token.into(),
            expires_at: granted.expires_at.unwrap_or_default(),
            settles_at: Instant::now() + SETTLING_TIME,
        })
    }

    pub async fn redeliver(&self, attempt: u64) -> Result<(), ForgeError> {
        let url = self.url(&[
            "app",
            "hook",
            "deliveries",
            &attempt.to_string(),
            "attempts",
        ]);
        self.send::<IgnoredAny>(Method::POST, url, None)
            .await
            .map(drop)
    }

    pub(super) fn url(&self, path: &[&str]) -> Url {
        self.api.hosts().api_url(path)
    }

    pub(super) async fn send<T: FromResponse>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        let jwt = sign(&self.id, &self.key).expect("the key signed when it was loaded");
        let jwt = SecretString::from(jwt);
        let request = self.api.send(method, url, Some(&jwt), body);
        self.pauses.obey(Grant::OWN.0, request).await
    }
}

fn sign(app_id: &str, key: &EncodingKey) -> jsonwebtoken::errors::Result<String> {
    if let Ok(number) = app_id.parse::<u64>() {
        return octocrab::auth::create_jwt(number.into(), key);
    }
    // octocrab takes no client ID. Like it, we leave a minute at both ends for clocks that differ.
    let now = Timestamp::now().as_second();
    let claims = json!({"iss": app_id, "iat": now - 60, "exp": now + 540});
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key)
}
