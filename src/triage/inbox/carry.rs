//! Takes state files, and the watches of earlier releases, into the inbox. An item that is there
//! already stays where it is, so watches that doubled each other become one. It may be cut short and repeated.

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use url::Url;

use super::rows::change;
use super::watch::Inbox;
use crate::diagnosis::Record;
use crate::index::terms::Analyzer;
use crate::store::inbox::{EarlierGroup, GroupId, GroupRow, ItemId, Selection, UNGROUPED};
use crate::triage::assign::Topic;
use crate::triage::complaints::Likeness;
use crate::triage::earlier::Remembered;
use crate::triage::identity::{Marks, digest};
use crate::triage::local::{Additions, Arrival, KeptGroup, Local};
use crate::triage::sorted::Entry;
use crate::triage::standing::{Link, LinkState, Standing, Tie};
use crate::triage::trend::Status;

/// What an earlier release's page knew of a group's issue.
#[derive(Deserialize)]
struct EarlierView {
    status: Status,
    issue: Option<u64>,
    issue_url: Option<Url>,
}

impl Inbox {
    /// The origin of what an earlier release kept under this watch's name.
    pub fn earlier_origin(watch: &str) -> u64 {
        digest(&format!("watch {watch}"))
    }

    /// During this process's turn.
    pub async fn take_state(&self, state: Local) -> anyhow::Result<()> {
        let origin = self.origins.first().copied().unwrap_or(0);
        take(self, state, origin, self.repository.as_deref(), &[]).await
    }
}

/// During this process's turn.
pub async fn carry_over(inbox: &Inbox) -> anyhow::Result<()> {
    while let Some(watch) = inbox.store.earlier_watch().await? {
        let (mut local, names) = Remembered::from_watch(&watch)?.upgrade();
        let rows = Vec::from_iter(
            watch
                .groups
                .iter()
                .filter_map(|row| Some((*names.get(&row.name)?, row))),
        );
        for (id, row) in &rows {
            if let Some(kept) = local.groups.get_mut(id) {
                kept.standing.tie = link_of(row).map_or(Tie::None, Tie::Issue);
                kept.record = kept.record.take().or(row.record.clone());
            }
        }
        let repository = watch
            .groups
            .iter()
            .find_map(|row| row.repository_name.as_deref());
        take(
            inbox,
            local,
            Inbox::earlier_origin(&watch.name),
            repository,
            &rows,
        )
        .await?;
        inbox.store.delete_earlier_watch(&watch.name).await?;
    }
    Ok(())
}

fn link_of(row: &EarlierGroup) -> Option<Link> {
    let view: EarlierView = serde_json::from_str(&row.summary).ok()?;
    let url = view.issue_url?;
    let [.., owner, name, _, _] = Vec::from_iter(url.path_segments()?)[..] else {
        return None;
    };
    let repository = format!("{owner}/{name}");
    let is_the_same = row
        .repository_name
        .as_ref()
        .is_some_and(|known| known.eq_ignore_ascii_case(&repository));
    Some(Link {
        repository,
        repository_id: row
            .repository_id
            .filter(|_| is_the_same)
            .unwrap_or(0)
            .cast_unsigned(),
        number: view.issue?,
        url: Some(url),
        is_ours: true,
        state: match view.status {
            Status::Closed => LinkState::Fixed,
            Status::Back => LinkState::Back,
            _ => LinkState::Open,
        },
        ..Link::default()
    })
}

