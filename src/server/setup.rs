//! The local page of `bugsleuth setup`, from which a browser registers the GitHub App.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing};
use backon::{ExponentialBuilder, Retryable};
use maud::{Markup, html};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};
use url::Url;

use crate::forge::ForgeError;
use crate::forge::github::{Api, Credentials, manifest};
use crate::render::html;

/// How often an open tab asks whether the App has been registered elsewhere.
pub const REFRESH: Duration = Duration::from_secs(4);
const START_AGAIN: (&str, &str) = ("Start again", "/");

/// The App that is to be registered.
pub struct NewApp {
    pub api: Api,
    /// With none, it gets a random one.
    pub name: Option<String>,
    pub org: Option<String>,
    pub webhook: Option<Url>,
    pub opens_pull_requests: bool,
    /// Where its credentials go.
    pub file: PathBuf,
    /// Whether they may take the place of others there.
    pub replace: bool,
}

#[derive(Clone)]
pub struct StoredApp {
    /// Not the file that was asked for, if another App's credentials have come there meanwhile.
    pub file: PathBuf,
    pub install_url: Url,
}

/// GitHub hands the key out once, so each step is kept until the next has succeeded.
enum Progress {
    Offered,
    /// GitHub has made the App, and this code is yet to be exchanged for its key.
    Made {
        code: String,
    },
    Fetched {
        slug: String,
        credentials: Credentials,
    },
    Stored(StoredApp),
}

struct Setup {
    app: NewApp,
    name: String,
    /// Proves that the browser comes back from the registration that this page started.
    state: String,
    progress: Mutex<Progress>,
    stored: mpsc::UnboundedSender<StoredApp>,
}

/// Returns once the App's credentials are stored. The pages are served until the process ends.
pub async fn register(app: NewApp, listener: TcpListener) -> anyhow::Result<StoredApp> {
    let (stored, mut done) = mpsc::unbounded_channel();
    let mut random = [0; 19];
    getrandom::fill(&mut random)?;
    let setup = Arc::new(Setup {
        name: app
            .name
            .clone()
            .unwrap_or_else(|| format!("bugsleuth-{}", hex::encode(&random[16..]))),
        state: hex::encode(&random[..16]),
        progress: Mutex::new(Progress::Offered),
        stored,
        app,
    });
    let router = Router::new()
        .route("/", routing::get(offer))
        .route("/done", routing::get(finish));
    tokio::spawn(axum::serve(listener, router.with_state(setup)).into_future());
    done.recv().await.context("the page's server has stopped")
}

fn page(status: StatusCode, body: Markup) -> Response {
    (status, Html(html::page("Setup", body))).into_response()
}

/// `next` is a link's text and address.
fn error_page(status: StatusCode, text: &str, next: (&str, &str)) -> Response {
    page(
        status,
        html! { h1 { "The App is not set up" } p { (text) } p { a href=(next.1) { (next.0) } } },
    )
}

