//! What a monitor has seen, kept across restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::group::Group;
use super::item::Item;
use super::{Sorted, fingerprint};
use crate::diagnosis::{Record, vulnerability};
use crate::publish::Content;
use crate::store::{Store, StoredItem};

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
    pub diagnosed: BTreeMap<u64, Paid>,
    #[serde(skip)]
    file: Option<(PathBuf, File)>,
    #[serde(skip)]
    database: Option<InDatabase>,
    /// The fingerprints of the items that `keep_new` has let through and `add` has not yet had.
    /// They are those from before personal data was taken out, as the next poll will see them.
    #[serde(skip)]
    arriving: Vec<u64>,
}

struct InDatabase {
    store: Store,
    watch: String,
    unsaved: Vec<StoredItem>,
    _lock: File,
}

/// A group's diagnosis, which a model has been paid for.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Paid {
    /// As JSON. An earlier release kept only its text.
    record: Option<String>,
    markdown: Option<String>,
    pub is_sensitive: bool,
    /// Whether an issue has been asked for, on which it is yet to be published.
    pub is_to_be_published: bool,
}

impl Paid {
    pub fn content(&self) -> Option<Content> {
        let record = self
            .record
            .as_deref()
            .and_then(|json| Record::from_json(json).ok());
        (record.map(Content::from)).or(self.markdown.as_deref().map(Content::from_old_text))
    }
}

impl Memory {
    /// For this process alone.
    pub fn open(file: &Path) -> anyhow::Result<Self> {
        let open = || {
            let lock = lock(file)?;
            let memory = Self::read(file)?;
            anyhow::Ok(Self {
                version: VERSION,
                file: Some((file.into(), lock)),
                ..memory
            })
        };
        open().with_context(|| format!("cannot open the state {}", file.display()))
    }

    fn read(file: &Path) -> anyhow::Result<Self> {
        let memory: Self = match File::open(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            stored => serde_json::from_reader(BufReader::new(stored?))?,
        };
        ensure!(
            memory.version <= VERSION,
            "a newer release of bugsleuth wrote it: upgrade this one"
        );
        Ok(memory)
    }

    /// What the database has of this watch, and from now on all that is added. A state file's content
    /// joins it: that of `state`, which is still kept up, or else what an earlier release left in `folder`.
    pub async fn in_database(
        store: Store,
        watch: &str,
        folder: &Path,
        state: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let earlier = folder.join(format!("triage-{watch}.json"));
        let held =
            lock(&folder.join(format!("watch-{watch}"))).context("cannot watch these sources")?;
        let from_file = match state {
            Some(file) => Self::open(file)?,
            None => Self::read(&earlier)
                .with_context(|| format!("cannot open the state {}", earlier.display()))?,
        };
        let mut memory = Self {
            version: VERSION,
            ..Self::default()
        };
        for StoredItem { fingerprint, json } in store.feedback_items(watch).await? {
            memory.seen.extend(fingerprint);
            memory.items.extend(
                json.as_deref()
                    .map(serde_json::from_str::<Sorted>)
                    .transpose()?,
            );
        }
        memory.diagnosed = serde_json::from_str(&store.open_watch(watch).await?)?;
        memory.database = Some(InDatabase {
            store,
            watch: watch.into(),
            unsaved: Vec::new(),
            _lock: held,
        });
        memory.import(from_file);
        memory.save().await?;
        if state.is_none() && earlier.exists() {
            std::fs::rename(&earlier, earlier.with_added_extension("imported"))?;
        }
        Ok(memory)
    }

    /// The items are stored before the marks that they have been seen, so an import that was cut short goes on.
    fn import(&mut self, other: Self) {
        self.file = other.file;
        self.diagnosed.extend(other.diagnosed);
        let unseen: Vec<_> = other.seen.difference(&self.seen).copied().collect();
        if unseen.is_empty() {
            return;
        }
        let known: BTreeSet<_> = self
            .items
            .iter()
            .map(|sorted| fingerprint(&sorted.item))
            .collect();
        self.add(
            other
                .items
                .into_iter()
                .filter(|sorted| !known.contains(&fingerprint(&sorted.item)))
                .collect(),
        );
        if let Some(database) = &mut self.database {
            database
                .unsaved
                .extend(unseen.iter().map(|&print| StoredItem {
                    fingerprint: Some(print),
                    json: None,
                }));
        }
        self.seen.extend(unseen);
    }

