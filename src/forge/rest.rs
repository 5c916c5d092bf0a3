//! One request to a forge's REST API, and what its failure means. The limits are GitHub's, and a
//! proxy in front of any other forge says 429 in the same way.

use std::fmt::Display;
use std::time::Duration;

use http::{HeaderMap, Method, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::forge::error::{ForgeError, ForgeErrorKind};
use crate::util;

/// GitHub itself gives up on a request after ten seconds.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
/// What GitHub asks for when a limit names no time.
pub(super) const DEFAULT_RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);
/// The first wait after "submitted too quickly". A job doubles its waits from there.
const TOO_QUICK_WAIT: Duration = Duration::from_secs(3);
/// The limits are hourly, so a longer wait is a mistake in the answer.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_hours(1);

/// For a forge that has no client of its own. It holds no credential: each request brings one, so
/// jobs share connections and nothing else.
#[derive(Clone)]
pub struct Rest {
    client: reqwest::Client,
    forge: &'static str,
    url_setting: &'static str,
    accept: &'static str,
}

impl Rest {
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

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> Result<T, ForgeError> {
        let call = Call {
            forge: self.forge,
            url_setting: self.url_setting,
            request: format!("{method} {url}"),
        };
        let request = self.client.request(method, url).timeout(TIMEOUT);
        let mut request = request.header(header::ACCEPT, self.accept);
        if let Some(token) = token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = &body {
            request = request.json(body);
        }
        let no_answer = |error| call.no_answer(util::http::cause(error));
        let response = request.send().await.map_err(no_answer)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let text = response.text().await.map_err(no_answer)?;
        let json = call.accept(status, &headers, text)?;
        serde_json::from_str(&json).map_err(|error| call.not_understood(error))
    }
}

/// What the errors of one request name: the forge, and the setting that holds its address.
pub(super) struct Call {
    pub forge: &'static str,
    pub url_setting: &'static str,
    pub request: String,
}

impl Call {
    pub fn no_answer(&self, cause: impl Display) -> ForgeError {
        let (request, setting) = (&self.request, self.url_setting);
        ForgeError {
            kind: ForgeErrorKind::NoAnswer,
            message: format!("no answer to {request} ({cause}): check the network and {setting}"),
        }
    }

    pub fn not_understood(&self, error: impl Display) -> ForgeError {
        let (forge, request, setting) = (self.forge, &self.request, self.url_setting);
        ForgeError {
            kind: ForgeErrorKind::NoAnswer,
            message: format!("the answer to {request} is not {forge}'s ({error}): check {setting}"),
        }
    }

    /// The JSON of a success. Of a refusal only the forge's own message is quoted, since a proxy's
    /// page may repeat the request's headers.
    pub fn accept(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        text: String,
    ) -> Result<String, ForgeError> {
        if status.is_success() {
            return Ok(if text.is_empty() { "null".into() } else { text });
        }
        let (forge, request) = (self.forge, &self.request);
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let message = body["message"].as_str().unwrap_or_default();
        let wait = rate_limit_wait(status, headers, message, now())
            .or(is_too_quick(&body).then_some(TOO_QUICK_WAIT));
        Err(match wait {
            Some(wait) => rate_limited(forge, wait),
            None => ForgeError {
                kind: ForgeErrorKind::Rejected(status),
                message: format!("{forge} answered {request} with {status} ({message:?})"),
            },
        })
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

pub(super) fn now() -> u64 {
    jiff::Timestamp::now().as_second().unsigned_abs()
}

fn seconds(headers: &HeaderMap, name: &str) -> Option<Duration> {
    let seconds = headers.get(name)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

pub(super) fn until_reset(headers: &HeaderMap, now: u64) -> Option<Duration> {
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
