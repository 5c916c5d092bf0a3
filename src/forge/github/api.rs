//! GitHub's API at the configured address: octocrab, over our own HTTP client.

use std::error::Error;
use std::time::Duration;

use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use octocrab::{FromResponse, OctoBody, Octocrab, Page};
use secrecy::SecretString;
use serde_json::Value;
use url::Url;

use super::hosts::Hosts;
use crate::forge::ForgeError;
use crate::forge::rest::{self, Call};
use crate::util;

pub(super) const NAME: &str = "GitHub";
pub(super) const PAGE_SIZE: u32 = 100;

pub(super) struct ApiResponse<T> {
    pub value: T,
    /// Where this request was the last that the limit allows, the time until it is reset.
    pub spent_for: Option<Duration>,
}

/// Holds no credential: each request brings its own, so jobs share connections and nothing else.
#[derive(Clone)]
pub struct Api {
    rest: Octocrab,
    /// octocrab keeps every path below its base, and on Enterprise Server GraphQL lies beside it.
    graphql: Octocrab,
    hosts: Hosts,
    accept: &'static str,
}

impl Api {
    /// Needs a runtime.
    pub fn new(hosts: Hosts) -> anyhow::Result<Self> {
        let client_at = |base: Url| {
            let builder = Octocrab::builder()
                .base_uri(base.as_str())?
                .add_header(header::USER_AGENT, util::http::USER_AGENT.into());
            anyhow::Ok(builder.build_with_reqwest(util::http::forge_client()?)?)
        };
        Ok(Self {
            rest: client_at(hosts.api_url(&[]))?,
            graphql: client_at(hosts.graphql_url())?,
            hosts,
            accept: "application/vnd.github+json",
        })
    }

    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    /// Its answers have each text as HTML too.
    pub(super) fn with_html(&self) -> Self {
        Self {
            accept: "application/vnd.github.full+json",
            ..self.clone()
        }
    }

    pub(super) async fn send<T: FromResponse>(
        &self,
        method: Method,
        url: Url,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        let call = Call {
            forge: NAME,
            url_setting: "BUGSLEUTH_GITHUB_API_URL",
            request: format!("{method} {url}"),
        };
        let exchange = tokio::time::timeout(rest::TIMEOUT, self.exchange(method, url, token, body));
        let (head, text) = (exchange.await)
            .map_err(|_| call.no_answer("operation timed out"))?
            .map_err(|error| call.no_answer(innermost(&error)))?
            .into_parts();
        let json = call.accept(head.status, &head.headers, text)?;
        let spent_for = rest::until_reset(&head.headers, rest::now());
        let value = T::from_response(Response::from_parts(head, OctoBody::from(json))).await;
        let value = value.map_err(|error| call.not_understood(innermost(&error)))?;
        Ok(ApiResponse { value, spent_for })
    }

    async fn exchange(
        &self,
        method: Method,
        url: Url,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> octocrab::Result<Response<String>> {
        let is_graphql = url == self.hosts.graphql_url();
        let mut client = if is_graphql {
            &self.graphql
        } else {
            &self.rest
        }
        .clone();
        if let Some(token) = token {
            client = client.user_access_token(token.clone())?;
        }
        let request = Request::builder().method(method).uri(url.as_str());
        let request = request.header(header::ACCEPT, self.accept);
        let request = client.build_request(request, body.as_ref())?;
        let (head, body) = client.execute(request).await?.into_parts();
        let text = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
        Ok(Response::from_parts(head, text))
    }
}

fn innermost(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}

/// A list, until it ends or `is_enough`. Only the query of a link is followed, because octocrab
/// would send the token to api.github.com whichever host is configured.
pub(super) async fn pages<T, Get: Future<Output = Result<ApiResponse<Page<T>>, ForgeError>>>(
    mut url: Url,
    max_pages: u32,
    is_enough: impl Fn(&[T]) -> bool,
    get: impl Fn(Url) -> Get,
) -> Result<Vec<T>, ForgeError> {
    url.query_pairs_mut()
        .append_pair("per_page", &PAGE_SIZE.to_string());
    let mut items = Vec::new();
    for _ in 0..max_pages {
        let page = get(url.clone()).await?.value;
        items.extend(page.items);
        match page.next.as_ref().and_then(http::Uri::query) {
            Some(query) if !is_enough(&items) => url.set_query(Some(query)),
            _ => break,
        }
    }
    Ok(items)
}