    /// Whether a later run will know what this one has seen.
    pub fn is_kept(&self) -> bool {
        self.file.is_some() || self.database.is_some()
    }

    fn key_of(&self, group: &Group) -> Option<u64> {
        let members = group
            .members
            .iter()
            .take_while(|_| !self.diagnosed.is_empty());
        members
            .map(|&position| fingerprint(&self.items[position].item))
            .find(|print| self.diagnosed.contains_key(print))
    }

    pub fn diagnosis_of(&self, group: &Group) -> Option<&Paid> {
        self.diagnosed.get(&self.key_of(group)?)
    }

    /// What one run has seen, the next may overlook.
    pub fn keep_diagnosis(&mut self, group: &Group, record: &Record) {
        let was_sensitive = self
            .diagnosis_of(group)
            .is_some_and(|paid| paid.is_sensitive);
        let paid = Paid {
            record: Some(record.to_json()),
            is_sensitive: was_sensitive || vulnerability::in_record(record).is_some(),
            ..Paid::default()
        };
        let first = || fingerprint(&self.items[group.members[0]].item);
        self.diagnosed
            .insert(self.key_of(group).unwrap_or_else(first), paid);
    }

    pub async fn set_to_be_published(&mut self, group: &Group, is_due: bool) -> anyhow::Result<()> {
        if let Some(paid) = self
            .key_of(group)
            .and_then(|key| self.diagnosed.get_mut(&key))
        {
            paid.is_to_be_published = is_due;
            self.save().await?;
        }
        Ok(())
    }

    pub fn has_seen(&self, item: &Item) -> bool {
        self.seen.contains(&fingerprint(item))
    }

    /// Those that no earlier call has seen. Twins within one call both count.
    pub fn keep_new(&mut self, mut items: Vec<Item>) -> Vec<Item> {
        let mut prints: Vec<_> = items.par_iter().map(fingerprint).collect();
        let mut twins = foldhash::HashMap::<u64, u32>::default();
        for (item, print) in items.iter_mut().zip(&mut prints) {
            let earlier = twins.entry(*print).or_default();
            item.twin = std::mem::replace(earlier, *earlier + 1);
            if item.twin > 0 {
                *print = fingerprint(item);
            }
        }
        let mut prints = prints.into_iter();
        items.retain(|_| {
            let print = prints.next().expect("one for each item");
            let is_new = self.seen.insert(print);
            self.arriving.extend(is_new.then_some(print));
            is_new
        });
        items
    }

    /// `items` are in the order in which `keep_new` gave them.
    pub fn add(&mut self, items: Vec<Sorted>) {
        let mut prints = std::mem::take(&mut self.arriving).into_iter();
        if let Some(database) = &mut self.database {
            let stored = |sorted| StoredItem {
                fingerprint: prints.next(),
                json: Some(serde_json::to_string(sorted).expect("plain data")),
            };
            database.unsaved.extend(items.iter().map(stored));
        }
        let excess = (self.items.len() + items.len()).saturating_sub(MAX_ITEMS);
        self.items.drain(..excess.min(self.items.len()));
        self.items.extend(items);
    }

    pub async fn save(&mut self) -> anyhow::Result<()> {
        if let Some(InDatabase {
            store,
            watch,
            unsaved,
            ..
        }) = &mut self.database
        {
            store
                .add_feedback_items(watch, unsaved, self.items.len())
                .await?;
            store
                .save_watch_diagnoses(watch, &serde_json::to_string(&self.diagnosed)?)
                .await?;
        }
        let Some((file, _)) = &self.file else {
            return Ok(());
        };
        let write = || {
            // Unlike the other files that we write, this one is for its owner alone.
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

fn lock(file: &Path) -> anyhow::Result<File> {
    let lock = File::create(file.with_added_extension("lock"))?;
    lock.try_lock()
        .ok()
        .context("another `bugsleuth triage` is using it")?;
    Ok(lock)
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