/// `rows` are those that its groups had in the database. Their ids live on, since links and jobs name them.
async fn take(
    inbox: &Inbox,
    local: Local,
    origin: u64,
    repository: Option<&str>,
    rows: &[(GroupId, &EarlierGroup)],
) -> anyhow::Result<()> {
    let store = &inbox.store;
    let sought = Vec::from_iter(
        local
            .items
            .iter()
            .map(|entry| Marks::of(&entry.sorted.item).sought),
    );
    let mut marks = HashMap::<ItemId, Vec<u64>>::default();
    local
        .marks
        .iter()
        .for_each(|(&mark, &item)| marks.entry(item).or_default().push(mark));
    let known = store.known_marks(&sought.concat()).await?;
    let stored_as = Vec::from_iter(sought.iter().map(|marks| {
        marks
            .iter()
            .find_map(|mark| known.get(mark).copied().filter(|&item| item != 0))
    }));

    let mut homes = homes(inbox, &local.items, &stored_as, origin, repository).await?;
    let mut additions = Additions::default();
    let row = |group: GroupId, id, merged_into| GroupRow {
        id,
        name: local.groups[&group].name.clone(),
        merged_into,
    };
    for &(group, earlier) in rows.iter().filter(|(group, _)| *group != UNGROUPED) {
        let home = *homes.entry(group).or_insert(earlier.id);
        additions
            .groups
            .push(row(group, earlier.id, (home != earlier.id).then_some(home)));
    }
    let homeless = Vec::from_iter(
        local
            .groups
            .keys()
            .copied()
            .filter(|group| !homes.contains_key(group)),
    );
    for (id, group) in (store.reserve_groups(homeless.len()).await? + 1..).zip(homeless) {
        homes.insert(group, id);
        additions.groups.push(row(group, id, None));
    }

    let mut last = store.last_item().await?;
    additions.marks = Vec::from_iter(marks.remove(&0).into_iter().flatten().map(|mark| (mark, 0)));
    for (mut entry, stored_as) in local.items.into_iter().zip(stored_as) {
        let marks = marks.remove(&entry.id).unwrap_or_default();
        additions
            .origins
            .entry(origin)
            .or_default()
            .push(stored_as.unwrap_or(last + 1));
        if let Some(id) = stored_as {
            additions
                .marks
                .extend(marks.into_iter().map(|mark| (mark, id)));
            continue;
        }
        last += 1;
        (entry.id, entry.group, entry.sorted.origin) = (last, homes[&entry.group], origin);
        additions.arrivals.push(Arrival {
            entry,
            marks,
            is_placed: false,
        });
    }
    inbox.add(&additions).await?;
    for (group, earlier) in rows {
        store.carry_queued(homes[group], earlier).await?;
    }
    for (group, kept) in &local.groups {
        take_group(inbox, homes[group], kept).await?;
    }
    Ok(())
}

/// For each group, the head that has one of its items already, or the same crash.
async fn homes(
    inbox: &Inbox,
    items: &[Entry],
    stored_as: &[Option<ItemId>],
    origin: u64,
    repository: Option<&str>,
) -> anyhow::Result<HashMap<GroupId, GroupId>> {
    let mut firsts = HashMap::default();
    for (entry, id) in items.iter().zip(stored_as) {
        if let Some(id) = id {
            firsts.entry(entry.group).or_insert(*id);
        }
    }
    let stored = inbox
        .store
        .items_with_ids(&Vec::from_iter(firsts.values().copied()))
        .await?;
    let heads = HashMap::from_iter(
        stored
            .iter()
            .filter(|item| item.head != UNGROUPED)
            .map(|item| (item.id, item.head)),
    );
    let mut homes = HashMap::from_iter(
        firsts
            .iter()
            .filter_map(|(group, id)| Some((*group, *heads.get(id)?))),
    );
    homes.insert(UNGROUPED, UNGROUPED);

    let mut seen = HashSet::from_iter(homes.keys().copied());
    let crashes = Vec::from_iter(
        items
            .iter()
            .filter(|entry| entry.sorted.item.crash.is_some() && seen.insert(entry.group)),
    );
    if !crashes.is_empty() {
        let assigner = inbox.assigner_for(repository, &[origin]).await?;
        for entry in crashes {
            if let Likeness::Same(id) =
                assigner.find(&Topic::of(&entry.sorted, &mut Analyzer::default()))
            {
                let stored = inbox.store.groups(Selection::Ids(&[id])).await?;
                homes.extend(stored.first().map(|stored| (entry.group, stored.head)));
            }
        }
    }
    Ok(homes)
}

/// What the inbox has already decided or found for the group stands.
async fn take_group(inbox: &Inbox, home: GroupId, kept: &KeptGroup) -> anyhow::Result<()> {
    let store = &inbox.store;
    if kept.standing != Standing::default() {
        let fill = |standing: &mut Standing| {
            if *standing == Standing::default() {
                *standing = kept.standing.clone();
            } else if standing.tie == Tie::None {
                standing.tie = kept.standing.tie.clone();
            }
            standing.is_sensitive |= kept.standing.is_sensitive;
            standing.old_text = standing.old_text.take().or(kept.standing.old_text.clone());
        };
        change(store, home, fill).await?;
    }
    let Some(record) = kept
        .record
        .as_deref()
        .and_then(|json| Record::from_json(json).ok())
    else {
        return Ok(());
    };
    let jobs = store
        .group_jobs(&[home])
        .await?
        .remove(&home)
        .unwrap_or_default();
    if record.explorer.is_none() {
        store.save_suspects(home, &record).await?;
    } else if !jobs.iter().any(|job| {
        job.record
            .as_ref()
            .is_some_and(|known| known.explorer.is_some())
    }) {
        store.add_group_record(home, &record).await?;
    }
    Ok(())
}
