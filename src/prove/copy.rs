//! The copy that a test runs on. It is an archive that the sandbox unpacks in its own memory, so
//! that nothing is written on this machine, and a remote engine serves as well as a local one.

use std::collections::BTreeMap;
use std::io;

use tar::{Builder, EntryType, Header};

use super::claim::Claim;
use crate::diagnosis::NotRun;
use crate::repo::export::Exported;
use crate::repo::patch;
use crate::repo::snapshot::Snapshot;

/// The new content of files, by their paths.
#[derive(Clone, Default)]
pub struct Edits(BTreeMap<String, Vec<u8>>);

impl Edits {
    /// `None` where the patch does not fit.
    pub fn and(mut self, diff: &str, claim: &Claim, snapshot: &Snapshot) -> Option<Self> {
        for file in patch::files(diff)? {
            let name = format!("/{}", file.path);
            let paths = claim
                .paths()
                .filter(|path| name.ends_with(&format!("/{path}")));
            let path = paths.max_by_key(|path| path.len())?;
            let old = match (self.0.remove(path), snapshot.find(path)) {
                (None, Some(id)) => Some(snapshot.read_bytes(id).ok()?),
                (edited, _) => edited,
            };
            self.0.insert(path.into(), file.apply(old.as_deref())?);
        }
        Some(self)
    }
}

/// The snapshot has no `.git` and nothing under `never_read`, and exports no secret file. Blocks.
pub fn archive(snapshot: &Snapshot, edits: &Edits, limit: u64) -> Result<Vec<u8>, NotRun> {
    let mut archive = Builder::new(Vec::new());
    let mut edits = edits.0.clone();
    for (id, file) in snapshot.files().iter().enumerate() {
        let room = limit.saturating_sub(archive.get_ref().len() as u64);
        let mut exported = match snapshot.export(id, room) {
            Ok(exported) => exported,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(NotRun::Limit),
            Err(_) => continue,
        };
        if let (Some(edited), Exported::File { bytes, .. }) =
            (edits.remove(&file.path), &mut exported)
        {
            *bytes = edited;
        }
        append(&mut archive, &file.path, exported);
    }
    for (path, bytes) in edits {
        let is_executable = false;
        append(
            &mut archive,
            &path,
            Exported::File {
                bytes,
                is_executable,
            },
        );
    }
    Ok(archive.into_inner().expect("it is written to memory"))
}

fn append(archive: &mut Builder<Vec<u8>>, path: &str, file: Exported) {
    let mut header = Header::new_gnu();
    header.set_size(0);
    let appended = match file {
        Exported::File {
            bytes,
            is_executable,
        } => {
            header.set_mode(if is_executable { 0o755 } else { 0o644 });
            header.set_size(bytes.len() as u64);
            archive.append_data(&mut header, path, &*bytes)
        }
        Exported::Link(target) => {
            header.set_entry_type(EntryType::Symlink);
            archive.append_link(&mut header, path, target)
        }
    };
    if let Err(error) = appended {
        tracing::warn!("{path:?} is not in the copy: {error}");
    }
}
