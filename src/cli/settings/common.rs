//! The data folder, and the ways in which values are written.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};

use crate::util::data_dir::DataDir;

#[derive(clap::Args)]
pub struct DataArgs {
    /// Where mirrors, caches and the database are kept [default: the platform's data folder]
    #[arg(long, env = "BUGSLEUTH_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl DataArgs {
    pub fn open(&self) -> anyhow::Result<DataDir> {
        let root = self
            .data_dir
            .clone()
            .or_else(|| Some(dirs::data_local_dir()?.join("bugsleuth")))
            .context("this account has no data folder; set BUGSLEUTH_DATA_DIR")?;
        DataDir::open(root.clone()).map_err(|error| {
            anyhow!("cannot create the data folder {}: {error}; set BUGSLEUTH_DATA_DIR to a writable one", root.display())
        })
    }
}

/// Compose files and CI systems pass a variable that is not set as an empty one.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting
        .as_deref()
        .map(str::trim)
        .filter(|value| !value.is_empty())
}

pub fn duration(setting: &str) -> anyhow::Result<Duration> {
    let time = setting
        .parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(setting))?;
    ensure!(
        !time.is_zero() && time <= Duration::from_hours(24),
        "give a time above zero and up to 24h"
    );
    Ok(time)
}
