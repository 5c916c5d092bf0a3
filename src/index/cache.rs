//! One versioned folder of a repository's cache. Files appear whole or not at all, so processes
//! share it without locks, and a cache that cannot be written only costs time.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct CacheFolder(PathBuf);

impl CacheFolder {
    /// Opens `kind` at `version`, and clears away its other versions.
    pub fn open(cache: &Path, kind: &str, version: u32) -> Self {
        let parent = cache.join(kind);
        let folder = parent.join(version.to_string());
        if !folder.exists() {
            for outdated in entries(&parent).filter(|path| *path != folder) {
                let _ = std::fs::remove_dir_all(outdated);
            }
            if let Err(error) = std::fs::create_dir_all(&folder) {
                tracing::warn!("cannot create the cache {}: {error}", folder.display());
            }
        }
        Self(folder)
    }

    /// The finished files, in a stable order.
    pub fn list(&self) -> Vec<PathBuf> {
        let is_finished = |path: &PathBuf| path.extension().is_none_or(|end| end != "part");
        let mut paths: Vec<_> = entries(&self.0).filter(is_finished).collect();
        paths.sort();
        paths
    }

    pub fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<PathBuf> {
        let mut file = tempfile::Builder::new()
            .suffix(".part")
            .tempfile_in(&self.0)?;
        pieces.iter().try_for_each(|piece| file.write_all(piece))?;
        let path = self.0.join(name);
        file.persist(&path)?;
        Ok(path)
    }

    /// Stores a small value with its checksum.
    pub fn put(&self, name: &str, bytes: &[u8]) {
        if let Err(error) = self.write(name, &[bytes, &crc32fast::hash(bytes).to_le_bytes()]) {
            tracing::debug!("cannot cache {name}: {error}");
        }
    }

    /// What [`Self::put`] stored, unless it has been damaged since.
    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.0.join(name)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(4)?);
        (checksum == crc32fast::hash(&bytes).to_le_bytes()).then_some(bytes)
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
