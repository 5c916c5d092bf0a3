//! A Gitea: its address, one account's token, and requests to its API.

use std::sync::Arc;

use anyhow::Context;
use http::{Method, StatusCode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::json::{RepositoryJson, UserJson};
use crate::forge::ForgeError;
use crate::forge::rest::Rest;
use crate::forge::site::Site;

pub(super) const NAME: &str = "Gitea";
const URL_SETTING: &str = "BUGSLEUTH_GITEA_URL";
const TOKEN_SETTING: &str = "BUGSLEUTH_GITEA_TOKEN";
pub(super) const VISITOR_SETTING: &str = "BUGSLEUTH_GITEA_VISITOR_TOKEN";

#[derive(Clone)]
pub struct Gitea {
    rest: Rest,
    pub(super) site: Site,
    /// With none, public repositories can be read.
    pub(super) token: Option<SecretString>,
    /// Where the token comes from, for the remedy of an error.
    token_setting: &'static str,
    /// Of an account that has been given nothing, and so can read what every account can.
    visitor_token: Option<SecretString>,
    login: Arc<OnceCell<String>>,
}

impl Gitea {
    pub fn new(url: &str, token: Option<SecretString>) -> anyhow::Result<Self> {
        let url = url.trim().trim_end_matches('/').trim_end_matches("/api/v1");
        Ok(Self {
            rest: Rest::new(NAME, URL_SETTING, "application/json")?,
            site: Site::new(url).context(URL_SETTING)?,
            token,
            token_setting: TOKEN_SETTING,
            visitor_token: None,
            login: Arc::default(),
        })
    }

    pub fn with_visitor(self, visitor_token: Option<SecretString>) -> Self {
        Self {
            visitor_token,
            ..self
        }
    }

    /// The same server, asked with no token.
    pub(super) fn anonymous(&self) -> Self {
        Self {
            token: None,
            login: Arc::default(),
            ..self.clone()
        }
    }

    /// The same server, asked with the visitor's token.
    pub(super) fn visitor(&self) -> Option<Self> {
        Some(Self {
            token: Some(self.visitor_token.clone()?),
            token_setting: VISITOR_SETTING,
            ..self.anonymous()
        })
    }

    /// Gitea has no kind of account for bots, so ours is known only by its name. Empty with no token.
    pub(super) async fn login(&self) -> Result<&str, ForgeError> {
        let look_up = async || match self.token {
            Some(_) => Ok(self.get::<UserJson>(&["user"]).await?.login),
            None => Ok::<_, ForgeError>(String::new()),
        };
        Ok(self.login.get_or_try_init(look_up).await?)
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ForgeError> {
        self.call(Method::GET, path, None).await
    }

    pub(super) async fn query<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, ForgeError> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        self.send(Method::GET, url, None).await
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<T, ForgeError> {
        self.send(method, self.url(path), body).await
    }

    /// Those that the account owns or is a member of, and whose issues are on.
    pub(super) async fn own_repositories(&self) -> Result<Vec<RepositoryJson>, ForgeError> {
        let mut all: Vec<RepositoryJson> = self.list(&["user", "repos"], &[]).await?;
        all.retain(RepositoryJson::takes_comments);
        Ok(all)
    }

    pub(super) fn url(&self, path: &[&str]) -> Url {
        self.site.join(&[&["api", "v1"], path].concat())
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<T, ForgeError> {
        let response = self.rest.send(method, url, self.token.as_ref(), body).await;
        let setting = self.token_setting;
        response.map_err(|error| match error.status() {
            Some(StatusCode::UNAUTHORIZED) => {
                error.with_remedy(&format!("set {setting} to a valid token"))
            }
            Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => error.with_remedy(&format!(
                "check the address, and that {setting} has the scope and its account has access"
            )),
            _ => error,
        })
    }
}
