//! `bugsleuth config`

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::output::print;
use super::settings::{DataArgs, ProofArgs};
use crate::config::ConfigFile;
use crate::investigate::{Code, LocalCode};
use crate::render;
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
        /// Also run its `test:` block in a sandbox, on this test file or on one that is found
        #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
        try_test: Option<Option<String>>,
        #[command(flatten)]
        data: DataArgs,
        #[command(flatten)]
        proof: ProofArgs,
    },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Command::Check {
        path,
        try_test,
        data,
        proof,
    } = args.command;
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
    let repository = repository_of(&path);
    match &repository {
        _ if policy.never_read.is_empty() => {}
        None => print("It is in no repository, so never_read was not compared with any files.")?,
        Some(repository) => {
            for line in policy.idle_patterns(&Snapshot::from_folder(repository)?) {
                print(&format!("Warning: {}.", text::one_line(&line)))?;
            }
        }
    }
    let Some(test_file) = try_test else {
        return Ok(());
    };
    let plan = file
        .config()
        .test()
        .context("it has no `test:` block to try")?;
    let data = data.open()?;
    let local = LocalCode {
        path: repository.context("it is in no repository, so there is no test to try")?,
        revision: None,
        report_file: None,
    };
    let prover = proof.for_plan(plan.clone(), data.root())?;
    let code = Code::local(local, &data);
    let tried = code
        .try_plan(&prover, &policy, &plan, test_file.as_deref())
        .await?;
    let passed = render::trial(&tried).map_err(anyhow::Error::msg)?;
    print(&format!("In the sandbox, {passed}."))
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
