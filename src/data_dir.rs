//! Where things lie in the data folder.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

#[derive(Clone, Debug)]
pub struct DataDir(PathBuf);

/// The folders of one fetched repository.
pub struct RemoteDirs {
    pub mirror: PathBuf,
    pub cache: PathBuf,
}

impl DataDir {
    /// Creates the folder if need be, for its owner alone: it holds copies of private code.
    pub fn open(root: PathBuf) -> std::io::Result<Self> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&root)?;
        Ok(Self(root))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("bugsleuth.db")
    }

    /// Keyed by id, which survives a rename or a transfer.
    pub fn remote(&self, host: &str, repository_id: u64) -> RemoteDirs {
        let host = host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let folder = self
            .0
            .join("remote")
            .join(format!("{host}-{repository_id}"));
        RemoteDirs {
            mirror: folder.join("mirror.git"),
            cache: folder.join("cache"),
        }
    }

    /// The cache of a repository or folder on this machine, given its canonical path.
    pub fn local_cache(&self, repository: &Path) -> PathBuf {
        let digest = Sha256::digest(repository.as_os_str().as_encoded_bytes());
        self.0.join("local").join(hex::encode(&digest[..8]))
    }
}
