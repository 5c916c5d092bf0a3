//! One JSON request to a model server, bounded in time and size, and retried where that can help.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::error::{ModelErrorKind, RequestError};
use crate::util::{http, text};

const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct RequestLimits {
    pub timeout: Duration,
    pub retries: usize,
    pub reply_tokens: u32,
    pub window: Option<u64>,
}

pub struct Client {
    client: reqwest::Client,
    retries: usize,
}

impl Client {
    pub fn new(limits: RequestLimits) -> reqwest::Result<Self> {
        let client = http::builder()
            .connect_timeout(Duration::from_secs(10))
            .timeout(limits.timeout)
            .build()?;
        Ok(Self {
            client,
            retries: limits.retries,
        })
    }

    pub async fn post(
        &self,
        base: &Url,
        path: &str,
        body: &Value,
        add_headers: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, RequestError> {
        let mut url = base.clone();
        url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
        (|| send(add_headers(self.client.post(url.clone()).json(body))))
            .retry(
                ExponentialBuilder::new()
                    .with_max_times(self.retries)
                    .with_max_delay(MAX_RETRY_DELAY),
            )
            .when(|error| error.kind.is_transient())
            .adjust(|error, backoff| {
                backoff
                    .map(|backoff| error.retry_after.unwrap_or(backoff))
                    .filter(|&delay| delay <= MAX_RETRY_DELAY)
            })
            .await
    }
}

async fn send(request: RequestBuilder) -> Result<Value, RequestError> {
    let response = request.send().await.map_err(transport_error)?;
    let status = response.status();
    let header = |name: &str| {
        response
            .headers()
            .get(name)?
            .to_str()
            .ok()?
            .parse::<f64>()
            .ok()
    };
    let delay = header("retry-after-ms")
        .map(|ms| ms / 1e3)
        .or_else(|| header("retry-after"));
    let body = read_body(response).await?;
    let json = serde_json::from_str::<Value>(&body);
    if status.is_success() {
        return json.map_err(|error| ModelErrorKind::Garbled.with(format!("broken JSON: {error}")));
    }
    let message = json.as_ref().ok().and_then(error_message).unwrap_or(&body);
    let error = classify(status, &body).with(format!("HTTP {}: {message}", status.as_u16()));
    let delay = delay.or_else(|| delay_in(&body));
    Err(RequestError {
        retry_after: delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        ..error
    })
}

/// Gemini gives its delay in the body, as `"retryDelay": "17s"`.
fn delay_in(body: &str) -> Option<f64> {
    let (_, rest) = body.split_once("\"retryDelay\"")?;
    rest.split('"').nth(1)?.strip_suffix('s')?.parse().ok()
}

async fn read_body(mut response: Response) -> Result<String, RequestError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(transport_error)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_REPLY_BYTES {
            return Err(
                ModelErrorKind::Garbled.with(format!("more than {} MiB", MAX_REPLY_BYTES >> 20))
            );
        }
    }
    Ok(text::decode(&bytes).into_owned())
}

pub fn error_message(body: &Value) -> Option<&str> {
    ["/error/message", "/error", "/message", "/0/error/message"]
        .iter()
        .find_map(|pointer| body.pointer(pointer)?.as_str())
}

fn transport_error(error: reqwest::Error) -> RequestError {
    let kind = if error.is_timeout() && !error.is_connect() {
        ModelErrorKind::TimedOut
    } else {
        ModelErrorKind::Unreachable
    };
    kind.with(http::cause(error))
}

/// Providers disagree on status codes, so the body is searched too.
fn classify(status: StatusCode, body: &str) -> ModelErrorKind {
    let body = body.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status.as_u16() {
        402 => ModelErrorKind::NoQuota,
        _ if mentions(&["insufficient_quota", "credit balance", "api usage limits"]) => {
            ModelErrorKind::NoQuota
        }
        401 | 403 => ModelErrorKind::BadKey,
        404 => ModelErrorKind::UnknownModel,
        408 | 429 | 500.. => ModelErrorKind::Busy,
        300..=399 | 405 => ModelErrorKind::Garbled,
        _ if mentions(&[
            "context length",
            "context_length",
            "context size",
            "context window",
            "too long",
        ]) =>
        {
            ModelErrorKind::ContextTooSmall
        }
        _ if mentions(&["api key", "api_key"]) => ModelErrorKind::BadKey,
        _ if mentions(&[
            "model_not_found",
            "model not",
            "valid model",
            "unknown model",
            "does not exist",
        ]) =>
        {
            ModelErrorKind::UnknownModel
        }
        _ => ModelErrorKind::Rejected,
    }
}
