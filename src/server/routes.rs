//! The routes that anyone can reach.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Router, routing};
use tokio_util::sync::CancellationToken;

use super::connections::MAX_BODY_BYTES;
use super::webhook::{self, Receiver};

pub fn router(receiver: Arc<Receiver>, stopping: CancellationToken) -> Router {
    Router::new()
        .route("/webhook", routing::post(webhook::receive))
        .route("/healthz", routing::get("ok\n"))
        .route("/readyz", routing::get(|state| readiness(state, stopping)))
        .route("/metrics", routing::get(metrics))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(receiver)
}

async fn readiness(
    State(receiver): State<Arc<Receiver>>,
    stopping: CancellationToken,
) -> (StatusCode, &'static str) {
    if stopping.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if receiver.intake.is_ready(&receiver.store).await {
        (StatusCode::OK, "ready\n")
    } else {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "the database takes no jobs\n",
        )
    }
}

async fn metrics(State(receiver): State<Arc<Receiver>>) -> impl IntoResponse {
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let depth = receiver.store.depth().await.ok();
    (
        [(header::CONTENT_TYPE, kind)],
        receiver.metrics.encode(depth),
    )
}
