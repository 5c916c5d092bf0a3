//! Each fetch leaves a pack, and every read of an object searches them in turn. libgit2 never
//! tidies up, so this does.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use git2::{Odb, Repository};

const MAX_PACKS: usize = 16;

/// Past the limit, rewrites the small packs as one. Call it with the mirror's lock held. A process
/// that is reading finds an object's new place by itself.
pub fn merge_small(repository: &Repository) -> anyhow::Result<()> {
    let folder = repository.path().join("objects/pack");
    let mut packs = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "pack") {
            packs.push((path.metadata()?.len(), path));
        }
    }
    if packs.len() <= MAX_PACKS {
        return Ok(());
    }
    packs.sort();
    let sizes: Vec<_> = packs.iter().map(|(size, _)| *size).collect();
    let small: Vec<_> = packs
        .into_iter()
        .take(count_to_merge(&sizes))
        .map(|(_, path)| path)
        .collect();

    // Objects can be listed only for a whole database, so the small packs get one of their own.
    let staging = tempfile::tempdir_in(repository.path())?;
    fs::create_dir(staging.path().join("pack"))?;
    for file in small.iter().flat_map(|pack| files_of(pack)) {
        fs::copy(
            &file,
            staging
                .path()
                .join("pack")
                .join(file.file_name().unwrap_or_default()),
        )?;
    }
    let objects = Odb::new()?;
    objects.add_disk_alternate(staging.path().to_str().context("the path is not UTF-8")?)?;
    let mut ids = Vec::new();
    objects.foreach(|&id| {
        ids.push(id);
        true
    })?;
    let mut builder = repository.packbuilder()?;
    ids.into_iter()
        .try_for_each(|id| builder.insert_object(id, None))?;
    builder.write(&folder, 0)?;
    let merged = folder.join(format!(
        "pack-{}.pack",
        builder.name()?.context("no pack was written")?
    ));
    for file in small
        .iter()
        .filter(|pack| **pack != merged)
        .flat_map(|pack| files_of(pack))
    {
        fs::remove_file(file)?;
    }
    Ok(())
}

/// The index first: without it the pack is out of sight.
fn files_of(pack: &Path) -> [PathBuf; 2] {
    [pack.with_extension("idx"), pack.to_owned()]
}

/// Of packs in order of size: half, and then each that is no larger than those before it together,
/// so that an object is rewritten only a few times in its life.
fn count_to_merge(sizes: &[u64]) -> usize {
    let is_large = |&count: &usize| sizes[count] > sizes[..count].iter().sum();
    (sizes.len() / 2..sizes.len())
        .find(is_large)
        .unwrap_or(sizes.len())
}
