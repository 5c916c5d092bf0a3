//! Stands in for the `agent` module where there are no Unix sockets and process groups.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::mcp::FunnelTools;
use super::{AgentSettings, Exploration, Limits};

const UNSUPPORTED: &str = "an agent: explorer needs Linux or macOS; on Windows, use WSL";

pub enum Agent {}

impl Agent {
    pub fn new(_: AgentSettings) -> anyhow::Result<Self> {
        bail!(UNSUPPORTED)
    }

    pub fn name(&self) -> &str {
        match *self {}
    }

    pub fn confine(&mut self, _: &[PathBuf], _: &[&Path]) -> anyhow::Result<()> {
        match *self {}
    }

    pub async fn check(&self) -> anyhow::Result<()> {
        match *self {}
    }

    pub async fn explore(&self, _: FunnelTools, _: &Limits) -> anyhow::Result<Exploration> {
        match *self {}
    }
}

pub fn bridge(_: &Path) -> anyhow::Result<()> {
    bail!(UNSUPPORTED)
}

pub fn supervise(_: &Path, _: &[OsString]) -> anyhow::Result<i32> {
    bail!(UNSUPPORTED)
}
