//! The private folder of one run: an empty place to work, a throwaway home, and the socket.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use tempfile::TempDir;

pub const PREFIX: &str = "bugsleuth-agent-";
/// The agent's standard input.
pub const PROMPT_FILE: &str = "prompt";

pub struct Workspace {
    root: TempDir,
}

impl Workspace {
    pub fn create() -> anyhow::Result<Self> {
        const REMEDY: &str = "set TMPDIR to another folder";
        let parent = std::env::temp_dir()
            .canonicalize()
            .with_context(|| format!("there is no temporary folder; {REMEDY}"))?;
        // Agents look upwards for a repository, and obey the settings that they find in it.
        if let Some(repository) = parent.ancestors().find(|above| above.join(".git").exists()) {
            bail!(
                "the temporary folder is inside the repository {}; {REMEDY}",
                repository.display()
            );
        }
        let root = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(&parent)
            .with_context(|| format!("cannot write to {}; {REMEDY}", parent.display()))?;
        let workspace = Self { root };
        for folder in [workspace.work(), workspace.home(), workspace.temporary()] {
            fs::create_dir(folder)?;
        }
        Ok(workspace)
    }

    pub fn write(&self, prompt: &str, home_files: &[(String, String)]) -> std::io::Result<()> {
        for (path, text) in home_files {
            let path = self.home().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
        }
        fs::write(self.root().join(PROMPT_FILE), prompt)
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn work(&self) -> PathBuf {
        self.root().join("work")
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn temporary(&self) -> PathBuf {
        self.root().join("tmp")
    }

    pub fn socket(&self) -> PathBuf {
        self.root().join("mcp")
    }
}