async fn offer(State(setup): State<Arc<Setup>>, headers: HeaderMap) -> Response {
    // The browser may come through a forwarded port. A site whose name has been pointed here must not read `state`.
    let own = headers
        .get(header::HOST)
        .and_then(|host| Url::parse(&format!("http://{}/done", host.to_str().ok()?)).ok());
    let Some(back) = own.filter(|url| url.domain().is_none_or(|name| name == "localhost")) else {
        return error_page(
            StatusCode::FORBIDDEN,
            "Open this page as localhost or by its IP address.",
            START_AGAIN,
        );
    };
    if !matches!(*setup.progress.lock().await, Progress::Offered) {
        return go_on(setup, None).await;
    }
    let mut action = setup.app.api.hosts().new_app_url(setup.app.org.as_deref());
    action.query_pairs_mut().append_pair("state", &setup.state);
    let mut manifest = manifest::for_server(&setup.name, setup.app.webhook.as_ref(), back.as_str());
    if setup.app.opens_pull_requests {
        manifest = manifest::allow_pull_requests(manifest);
    }
    let body = html! {
        h1 { "Set up bugsleuth" }
        p {
            "This registers the GitHub App " b { (setup.name) } " on " (setup.app.api.hosts().site().host()) " for "
            @match &setup.app.org { Some(org) => { "the organisation " b { (org) } }, None => "your own account" } ". It can:"
        }
        ul { li { "read the code of the repositories that you install it on" } li { "read their issues, and comment on them" } @if setup.app.opens_pull_requests { li { "push branches and open pull requests, when a maintainer asks" } } }
        @match &setup.app.webhook {
            Some(webhook) => p { "GitHub will send its events to " code { (webhook) } "." },
            None => p.bad { "No --url was given, so its webhook starts switched off." },
        }
        form method="post" action=(action) {
            input type="hidden" name="manifest" value=(manifest);
            button { "Register the App" }
        }
    };
    // A second tab must not go on offering what the first has done.
    let refresh = [(header::REFRESH, REFRESH.as_secs())];
    (refresh, page(StatusCode::OK, body)).into_response()
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Redirect {
    code: String,
    state: String,
}

async fn finish(State(setup): State<Arc<Setup>>, Query(back): Query<Redirect>) -> Response {
    if back.state != setup.state {
        let text = "This link does not belong to the setup that is running.";
        return error_page(StatusCode::FORBIDDEN, text, START_AGAIN);
    }
    go_on(setup, Some(back.code)).await
}

/// In a task of its own, since a request's work is dropped when the browser hangs up.
async fn go_on(setup: Arc<Setup>, code: Option<String>) -> Response {
    let task = tokio::spawn(async move {
        let mut progress = setup.progress.lock().await;
        if let (Progress::Offered | Progress::Made { .. }, Some(code)) = (&*progress, code) {
            *progress = Progress::Made { code };
        }
        match setup.advance(&mut progress).await {
            Ok(app) => stored_page(&app, &setup.app.file),
            Err(error) => {
                tracing::error!("{error:#}");
                let next = match *progress {
                    Progress::Offered => START_AGAIN,
                    _ => ("Try again with the App that GitHub has made", "/"),
                };
                error_page(StatusCode::BAD_GATEWAY, &format!("{error:#}"), next)
            }
        }
    });
    task.await
        .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn stored_page(app: &StoredApp, wanted: &Path) -> Response {
    let body = html! {
        h1 { "The App is registered" }
        @if app.file != wanted {
            p.bad { "Another App's credentials were stored first, and stay in use. The terminal says where these are." }
        }
        p { "Its credentials are stored on the server. Two steps are left:" }
        ol {
            li { "Run " code { "bugsleuth serve" } "." }
            li { a href=(app.install_url) { "Install the App on your repositories" } "." }
        }
        p { "Then label an issue " code { "bug" } "." }
    };
    page(StatusCode::OK, body)
}

impl Setup {
    /// Takes the steps that are left.
    async fn advance(&self, progress: &mut Progress) -> anyhow::Result<StoredApp> {
        loop {
            *progress = match &*progress {
                Progress::Offered => bail!("GitHub has not sent a code"),
                Progress::Made { code } => {
                    let registered = (|| self.app.api.register(code))
                        .retry(ExponentialBuilder::default())
                        .when(ForgeError::is_transient)
                        .await;
                    if registered
                        .as_ref()
                        .is_err_and(|error| !error.is_transient())
                    {
                        *progress = Progress::Offered;
                    }
                    let app = registered.context("GitHub did not hand over the credentials")?;
                    Progress::Fetched {
                        slug: app.slug.clone(),
                        credentials: self.credentials_of(app)?,
                    }
                }
                Progress::Fetched { slug, credentials } => {
                    let NewApp {
                        file, replace, api, ..
                    } = &self.app;
                    let app = StoredApp {
                        file: credentials
                            .write(file, *replace)
                            .with_context(|| format!("cannot write {}", file.display()))?,
                        install_url: api.hosts().install_url(slug),
                    };
                    self.stored.send(app.clone()).ok();
                    Progress::Stored(app)
                }
                Progress::Stored(app) => return Ok(app.clone()),
            };
        }
    }

    fn credentials_of(&self, app: manifest::Registered) -> anyhow::Result<Credentials> {
        if app.webhook_secret.is_none() {
            tracing::warn!(
                "GitHub made no webhook secret: set one in the App's settings and in BUGSLEUTH_WEBHOOK_SECRET"
            );
        }
        // With an empty secret anyone could sign a delivery.
        let mut unguessable = [0; 32];
        getrandom::fill(&mut unguessable)?;
        Ok(Credentials {
            app_id: app.id.to_string(),
            private_key: app.pem,
            webhook_secret: app
                .webhook_secret
                .filter(|secret| !secret.is_empty())
                .unwrap_or_else(|| hex::encode(unguessable)),
            github_api_url: self.app.api.hosts().api_url(&[]).into(),
            github_url: self.app.api.hosts().web().to_string(),
        })
    }
}
