//! Acting as an installation in one repository: its token, renewed in time, and its rate limit.

use foldhash::HashMap;
use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::api::ApiResponse;
use super::app::{App, Token};
use crate::forge::error::ForgeError;

/// A token that is handed out must outlast the longest fetch.
const MIN_LIFETIME: SignedDuration = SignedDuration::from_mins(35);

#[derive(Clone)]
pub(super) struct Installation {
    pub app: App,
    pub id: u64,
    pub repository_id: u64,
}

impl Installation {
    pub async fn token(&self) -> Result<SecretString, ForgeError> {
        #[derive(Deserialize)]
        struct AccessToken {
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
        let installation = self.id.to_string();
        let url = self
            .app
            .url(&["app", "installations", &installation, "access_tokens"]);
        let scope = json!({
            "repository_ids": [self.repository_id],
            "permissions": {"contents": "read", "issues": "write", "metadata": "read"},
        });
        let granted: AccessToken = self.app.send(Method::POST, url, Some(scope)).await?.value;
        let token = Token {
            secret: granted.token.into(),
            expires_at: granted.expires_at.unwrap_or_default(),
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
    ) -> Result<ApiResponse<T>, ForgeError> {
        let request = async {
            let api = &self.app.api;
            let token = self.token().await?;
            match api
                .send(method.clone(), url.clone(), Some(&token), body.clone())
                .await
            {
                Err(error) if error.status() == Some(StatusCode::UNAUTHORIZED) => {}
                response => return response,
            }
            self.with_tokens(|tokens, key| tokens.remove(&key));
            api.send(method, url, Some(&self.token().await?), body)
                .await
        };
        self.app.pauses.obey(self.id, request).await
    }

    fn with_tokens<T>(
        &self,
        work: impl FnOnce(&mut HashMap<(u64, u64), Token>, (u64, u64)) -> T,
    ) -> T {
        let mut tokens = self.app.tokens.lock().expect("no panic under this lock");
        work(&mut tokens, (self.id, self.repository_id))
    }
}
