//! `bugsleuth map`

use std::path::PathBuf;

use serde_json::json;

use super::input::{RepoArgs, read_report};
use super::output::{Format, print, print_json};
use super::settings::MapArgs;
use crate::locate::locate;
use crate::map;
use crate::render::inert;
use crate::util::{text, tokens};

/// Print the repository map that the model gets: folders, key files and dependencies
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth map --repo ~/src/shop --map-tokens 1500 report.md")]
pub struct Args {
    /// A report to centre the map on: a file, or - for standard input
    report: Option<PathBuf>,
    #[command(flatten)]
    repo: RepoArgs,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    size: MapArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let report = args.report.as_deref().map(read_report).transpose()?;
    let codebase = args.repo.codebase(args.report.as_deref())?;
    let suspects = report.map(|report| locate(&codebase, &report));
    let map = map::render(&codebase, suspects.as_ref(), args.size.map_tokens).text;
    match args.format {
        Format::Text => print(&text::printable(&map)),
        Format::Markdown => print(&inert::block("text", &map)),
        Format::Json => print_json(
            &json!({"commit": codebase.snapshot().commit(), "tokens": tokens::estimate(&map), "map": map}),
        ),
    }
}
