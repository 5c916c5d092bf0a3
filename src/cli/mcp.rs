//! `bugsleuth mcp`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::input::{RepoArgs, read_report};
use super::settings::{MapArgs, between};
use super::{BadUsage, block_on};
use crate::explore::mcp::{Browser, Guided, Server, Toolbox};
use crate::explore::{Limits, agent};
use crate::locate::locate;
use crate::progress::Progress;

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
    /// With a report: calls to any tool
    #[arg(long, env = "BUGSLEUTH_EXPLORE_CALLS", value_name = "N", default_value_t = 7, value_parser = between(1, 200))]
    explore_calls: usize,
    /// With a report: further calls, to read_file alone
    #[arg(long, env = "BUGSLEUTH_DEEP_DIVE_CALLS", value_name = "N", default_value_t = 5, value_parser = between(0, 200))]
    deep_dive_calls: usize,
    #[command(flatten)]
    map: MapArgs,
    /// The size of one tool result
    #[arg(long, env = "BUGSLEUTH_TOOL_RESULT_TOKENS", value_name = "N", default_value_t = 4000, value_parser = between(200, 50_000))]
    tool_result_tokens: usize,
    /// Only pass messages to and from the bugsleuth that started an agent
    #[arg(long, hide = true, value_name = "SOCKET")]
    connect: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if let Some(socket) = &args.connect {
        return agent::bridge(socket);
    }
    let limits = Limits {
        explore_calls: args.explore_calls,
        deep_dive_calls: args.deep_dive_calls,
        map_tokens: args.map.map_tokens,
        result_tokens: args.tool_result_tokens,
        // The client decides when to stop.
        time: Duration::MAX,
    };
    let Some(path) = args.report else {
        // A wrong --repo should fail now, and not in every answer.
        args.repo.snapshot(None)?;
        return serve(Browser::new(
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
    let suspects = locate(&codebase, &report);
    serve(Guided::new(
        codebase,
        &report,
        suspects,
        &limits,
        Progress::hidden(),
    ))
}

fn serve(toolbox: impl Toolbox) -> anyhow::Result<()> {
    block_on(Server::new(toolbox).talk(tokio::io::stdin(), tokio::io::stdout()))
        .context("no MCP client spoke on standard input; docs/agents.md shows how to set one up")
}
