//! The operator's pages. They only read, and exist only where a token is set.

mod overview;
mod run;

use std::sync::Arc;

use axum::extract::{Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::store::Store;

pub fn router(token: SecretString, store: Store, is_shadow: bool) -> Router {
    let overview = routing::get(move |store, paging| show_overview(store, paging, is_shadow));
    Router::new()
        .route("/admin", overview.clone())
        .route("/admin/", overview)
        .route("/admin/runs/{id}", routing::get(show_run))
        .route_layer(middleware::from_fn_with_state(Arc::new(token), guard))
        .with_state(store)
}

/// Takes the token as a bearer token, or as the password that a browser asks for.
async fn guard(State(token): State<Arc<SecretString>>, request: Request, next: Next) -> Response {
    let offered = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| match value.to_str().ok()?.split_once(' ')? {
            ("Bearer", token) => Some(token.to_owned()),
            ("Basic", pair) => Some(
                String::from_utf8(BASE64_STANDARD.decode(pair).ok()?)
                    .ok()?
                    .split_once(':')?
                    .1
                    .to_owned(),
            ),
            _ => None,
        });
    // The time that comparing digests takes tells nothing about the token.
    if offered
        .is_none_or(|offered| Sha256::digest(offered) != Sha256::digest(token.expose_secret()))
    {
        let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="bugsleuth""#)];
        return (
            StatusCode::UNAUTHORIZED,
            challenge,
            "Give any name, and BUGSLEUTH_ADMIN_TOKEN as the password.\n",
        )
            .into_response();
    }
    (
        [
            (header::CACHE_CONTROL, "no-store"),
            (header::X_FRAME_OPTIONS, "DENY"),
        ],
        next.run(request).await,
    )
        .into_response()
}

#[derive(serde::Deserialize)]
struct Paging {
    before: Option<i64>,
}

async fn show_overview(
    State(store): State<Store>,
    Query(paging): Query<Paging>,
    is_shadow: bool,
) -> Response {
    respond(
        overview::page(&store, paging.before, is_shadow)
            .await
            .map(Some),
    )
}

async fn show_run(State(store): State<Store>, Path(id): Path<i64>) -> Response {
    respond(run::page(&store, id).await)
}

fn respond(page: sqlx::Result<Option<String>>) -> Response {
    match page {
        Ok(Some(page)) => Html(page).into_response(),
        Ok(None) => (
            StatusCode::NOT_FOUND,
            "There is no such run. It may have expired.\n",
        )
            .into_response(),
        Err(error) => {
            tracing::error!("cannot read the database: {error}");
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "The database does not answer.\n",
            )
                .into_response()
        }
    }
}
