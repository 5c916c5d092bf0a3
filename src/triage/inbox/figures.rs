//! Reads groups with their figures, and brings the figures up to date after a change.

use foldhash::HashMap;
use rayon::prelude::*;

use super::rows::entries;
use crate::index::terms::Analyzer;
use crate::store::Store;
use crate::store::inbox::{
    GroupId, ItemFilter, ROWS_AT_ONCE, Rank, Ranked, Selection, StoredGroup, UNGROUPED,
};
use crate::triage::group::{Group, Totals, UNSORTED_EXAMPLES};
use crate::triage::sorted::Entry;
use crate::triage::summary::{SAMPLE, Summary};
use crate::triage::trend::{Period, Status};

pub async fn totals(store: &Store) -> anyhow::Result<Totals> {
    Ok(serde_json::from_str(&store.inbox_state().await?.totals)?)
}

/// In the same order, with their days from `first_day`. They must be listed.
pub async fn load(
    store: &Store,
    stored: &[StoredGroup],
    period: &Period,
    first_day: i64,
) -> anyhow::Result<Vec<Group>> {
    let ids = Vec::from_iter(stored.iter().map(|group| group.id));
    let mut figures = store
        .figures(
            &ids,
            ItemFilter::default(),
            first_day.min(period.first_day()),
        )
        .await?;
    let group = |group: &StoredGroup| {
        let (standing, summary) = (
            serde_json::from_str(&group.standing)?,
            serde_json::from_str(&group.summary)?,
        );
        let figures = figures.remove(&group.id).unwrap_or_default();
        Ok(Group::new(
            group.id,
            group.name.clone(),
            standing,
            summary,
            figures,
            period,
        ))
    };
    stored.iter().map(group).collect()
}

/// It may be cut short at any point, and run by two processes at once.
pub async fn refresh(store: &Store) -> anyhow::Result<()> {
    let state = store.inbox_state().await?;
    if state.counted == state.revision {
        return Ok(());
    }
    let changed = store.groups(Selection::ChangedAfter(state.counted)).await?;
    for groups in changed.chunks(ROWS_AT_ONCE / 4) {
        store
            .recount(&Vec::from_iter(groups.iter().map(|group| group.id)))
            .await?;
    }
    let tallies = store.all_tallies().await?;
    let period = Period::new(&tallies);
    for groups in changed.chunks(ROWS_AT_ONCE) {
        summarise(store, groups, &period).await?;
    }
    if !period.is_like(&serde_json::from_str::<Totals>(&state.totals)?.period) {
        let mut others = store.groups(Selection::Listed).await?;
        others.retain(|group| group.changed_in <= state.counted);
        let groups = load(store, &others, &period, period.first_day()).await?;
        let ranks = others
            .iter()
            .zip(groups.iter().map(rank))
            .filter(|(stored, rank)| !stored.has_rank(rank));
        let ranks = ranks.map(|(group, rank)| Ranked {
            group,
            rank: Some(rank),
            texts: None,
        });
        store.save_ranks(&Vec::from_iter(ranks)).await?;
    }
    let (unsorted, examples) = store.unsorted_items(UNSORTED_EXAMPLES).await?;
    let totals = Totals {
        items: tallies.iter().map(|tally| tally.items).sum(),
        groups: store.count_groups(None).await?,
        ignored: store.count_groups(Some(Status::Ignored.into())).await?,
        unsorted,
        unsorted_examples: entries(&examples)?
            .iter()
            .map(|entry| entry.sorted.said())
            .collect(),
        period,
    };
    Ok(store
        .save_totals(state.revision, &serde_json::to_string(&totals)?)
        .await?)
}

async fn summarise(store: &Store, stored: &[StoredGroup], period: &Period) -> anyhow::Result<()> {
    let heads = Vec::from_iter(
        stored
            .iter()
            .map(|group| group.id)
            .filter(|&id| id != UNGROUPED),
    );
    let items = store.sample_items(&heads, SAMPLE).await?;
    let mut samples = HashMap::<GroupId, Vec<Entry>>::default();
    for (item, entry) in items.iter().zip(entries(&items)?) {
        samples.entry(item.head).or_default().push(entry);
    }
    let figures = store
        .figures(&heads, ItemFilter::default(), period.first_day())
        .await?;
    let ranked = |analyzer: &mut Analyzer, position: usize| {
        let stored = &stored[position];
        let Some((sample, figures)) = samples.get(&stored.id).zip(figures.get(&stored.id)) else {
            return Ok(Ranked {
                group: stored,
                rank: None,
                texts: None,
            });
        };
        // A group stays what it was when others are merged into it.
        let has_own = sample.iter().any(|entry| entry.group == stored.id);
        let own = sample
            .iter()
            .filter(|entry| !has_own || entry.group == stored.id);
        let summary = Summary::of(&Vec::from_iter(own.map(|entry| &entry.sorted)), analyzer);
        let report = summary
            .report()
            .as_ref()
            .map(serde_json::to_string)
            .transpose()?;
        let texts = Some((serde_json::to_string(&summary)?, report));
        let group = Group::new(
            stored.id,
            String::new(),
            serde_json::from_str(&stored.standing)?,
            summary,
            figures.clone(),
            period,
        );
        anyhow::Ok(Ranked {
            group: stored,
            rank: Some(rank(&group)),
            texts,
        })
    };
    let ranks: anyhow::Result<Vec<_>> = (0..stored.len())
        .into_par_iter()
        .map_init(Analyzer::default, ranked)
        .collect();
    Ok(store.save_ranks(&ranks?).await?)
}

fn rank(group: &Group) -> Rank {
    Rank {
        kind: group.kind().into(),
        status: group.status().into(),
        is_new_in_latest: group.new_in.is_some() && group.is_defect(),
        is_set_aside: group.status().is_set_aside(),
        urgency: group.urgency(),
        last_at: group.figures.last_at().unwrap_or(0),
    }
}
