//! Where things lie in the data folder, and keeping its mirrors and caches within bounds.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Locked, shared, by everyone who works in a folder. Its time is that of the last use.
const IN_USE: &str = "in-use.lock";

#[derive(Clone, Debug)]
pub struct DataDir(PathBuf);

/// The folders of one fetched repository. They are not evicted while this lives.
pub struct RemoteDirs {
    pub mirror: PathBuf,
    pub cache: PathBuf,
    _in_use: File,
}

impl DataDir {
    /// Creates the folder if need be, for its owner alone: it holds copies of private code.
    pub fn open(root: PathBuf) -> io::Result<Self> {
        let mut builder = fs::DirBuilder::new();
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

    /// Where the first release's `triage --watch` kept what it had seen.
    pub fn earlier_state(&self, watch: &str) -> PathBuf {
        self.root().join(format!("triage-{watch}.json"))
    }

    /// Blocks while the folder is being deleted.
    pub fn remote(&self, host: &str, repository_id: u64) -> io::Result<RemoteDirs> {
        let folder = self.remote_folder(host, repository_id);
        loop {
            fs::create_dir_all(&folder)?;
            let in_use = File::create(folder.join(IN_USE))?;
            in_use.lock_shared()?;
            in_use.set_modified(SystemTime::now())?;
            if folder.join(IN_USE).exists() {
                return Ok(RemoteDirs {
                    mirror: folder.join("mirror.git"),
                    cache: folder.join("cache"),
                    _in_use: in_use,
                });
            }
        }
    }

    /// Keyed by id, which survives a rename or a transfer.
    fn remote_folder(&self, host: &str, repository_id: u64) -> PathBuf {
        let host = host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        self.0
            .join("remote")
            .join(format!("{host}-{repository_id}"))
    }

    /// The cache of a repository or folder on this machine, given its canonical path.
    pub fn local_cache(&self, repository: &Path) -> PathBuf {
        let digest = Sha256::digest(repository.as_os_str().as_encoded_bytes());
        self.0.join("local").join(hex::encode(&digest[..8]))
    }

    /// Deletes a mirror and its cache, unless someone is working there. Returns whether it did.
    pub fn discard(&self, host: &str, repository_id: u64) -> bool {
        self.discard_folder(&self.remote_folder(host, repository_id))
    }

    /// Deletes the mirrors and caches that were used longest ago until the rest fit, and returns
    /// the size of that rest.
    pub fn shrink_to(&self, max_bytes: u64) -> u64 {
        // What a process that was killed had begun to delete.
        let _ = fs::remove_dir_all(self.0.join("trash"));
        let last_used = |folder: &Path| {
            let metadata = folder
                .join(IN_USE)
                .metadata()
                .or_else(|_| folder.metadata());
            metadata.and_then(|metadata| metadata.modified()).ok()
        };
        let mut folders: Vec<_> = (["remote", "local"].iter())
            .flat_map(|kind| {
                fs::read_dir(self.0.join(kind))
                    .into_iter()
                    .flatten()
                    .flatten()
            })
            .map(|entry| {
                (
                    last_used(&entry.path()),
                    size_of(&entry.path()),
                    entry.path(),
                )
            })
            .collect();
        folders.sort();
        let mut total = folders.iter().map(|(_, size, _)| size).sum();
        for (_, size, folder) in folders {
            if total > max_bytes && self.discard_folder(&folder) {
                total -= size;
            }
        }
        total
    }

    /// Moves it away first, so that nobody ever finds half of a mirror.
    fn discard_folder(&self, folder: &Path) -> bool {
        let in_use = File::open(folder.join(IN_USE));
        if !folder.exists() || in_use.as_ref().is_ok_and(|file| file.try_lock().is_err()) {
            return false;
        }
        let trash = self.0.join("trash");
        let moved = fs::create_dir_all(&trash)
            .and_then(|()| tempfile::tempdir_in(&trash))
            .and_then(|bin| fs::rename(folder, bin.path().join("folder")));
        // A full disk may have no room for the bin.
        moved.or_else(|_| fs::remove_dir_all(folder)).is_ok()
    }
}

fn size_of(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten();
    let sizes = files.filter_map(|entry| Some(entry.metadata().ok()?.len()));
    // A cache has many small files, and each takes whole blocks.
    sizes.map(|bytes| bytes.next_multiple_of(4096)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_mirror_goes_first_and_one_in_use_stays() {
        let root = tempfile::tempdir().unwrap();
        let data = DataDir::open(root.path().into()).unwrap();
        let [oldest, old, new] = [1, 2, 3].map(|id| {
            let folders = data.remote("host", id).unwrap();
            fs::write(&folders.mirror, vec![0; 1 << 20]).unwrap();
            let used_at = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(id);
            folders._in_use.set_modified(used_at).unwrap();
            folders
        });
        let paths = [&oldest, &old, &new].map(|folders| folders.mirror.clone());
        drop((old, new));
        assert!(data.shrink_to(5 << 19) < 5 << 19);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
    }
}
