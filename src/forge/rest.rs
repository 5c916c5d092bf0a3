//! One request to a forge's REST API, and what its failure means. The limits are GitHub's, and a
//! proxy in front of any other forge says 429 in the same way.

use std::time::Duration;

use http::{HeaderMap, Method, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::forge::error::{ForgeError, ForgeErrorKind};
use crate::util;

/// GitHub itself gives up on a request after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(30);
/// What GitHub asks for when a limit names no time.
pub(super) const DEFAULT_RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);
/// The first wait after "submitted too quickly". A job doubles its waits from there.
const TOO_QUICK_WAIT: Duration = Duration::from_secs(3);
/// The limits are hourly, so a longer wait is a mistake in the answer.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_hours(1);

pub(super) struct ApiResponse<T> {
    pub value: T,
    /// The query of the next page's address. The rest of that address is not used.
    pub next_page: Option<String>,
    /// Where this request was the last that the limit allows, the time until it is reset.
    pub spent_for: Option<Duration>,
}

impl<T> ApiResponse<T> {
    pub fn next_cursor(&self) -> Option<String> {
        url::form_urlencoded::parse(self.next_page.as_ref()?.as_bytes())
            .find_map(|(name, value)| (name == "cursor").then(|| value.into_owned()))
    }
}

/// Holds no credential: each request brings its own, so jobs share connections and nothing else.
#[derive(Clone)]
pub struct Rest {
    client: reqwest::Client,
    forge: &'static str,
    url_setting: &'static str,
    accept: &'static str,
}

impl Rest {
    /// Errors name the forge and the setting that holds its address.
    pub fn new(
        forge: &'static str,
        url_setting: &'static str,
        accept: &'static str,
    ) -> anyhow::Result<Self> {
        let client = util::http::forge_client()?;
        Ok(Self {
            client,
            forge,
            url_setting,
            accept,
        })
    }

    pub(super) fn accepting(&self, accept: &'static str) -> Self {
        Self {
            accept,
            ..self.clone()
        }
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        let (forge, url_setting) = (self.forge, self.url_setting);
        let request = format!("{method} {url}");
        let (status, headers, text) =
            self.exchange(method, url, token, body)
                .await
                .map_err(|error| ForgeError {
                    kind: ForgeErrorKind::NoAnswer,
                    message: format!(
                        "no answer to {request} ({}): check the network and {url_setting}",
                        util::http::cause(error)
                    ),
                })?;
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        if !status.is_success() {
            let body: Value = serde_json::from_str(&text).unwrap_or_default();
            let message = body["message"].as_str().unwrap_or_default().to_owned();
            let wait = rate_limit_wait(status, &headers, &message, now)
                .or(is_too_quick(&body).then_some(TOO_QUICK_WAIT));
            return Err(match wait {
                Some(wait) => rate_limited(forge, wait),
                None => ForgeError {
                    kind: ForgeErrorKind::Rejected(status),
                    message: format!("{forge} answered {request} with {status} ({message:?})"),
                },
            });
        }
        let link = headers
            .get(header::LINK)
            .and_then(|link| link.to_str().ok());
        let json = if text.is_empty() { "null" } else { &text };
        Ok(ApiResponse {
            value: serde_json::from_str(json).map_err(|error| ForgeError {
                kind: ForgeErrorKind::NoAnswer,
                message: format!(
                    "the answer to {request} is not {forge}'s ({error}): check {url_setting}"
                ),
            })?,
            next_page: link.and_then(next_page),
            spent_for: until_reset(&headers, now),
        })
    }

    async fn exchange(
        &self,
        method: Method,
        url: Url,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> reqwest::Result<(StatusCode, HeaderMap, String)> {
        let mut request = self
            .client
            .request(method, url)
            .timeout(TIMEOUT)
            .header(header::ACCEPT, self.accept);
        if let Some(token) = token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = &body {
            request = request.json(body);
        }
        let response = request.send().await?;
        Ok((
            response.status(),
            response.headers().clone(),
            response.text().await?,
        ))
    }
}

pub(super) fn rate_limited(forge: &str, wait: Duration) -> ForgeError {
    ForgeError {
        kind: ForgeErrorKind::RateLimited(wait),
        message: format!(
            "{forge}'s rate limit is spent for another {}",
            humantime::format_duration(wait)
        ),
    }
}

/// As a query takes it.
pub(super) fn whole_seconds(time: jiff::Timestamp) -> String {
    time.strftime("%FT%TZ").to_string()
}

fn next_page(links: &str) -> Option<String> {
    let next = links
        .split(',')
        .find(|link| link.contains(r#"rel="next""#))?;
    let address = next.split_once('>')?.0;
    Some(
        address
            .split_once('?')
            .map_or("", |(_, query)| query)
            .into(),
    )
}

fn seconds(headers: &HeaderMap, name: &str) -> Option<Duration> {
    let seconds = headers.get(name)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

fn until_reset(headers: &HeaderMap, now: u64) -> Option<Duration> {
    headers
        .get("x-ratelimit-remaining")
        .filter(|left| *left == "0")?;
    let wait = seconds(headers, "x-ratelimit-reset")?.saturating_sub(Duration::from_secs(now));
    Some(wait.min(MAX_RATE_LIMIT_WAIT))
}

/// The limit on new comments and issues comes as a 422, like a mistake in the request.
fn is_too_quick(body: &Value) -> bool {
    let mut errors = body["errors"].as_array().into_iter().flatten();
    errors.any(|error| {
        error["code"] == "abuse"
            || error["message"]
                .as_str()
                .is_some_and(|message| message.contains("too quickly"))
    })
}

/// A 403 is a rate limit or a lack of access; only its headers and message tell which.
fn rate_limit_wait(
    status: StatusCode,
    headers: &HeaderMap,
    message: &str,
    now: u64,
) -> Option<Duration> {
    if !matches!(
        status,
        StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS
    ) {
        return None;
    }
    let is_limit = status == StatusCode::TOO_MANY_REQUESTS || message.contains("rate limit");
    seconds(headers, "retry-after")
        .map(|wait| wait.min(MAX_RATE_LIMIT_WAIT))
        .or(until_reset(headers, now))
        .or(is_limit.then_some(DEFAULT_RATE_LIMIT_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, u64)], message: &str) -> Option<u64> {
        let headers = headers
            .iter()
            .map(|&(name, value)| (header::HeaderName::from_static(name), value.into()))
            .collect();
        rate_limit_wait(
            StatusCode::from_u16(status).unwrap(),
            &headers,
            message,
            1000,
        )
        .map(|wait| wait.as_secs())
    }

    #[test]
    fn a_rate_limit_is_told_from_a_refusal() {
        let quota = |left| [("x-ratelimit-remaining", left), ("x-ratelimit-reset", 1300)];
        assert_eq!(wait(403, &[("retry-after", 7)], ""), Some(7));
        assert_eq!(wait(429, &[("retry-after", u64::MAX)], ""), Some(3600));
        assert_eq!(wait(403, &quota(0), ""), Some(300));
        assert_eq!(
            wait(403, &quota(9), "You have exceeded a secondary rate limit"),
            Some(60)
        );
        assert_eq!(wait(429, &[], ""), Some(60));
        assert_eq!(wait(403, &quota(9), "Issue is locked"), None);
        assert_eq!(wait(404, &quota(0), ""), None);
    }
}
