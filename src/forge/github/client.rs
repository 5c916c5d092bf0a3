//! Requests below one repository's address.

use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use super::api::{self, PAGE_SIZE};
use super::caller::Caller;
use super::identity::Identity;
use super::installation::Installation;
use super::json::RepositoryJson;
use super::purpose::Purpose;
use crate::forge::audience::Circle;
use crate::forge::error::ForgeError;
use crate::forge::repository::RepositoryInfo;
use crate::forge::site::RepositoryName;
use crate::repo::web::WebPages;

pub struct RepositoryClient {
    pub caller: Caller,
    pub name: RepositoryName,
    pub info: RepositoryInfo,
    /// No role on GitHub has the issues without the code.
    pub readers: Circle,
    identity: OnceCell<Identity>,
}

impl RepositoryClient {
    pub fn new(caller: Caller, found: RepositoryJson) -> Self {
        let info = RepositoryInfo {
            reference: found.to_ref(caller.grant()),
            web: WebPages::on_github(caller.hosts().site().repository_url(&found.full_name)),
            is_archived: found.archived,
            bytes: found.size.saturating_mul(1024),
        };
        Self {
            caller,
            readers: found.readers(),
            name: found.full_name,
            info,
            identity: OnceCell::new(),
        }
    }

    /// The same repository with another token, if the App has been given its permissions.
    pub(super) async fn for_purpose(&self, purpose: Purpose) -> Result<Self, ForgeError> {
        let caller = match self.caller.clone() {
            Caller::Installation(own) => Caller::Installation(Installation { purpose, ..own }),
            caller => caller,
        };
        caller.token().await?;
        Ok(Self {
            caller,
            name: self.name.clone(),
            info: self.info.clone(),
            readers: self.readers,
            identity: OnceCell::new(),
        })
    }

    pub async fn identity(&self) -> Result<&Identity, ForgeError> {
        self.identity
            .get_or_try_init(|| Identity::of(&self.caller))
            .await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ForgeError> {
        self.call(Method::GET, path, None).await
    }

    pub async fn write(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<(), ForgeError> {
        self.call::<IgnoredAny>(method, path, body).await.map(drop)
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<T, ForgeError> {
        let url = self.url(path);
        let response = match path {
            ["issues", ..] => self.caller.send_to_known(method, url, body).await,
            _ => self.caller.send(method, url, body).await,
        };
        Ok(response?.value)
    }

    pub async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        max_pages: u32,
    ) -> Result<Vec<T>, ForgeError> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        let get = |url| self.caller.send_to_known(Method::GET, url, None);
        api::pages(url, max_pages, |_| false, get).await
    }

    /// The HTML of an issue, or of the first page of its comments.
    pub async fn rendered(&self, path: &[&str]) -> Result<Vec<String>, ForgeError> {
        let mut url = self.url(path);
        if path.last() == Some(&"comments") {
            url.query_pairs_mut()
                .append_pair("per_page", &PAGE_SIZE.to_string());
        }
        let (token, _) = self.caller.token().await?;
        let api = self.caller.api().with_html();
        let found: Value = api
            .send(Method::GET, url, token.as_ref(), None)
            .await?
            .value;
        let texts = found
            .as_array()
            .map_or(std::slice::from_ref(&found), Vec::as_slice);
        Ok(texts
            .iter()
            .filter_map(|text| Some(text["body_html"].as_str()?.into()))
            .collect())
    }

    /// Asks GraphQL for fields of an issue. `None` if it has no answer, as for anyone without a token.
    pub async fn issue_fields(
        &self,
        issue: u64,
        fields: &str,
    ) -> Result<Option<Value>, ForgeError> {
        let query = json!({
            "query": format!(
                "query($owner: String!, $name: String!, $number: Int!) {{
                    repository(owner: $owner, name: $name) {{ issue(number: $number) {{ {fields} }} }} }}"
            ),
            "variables": {"owner": self.name.owner(), "name": self.name.name(), "number": issue},
        });
        let data = self.caller.graphql(query).await?;
        Ok(data.pointer("/repository/issue").cloned())
    }

    pub(super) fn url(&self, path: &[&str]) -> Url {
        self.caller
            .hosts()
            .api_url(&[&self.name.api_path(), path].concat())
    }
}
