//! Acting as an installation in one repository: its token, renewed in time, and its rate limit.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use octocrab::FromResponse;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;

use super::api::ApiResponse;
use super::app::{App, Token};
use super::purpose::{Purpose, TokenKey};
use crate::forge::error::ForgeError;

/// A token that is handed out must outlast the longest fetch.
const MIN_LIFETIME: SignedDuration = SignedDuration::from_mins(35);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Installation {
    pub app: App,
    pub id: u64,
    pub repository_id: u64,
    pub purpose: Purpose,
}

impl Installation {
    pub async fn token(&self) -> Result<Token, ForgeError> {
        let known = self.with_tokens(|tokens, key| {
            tokens.retain(|_, token| {
                Timestamp::now().duration_until(token.expires_at) > MIN_LIFETIME
            });
            tokens.get(&key).cloned()
        });
        if let Some(token) = known {
            return Ok(token);
        }
        let scope = json!({
            "repository_ids": [self.repository_id],
            "permissions": self.purpose.permissions(),
        });
        let token = self.app.grant(self.id, scope).await?;
        self.with_tokens(|tokens, key| tokens.insert(key, token.clone()));
        Ok(token)
    }

    /// A request with a revoked token has had no effect, so even a write can be repeated.
    pub async fn send<T: FromResponse>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        let request = async {
            let attempt = || self.send_once_settled(&method, &url, &body);
            match attempt().await {
                Err(error) if error.status() == Some(StatusCode::UNAUTHORIZED) => {}
                response => return response,
            }
            self.with_tokens(|tokens, key| tokens.remove(&key));
            attempt().await
        };
        self.app.pauses.obey(self.id, request).await
    }

    /// A refusal of a new token counts only if it is repeated after the token has opened the
    /// repository. Waiting out every refusal would delay each look for a file that is not there.
    async fn send_once_settled<T: FromResponse>(
        &self,
        method: &Method,
        url: &Url,
        body: &Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        let api = &self.app.api;
        let token = self.token().await?;
        let secret = Some(&token.secret);
        let send = || api.send(method.clone(), url.clone(), secret, body.clone());
        let may_be_early = |error: &ForgeError| {
            let is_refusal = error
                .status()
                .is_some_and(|status| matches!(status.as_u16(), 401 | 403 | 404));
            is_refusal && Instant::now() < token.settles_at
        };
        match send().await {
            Err(error) if may_be_early(&error) => {}
            response => return response,
        }
        let repository = self
            .app
            .url(&["repositories", &self.repository_id.to_string()]);
        let look = || api.send::<IgnoredAny>(Method::GET, repository.clone(), secret, None);
        while look().await.is_err_and(|error| may_be_early(&error)) {
            tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
        }
        send().await
    }

    fn with_tokens<T>(&self, work: impl FnOnce(&mut HashMap<TokenKey, Token>, TokenKey) -> T) -> T {
        let mut tokens = self.app.tokens.lock().expect("no panic under this lock");
        work(&mut tokens, (self.id, self.repository_id, self.purpose))
    }
}
