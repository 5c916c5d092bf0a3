//! What a monitor has seen, kept across restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::group::Group;
use super::item::Item;
use super::{Sorted, fingerprint};

const VERSION: u32 = 1;
/// Older items leave the groups, but are still known as seen.
const MAX_ITEMS: usize = 200_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    version: u32,
    pub items: Vec<Sorted>,
    seen: BTreeSet<u64>,
    /// By the fingerprint of one item of the group.
    pub diagnosed: BTreeMap<u64, StoredDiagnosis>,
    #[serde(skip)]
    file: Option<(PathBuf, File)>,
}

/// What a model has been paid for, kept until it can be filed.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredDiagnosis {
    pub markdown: String,
    pub is_sensitive: bool,
}

impl Memory {
    /// For this process alone.
    pub fn open(file: &Path) -> anyhow::Result<Self> {
        let open = || {
            let lock = File::create(file.with_added_extension("lock"))?;
            lock.try_lock()
                .ok()
                .context("another `bugsleuth triage` is using it")?;
            let memory: Self = match File::open(file) {
                Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
                stored => serde_json::from_reader(BufReader::new(stored?))?,
            };
            ensure!(
                memory.version <= VERSION,
                "a newer release of bugsleuth wrote it: upgrade this one"
            );
            Ok(Self {
                version: VERSION,
                file: Some((file.into(), lock)),
                ..memory
            })
        };
        open().with_context(|| format!("cannot open the state {}", file.display()))
    }

    pub fn diagnosis_of(&self, group: &Group) -> Option<&StoredDiagnosis> {
        let members = group
            .members
            .iter()
            .take_while(|_| !self.diagnosed.is_empty());
        members
            .map(|&position| fingerprint(&self.items[position].item))
            .find_map(|print| self.diagnosed.get(&print))
    }

    pub fn has_seen(&self, item: &Item) -> bool {
        self.seen.contains(&fingerprint(item))
    }

    /// Those that no earlier call has seen. Twins within one call both count.
    pub fn keep_new(&mut self, mut items: Vec<Item>) -> Vec<Item> {
        let mut twins = foldhash::HashMap::<u64, u32>::default();
        for item in &mut items {
            let earlier = twins.entry(fingerprint(item)).or_default();
            item.twin = std::mem::replace(earlier, *earlier + 1);
        }
        let prints: Vec<_> = items.iter().map(fingerprint).collect();
        let mut is_new = prints.iter().map(|print| !self.seen.contains(print));
        items.retain(|_| is_new.next() == Some(true));
        self.seen.extend(prints);
        items
    }

    pub fn add(&mut self, items: Vec<Sorted>) {
        let excess = (self.items.len() + items.len()).saturating_sub(MAX_ITEMS);
        self.items.drain(..excess.min(self.items.len()));
        self.items.extend(items);
    }

    /// Whole or not at all.
    pub fn save(&self) -> anyhow::Result<()> {
        let Some((file, _)) = &self.file else {
            return Ok(());
        };
        let write = || {
            let mut new = BufWriter::new(tempfile::NamedTempFile::new_in(
                std::path::absolute(file)?.parent().unwrap_or(file),
            )?);
            serde_json::to_writer(&mut new, self)?;
            let new = new.into_inner()?;
            new.as_file().sync_all()?;
            anyhow::Ok(new.persist(file)?)
        };
        write()
            .map(drop)
            .with_context(|| format!("cannot write the state {}", file.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_and_still_knows_its_item() {
        let first = r#"{"version": 1, "seen": [216457441117332], "diagnosed": {"1": {"markdown": "Cause", "is_sensitive": true}}, "items": [{"kind": "bug", "confidence": 0.9, "gist": null,
            "item": {"id": "r1", "has_own_id": true, "source": "reviews", "title": "", "text": "Login fails", "rating": 1,
                     "version": null, "date": null, "language": null, "crash": null}}]}"#;
        let folder = crate::util::testing::folder(&[("state", first)]);
        let memory = Memory::open(&folder.path().join("state")).unwrap();
        assert!(memory.has_seen(&memory.items[0].item));
    }

    #[test]
    fn a_row_with_no_id_is_known_wherever_it_moves_and_its_twin_counts() {
        let row = |id: &str| Item {
            id: id.into(),
            text: "Login fails".into(),
            ..Item::default()
        };
        let mut memory = Memory::default();
        assert_eq!(memory.keep_new(vec![row("a.csv:1")]).len(), 1);
        assert_eq!(
            memory.keep_new(vec![row("b.csv:2"), row("b.csv:3")]).len(),
            1
        );
    }
}
