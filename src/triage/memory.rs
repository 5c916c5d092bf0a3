//! Where a run keeps its items and groups: in this process, or in the inbox.

use std::borrow::Cow;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::assign::Assigner;
use super::earlier;
use super::group::{self, Group};
use super::identity::own_id;
use super::inbox::{self, Inbox, Scope};
use super::local::{Additions, Local, StateFile};
use super::sorted::Entry;
use super::standing::Standing;
use crate::diagnosis::{Record, vulnerability};
use crate::store::Store;
use crate::store::inbox::{GroupId, ItemId};

pub enum Memory {
    Local(Local, Option<StateFile>),
    Inbox(Inbox),
}

impl Memory {
    /// With no file, nothing outlasts the run. Nor does it in a dry run.
    pub fn local(state: Option<&Path>, is_dry_run: bool) -> anyhow::Result<Self> {
        let file = state
            .filter(|_| !is_dry_run)
            .map(StateFile::lock)
            .transpose()?;
        Ok(Self::Local(
            state
                .map(earlier::read_state)
                .transpose()?
                .unwrap_or_default(),
            file,
        ))
    }

    pub fn store(&self) -> Option<&Store> {
        match self {
            Self::Local(..) => None,
            Self::Inbox(inbox) => Some(&inbox.store),
        }
    }

    pub async fn known_marks(&self, marks: &[u64]) -> sqlx::Result<HashMap<u64, ItemId>> {
        match self {
            Self::Local(local, _) => Ok(marks
                .iter()
                .filter_map(|mark| Some((*mark, *local.marks.get(mark)?)))
                .collect()),
            Self::Inbox(inbox) => inbox.store.known_marks(marks).await,
        }
    }

    pub async fn last_item(&self) -> sqlx::Result<ItemId> {
        match self {
            Self::Local(local, _) => Ok(local.items.last().map_or(0, |entry| entry.id)),
            Self::Inbox(inbox) => inbox.store.last_item().await,
        }
    }

    pub async fn with_own_ids(&self, ids: &[u64]) -> anyhow::Result<Vec<Entry>> {
        match self {
            Self::Local(local, _) => {
                let ids = HashSet::from_iter(ids);
                let has_one =
                    |entry: &&Entry| own_id(&entry.sorted.item).is_some_and(|id| ids.contains(&id));
                Ok(local.items.iter().filter(has_one).cloned().collect())
            }
            Self::Inbox(inbox) => inbox::entries(&inbox.store.items_with_own_ids(ids).await?),
        }
    }

    pub async fn assigner(&self) -> anyhow::Result<Assigner> {
        match self {
            Self::Local(local, _) => {
                let mut assigner = Assigner::default();
                assigner.learn_all(&Vec::from_iter(&local.items));
                Ok(assigner)
            }
            Self::Inbox(inbox) => inbox.assigner().await,
        }
    }

    /// Returns the id before the first of them.
    pub async fn reserve_groups(&self, count: usize) -> sqlx::Result<GroupId> {
        match self {
            Self::Local(local, _) => Ok(local.last_group()),
            Self::Inbox(inbox) => inbox.store.reserve_groups(count).await,
        }
    }

    pub async fn add(&mut self, additions: Additions) -> anyhow::Result<()> {
        match self {
            Self::Local(local, _) => local.add(additions),
            Self::Inbox(inbox) => inbox.add(&additions).await?,
        }
        self.save()
    }

    /// The worst first. Only the inbox is asked for less than all.
    pub async fn groups(
        &self,
        scope: Scope<'_>,
        tracker: Option<&str>,
    ) -> anyhow::Result<Vec<Group>> {
        let mut groups = match self {
            Self::Local(local, _) => local.to_groups(),
            Self::Inbox(inbox) => inbox.groups(scope, tracker).await?,
        };
        group::order(&mut groups);
        Ok(groups)
    }

    pub async fn entries(&self) -> anyhow::Result<Cow<'_, [Entry]>> {
        Ok(match self {
            Self::Local(local, _) => (&local.items).into(),
            Self::Inbox(inbox) => inbox.own_entries().await?.into(),
        })
    }

    /// `change` gets the standing as it is now, which a person may have changed since the group was read.
    pub async fn change(
        &mut self,
        group: &mut Group,
        change: impl Fn(&mut Standing),
    ) -> anyhow::Result<()> {
        let before = group.standing.clone();
        change(&mut group.standing);
        match self {
            _ if group.standing == before => {}
            Self::Local(local, _) => {
                local.groups.entry(group.id).or_default().standing = group.standing.clone();
                // The rest can be learned from the forge again, and waits for the poll's end.
                if group.standing.is_to_be_published != before.is_to_be_published {
                    self.save()?;
                }
            }
            Self::Inbox(inbox) => {
                group.standing = inbox::change(&inbox.store, group.id, change).await?
            }
        }
        Ok(())
    }

    /// Keeps what a run in the code has found.
    pub async fn keep(&mut self, group: &mut Group, record: Record) -> anyhow::Result<()> {
        let is_paid_for = record.explorer.is_some();
        match self {
            Self::Local(local, _) if is_paid_for => {
                local.groups.entry(group.id).or_default().record = Some(record.to_json())
            }
            Self::Local(..) => {}
            Self::Inbox(inbox) if is_paid_for => {
                inbox.store.add_group_record(group.id, &record).await?
            }
            Self::Inbox(inbox) => inbox.store.save_suspects(group.id, &record).await?,
        }
        if is_paid_for {
            let is_sensitive = vulnerability::in_record(&record).is_some();
            self.change(group, |standing| standing.is_sensitive |= is_sensitive)
                .await?;
            group.is_sensitive |= is_sensitive;
            group.diagnosis = Some(record.clone().into());
            self.save()?;
        }
        group.record = Some(record);
        Ok(())
    }

    /// For the page, which shows it until the group has a diagnosis.
    pub async fn note_failure(&self, group: &Group, error: &str) -> sqlx::Result<()> {
        match self.store() {
            Some(store) => store.save_group_error(group.id, error).await,
            None => Ok(()),
        }
    }

    pub fn save(&self) -> anyhow::Result<()> {
        match self {
            Self::Local(local, Some(file)) => file.write(local),
            _ => Ok(()),
        }
    }
}
