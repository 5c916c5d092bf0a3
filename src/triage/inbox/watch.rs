//! One watch's share of the inbox: the groups that have items from its sources.

use anyhow::Context;
use foldhash::{HashMap, HashSet};

use super::figures::{load, refresh, totals};
use super::rows::{change, entries, item_row};
use crate::diagnosis::vulnerability;
use crate::store::inbox::{Due, GroupJob, ROWS_AT_ONCE, Selection, StoredGroup, Turn, UNGROUPED};
use crate::store::{News, Notice, Store};
use crate::triage::assign::Assigner;
use crate::triage::group::{DiagnosisProgress, Group, MAX_PRINTS};
use crate::triage::local::{Additions, KeptGroup, Local};
use crate::triage::sorted::Entry;
use crate::triage::trend::Status;

/// Of one poll, the most urgent first. A first import must not flood the chat.
const MAX_NOTICES: usize = 10;
/// As far back as a group's chart may reach.
const CHART_DAYS: i64 = 400;

pub struct Inbox {
    pub store: Store,
    /// Digests of its sources.
    pub origins: Vec<u64>,
    /// The repository in which the bot is to diagnose the groups, as OWNER/REPO.
    pub repository: Option<String>,
    pub(super) turn: Option<Turn>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope<'a> {
    All,
    WithIssue,
    /// Those that people have filed or linked in this repository, whatever their sources.
    FollowedIn(&'a str),
}

impl Inbox {
    pub fn new(store: Store, origins: Vec<u64>, repository: Option<String>) -> Self {
        Self {
            store,
            origins,
            repository,
            turn: None,
        }
    }

    /// Waits until no other process adds items or files issues.
    pub async fn begin_turn(&mut self) -> sqlx::Result<()> {
        self.turn = Some(self.store.wait_for_inbox().await?);
        Ok(())
    }

    pub async fn end_turn(&mut self) {
        if let Some(turn) = self.turn.take() {
            turn.end().await;
        }
    }

    pub async fn assigner(&self) -> anyhow::Result<Assigner> {
        self.assigner_for(self.repository.as_deref(), &self.origins)
            .await
    }

    pub(super) async fn assigner_for(
        &self,
        repository: Option<&str>,
        origins: &[u64],
    ) -> anyhow::Result<Assigner> {
        let foreign = match repository {
            Some(repository) => {
                HashSet::from_iter(self.store.foreign_groups(repository, origins).await?)
            }
            None => HashSet::default(),
        };
        let (mut assigner, mut last) = (Assigner::default(), 0);
        loop {
            let mut items = self.store.items_after(last).await?;
            let Some(item) = items.last() else {
                return Ok(assigner);
            };
            last = item.id;
            items.retain(|item| item.head != UNGROUPED && !foreign.contains(&item.head));
            assigner.learn_all(&Vec::from_iter(&entries(&items)?));
        }
    }

    pub async fn add(&self, additions: &Additions) -> anyhow::Result<()> {
        let turn = self
            .turn
            .as_ref()
            .context("it is not this process's turn")?;
        for groups in additions.groups.chunks(ROWS_AT_ONCE) {
            self.store.add_items(turn, groups, &[]).await?;
        }
        // A pull stops at the first page that is known, so if this is cut short, that page must be the one left out.
        for arrivals in additions.arrivals.rchunks(ROWS_AT_ONCE) {
            self.store
                .add_items(turn, &[], &Vec::from_iter(arrivals.iter().map(item_row)))
                .await?;
        }
        self.store.add_marks(&additions.marks).await?;
        for (origin, items) in &additions.origins {
            self.store.add_origin(*origin, items).await?;
        }
        Ok(())
    }

