//! Tells which of the items that a poll has read are new, and which are edits of known ones.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::assign;
use super::identity::{self, Marks, digest, fingerprint, own_id};
use super::item::Item;
use super::local::{Additions, Arrival};
use super::memory::Memory;
use super::read::Mappings;
use super::sorted::{Entry, Sorted, sort};
use crate::store::inbox::{ItemId, UNGROUPED};
use crate::util::text::{counted, file_name};

/// Of the items that have had one id, an edit is looked for among this many.
const NAMESAKES: usize = 8;

/// All the items of one file, or of one pull from a store.
pub struct Haul {
    pub origin: u64,
    pub name: String,
    /// The last few on the file's path.
    pub folders: Vec<String>,
    pub items: Vec<Item>,
}

/// The items of one file that no mark has shown to be known.
struct Fresh {
    origin: u64,
    file: u64,
    /// Whether an id names one of its rows. A column of that name may as well hold the app's.
    has_unique_ids: bool,
    /// How many rows with an id were known as they are.
    unchanged: usize,
    folders: Vec<String>,
    marks: Vec<(ItemId, Vec<u64>)>,
}

/// The new and the edited items, sorted but with no group yet, and what to tell the user. `now` stands in for a missing date.
pub async fn take_in(
    mut hauls: Vec<Haul>,
    memory: &Memory,
    mapping: Option<&Mappings>,
    now: Option<jiff::Timestamp>,
) -> anyhow::Result<(Additions, Vec<String>)> {
    let marked: Vec<_> = hauls.par_iter_mut().map(mark).collect();
    let sought = marked
        .iter()
        .flat_map(|(_, marks)| marks)
        .flat_map(|marks| marks.sought.iter().copied());
    let mut known = memory.known_marks(&Vec::from_iter(sought)).await?;
    let last_stored = memory.last_item().await?;

    let (mut additions, mut remarks) = (Additions::default(), Vec::new());
    let (mut files, mut items) = (Vec::new(), Vec::new());
    for (haul, (has_unique_ids, marks)) in hauls.into_iter().zip(marked) {
        let mut fresh = Fresh {
            origin: haul.origin,
            file: digest(file_name(&haul.name)),
            has_unique_ids,
            unchanged: 0,
            folders: haul.folders,
            marks: Vec::new(),
        };
        let mut repeated = 0;
        for (item, marks) in haul.items.into_iter().zip(marks) {
            let found = marks
                .sought
                .iter()
                .find_map(|mark| known.get(mark).copied());
            let id = found.unwrap_or(last_stored + items.len() as ItemId + 1);
            additions.origins.entry(haul.origin).or_default().push(id);
            if found.is_some() {
                // An earlier release knew it by its name alone.
                if item.stamp.is_some() && known.insert(marks.kept[0], id).is_none() {
                    additions.marks.push((marks.kept[0], id));
                }
                fresh.unchanged += usize::from(item.has_own_id);
                repeated += 1;
                continue;
            }
            known.extend(marks.kept.iter().map(|&mark| (mark, id)));
            fresh.marks.push((id, marks.kept));
            items.push(item);
        }
        if repeated > 0 && last_stored == 0 {
            remarks.push(format!(
                "{}: {} counted once, since another source or row has the same",
                haul.name,
                counted(repeated, "item")
            ));
        }
        files.push(fresh);
    }

    let own_ids = HashSet::from_iter(items.iter().filter(|_| last_stored > 0).filter_map(own_id));
    let mut pool = Pool::new(memory.with_own_ids(&Vec::from_iter(own_ids)).await?);
    let mut sorted = sort(items, mapping).into_iter();
    for mut fresh in files {
        let arrive = |((id, mut marks), mut sorted): ((_, Vec<u64>), Sorted)| {
            (sorted.origin, sorted.file) = (fresh.origin, fresh.file);
            sorted.seen_at = now.filter(|_| sorted.item.date.is_none());
            // A state file has the item only without its personal details.
            if sorted.item.crash.is_none() && !marks.contains(&sorted.print) {
                marks.push(sorted.print);
            }
            if sorted.item.crash.is_some() {
                sorted.print = identity::print_in(&sorted.item, &fresh.folders);
            }
            Arrival {
                entry: Entry {
                    id,
                    group: UNGROUPED,
                    sorted,
                },
                marks,
                is_placed: false,
            }
        };
        let arrivals = Vec::from_iter(
            std::mem::take(&mut fresh.marks)
                .into_iter()
                .zip(&mut sorted)
                .map(arrive),
        );
        let edited = pool.add(&fresh, arrivals);
        additions
            .origins
            .entry(fresh.origin)
            .or_default()
            .extend(edited);
    }
    // Those that were only compared with have gained no mark.
    additions.arrivals = pool.all;
    additions
        .arrivals
        .retain(|arrival| !arrival.marks.is_empty());
    Ok((additions, remarks))
}

