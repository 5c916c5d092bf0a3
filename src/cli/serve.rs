//! `bugsleuth serve`

use std::sync::Arc;

use anyhow::anyhow;
use tokio::net::TcpListener;

use super::output::LogFormat;
use super::settings::{AppArgs, DataArgs, DatabaseArgs, LimitArgs, ModelArgs, given};
use crate::bot::Metrics;
use crate::bot::jobs::JobContext;
use crate::server::Server;
use crate::store::Store;

#[derive(clap::Args)]
#[command(
    after_help = "Example, after `bugsleuth setup`:\n  bugsleuth serve --listen 0.0.0.0:3000"
)]
pub struct Args {
    /// Address of POST /webhook and of the routes for monitoring
    #[arg(
        long,
        env = "BUGSLEUTH_LISTEN",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:3000"
    )]
    listen: String,

    /// Turns on the operator's pages at /admin, with this as their password
    #[arg(
        long,
        env = "BUGSLEUTH_ADMIN_TOKEN",
        value_name = "TOKEN",
        hide_env_values = true
    )]
    admin_token: Option<String>,

    /// `json` writes one object a line
    #[arg(
        long,
        env = "BUGSLEUTH_LOG_FORMAT",
        value_enum,
        ignore_case = true,
        default_value = "text"
    )]
    pub log_format: LogFormat,

    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,

    #[command(flatten)]
    app: AppArgs,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let data = args.data.open()?;
    let access = args.app.load(&data)?;
    let mut investigator = args.model.investigator()?;
    let settings = args.limits.bot_settings(&investigator)?;
    let secrets: Vec<_> = access
        .key_file
        .as_deref()
        .into_iter()
        .chain([data.root()])
        .collect();
    args.model.agent.secure(&mut investigator, &secrets).await?;
    let listener = TcpListener::bind(&args.listen).await.map_err(|error| {
        anyhow!(
            "cannot listen on {} ({error}): set BUGSLEUTH_LISTEN to a free HOST:PORT",
            args.listen
        )
    })?;
    let store = Store::open_to_serve(&args.database.address(&data)?).await?;
    store.tie_to(access.forge.name()).await?;
    let stop = stop_signal()?;

    tracing::info!("listening on http://{}", listener.local_addr()?);
    let context = JobContext {
        forge: access.forge,
        store,
        data,
        investigator,
        settings,
        metrics: Arc::new(Metrics::new()),
        disk_changed: Arc::default(),
    };
    let server = Server {
        context: context.into(),
        webhook: access.webhook,
        settings: args.limits.server_settings(given(&args.admin_token)),
    };
    server.serve(listener, stop).await;
    Ok(())
}

/// A container's first process ignores any signal that it does not handle.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    Ok(async || drop(tokio::signal::ctrl_c().await))
}
