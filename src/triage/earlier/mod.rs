//! What earlier releases stored. They kept only the items, so their groups are worked out once more,
//! as those releases did at every poll, and last from then on.

mod cluster;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, bail};
use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Deserialize;

use super::assign::group_name;
use super::identity::{self, Marks, own_id};
use super::item::Kind;
use super::local::{self, KeptGroup, Local};
use super::sorted::{Entry, Sorted};
use super::topics;
use crate::index::terms::{Analyzer, Term};
use crate::store::inbox::{EarlierWatch, GroupId, ItemId, UNGROUPED};

/// A state file of version 1, or a watch.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Remembered {
    items: Vec<Sorted>,
    seen: BTreeSet<u64>,
    /// By the fingerprint of one item of the group.
    diagnosed: BTreeMap<u64, Paid>,
    /// By position, an item's fingerprint from before it lost its personal details.
    #[serde(skip)]
    read_as: HashMap<usize, u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Paid {
    record: Option<String>,
    markdown: Option<String>,
    is_sensitive: bool,
    is_to_be_published: bool,
}

/// Of any version. A file that is not there is empty.
pub fn read_state(path: &Path) -> anyhow::Result<Local> {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(default)]
        version: u32,
    }
    let read = || {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Local::default()),
            bytes => bytes?,
        };
        match serde_json::from_slice::<Versioned>(&bytes)?.version {
            0 | 1 => Ok(serde_json::from_slice::<Remembered>(&bytes)?.upgrade().0),
            local::VERSION => Ok(serde_json::from_slice(&bytes)?),
            _ => bail!("a newer release of bugsleuth wrote it: upgrade this one"),
        }
    };
    read().with_context(|| format!("cannot open the state {}", path.display()))
}

impl Remembered {
    pub fn from_watch(watch: &EarlierWatch) -> serde_json::Result<Self> {
        let mut all = Self {
            diagnosed: serde_json::from_str(&watch.diagnoses)?,
            ..Self::default()
        };
        for (print, json) in &watch.items {
            let print = print.map(i64::cast_unsigned);
            all.seen.extend(print);
            if let Some(json) = json {
                all.read_as
                    .extend(print.map(|print| (all.items.len(), print)));
                all.items.push(serde_json::from_str(json)?);
            }
        }
        Ok(all)
    }

    /// Returns also each group by all the names that its row may have had.
    pub fn upgrade(mut self) -> (Local, HashMap<String, GroupId>) {
        let (mut local, mut names) = (Local::default(), HashMap::default());
        let mut group_of = vec![UNGROUPED; self.items.len()];
        for (id, members) in (1..).zip(groups_of(&self.items)) {
            let name = group_name(&self.items[members[0]]);
            names.insert(name.clone(), id);
            local.groups.insert(
                id,
                KeptGroup {
                    name,
                    ..KeptGroup::default()
                },
            );
            members
                .into_iter()
                .for_each(|position| group_of[position] = id);
        }
        let mut by_own_id = HashMap::<u64, usize>::default();
        for (position, (old, group)) in self.items.into_iter().zip(group_of).enumerate() {
            let sorted = Sorted {
                gist: old.gist,
                seen_at: old.seen_at,
                ..Sorted::new(old.item, old.kind, old.confidence)
            };
            names.insert(format!("item {}", sorted.print), group);
            if let Some((paid, kept)) = self
                .diagnosed
                .remove(&sorted.print)
                .zip(local.groups.get_mut(&group))
            {
                kept.record = paid.record.or(kept.record.take());
                kept.standing.old_text = paid.markdown.or(kept.standing.old_text.take());
                kept.standing.is_sensitive |= paid.is_sensitive;
                kept.standing.is_to_be_published |= paid.is_to_be_published;
            }
            // A log's fingerprint would stand for every log of that name, so it gives way to the marks.
            self.seen.remove(&sorted.print);
            let mut marks = Marks::of(&sorted.item);
            marks.kept.extend(
                self.read_as
                    .get(&position)
                    .filter(|&&print| print != sorted.print),
            );
            let id = add_once(&mut local, &mut by_own_id, &marks, sorted, group);
            local
                .marks
                .extend(marks.kept.into_iter().map(|mark| (mark, id)));
        }
        for print in self.seen {
            local.marks.entry(print).or_insert(0);
        }
        (local, names)
    }
}

/// Those releases counted a copy of a log, and an edit of a review, as another item.
fn add_once(
    local: &mut Local,
    by_own_id: &mut HashMap<u64, usize>,
    marks: &Marks,
    sorted: Sorted,
    group: GroupId,
) -> ItemId {
    if let Some(&copied) = marks.sought.iter().find_map(|mark| local.marks.get(mark)) {
        return copied;
    }
    let own_id = own_id(&sorted.item).filter(|_| sorted.item.twin == 0);
    let namesake = own_id
        .and_then(|id| by_own_id.get(&id))
        .map(|&position| &mut local.items[position]);
    if let Some(old) =
        namesake.filter(|old| identity::is_surely_an_edit(&old.sorted.item, &sorted.item))
    {
        if sorted.item.date >= old.sorted.item.date {
            (old.sorted, old.group) = (sorted, group);
        }
        return old.id;
    }
    by_own_id.extend(own_id.map(|id| (id, local.items.len())));
    let id = local.items.len() as ItemId + 1;
    local.items.push(Entry { id, group, sorted });
    id
}

/// The items' positions, by group.
fn groups_of(items: &[Sorted]) -> Vec<Vec<usize>> {
    let mut analyzer = Analyzer::default();
    let mut crashes = IndexMap::<_, Vec<_>>::new();
    let mut by_kind = IndexMap::<_, (Vec<_>, Vec<Vec<Term>>)>::new();
    for (position, sorted) in items.iter().enumerate() {
        if sorted.item.crash.is_some() {
            crashes
                .entry(group_name(sorted))
                .or_default()
                .push(position);
        } else if sorted.kind < Kind::Other {
            let terms = Vec::from_iter(
                topics::in_text(&sorted.words(), &mut analyzer)
                    .into_iter()
                    .map(|(term, _)| term),
            );
            let kind = if terms.is_empty() {
                sorted.kind
            } else {
                sorted.kind.max(Kind::Bug)
            };
            let (positions, texts) = by_kind.entry(kind).or_default();
            positions.push(position);
            texts.push(terms);
        }
    }
    let complaints = by_kind.values().flat_map(|(positions, texts)| {
        cluster::cluster(texts)
            .into_iter()
            .map(|members| members.iter().map(|&at| positions[at]).collect())
    });
    crashes.into_values().chain(complaints).collect()
}
