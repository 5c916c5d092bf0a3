//! `bugsleuth serve`

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{anyhow, ensure};
use tokio::net::TcpListener;

use super::output::{BadUsage, LogFormat};
use super::runtime::stop_signal;
use super::settings::{
    AppArgs, BotProofArgs, DataArgs, DatabaseArgs, LimitArgs, ModelArgs, SourceArgs, TriageArgs,
    given,
};
use crate::bot::Metrics;
use crate::bot::jobs::JobContext;
use crate::publish::Chat;
use crate::server::Server;
use crate::store::Store;
use crate::triage::memory::Memory;
use crate::triage::pipeline::{Pipeline, Polls};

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

    /// Turns on the operator's pages at /admin, with this as their password of 16 characters or more
    #[arg(
        long,
        env = "BUGSLEUTH_ADMIN_TOKEN",
        value_name = "TOKEN",
        hide_env_values = true
    )]
    admin_token: Option<String>,

    /// A chat's incoming hook, or any other address, to tell of results, failures, caps and crashes
    #[arg(
        long,
        env = "BUGSLEUTH_NOTIFY_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    notify_url: Option<String>,

    /// What is sent there is signed with this
    #[arg(
        long,
        env = "BUGSLEUTH_NOTIFY_SECRET",
        value_name = "SECRET",
        hide_env_values = true
    )]
    notify_secret: Option<String>,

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
    proof: BotProofArgs,

    #[command(flatten)]
    limits: LimitArgs,
    /// Also do what `triage --watch` does, with these files and folders or only with the stores
    #[arg(long, env = "BUGSLEUTH_WATCH", value_name = "PATH", num_args = 0.., value_parser = clap::builder::OsStringValueParser::new(), help_heading = "Triage")]
    watch: Option<Vec<OsString>>,
    #[command(flatten, next_help_heading = "Triage")]
    sources: SourceArgs,
    #[command(flatten, next_help_heading = "Triage")]
    triage: TriageArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server_settings = args
        .limits
        .server_settings(given(&args.admin_token), args.triage.every)?;
    let chat = chat(&args)?;
    let data = args.data.open()?;
    let access = args.app.load(&data)?;
    let mut investigator = args.model.investigator()?;
    investigator.prover = args.proof.for_server(data.root())?;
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
        investigator: investigator.into(),
        settings,
        metrics: Arc::new(Metrics::new()),
        disk_changed: Arc::default(),
    };
    start_watching(&args, &context)?;
    let server = Server {
        context: context.into(),
        webhook: access.webhook,
        settings: server_settings,
        chat,
    };
    server.serve(listener, stop).await;
    Ok(())
}

fn chat(args: &Args) -> Result<Option<Chat>, BadUsage> {
    let Some(url) = given(&args.notify_url) else {
        return Ok(None);
    };
    if !url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(BadUsage(
            "BUGSLEUTH_NOTIFY_URL must start with https:// or http://".into(),
        ));
    }
    let secret = given(&args.notify_secret).ok_or(BadUsage(
        "notices are signed, so set BUGSLEUTH_NOTIFY_SECRET too; `openssl rand -hex 32` makes one"
            .into(),
    ))?;
    Ok(Some(Chat {
        url: url.into(),
        secret: secret.into(),
    }))
}

fn start_watching(args: &Args, context: &JobContext) -> anyhow::Result<()> {
    // A blank variable is one that is not set.
    let Some(paths) = args
        .watch
        .as_ref()
        .filter(|paths| paths.iter().all(|path| !path.is_empty()))
    else {
        return Ok(());
    };
    let paths: Vec<_> = paths.iter().map(PathBuf::from).collect();
    ensure!(
        !paths.is_empty() || args.sources.has_feeds(),
        BadUsage("give --watch a folder, or set up a store or Sentry".into())
    );
    let watch = args.sources.earlier_watch(&paths, None);
    let sources = args.sources.open(paths)?;
    let polls = Polls {
        memory: Memory::Inbox(
            args.triage
                .inbox(context.store.clone(), sources.origins(), &watch),
        ),
        is_monitor: true,
        name: "serve".into(),
        sources,
        every: Some(args.triage.every),
        copy: None,
        earlier_state: Some(context.data.earlier_state(&watch)),
        show: None,
    };
    let pipeline = Pipeline {
        store: Some(context.store.clone()),
        filing: args
            .triage
            .filing(context.forge.clone(), context.settings.pace, false)
            .filter(|_| !context.settings.is_shadow),
        ..args
            .triage
            .pipeline(context.investigator.clone(), context.settings.caps)
    };
    let runtime = tokio::runtime::Handle::current();
    // Grouping takes seconds at a time, which would hold up deliveries on one of the runtime's threads.
    std::thread::spawn(move || {
        if let Err(error) = runtime.block_on(pipeline.run(polls)) {
            tracing::error!("the watch has stopped: {error:#}");
        }
    });
    Ok(())
}
