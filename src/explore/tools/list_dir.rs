//! `list_dir`: one folder's files and subfolders.

use super::Page;
use super::paths::{read, resolve};
use crate::repo::snapshot::{FileKind, Snapshot};
use crate::util::text::counted;

pub fn run(snapshot: &Snapshot, path: &str, page: &mut Page) -> Result<(), String> {
    let files = resolve(snapshot, path)?;
    if let Some(file) = snapshot.find(path) {
        read(snapshot, file)?;
        return Err(format!("{path} is a file; use read_file."));
    }
    let prefix_length = if path.is_empty() { 0 } else { path.len() + 1 };
    let subfolder = |path: &'_ str| Some(path[prefix_length..].find('/')? + prefix_length);
    let groups = snapshot.files()[files].chunk_by(|a, b| {
        subfolder(&a.path).is_some_and(|slash| b.path.starts_with(&a.path[..=slash]))
    });
    let mut folders = Vec::new();
    let mut plain = Vec::new();
    for group in groups {
        let first = &group[0].path;
        let last = &group[group.len() - 1].path;
        if subfolder(first).is_some() {
            // Folders that hold one folder only, such as Java's packages, are shown as one path.
            let slashes = first.match_indices('/').map(|(slash, _)| &first[..=slash]);
            let shared = slashes
                .take_while(|folder| last.starts_with(folder))
                .last()
                .unwrap_or(first);
            folders.push(format!(
                "{} ({})",
                &shared[prefix_length..],
                counted(group.len(), "file")
            ));
        } else {
            let remark = match group[0].kind {
                FileKind::Symlink => " (symbolic link)",
                FileKind::Submodule => " (submodule)",
                _ => "",
            };
            plain.push(format!("{}{remark}", &first[prefix_length..]));
        }
    }
    page.note(&format!("{path}/"));
    let cut = folders
        .iter()
        .chain(&plain)
        .filter(|entry| !page.line(entry))
        .count();
    if cut > 0 {
        page.note(&format!(
            "[Cut: {cut} more entries. Use grep or find_symbol to find a file.]"
        ));
    }
    Ok(())
}
