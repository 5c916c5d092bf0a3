//! All that the pages show of a group, so that they need none of its items.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Sorted;
use super::group::Group;
use super::item::Kind;
use super::trend::{Period, Status, version_order};
use crate::store::DAY_MS;
use crate::util::text;

const MAX_DAYS: usize = 90;
const MAX_CHOICES: usize = 40;
const UNSORTED_EXAMPLES: usize = 20;

/// It is stored, so fields added later need a default.
#[derive(Serialize, Deserialize)]
pub struct GroupView {
    pub kind: Kind,
    pub status: Status,
    pub title: String,
    pub count: usize,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    /// By days since 1970.
    pub by_day: BTreeMap<i64, usize>,
    /// Oldest first.
    pub by_version: Vec<(String, usize)>,
    pub apps: Vec<String>,
    pub examples: Vec<String>,
    pub note: Option<String>,
    pub trace: Option<String>,
    pub issue: Option<u64>,
    pub issue_url: Option<Url>,
}

/// What is known of all the items of a watch. It is stored, too.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub items: usize,
    pub groups: usize,
    pub unsorted: usize,
    pub unsorted_examples: Vec<String>,
    pub newest: Option<Timestamp>,
    pub apps: Vec<String>,
    /// The latest few, newest first.
    pub versions: Vec<String>,
}

fn tally<'a>(values: impl Iterator<Item = &'a String>) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::<&str, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
        .into_iter()
        .map(|(value, count)| (text::clip(&text::one_line(value), 80).into(), count))
        .collect()
}

fn names(counted: Vec<(String, usize)>) -> impl DoubleEndedIterator<Item = String> {
    counted.into_iter().map(|(name, _)| name)
}

fn by_version<'a>(items: impl Iterator<Item = &'a Sorted>) -> Vec<(String, usize)> {
    let mut counted = tally(items.filter_map(|sorted| sorted.item.version.as_ref()));
    counted.sort_by_cached_key(|(version, _)| version_order(version));
    counted
}

impl GroupView {
    /// `tracker` is the page of the repository in which its issue is.
    pub fn new(group: &Group, items: &[Sorted], tracker: Option<&Url>) -> Self {
        let members = || group.members.iter().map(|&position| &items[position]);
        let times = || members().filter_map(Sorted::time);
        let mut by_day = BTreeMap::new();
        times().for_each(|time| *by_day.entry(time.as_millisecond() / DAY_MS).or_default() += 1);
        Self {
            kind: group.kind,
            status: group.status,
            title: group.title.clone(),
            count: group.count,
            first: times().min(),
            last: times().max(),
            by_day: by_day.into_iter().rev().take(MAX_DAYS).collect(),
            by_version: by_version(members()),
            apps: names(tally(
                members().filter_map(|sorted| sorted.item.app.as_ref()),
            ))
            .take(MAX_CHOICES)
            .collect(),
            examples: group.examples.clone(),
            note: group.note.map(|note| note.to_string()),
            trace: group
                .crash
                .as_ref()
                .map(|crash| text::clip(&crash.trace, 12_000).into()),
            issue: group.issue,
            issue_url: tracker
                .zip(group.issue)
                .and_then(|(page, number)| format!("{page}/issues/{number}").parse().ok()),
        }
    }
}

impl Totals {
    pub fn new(items: &[Sorted], groups: &[Group]) -> Self {
        let unsorted = || items.iter().filter(|sorted| sorted.kind == Kind::Unsorted);
        let example = |sorted: &Sorted| {
            text::clip(
                &text::one_line(&format!("{} {}", sorted.item.title, sorted.item.text)),
                300,
            )
            .into()
        };
        Self {
            items: items.len(),
            groups: groups.len(),
            unsorted: unsorted().count(),
            unsorted_examples: unsorted()
                .rev()
                .take(UNSORTED_EXAMPLES)
                .map(example)
                .collect(),
            newest: Period::new(items).newest,
            apps: names(tally(
                items.iter().filter_map(|sorted| sorted.item.app.as_ref()),
            ))
            .take(MAX_CHOICES)
            .collect(),
            versions: names(by_version(items.iter()))
                .rev()
                .take(MAX_CHOICES)
                .collect(),
        }
    }

    /// For a database that several watches feed.
    pub fn and(mut self, other: Self) -> Self {
        self.items += other.items;
        self.groups += other.groups;
        self.unsorted += other.unsorted;
        self.unsorted_examples.extend(other.unsorted_examples);
        self.newest = self.newest.max(other.newest);
        self.apps.extend(other.apps);
        self.apps.sort();
        self.apps.dedup();
        self.versions.extend(other.versions);
        self.versions.sort_by_cached_key(|version| {
            std::cmp::Reverse((version_order(version), version.clone()))
        });
        self.versions.dedup();
        self
    }
}
