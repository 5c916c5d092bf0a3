//! A repository on a server, and its mirror in the data folder.

use super::mirror::{self, FetchError, Origin, Refs};
use crate::util::blocking;
use crate::util::data_dir::{DataDir, RemoteDirs};
use crate::util::progress::Progress;

#[derive(Clone)]
pub struct Remote {
    /// The host and the id name the mirror's folder, since they outlive a rename.
    pub host: String,
    pub id: u64,
    pub name: String,
    pub origin: Origin,
}

/// It stays on disk while this lives.
pub struct Mirror {
    pub dirs: RemoteDirs,
    /// The newest commit of the default branch.
    pub head: String,
}

impl Remote {
    /// Creates or updates the mirror. One that cannot be written is fetched anew.
    pub async fn fetch(
        &self,
        refs: Refs,
        data: &DataDir,
        progress: &Progress,
    ) -> Result<Mirror, FetchError> {
        progress.step(&format!("Fetching {}", self.name));
        match self.update(refs, data, progress).await {
            Err(FetchError::Storage(_)) if self.discard(data).await => {
                self.update(refs, data, progress).await
            }
            fetched => fetched,
        }
    }

    /// Deletes a damaged mirror, unless someone is working in it. Returns whether it did.
    pub async fn discard(&self, data: &DataDir) -> bool {
        let remote = self.clone();
        let data = data.clone();
        let is_gone = blocking::run(move || data.discard(&remote.host, remote.id)).await;
        if is_gone {
            tracing::warn!(
                "the mirror of {} was damaged, and is fetched anew",
                self.name
            );
        }
        is_gone
    }

    /// The mirror's folders as they are. Blocks.
    pub fn dirs(&self, data: &DataDir) -> Result<RemoteDirs, FetchError> {
        data.remote(&self.host, self.id)
            .map_err(|error| FetchError::Storage(error.to_string()))
    }

    async fn update(
        &self,
        refs: Refs,
        data: &DataDir,
        progress: &Progress,
    ) -> Result<Mirror, FetchError> {
        let remote = self.clone();
        let data = data.clone();
        let progress = progress.clone();
        blocking::run(move || {
            let dirs = remote.dirs(&data)?;
            let head = mirror::fetch(&dirs.mirror, &remote.origin, refs, &progress)?;
            Ok(Mirror { dirs, head })
        })
        .await
    }
}
