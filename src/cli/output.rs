//! What a command prints, and in which format.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;

use crate::diagnosis::Record;
use crate::util::file;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "terminal")]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

/// Arguments that are each valid but do not go together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadUsage(pub String);

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(output: &str) -> anyhow::Result<()> {
    unless_unread(writeln!(anstream::stdout().lock(), "{}", output.trim_end()))
}

/// For a text whose every byte counts.
pub fn print_exactly(output: &str) -> anyhow::Result<()> {
    unless_unread(io::stdout().lock().write_all(output.as_bytes()))
}

fn unless_unread(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    // JSON leaves DEL as it is, and the stream that strips colours would drop it.
    print(&serde_json::to_string_pretty(value)?.replace('\u{7f}', r"\u007f"))
}

#[derive(clap::Args)]
pub struct SaveArgs {
    /// Save each run's whole record here, one JSON object a line
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

impl SaveArgs {
    pub fn is_asked(&self) -> bool {
        self.save.is_some()
    }

    /// For a command to call before it pays for anything.
    pub fn check(&self) -> anyhow::Result<()> {
        self.save.as_deref().map_or(Ok(()), file::check_writable)
    }

    pub fn write<'a>(&self, records: impl IntoIterator<Item = &'a Record>) -> anyhow::Result<()> {
        let Some(path) = &self.save else {
            return Ok(());
        };
        let lines: String = records
            .into_iter()
            .map(|record| record.to_json() + "\n")
            .collect();
        file::replace(path, lines)
    }
}