    /// In no order. `tracker` is the repository in which they are about to be filed.
    pub async fn groups(
        &self,
        scope: Scope<'_>,
        tracker: Option<&str>,
    ) -> anyhow::Result<Vec<Group>> {
        refresh(&self.store).await?;
        let selection = match scope {
            Scope::All => Selection::From(&self.origins),
            Scope::WithIssue => Selection::WithIssueFrom(&self.origins),
            Scope::FollowedIn(repository) => Selection::FollowedIn(repository),
        };
        let stored = self.store.groups(selection).await?;
        let period = totals(&self.store).await?.period;
        let first_day = period.last_day() - if scope == Scope::All { CHART_DAYS } else { 0 };
        let mut groups = load(&self.store, &stored, &period, first_day).await?;
        let mut jobs = self
            .store
            .group_jobs(&Vec::from_iter(groups.iter().map(|group| group.id)))
            .await?;
        for (group, stored) in groups.iter_mut().zip(&stored) {
            give_diagnosis(group, stored, jobs.remove(&group.id).unwrap_or_default());
        }
        // An issue that is up to date needs none, so a poll with nothing new reads no item.
        let needs_prints = |group: &&Group| match (tracker, group.standing.link()) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(tracker), Some(link)) => {
                link.counted != group.count() || !link.repository.eq_ignore_ascii_case(tracker)
            }
        };
        let ids = Vec::from_iter(groups.iter().filter(needs_prints).map(|group| group.id));
        let mut prints = HashMap::<_, Vec<_>>::default();
        for (head, print) in self.store.smallest_prints(&ids, MAX_PRINTS).await? {
            prints.entry(head).or_default().push(print.cast_unsigned());
        }
        groups
            .iter_mut()
            .for_each(|group| group.prints = prints.remove(&group.id).unwrap_or_default());
        Ok(groups)
    }

    /// The items of its groups, each in its head, and its sources' items that have no group.
    pub async fn own_entries(&self) -> anyhow::Result<Vec<Entry>> {
        let heads = self.store.groups(Selection::From(&self.origins)).await?;
        let heads = HashSet::from_iter(heads.iter().map(|group| group.id));
        let (mut own, mut last) = (Vec::new(), 0);
        loop {
            let items = self.store.items_after(last).await?;
            let Some(item) = items.last() else {
                return Ok(own);
            };
            last = item.id;
            let in_heads = entries(&items)?
                .into_iter()
                .zip(&items)
                .map(|(entry, item)| Entry {
                    group: item.head,
                    ..entry
                });
            own.extend(in_heads.filter(|entry| match entry.group {
                UNGROUPED => self.origins.contains(&entry.sorted.origin),
                head => heads.contains(&head),
            }));
        }
    }

    /// Its share as a state file has it.
    pub async fn to_local(&self) -> anyhow::Result<Local> {
        let mut local = Local::default();
        for group in self.groups(Scope::All, None).await? {
            let record = group
                .diagnosis
                .as_ref()
                .and_then(|content| Some(content.record()?.to_json()));
            local.groups.insert(
                group.id,
                KeptGroup {
                    name: group.name,
                    standing: group.standing,
                    record,
                },
            );
        }
        local.items = self.own_entries().await?;
        let is_own = |item| {
            item == 0
                || local
                    .items
                    .binary_search_by_key(&item, |entry| entry.id)
                    .is_ok()
        };
        let marks = self
            .store
            .all_marks()
            .await?
            .into_iter()
            .filter(|(_, item)| is_own(*item));
        local.marks = marks
            .map(|(mark, item)| (mark.cast_unsigned(), item))
            .collect();
        Ok(local)
    }

    /// Has the bot diagnose those that are due, and tell the chat of crashes. They are all of its groups, the worst first.
    pub async fn hand_over(&self, groups: &[Group], max_diagnosed: usize) -> anyhow::Result<()> {
        if let Some(repository) = &self.repository {
            self.store.set_repository(&self.origins, repository).await?;
        }
        let mut by_reason = HashMap::<_, Vec<_>>::default();
        for (rank, group) in groups.iter().enumerate() {
            let due = match group.status() {
                _ if self.repository.is_none() || !group.is_due(rank, max_diagnosed) => None,
                Status::Back => Some(Due::Back(group.versions().pop().unwrap_or_default())),
                _ => group.lacks_a_diagnosis().then_some(Due::New),
            };
            // A diagnosis that this poll has made is as new as any.
            let is_fresh = group
                .record
                .as_ref()
                .is_some_and(|record| record.explorer.is_some());
            if let Some(due) = due {
                by_reason.entry((due, is_fresh)).or_default().push(group.id);
            }
        }
        for ((due, is_fresh), ids) in by_reason {
            self.store.set_due(&ids, &due, is_fresh).await?;
        }
        let mut notices_left = MAX_NOTICES;
        for group in groups {
            if let Some(notice) = notice_of(group)
                .filter(|notice| group.standing.told.as_ref() != Some(&notice.subject))
            {
                if notices_left > 0 {
                    notices_left -= 1;
                    self.store.add_notice(&notice).await?;
                }
                change(&self.store, group.id, |standing| {
                    standing.told = Some(notice.subject.clone())
                })
                .await?;
            }
        }
        Ok(())
    }
}

/// What is on its issue needs no publishing, so only its own jobs give it a diagnosis.
fn give_diagnosis(group: &mut Group, stored: &StoredGroup, mut jobs: Vec<GroupJob>) {
    if stored.due.is_some() || jobs.iter().any(GroupJob::is_under_way) {
        group.progress = DiagnosisProgress::UnderWay;
    } else if !jobs.is_empty() || !stored.queued.is_empty() {
        group.progress = DiagnosisProgress::Ended;
    }
    jobs.sort_by_key(|job| job.is_the_heads);
    for job in jobs {
        let Some(record) = job.record.filter(|record| record.explorer.is_some()) else {
            continue;
        };
        group.is_sensitive |= vulnerability::in_record(&record).is_some();
        if !job.is_on_the_issue {
            group.diagnosis = Some(record.into());
        }
    }
}

fn notice_of(group: &Group) -> Option<Notice> {
    group.summary.crash.as_ref()?;
    let (news, subject) = match group.status() {
        Status::New => (News::NewCrash, group.name.clone()),
        Status::Back => (
            News::ReturningCrash,
            format!("{} in {:?}", group.name, group.versions().last()),
        ),
        _ => return None,
    };
    Some(Notice {
        news,
        subject,
        issue: None,
        job: None,
        words: Some(group.summary.title.clone()),
    })
}
