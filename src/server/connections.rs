//! Accepting connections and reading requests, before anyone is known to be who they say.
//!
//! Time, connections and memory are all bounded. Where there is no room, the oldest client makes
//! way for the newest: an honest request arrives in moments, so the old ones are those that stall.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::budget::Budget;

/// For the headers, and again for the body. GitHub itself gives up after ten seconds.
const READ_TIMEOUT: Duration = Duration::from_secs(15);
/// Half of the usual limit on open files, since git and the database need theirs.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// GitHub sends nothing larger.
pub const MAX_BODY_BYTES: usize = 25 * 1024 * 1024;
const MAX_BYTES_OF_ALL_BODIES: usize = 64 * 1024 * 1024;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Serves until `closing` is cancelled, and then until the requests under way are answered.
pub async fn serve(listener: TcpListener, router: Router, closing: CancellationToken) {
    let connections = Budget::new(MAX_CONNECTIONS);
    let bodies = Budget::new(MAX_BYTES_OF_ALL_BODIES);
    let graceful = GracefulShutdown::new();
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            }
        };
        let share = Arc::new(connections.share());
        share.set(1);
        let evicted = share.evicted().clone();
        let (router, bodies) = (router.clone(), bodies.clone());
        let service = service_fn(move |request| {
            // A proxy's connection is old and yet in use.
            share.renew();
            answer(request, router.clone(), bodies.clone())
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(READ_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(evicted.run_until_cancelled_owned(graceful.watch(connection)));
    }
    graceful.shutdown().await;
}

async fn answer(
    request: Request<Incoming>,
    router: Router,
    bodies: Budget,
) -> Result<Response, Infallible> {
    let (head, body) = request.into_parts();
    let body = tokio::time::timeout(READ_TIMEOUT, read(body, &bodies)).await;
    match body.unwrap_or(Err(StatusCode::REQUEST_TIMEOUT)) {
        Ok(body) => {
            let request = Request::from_parts(head, Body::from(body));
            TowerToHyperService::new(router).call(request).await
        }
        Err(status) => {
            let close = [(header::CONNECTION, "close")];
            Ok((status, close, format!("{status}\n")).into_response())
        }
    }
}

async fn read(mut body: Incoming, bodies: &Budget) -> Result<Vec<u8>, StatusCode> {
    let share = bodies.share();
    let mut bytes = Vec::new();
    loop {
        let frame = share.evicted().run_until_cancelled(body.frame()).await;
        let Some(frame) = frame.ok_or(StatusCode::SERVICE_UNAVAILABLE)? else {
            return Ok(bytes);
        };
        // Not 400, after which a delivery that was cut off would not be asked for again.
        let frame = frame.map_err(|_| StatusCode::REQUEST_TIMEOUT)?;
        let chunk = frame.into_data().unwrap_or_default();
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        bytes.extend_from_slice(&chunk);
        share.set(bytes.capacity());
    }
}
