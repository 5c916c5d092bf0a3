//! `bugsleuth config`

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::output::print;
use crate::config::ConfigFile;
use crate::repo::snapshot::Snapshot;
use crate::util::text;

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
    ))?;
    let policy = file.config().policy();
    if policy.never_read.is_empty() {
        return Ok(());
    }
    let Some(repository) = repository_of(&path) else {
        return print("It is in no repository, so never_read was not compared with any files.");
    };
    for line in policy.idle_patterns(&Snapshot::from_folder(&repository)?) {
        print(&format!("Warning: {}.", text::one_line(&line)))?;
    }
    Ok(())
}

/// The file lies in a hidden folder at the top.
fn repository_of(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        return Some(path.into());
    }
    let path = path.canonicalize().ok()?;
    let folder = path.parent()?;
    let is_hidden = folder.file_name()?.to_string_lossy().starts_with('.');
    folder.parent().filter(|_| is_hidden).map(Into::into)
}
