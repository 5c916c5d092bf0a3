//! Who may see the pages, and which requests may change anything.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::util::signature;

pub struct Guard {
    token: SecretString,
    /// A browser sends the password with any site's request, but only our own forms hold this.
    /// It comes from the token, so all replicas agree on it.
    pub form_token: String,
}

impl Guard {
    pub fn new(token: SecretString) -> Self {
        let form_token = BASE64_URL_SAFE_NO_PAD.encode(signature::sign(&token, b"forms"));
        Self { token, form_token }
    }

    pub fn is_our_form(&self, headers: &HeaderMap, offered: &str) -> bool {
        headers
            .get("sec-fetch-site")
            .is_none_or(|site| site == "same-origin")
            && are_equal(offered, &self.form_token)
    }
}

/// The time that comparing digests takes tells nothing about the secret.
fn are_equal(offered: &str, secret: &str) -> bool {
    Sha256::digest(offered) == Sha256::digest(secret)
}

/// As a bearer token, or as the password that a browser asks for.
fn offered_token(headers: &HeaderMap) -> Option<String> {
    match headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?
    {
        ("Bearer", token) => Some(token.into()),
        ("Basic", pair) => Some(
            String::from_utf8(BASE64_STANDARD.decode(pair).ok()?)
                .ok()?
                .split_once(':')?
                .1
                .into(),
        ),
        _ => None,
    }
}

pub async fn require_token(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    if !offered_token(request.headers())
        .is_some_and(|offered| are_equal(&offered, guard.token.expose_secret()))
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
