//! Items and groups in this process's memory, and in the file of `--state`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::Context;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::group::{Group, MAX_PRINTS};
use super::sorted::{Entry, figures_of};
use super::standing::Standing;
use super::summary::{SAMPLE, Summary};
use super::trend::Period;
use crate::diagnosis::Record;
use crate::index::terms::Analyzer;
use crate::store::inbox::{GroupId, GroupRow, ItemId};

pub const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct Local {
    version: u32,
    /// By rising id.
    pub items: Vec<Entry>,
    /// Each with its item, or 0 if only the mark was kept.
    pub marks: HashMap<u64, ItemId>,
    pub groups: BTreeMap<GroupId, KeptGroup>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct KeptGroup {
    pub name: String,
    pub standing: Standing,
    /// Its diagnosis, as JSON.
    pub record: Option<String>,
}

/// A new item, or a stored one that has been edited.
pub struct Arrival {
    pub entry: Entry,
    pub marks: Vec<u64>,
    /// Whether it stays in the group that it has.
    pub is_placed: bool,
}

/// What one poll adds.
#[derive(Default)]
pub struct Additions {
    pub arrivals: Vec<Arrival>,
    pub groups: Vec<GroupRow>,
    /// Further marks of items that are otherwise as they were.
    pub marks: Vec<(u64, ItemId)>,
    /// The items that each source has, new or not.
    pub origins: BTreeMap<u64, Vec<ItemId>>,
}

/// For this process alone.
pub struct StateFile {
    pub path: PathBuf,
    _lock: File,
}

impl Default for Local {
    fn default() -> Self {
        Self {
            version: VERSION,
            items: Vec::new(),
            marks: HashMap::default(),
            groups: BTreeMap::new(),
        }
    }
}

impl Local {
    pub fn last_group(&self) -> GroupId {
        self.groups.last_key_value().map_or(0, |(id, _)| *id)
    }

    pub fn add(&mut self, additions: Additions) {
        self.marks.extend(additions.marks);
        for GroupRow { id, name, .. } in additions.groups {
            self.groups.insert(
                id,
                KeptGroup {
                    name,
                    ..KeptGroup::default()
                },
            );
        }
        for Arrival { entry, marks, .. } in additions.arrivals {
            self.marks
                .extend(marks.into_iter().map(|mark| (mark, entry.id)));
            match self.items.binary_search_by_key(&entry.id, |known| known.id) {
                Ok(position) => self.items[position] = entry,
                Err(position) => self.items.insert(position, entry),
            }
        }
    }

    /// In no order.
    pub fn to_groups(&self) -> Vec<Group> {
        let period = Period::new(&figures_of(self.items.iter().map(|entry| &entry.sorted)).tallies);
        let mut members = HashMap::<_, Vec<_>>::default();
        for entry in &self.items {
            members.entry(entry.group).or_default().push(entry);
        }
        let with_items = self
            .groups
            .iter()
            .filter_map(|(id, kept)| Some((*id, kept, members.remove(id)?)));
        let group = |analyzer: &mut Analyzer,
                     (id, kept, mut entries): (_, &KeptGroup, Vec<&Entry>)| {
            let figures = figures_of(entries.iter().map(|entry| &entry.sorted));
            let mut prints = Vec::from_iter(entries.iter().map(|entry| entry.sorted.print));
            prints.sort_unstable();
            prints.truncate(MAX_PRINTS);
            entries.sort_by_key(|entry| std::cmp::Reverse((entry.sorted.at(), entry.id)));
            entries.truncate(SAMPLE);
            entries.sort_by_key(|entry| entry.id);
            let summary = Summary::of(
                &Vec::from_iter(entries.iter().map(|entry| &entry.sorted)),
                analyzer,
            );
            let mut group = Group::new(
                id,
                kept.name.clone(),
                kept.standing.clone(),
                summary,
                figures,
                &period,
            );
            group.prints = prints;
            let record = kept
                .record
                .as_deref()
                .and_then(|json| Record::from_json(json).ok());
            group.diagnosis = record.map(Into::into).or(group.diagnosis);
            group
        };
        Vec::from_iter(with_items)
            .into_par_iter()
            .map_init(Analyzer::default, group)
            .collect()
    }
}

impl StateFile {
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let lock = || {
            let lock = File::create(path.with_added_extension("lock"))?;
            lock.try_lock()
                .ok()
                .context("another `bugsleuth triage` is using it")?;
            anyhow::Ok(Self {
                path: path.into(),
                _lock: lock,
            })
        };
        lock().with_context(|| format!("cannot open the state {}", path.display()))
    }

    pub fn write(&self, local: &Local) -> anyhow::Result<()> {
        write_json(&self.path, local)
            .with_context(|| format!("cannot write the state {}", self.path.display()))
    }
}

/// All of it or nothing, and for its owner alone.
pub fn write_json(path: &Path, content: &impl Serialize) -> anyhow::Result<()> {
    let folder = std::path::absolute(path)?;
    let mut new = BufWriter::new(tempfile::NamedTempFile::new_in(
        folder.parent().unwrap_or(path),
    )?);
    serde_json::to_writer(&mut new, content)?;
    let new = new.into_inner()?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
