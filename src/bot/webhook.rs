//! The two routes. An answer's text shows in the App's list of recent deliveries.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Router, routing};

use super::{Bot, trigger};
use crate::github::event::{self, Delivery, Encoding};

pub fn router(bot: Arc<Bot>) -> Router {
    Router::new()
        .route("/webhook", routing::post(receive))
        .route("/healthz", routing::get("ok\n"))
        .layer(DefaultBodyLimit::max(event::MAX_DELIVERY_BYTES))
        .with_state(bot)
}

async fn receive(
    State(bot): State<Arc<Bot>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, String) {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let delivery = header("x-github-delivery");
    let answer = |status: StatusCode, text: &str| {
        if status == StatusCode::OK {
            tracing::debug!(delivery, "{text}");
        } else {
            tracing::info!(delivery, status = status.as_u16(), "{text}");
        }
        (status, format!("{text}\n"))
    };

    let signature = header("x-hub-signature-256").unwrap_or_default();
    if !event::is_signed(&bot.webhook_secret, signature, &body) {
        let text = "bad or missing signature: the App's webhook secret must equal BUGSLEUTH_WEBHOOK_SECRET";
        return answer(StatusCode::UNAUTHORIZED, text);
    }
    let Some(name) = header("x-github-event") else {
        return answer(
            StatusCode::BAD_REQUEST,
            "the X-GitHub-Event header is missing",
        );
    };
    let encoding = match header("content-type") {
        Some(kind) if kind.starts_with("application/x-www-form-urlencoded") => Encoding::Form,
        _ => Encoding::Json,
    };
    let event = match event::parse(name, encoding, &body) {
        Ok(Some(Delivery::OnIssue(event))) => event,
        Ok(Some(Delivery::Installed(installed))) => {
            bot.warmer.offer(installed);
            return answer(StatusCode::OK, "noted");
        }
        Ok(None) => return answer(StatusCode::OK, "ignored: bugsleuth does not use this event"),
        Err(error) => {
            return answer(
                StatusCode::BAD_REQUEST,
                &format!("malformed payload: {error}"),
            );
        }
    };
    let request = match trigger::request(event) {
        Ok(request) => request,
        Err(reason) => return answer(StatusCode::OK, &format!("ignored: {reason}")),
    };
    if let Err(error) = bot.store.enqueue(delivery, &request).await {
        tracing::error!(delivery, "cannot store the job: {error}");
        return answer(
            StatusCode::SERVICE_UNAVAILABLE,
            "not stored: see the log, then redeliver",
        );
    }
    bot.queue_changed.notify_waiters();
    answer(StatusCode::ACCEPTED, "stored")
}
