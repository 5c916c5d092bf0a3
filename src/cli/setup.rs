//! `bugsleuth setup`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Html;
use axum::{Router, routing};
use maud::html;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::app_settings::CredentialsArgs;
use super::issue::GitHubArgs;
use super::settings::{DataArgs, given};
use super::{BadUsage, print};
use crate::credentials::Credentials;
use crate::github::{Api, manifest};
use crate::render::html;

/// Register the GitHub App with one click in a browser, and store its credentials
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth setup --url https://bugs.example.org --org my-team")]
pub struct Args {
    /// The address at which GitHub will reach `bugsleuth serve`
    #[arg(long, env = "BUGSLEUTH_PUBLIC_URL", value_name = "URL")]
    url: Option<String>,
    /// Register it for this organisation instead of your own account
    #[arg(long, value_name = "NAME")]
    org: Option<String>,
    /// The App's name, which must be free on GitHub [default: bugsleuth and a few random letters]
    #[arg(long)]
    name: Option<String>,
    /// Register another App although credentials are stored. The old file is kept beside the new
    #[arg(long)]
    replace: bool,
    /// Address of the page
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: String,
    #[command(flatten)]
    credentials: CredentialsArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    github: GitHubArgs,
}

struct Flow {
    api: Api,
    name: String,
    org: Option<String>,
    webhook: Option<Url>,
    file: PathBuf,
    /// Proves that the browser comes back from the registration that this page started.
    state: String,
    /// The App's name in addresses, once it is stored.
    slug: Mutex<Option<String>>,
    done: CancellationToken,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let api = args.github.api()?;
    let file = args.credentials.file(&args.data.open()?);
    ensure!(
        args.replace || !file.exists(),
        "{} already holds an App's credentials; `bugsleuth doctor` checks them, and --replace registers another App",
        file.display()
    );
    // GitHub hands the key out once, so a folder that cannot take it must show now.
    tempfile::tempfile_in(std::path::absolute(&file)?.parent().unwrap_or(&file))
        .with_context(|| format!("cannot write {}", file.display()))?;
    let address = given(&args.url).map(str::to_owned).or_else(ask_for_address);
    let webhook = address
        .map(|address| webhook_at(&address, api.hosts().web()))
        .transpose()?;
    let mut random = [0; 19];
    getrandom::fill(&mut random)?;
    let flow = Arc::new(Flow {
        name: args
            .name
            .unwrap_or_else(|| format!("bugsleuth-{}", hex::encode(&random[16..]))),
        org: given(&args.org).map(|org| org.trim_start_matches('@').into()),
        state: hex::encode(&random[..16]),
        slug: Mutex::default(),
        done: CancellationToken::new(),
        api,
        webhook,
        file,
    });
    let listener = tokio::net::TcpListener::bind(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    anstream::eprintln!(
        "Open this page in a browser: http://{}/",
        listener.local_addr()?
    );
    let router = Router::new()
        .route("/", routing::get(offer))
        .route("/done", routing::get(finish));
    axum::serve(listener, router.with_state(flow.clone()))
        .with_graceful_shutdown(flow.done.clone().cancelled_owned())
        .await?;

    let slug = flow.slug.lock().await.clone().unwrap_or_default();
    let inactive = if flow.webhook.is_none() {
        "Its webhook is off: give it your server's address in the App's settings.\n"
    } else {
        ""
    };
    print(&format!(
        "The App is registered, and its credentials are in {}.\n{inactive}Run `bugsleuth serve`, and install the App on your repositories:\n{}",
        flow.file.display(),
        flow.api.hosts().install_url(&slug)
    ))
}

fn ask_for_address() -> Option<String> {
    std::io::stdin().is_terminal().then_some(())?;
    anstream::eprint!("At which address will GitHub reach this server? (Enter to set it later) ");
    std::io::stdin()
        .lines()
        .next()?
        .ok()
        .filter(|line| !line.trim().is_empty())
}

fn webhook_at(address: &str, github: &Url) -> Result<Url, BadUsage> {
    let base = address
        .trim()
        .trim_end_matches('/')
        .trim_end_matches("/webhook");
    let scheme = if base.contains("://") { "" } else { "https://" };
    let refuse = |why: &str| {
        BadUsage(format!(
            "--url will not do, since {why}; give the server's public address, or a tunnel's"
        ))
    };
    let webhook = format!("{scheme}{base}/webhook")
        .parse()
        .map_err(|_| refuse("it is no address"))?;
    manifest::objection_to(&webhook, github)
        .filter(|why| !why.contains("placeholder"))
        .map_or(Ok(webhook), |why| Err(refuse(why)))
}

type Page = (StatusCode, Html<String>);

fn problem(status: StatusCode, text: &str) -> Page {
    let body =
        html! { h1 { "The App is not set up" } p { (text) } p { a href="/" { "Start again" } } };
    (status, Html(html::page("Setup", body)))
}

async fn offer(State(flow): State<Arc<Flow>>, headers: HeaderMap) -> Page {
    // The browser may come through a forwarded port. A site whose name has been pointed here must not read `state`.
    let own = headers
        .get(header::HOST)
        .and_then(|host| Url::parse(&format!("http://{}/done", host.to_str().ok()?)).ok());
    let Some(back) = own.filter(|url| url.domain().is_none_or(|name| name == "localhost")) else {
        return problem(
            StatusCode::FORBIDDEN,
            "Open this page as localhost or by its IP address.",
        );
    };
    let mut action = flow.api.hosts().new_app_url(flow.org.as_deref());
    action.query_pairs_mut().append_pair("state", &flow.state);
    let body = html! {
        h1 { "Set up bugsleuth" }
        p {
            "This registers the GitHub App " b { (flow.name) } " on " (flow.api.hosts().name()) " for "
            @match &flow.org { Some(org) => { "the organisation " b { (org) } }, None => "your own account" } ". It can:"
        }
        ul { li { "read the code of the repositories that you install it on" } li { "read their issues, and comment on them" } }
        @match &flow.webhook {
            Some(webhook) => p { "GitHub will send its events to " code { (webhook) } "." },
            None => p.bad { "No --url was given, so its webhook starts switched off." },
        }
        form method="post" action=(action) {
            input type="hidden" name="manifest" value=(manifest::for_server(&flow.name, flow.webhook.as_ref(), back.as_str()));
            button { "Register the App" }
        }
    };
    (StatusCode::OK, Html(html::page("Setup", body)))
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Return {
    code: String,
    state: String,
}

async fn finish(State(flow): State<Arc<Flow>>, Query(back): Query<Return>) -> Page {
    let mut slug = flow.slug.lock().await;
    if back.state != flow.state || slug.is_some() {
        return problem(
            StatusCode::FORBIDDEN,
            "This link does not belong to the setup that is running.",
        );
    }
    let registered = match flow.store(&back.code).await {
        Ok(registered) => slug.insert(registered),
        Err(error) => {
            tracing::error!("{error:#}");
            return problem(StatusCode::BAD_GATEWAY, &format!("{error:#}"));
        }
    };
    flow.done.cancel();
    let body = html! {
        h1 { "The App is registered" }
        p { "Its credentials are stored on the server. Two steps are left:" }
        ol {
            li { "Run " code { "bugsleuth serve" } "." }
            li { a href=(flow.api.hosts().install_url(registered)) { "Install the App on your repositories" } "." }
        }
        p { "Then label an issue " code { "bug" } "." }
    };
    (StatusCode::OK, Html(html::page("Setup", body)))
}

impl Flow {
    async fn store(&self, code: &str) -> anyhow::Result<String> {
        let app = self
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
            github_api_url: self.api.hosts().api_url(&[]).into(),
            github_url: self.api.hosts().web().to_string(),
        };
        credentials
            .write(&self.file)
            .with_context(|| format!("cannot write {}", self.file.display()))?;
        Ok(app.slug)
    }
}
