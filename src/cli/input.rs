//! The repository and the report that a command works on.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::output::BadUsage;
use super::settings::DataArgs;
use crate::config::RepoConfig;
use crate::diagnosis::Policy;
use crate::index::Codebase;
use crate::investigate::LocalCode;
use crate::repo::snapshot::Snapshot;
use crate::report::Report;
use crate::util::progress::Progress;
use crate::util::text;

const MAX_REPORT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct RepoArgs {
    /// A work tree, a bare repository or a plain folder [default: .]
    #[arg(long, env = "BUGSLEUTH_REPO", value_name = "PATH")]
    pub repo: Option<PathBuf>,
    /// Read this branch, tag or commit instead of the files on disk
    #[arg(long, env = "BUGSLEUTH_REV")]
    pub rev: Option<String>,
    #[command(flatten)]
    pub data: DataArgs,
}

impl RepoArgs {
    pub fn code(&self, report: Option<&Path>) -> LocalCode {
        LocalCode {
            path: self.path().into(),
            revision: self.rev.clone(),
            report_file: report.map(Into::into),
        }
    }

    pub fn policy(&self) -> anyhow::Result<Policy> {
        Ok(RepoConfig::read(self.path())?.policy())
    }

    pub fn path(&self) -> &Path {
        self.repo.as_deref().unwrap_or(Path::new("."))
    }

    /// For the commands that only look: the files that the policy allows, and their cache folder.
    pub fn snapshot(&self, report: Option<&Path>) -> anyhow::Result<(Snapshot, PathBuf)> {
        let (mut snapshot, cache) = self.code(report).snapshot(&self.data.open()?)?;
        self.policy()?.hide_in(&mut snapshot);
        Ok((snapshot, cache))
    }

    pub fn codebase(&self, report: Option<&Path>) -> anyhow::Result<Codebase> {
        let (snapshot, cache) = self.snapshot(report)?;
        let progress = Progress::on_stderr();
        Ok(Codebase::open(snapshot, &cache, &progress).inspect(|_| progress.finish())?)
    }
}

/// Reads a report from a file, or from standard input for `-`.
pub fn read_report(path: &Path) -> anyhow::Result<Report> {
    let (name, text) = read_text(path)?;
    Report::parse(&text).context(name)
}

/// Gives the name for messages too.
pub fn read_text(path: &Path) -> anyhow::Result<(String, String)> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin {
        "standard input".into()
    } else {
        path.display().to_string()
    };
    let mut bytes = Vec::new();
    let mut read_from =
        |source: &mut dyn Read| source.take(MAX_REPORT_BYTES + 1).read_to_end(&mut bytes);
    let read = match is_stdin {
        true => read_from(&mut std::io::stdin()),
        false => std::fs::File::open(path).and_then(|mut file| read_from(&mut file)),
    };
    read.map_err(|error| {
        anyhow!("cannot read the report {name}: {error}; give a text file, or - for standard input")
    })?;
    ensure!(
        bytes.len() as u64 <= MAX_REPORT_BYTES,
        "the report {name} is larger than {} MiB; keep the part that shows the bug",
        MAX_REPORT_BYTES >> 20
    );
    let text = text::decode(&bytes);
    ensure!(
        !text.contains('\0'),
        "the report {name} is binary, or UTF-16 with no byte-order mark; save it as UTF-8 text"
    );
    Ok((name, text.into_owned()))
}

/// Asks a question that must be answered with yes. `unasked` is the error where there is no terminal.
pub fn confirm(question: &str, unasked: &str) -> anyhow::Result<()> {
    ensure!(std::io::stdin().is_terminal(), BadUsage(unasked.into()));
    anstream::eprint!("{question} [y/N] ");
    let answer = std::io::stdin()
        .lines()
        .next()
        .transpose()?
        .unwrap_or_default();
    ensure!(
        matches!(&*answer.trim().to_lowercase(), "y" | "yes"),
        "nothing was run"
    );
    Ok(())
}
