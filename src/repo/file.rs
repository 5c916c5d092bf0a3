//! One file of a snapshot, and why it may have no text.

use git2::Oid;

pub const MAX_FILE_BYTES: u64 = 2 << 20;

/// The first and the last line of a range, counted from 1.
pub type Lines = (u32, u32);

/// A position among a snapshot's files.
pub type FileId = usize;

#[derive(Debug, PartialEq)]
pub struct File {
    pub path: String,
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    /// With the git id of its content.
    Regular(Oid),
    Symlink,
    Submodule,
    TooLarge,
    Unreadable,
    Secret,
}

/// Why a listed file has no text. Each message continues "PATH is …".
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum LeftOut {
    #[error("a binary file")]
    Binary,
    #[error("a symbolic link, which is never followed")]
    Symlink,
    #[error("a submodule, whose files are in another repository")]
    Submodule,
    #[error("larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("missing from this copy of the repository, or unreadable")]
    Unreadable,
    #[error("withheld, because such files hold secrets")]
    Secret,
}

impl From<git2::Error> for LeftOut {
    fn from(_: git2::Error) -> Self {
        Self::Unreadable
    }
}
