//! The submodules that a commit pins.

use std::path::Path;

use super::snapshot::{FileKind, Snapshot};

pub struct Submodule {
    pub path: String,
    /// Both are absent for a repository that merely lies in the folder.
    pub address: Option<String>,
    pub commit: Option<String>,
}

pub fn list(snapshot: &Snapshot) -> Vec<Submodule> {
    let paths: Vec<_> = snapshot
        .files()
        .iter()
        .filter(|file| file.kind == FileKind::Submodule)
        .map(|file| &file.path)
        .collect();
    let Some((git, commit)) = snapshot.origin().filter(|_| !paths.is_empty()) else {
        return Vec::new();
    };
    let id_at = |path: &str| {
        git.with(|repository| {
            Ok::<_, git2::Error>(
                repository
                    .find_commit(commit)?
                    .tree()?
                    .get_path(Path::new(path))?
                    .id(),
            )
        })
        .ok()
    };
    let listing = id_at(".gitmodules").and_then(|id| {
        git.read_blob(id, |bytes| crate::util::text::decode(bytes).into_owned())
            .ok()
    });
    let addresses = addresses(listing.as_deref().unwrap_or_default());
    let describe = |path: &String| {
        let whole = format!("{}{path}", git.prefix);
        Submodule {
            path: path.clone(),
            address: addresses.get(&*whole).map(|&address| address.into()),
            commit: id_at(&whole).map(|id| id.to_string()),
        }
    };
    paths.into_iter().map(describe).collect()
}

/// By path. libgit2's own reader would follow an `include` to any file on this machine.
fn addresses(listing: &str) -> foldhash::HashMap<&str, &str> {
    fn value<'a>(section: &'a str, key: &str) -> Option<&'a str> {
        let mut pairs = section.lines().filter_map(|line| line.split_once('='));
        Some(
            pairs
                .find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?
                .1
                .trim()
                .trim_matches('"'),
        )
    }
    listing
        .split("[submodule")
        .filter_map(|section| value(section, "path").zip(value(section, "url")))
        .collect()
}
