//! The local page of `bugsleuth setup`, from which a browser registers the GitHub App.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Html;
use axum::{Router, routing};
use maud::html;
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::forge::github::{Api, Credentials, manifest};
use crate::render::html;

/// The App that is to be registered.
pub struct NewApp {
    pub api: Api,
    /// With none, it gets a random one.
    pub name: Option<String>,
    pub org: Option<String>,
    pub webhook: Option<Url>,
    /// Where its credentials go.
    pub file: PathBuf,
}

struct Setup {
    app: NewApp,
    name: String,
    /// Proves that the browser comes back from the registration that this page started.
    state: String,
    /// The App's name in addresses, once it is stored.
    slug: Mutex<Option<String>>,
    done: CancellationToken,
}

/// Serves until the App's credentials are stored, and returns the address that installs it.
pub async fn register(app: NewApp, listener: TcpListener) -> anyhow::Result<Url> {
    let mut random = [0; 19];
    getrandom::fill(&mut random)?;
    let setup = Arc::new(Setup {
        name: app
            .name
            .clone()
            .unwrap_or_else(|| format!("bugsleuth-{}", hex::encode(&random[16..]))),
        state: hex::encode(&random[..16]),
        slug: Mutex::default(),
        done: CancellationToken::new(),
        app,
    });
    let router = Router::new()
        .route("/", routing::get(offer))
        .route("/done", routing::get(finish));
    axum::serve(listener, router.with_state(setup.clone()))
        .with_graceful_shutdown(setup.done.clone().cancelled_owned())
        .await?;
    let slug = setup.slug.lock().await.clone().unwrap_or_default();
    Ok(setup.app.api.hosts().install_url(&slug))
}

type Page = (StatusCode, Html<String>);

fn error_page(status: StatusCode, text: &str) -> Page {
    let body =
        html! { h1 { "The App is not set up" } p { (text) } p { a href="/" { "Start again" } } };
    (status, Html(html::page("Setup", body)))
}

async fn offer(State(setup): State<Arc<Setup>>, headers: HeaderMap) -> Page {
    // The browser may come through a forwarded port. A site whose name has been pointed here must not read `state`.
    let own = headers
        .get(header::HOST)
        .and_then(|host| Url::parse(&format!("http://{}/done", host.to_str().ok()?)).ok());
    let Some(back) = own.filter(|url| url.domain().is_none_or(|name| name == "localhost")) else {
        return error_page(
            StatusCode::FORBIDDEN,
            "Open this page as localhost or by its IP address.",
        );
    };
    let mut action = setup.app.api.hosts().new_app_url(setup.app.org.as_deref());
    action.query_pairs_mut().append_pair("state", &setup.state);
    let body = html! {
        h1 { "Set up bugsleuth" }
        p {
            "This registers the GitHub App " b { (setup.name) } " on " (setup.app.api.hosts().name()) " for "
            @match &setup.app.org { Some(org) => { "the organisation " b { (org) } }, None => "your own account" } ". It can:"
        }
        ul { li { "read the code of the repositories that you install it on" } li { "read their issues, and comment on them" } }
        @match &setup.app.webhook {
            Some(webhook) => p { "GitHub will send its events to " code { (webhook) } "." },
            None => p.bad { "No --url was given, so its webhook starts switched off." },
        }
        form method="post" action=(action) {
            input type="hidden" name="manifest" value=(manifest::for_server(&setup.name, setup.app.webhook.as_ref(), back.as_str()));
            button { "Register the App" }
        }
    };
    (StatusCode::OK, Html(html::page("Setup", body)))
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Redirect {
    code: String,
    state: String,
}

async fn finish(State(setup): State<Arc<Setup>>, Query(back): Query<Redirect>) -> Page {
    let mut slug = setup.slug.lock().await;
    if back.state != setup.state || slug.is_some() {
        return error_page(
            StatusCode::FORBIDDEN,
            "This link does not belong to the setup that is running.",
        );
    }
    let registered = match setup.store(&back.code).await {
        Ok(registered) => slug.insert(registered),
        Err(error) => {
            tracing::error!("{error:#}");
            return error_page(StatusCode::BAD_GATEWAY, &format!("{error:#}"));
        }
    };
    setup.done.cancel();
    let body = html! {
        h1 { "The App is registered" }
        p { "Its credentials are stored on the server. Two steps are left:" }
        ol {
            li { "Run " code { "bugsleuth serve" } "." }
            li { a href=(setup.app.api.hosts().install_url(registered)) { "Install the App on your repositories" } "." }
        }
        p { "Then label an issue " code { "bug" } "." }
    };
    (StatusCode::OK, Html(html::page("Setup", body)))
}

impl Setup {
    async fn store(&self, code: &str) -> anyhow::Result<String> {
        let app = self
            .app
            .api
            .register(code)
            .await
            .context("GitHub did not hand over the credentials")?;
        if app.webhook_secret.is_none() {
            tracing::warn!(
                "GitHub made no webhook secret: set one in the App's settings and in BUGSLEUTH_WEBHOOK_SECRET"
            );
        }
        // With an empty secret anyone could sign a delivery.
        let mut unguessable = [0; 32];
        getrandom::fill(&mut unguessable)?;
        let credentials = Credentials {
            app_id: app.id.to_string(),
            private_key: app.pem,
            webhook_secret: app
                .webhook_secret
                .filter(|secret| !secret.is_empty())
                .unwrap_or_else(|| hex::encode(unguessable)),
            github_api_url: self.app.api.hosts().api_url(&[]).into(),
            github_url: self.app.api.hosts().web().to_string(),
        };
        credentials
            .write(&self.app.file)
            .with_context(|| format!("cannot write {}", self.app.file.display()))?;
        Ok(app.slug)
    }
}
