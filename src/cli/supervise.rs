//! `bugsleuth supervise`, which bugsleuth itself starts to run an agent.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::explore::agent;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    folder: PathBuf,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    std::process::exit(agent::supervise(&args.folder, &args.command)?)
}
