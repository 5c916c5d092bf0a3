//! Items and standings, to and from their rows.

use anyhow::Context;
use rayon::prelude::*;

use crate::store::Store;
use crate::store::inbox::{Edit, GroupId, ItemRow, Selection, StandingRow, StoredItem, Tally};
use crate::triage::identity::own_id;
use crate::triage::local::Arrival;
use crate::triage::sorted::Entry;
use crate::triage::standing::{LinkState, Standing, Tie};

/// Each with its own group, which may be merged into another.
pub fn entries(stored: &[StoredItem]) -> anyhow::Result<Vec<Entry>> {
    let entry = |item: &StoredItem| {
        Ok(Entry {
            id: item.id,
            group: item.group_id,
            sorted: serde_json::from_str(&item.item)?,
        })
    };
    stored.par_iter().map(entry).collect()
}

pub(super) fn item_row(
    Arrival {
        entry,
        marks,
        is_placed,
    }: &Arrival,
) -> ItemRow {
    let sorted = &entry.sorted;
    let Tally {
        app,
        version,
        last_at,
        ..
    } = sorted.tally();
    ItemRow {
        id: entry.id,
        group: entry.group,
        leaves_its_group: !is_placed,
        own_id: own_id(&sorted.item).unwrap_or(0),
        print: sorted.print,
        at: last_at.unwrap_or(0),
        kind: sorted.kind.into(),
        app,
        version,
        json: serde_json::to_string(sorted).expect("plain data"),
        marks: marks.clone(),
    }
}

pub(super) fn standing_edit(group: GroupId, was: &str, standing: &Standing) -> Edit {
    let link = standing
        .link()
        .filter(|link| link.state != LinkState::Deleted);
    let now = StandingRow {
        json: serde_json::to_string(standing).expect("plain data"),
        issue: link.map(|link| (link.repository_id, link.number)),
        is_issue_ours: link.is_some_and(|link| link.is_ours && link.state == LinkState::Open),
        followed_in: match &standing.tie {
            Tie::Asked { repository, .. } => Some(repository.clone()),
            _ => link
                .filter(|link| link.is_by_hand)
                .map(|link| link.repository.clone()),
        },
    };
    Edit::Standing {
        group,
        was: was.into(),
        now,
    }
}

/// Changes a group's standing, and returns it as it then is.
pub async fn change(
    store: &Store,
    id: GroupId,
    change: impl Fn(&mut Standing),
) -> anyhow::Result<Standing> {
    loop {
        let stored = store
            .groups(Selection::Ids(&[id]))
            .await?
            .pop()
            .context("the group is gone")?;
        let before: Standing = serde_json::from_str(&stored.standing)?;
        let mut standing = before.clone();
        change(&mut standing);
        if standing == before
            || store
                .edit_groups(&[standing_edit(id, &stored.standing, &standing)], None)
                .await?
                .is_some()
        {
            return Ok(standing);
        }
    }
}
