//! Puts a watch's groups into the database, where `serve` shows them and diagnoses those that are due.

use foldhash::HashMap;
use url::Url;

use super::group::Group;
use super::memory::Memory;
use super::trend::Status;
use super::view::{GroupView, Totals};
use super::{Sorted, digest, fingerprint};
use crate::forge::RepositoryInfo;
use crate::store::{Due, GroupRow, News, Notice, Store};

/// Of one poll, the most urgent first. A first import must not flood the chat.
const MAX_NOTICES: usize = 10;

pub struct Inbox {
    pub store: Store,
    /// Names the sources, so that several watches can share a database.
    pub watch: String,
    /// The repository in which the bot is to diagnose the groups, as OWNER/REPO.
    pub repository: Option<String>,
    /// Whether that is also where their issues are filed.
    pub has_the_issues: bool,
    /// How many of the worst groups are diagnosed, beside the crashes and the news.
    pub max_diagnosed: usize,
}

impl Inbox {
    /// Writes what has changed. Unless `knows_issues`, the forge could not be asked, and a group's
    /// issue and status may be wrong. Then only new groups are added.
    pub async fn publish(
        &self,
        groups: &[Group],
        memory: &Memory,
        tracker: Option<Url>,
        knows_issues: bool,
    ) -> anyhow::Result<()> {
        let mut stored = self.store.group_digests(&self.watch).await?;
        let (mut changed, mut notices) = (Vec::new(), Vec::new());
        for (rank, group) in groups.iter().enumerate() {
            let key = key(group, &memory.items, &stored);
            let earlier = stored.remove(&key);
            let row = self.row(key, rank, group, memory, tracker.as_ref())?;
            if earlier.is_none_or(|digest| knows_issues && digest != row.digest) {
                notices.extend(notice_of(group, &memory.items));
                changed.push(row);
            }
        }
        for notice in notices.iter().take(MAX_NOTICES) {
            self.store.add_notice(notice).await?;
        }
        self.store.save_groups(&self.watch, &changed).await?;
        self.store
            .delete_groups(&self.watch, stored.into_keys())
            .await?;
        let totals = serde_json::to_string(&Totals::new(&memory.items, groups))?;
        Ok(self.store.save_watch_totals(&self.watch, &totals).await?)
    }

    fn row(
        &self,
        key: String,
        rank: usize,
        group: &Group,
        memory: &Memory,
        tracker: Option<&Url>,
    ) -> anyhow::Result<GroupRow> {
        let view = GroupView::new(group, &memory.items, tracker);
        let is_diagnosed = memory.diagnosis_of(group).is_some();
        let due = match group.status {
            _ if self.repository.is_none() || !group.is_due(rank, self.max_diagnosed) => None,
            Status::Back => Some(Due::Back(
                group.versions.last().cloned().unwrap_or_default(),
            )),
            _ => (!is_diagnosed).then_some(Due::New),
        };
        // A later poll finds only the suspects, which must not replace what a model has said.
        let record = group
            .record
            .as_ref()
            .filter(|record| record.explorer.is_some() || !is_diagnosed);
        let json = serde_json::to_string(&view)?;
        let found = record.map(|record| (&record.commit, &record.explorer));
        let versions = view
            .by_version
            .into_iter()
            .map(|(version, _)| ("version", version));
        Ok(GroupRow {
            key,
            digest: digest(&format!("{json} {due:?} {found:?} {:?}", self.repository)),
            kind: group.kind.into(),
            urgency: group.urgency(),
            last_at: view.last.map_or(0, |time| time.as_millisecond()),
            facets: versions
                .chain(view.apps.into_iter().map(|app| ("app", app)))
                .collect(),
            view: json,
            report: group
                .is_defect()
                .then(|| group.report())
                .flatten()
                .map(|report| serde_json::to_string(&report))
                .transpose()?,
            record: record.map(|record| record.to_json()),
            repository: self.repository.clone(),
            issue: group.issue.filter(|_| self.has_the_issues),
            due,
        })
    }

    /// Fetches what the bot has found for groups that are yet to be filed, so that it is
    /// published on their issues and not paid for again.
    pub async fn recall_diagnoses(
        &self,
        groups: &[Group],
        memory: &mut Memory,
        tracker: &RepositoryInfo,
    ) -> anyhow::Result<()> {
        let records = self
            .store
            .group_records(&self.watch, tracker.reference.id)
            .await?;
        for group in groups
            .iter()
            .filter(|group| group.issue.is_none() && !records.is_empty())
        {
            let record = records.get(&key(group, &memory.items, &records));
            if let Some(record) = record.filter(|record| record.explorer.is_some()) {
                memory.keep_diagnosis(group, record);
            }
        }
        Ok(())
    }
}

fn notice_of(group: &Group, items: &[Sorted]) -> Option<Notice> {
    group.crash.as_ref()?;
    let (news, subject) = match group.status {
        Status::New => (News::NewCrash, group.id.clone()),
        Status::Back => (
            News::ReturningCrash,
            format!("{} in {:?}", group.id, group.versions.last()),
        ),
        _ => return None,
    };
    Some(Notice {
        news,
        subject,
        issue: None,
        job: None,
        words: Some(GroupView::new(group, items, None).title),
    })
}

/// A complaint's id changes as its group grows. So its row is named after one of its items, and
/// stays with whichever group has that item.
fn key<T>(group: &Group, items: &[Sorted], known: &HashMap<String, T>) -> String {
    if group.crash.is_some() {
        return group.id.clone();
    }
    let mut members = group.members.clone();
    members.sort_unstable();
    let name = |position: &usize| format!("item {}", fingerprint(&items[*position].item));
    members
        .iter()
        .map(name)
        .find(|name| known.contains_key(name))
        .unwrap_or_else(|| name(&members[0]))
}