/// Returns also whether the file's ids are unique.
fn mark(haul: &mut Haul) -> (bool, Vec<Marks>) {
    let ids: Vec<_> = haul.items.par_iter().filter_map(own_id).collect();
    let has_unique_ids = HashSet::from_iter(&ids).len() * 2 >= ids.len();
    let may_have_twins = |item: &Item| !(item.has_own_id && has_unique_ids);
    let prints: Vec<_> = haul
        .items
        .par_iter()
        .map(|item| may_have_twins(item).then(|| fingerprint(item)))
        .collect();
    let mut twins = HashMap::<u64, u32>::default();
    for (item, print) in haul.items.iter_mut().zip(prints) {
        if let Some(earlier) = print.map(|print| twins.entry(print).or_default()) {
            item.twin = std::mem::replace(earlier, *earlier + 1);
        }
    }
    (
        has_unique_ids,
        haul.items
            .par_iter()
            .map(|item| Marks::in_folders(item, &haul.folders))
            .collect(),
    )
}

/// The poll's items so far, after the stored ones that share an id with one of them.
struct Pool {
    all: Vec<Arrival>,
    by_own_id: HashMap<u64, Vec<usize>>,
}

impl Pool {
    fn new(mut stored: Vec<Entry>) -> Self {
        let mut pool = Self {
            all: Vec::new(),
            by_own_id: HashMap::default(),
        };
        stored.sort_by_key(|entry| entry.id);
        for entry in stored {
            pool.push(Arrival {
                entry,
                marks: Vec::new(),
                is_placed: true,
            });
        }
        pool
    }

    fn push(&mut self, arrival: Arrival) {
        if let Some(id) = own_id(&arrival.entry.sorted.item) {
            self.by_own_id.entry(id).or_default().push(self.all.len());
        }
        self.all.push(arrival);
    }

    /// The position of the item that it would replace, and whether it surely does.
    fn namesake(&self, new: &Sorted) -> Option<(usize, bool)> {
        let positions = self
            .by_own_id
            .get(&own_id(&new.item)?)?
            .iter()
            .rev()
            .take(NAMESAKES);
        let olds = positions.map(|&position| (position, &self.all[position].entry.sorted));
        olds.filter(|(_, old)| identity::may_be_an_edit(&old.item, &new.item))
            .map(|(position, old)| {
                (
                    identity::is_surely_an_edit(&old.item, &new.item),
                    old.file == new.file,
                    position,
                )
            })
            .max()
            .map(|(is_sure, _, position)| (position, is_sure))
    }

    /// Two exports may both number their rows from 1. So a short id means the same item only if most of
    /// the file's rows bear that out, or one row of the same file has changed. Returns the edited items.
    fn add(&mut self, fresh: &Fresh, arrivals: Vec<Arrival>) -> Vec<ItemId> {
        let namesake = |arrival: &Arrival| {
            self.namesake(&arrival.entry.sorted)
                .filter(|_| fresh.has_unique_ids)
        };
        let namesakes: Vec<_> = arrivals.par_iter().map(namesake).collect();
        let (sure, unsure): (Vec<(_, _)>, Vec<_>) = namesakes
            .iter()
            .flatten()
            .partition(|(_, is_sure)| *is_sure);
        let is_one_numbering = sure.len() + fresh.unchanged >= unsure.len()
            || matches!(unsure[..], [(position, _)] if self.all[position].entry.sorted.file == fresh.file);
        let mut edited = Vec::new();
        for (arrival, namesake) in arrivals.into_iter().zip(namesakes) {
            let Some((position, _)) = namesake.filter(|_| is_one_numbering) else {
                self.push(arrival);
                continue;
            };
            let old = &mut self.all[position];
            old.marks.extend(arrival.marks);
            old.is_placed &= edit(&mut old.entry, arrival.entry.sorted);
            edited.push(old.entry.id);
        }
        edited
    }
}

/// An export from before the edit changes nothing. Returns whether the item still belongs where it is.
fn edit(entry: &mut Entry, new: Sorted) -> bool {
    let old = &entry.sorted;
    if new.item.date.is_some() && new.item.date < old.item.date {
        return true;
    }
    let stays = assign::keeps_its_topic(old, &new);
    entry.sorted = Sorted {
        print: old.print,
        seen_at: old.seen_at.or(new.seen_at),
        ..new
    };
    stays
}
