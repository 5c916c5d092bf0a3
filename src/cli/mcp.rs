//! `bugsleuth mcp`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::input::{RepoArgs, read_report};
use super::output::BadUsage;
use super::runtime::block_on;
use super::settings::FunnelArgs;
use crate::explore::mcp::{EditorTools, FunnelTools, Server, Toolbox};
use crate::explore::{Findings, agent};
use crate::history::Past;
use crate::locate::locate_across;
use crate::util::progress::Progress;

/// Serve the read-only tools to an editor or a coding agent, by MCP on standard input and output
#[derive(clap::Args)]
#[command(
    after_help = "Example, as the command of an MCP server:\n  bugsleuth mcp --repo ~/src/shop"
)]
pub struct Args {
    /// A report file. With one, `locate` gives it to the client and the calls are limited
    report: Option<PathBuf>,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    funnel: FunnelArgs,
    /// Only pass messages to and from the bugsleuth that started an agent
    #[arg(long, hide = true, value_name = "SOCKET")]
    connect: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if let Some(socket) = &args.connect {
        return agent::bridge(socket);
    }
    ensure!(
        args.repo.policy()?.use_model,
        "the repository's configuration has `use_model: false`, so its code is served to no model"
    );
    // The client decides when to stop.
    let limits = args.funnel.limits(Duration::MAX);
    let Some(path) = args.report else {
        // A wrong --repo should fail now, and not in every answer.
        args.repo.snapshot(None)?;
        return serve(EditorTools::new(
            Box::new(move || args.repo.snapshot(None)),
            &limits,
        ));
    };
    if path == Path::new("-") {
        let remedy = "standard input carries the protocol; give the report as a file";
        return Err(BadUsage(remedy.into()).into());
    }
    let report = read_report(&path)?;
    let codebase = Arc::new(args.repo.codebase(Some(&path))?);
    let releases = args.repo.code(None).releases(&report, &codebase);
    let suspects = locate_across(&codebase, &report, &releases);
    let past = Past::gather(&codebase, &report, &suspects, &releases).into();
    serve(FunnelTools::new(
        codebase,
        Findings {
            report,
            suspects,
            past,
        },
        &limits,
        Progress::hidden(),
    ))
}

fn serve(toolbox: impl Toolbox) -> anyhow::Result<()> {
    block_on(Server::new(toolbox).talk(tokio::io::stdin(), tokio::io::stdout()))
        .context("no MCP client spoke on standard input; docs/agents.md shows how to set one up")
}
