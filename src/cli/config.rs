//! `bugsleuth config`

use std::path::PathBuf;

use anyhow::Context;

use super::output::print;
use crate::config::ConfigFile;

/// Work with a repository's bugsleuth.yml
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth config check .github/bugsleuth.yml")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say whether the file has a mistake, and on which line
    Check {
        /// The file, or the repository that holds it
        #[arg(default_value = ".")]
        path: PathBuf,
    },
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Command::Check { path } = args.command;
    let shown = path.display().to_string();
    let (name, file) = if path.is_dir() {
        ConfigFile::find_in(&path)?.with_context(|| {
            format!("{shown} has no bugsleuth.yml in .github, .gitea or .forgejo; name the file to check")
        })?
    } else {
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {shown}"))?;
        (shown.clone(), ConfigFile::parse(&shown, Some(&bytes))?)
    };
    let keys: Vec<_> = file.keys().collect();
    print(&format!(
        "{name} is valid, and sets {}.",
        if keys.is_empty() {
            "nothing".into()
        } else {
            keys.join(", ")
        }
    ))
}
