//! Acting as an installation in one repository: its token, renewed in time, and its rate limit.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::api::Answer;
use super::{ApiError, App};

/// A token that is handed out must outlast the longest fetch.
const MIN_LIFETIME: SignedDuration = SignedDuration::from_mins(35);

#[derive(Clone)]
pub(super) struct Token {
    secret: SecretString,
    expires_at: Timestamp,
}

#[derive(Clone)]
pub(super) struct Visit {
    pub app: App,
    pub installation_id: u64,
    pub repository_id: u64,
}

impl Visit {
    pub async fn token(&self) -> Result<SecretString, ApiError> {
        #[derive(Deserialize)]
        struct Grant {
            token: String,
            expires_at: Option<Timestamp>,
        }
        let known = self.with_tokens(|tokens, key| {
            tokens.retain(|_, token| {
                Timestamp::now().duration_until(token.expires_at) > MIN_LIFETIME
            });
            tokens.get(&key).cloned()
        });
        if let Some(token) = known {
            return Ok(token.secret);
        }
        let installation = self.installation_id.to_string();
        let url = self
            .app
            .url(&["app", "installations", &installation, "access_tokens"]);
        let scope = json!({
            "repository_ids": [self.repository_id],
            "permissions": {"contents": "read", "issues": "write", "metadata": "read"},
        });
        let grant: Grant = self.app.send(Method::POST, url, Some(scope)).await?.value;
        let token = Token {
            secret: grant.token.into(),
            expires_at: grant.expires_at.unwrap_or_default(),
        };
        self.with_tokens(|tokens, key| tokens.insert(key, token.clone()));
        Ok(token.secret)
    }

    /// A request with a revoked token has had no effect, so even a write can be repeated.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<Answer<T>, ApiError> {
        let request = async {
            let api = &self.app.api;
            let token = self.token().await?;
            match api
                .send(method.clone(), url.clone(), Some(&token), body.clone())
                .await
            {
                Err(error) if error.status() == Some(StatusCode::UNAUTHORIZED) => {}
                answer => return answer,
            }
            self.with_tokens(|tokens, key| tokens.remove(&key));
            api.send(method, url, Some(&self.token().await?), body)
                .await
        };
        self.app.pauses.obey(self.installation_id, request).await
    }

    fn with_tokens<T>(
        &self,
        work: impl FnOnce(&mut HashMap<(u64, u64), Token>, (u64, u64)) -> T,
    ) -> T {
        let mut tokens = self.app.tokens.lock().expect("no panic under this lock");
        work(&mut tokens, (self.installation_id, self.repository_id))
    }
}

/// Until when each installation's limit is spent. GitHub may ban an App that keeps asking.
#[derive(Default)]
pub(super) struct Pauses(Mutex<HashMap<u64, Instant>>);

impl Pauses {
    /// Makes the request unless the limit is known to be spent.
    pub async fn obey<T>(
        &self,
        installation_id: u64,
        request: impl Future<Output = Result<Answer<T>, ApiError>>,
    ) -> Result<Answer<T>, ApiError> {
        let pauses = || self.0.lock().expect("no panic under this lock");
        let until = pauses().get(&installation_id).copied();
        if let Some(left) = until.and_then(|until| until.checked_duration_since(Instant::now())) {
            let wait = Duration::from_millis(left.as_millis() as u64 + 1);
            return Err(ApiError::RateLimited { wait });
        }
        let result = request.await;
        if let Err(ApiError::RateLimited { wait })
        | Ok(Answer {
            spent_for: Some(wait),
            ..
        }) = &result
        {
            pauses().insert(installation_id, Instant::now() + *wait);
        }
        result
    }
}
