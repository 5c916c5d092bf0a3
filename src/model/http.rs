//! One JSON request to a model server, bounded in time and size, and retried where that can help.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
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
    let (error, body) = if status.is_success() {
        let json =
            json.map_err(|error| ModelErrorKind::Garbled.with(format!("broken JSON: {error}")))?;
        let Some((meant, failure)) = failure_in(&json) else {
            return Ok(json);
        };
        // The failure alone is searched, since the part of a reply beside it may say anything.
        let body = failure.to_string();
        let message = describe(&failure).unwrap_or_else(|| body.clone());
        let detail = format!("error {meant} inside HTTP {}: {message}", status.as_u16());
        (classify(meant, &body).with(detail), body)
    } else {
        let message = json.as_ref().ok().and_then(describe);
        let detail = format!(
            "HTTP {}: {}",
            status.as_u16(),
            message.as_ref().unwrap_or(&body)
        );
        (classify(status.as_u16(), &body).with(detail), body)
    };
    let delay = delay.or_else(|| delay_in(&body));
    Err(RequestError {
        retry_after: delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        ..error
    })
}

/// A server that fails after it has sent its status says so in the body. Gives the status that it
/// would have sent, and the body that would have come with that.
fn failure_in(response: &Value) -> Option<(u16, Value)> {
    let is_told = |error: &&Value| {
        status_of(error).is_some()
            || error["message"]
                .as_str()
                .is_some_and(|text| !text.is_empty())
    };
    let error = ["/error", "/choices/0/error", "/0/error"]
        .iter()
        .find_map(|pointer| response.pointer(pointer).filter(is_told));
    let has_failed =
        response["choices"][0]["finish_reason"] == "error" || response["status"] == "failed";
    let error = error
        .cloned()
        .or_else(|| has_failed.then(|| json!({"message": "the reply broke off"})))?;
    Some((status_of(&error).unwrap_or(502), json!({"error": error})))
}

/// OpenRouter gives the status as a number, and OpenAI and Anthropic give a name for it.
fn status_of(error: &Value) -> Option<u16> {
    ["code", "type"].iter().find_map(|field| {
        let status = match &error[field] {
            Value::String(name) => match name.as_str() {
                "invalid_request_error" | "invalid_prompt" | "context_length_exceeded" => 400,
                "authentication_error" | "invalid_api_key" => 401,
                "billing_error" | "insufficient_quota" => 402,
                "permission_error" => 403,
                "not_found_error" | "model_not_found" => 404,
                "request_too_large" => 413,
                "rate_limit_error" | "rate_limit_exceeded" => 429,
                "api_error" | "server_error" => 500,
                "timeout_error" => 504,
                "overloaded_error" => 529,
                digits => digits.parse().ok()?,
            },
            number => number.as_u64()?.try_into().ok()?,
        };
        (400..600).contains(&status).then_some(status)
    })
}

/// OpenRouter's own message says only that a provider failed, and has that provider's beside it.
fn describe(body: &Value) -> Option<String> {
    let message = error_message(body)?;
    Some(match body["error"]["metadata"]["raw"].as_str() {
        Some(cause) => format!("{message}: {cause}"),
        None => message.into(),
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
fn classify(status: u16, body: &str) -> ModelErrorKind {
    let body = body.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        402 => ModelErrorKind::NoQuota,
        _ if mentions(&["insufficient_quota", "credit balance", "api usage limits"]) => {
            ModelErrorKind::NoQuota
        }
        403 if mentions(&["moderation", "flagged", "guardrail"]) => ModelErrorKind::Refused,
        401 | 403 => ModelErrorKind::BadKey,
        404 => ModelErrorKind::UnknownModel,
        408 | 429 | 500.. => ModelErrorKind::Busy,
        300..=399 | 405 => ModelErrorKind::Garbled,
        _ if mentions(&[
            "context length",
            "context_length",
            "context size",
            "context window",
            "prompt is too long",
            "prompt too long",
            "input is too long",
            "maximum prompt length",
            "input token count",
            "reduce the length of the messages",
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
