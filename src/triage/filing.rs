//! One issue for each group. The issue itself records what it stands for, so that nothing is filed
//! twice whichever machine runs next.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::group::Group;
use super::trend::{Status, version_order};
use super::{Sorted, fingerprint, render};
use crate::forge::{ForgeError, Issue, IssueState, Repository};
use crate::publish::Pace;
use crate::publish::filed::{self, Facts, FiledIssues, NewIssue};
use crate::render::inert;

/// Fingerprints in one record. With the rest, they fit GitHub's limit on a body.
const MAX_SEEN: usize = 1_000;

/// It is stored in issues, so fields added later need a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct FiledGroup {
    signature: Option<String>,
    keywords: Vec<String>,
    count: usize,
    versions: Vec<String>,
    first: Option<Timestamp>,
    last: Option<Timestamp>,
    /// The smallest fingerprints of its items.
    seen: BTreeSet<u64>,
    /// Whether it has come back since the issue was closed.
    is_back: bool,
}

impl FiledGroup {
    fn from_group(group: &Group, items: &[Sorted]) -> Self {
        Self {
            signature: group.crash.as_ref().map(|_| group.id.clone()),
            keywords: group.keywords.clone(),
            count: group.count,
            is_back: false,
            versions: group.versions.clone(),
            first: group.first_date,
            last: group.last_date,
            seen: group
                .members
                .iter()
                .map(|&position| fingerprint(&items[position].item))
                .collect(),
        }
    }

    fn parse(body: &str) -> Option<Self> {
        let encoded = filed::record_in(body)?;
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
    }

    /// How surely both are about the same thing, or `None`. A closed issue would bury a complaint,
    /// so it takes more.
    fn likeness(&self, other: &Self, is_closed: bool) -> Option<usize> {
        if self.signature.is_some() || other.signature.is_some() {
            return (self.signature == other.signature).then_some(usize::MAX);
        }
        let items = self.seen.intersection(&other.seen).count();
        let words = self
            .keywords
            .iter()
            .filter(|word| other.keywords.contains(word))
            .count();
        let has_one_subject = words > 0 && self.keywords[0] == other.keywords[0];
        let says_the_same = words >= 2 && (has_one_subject || !is_closed);
        (items * 3 >= self.seen.len().min(other.seen.len()).max(1) || says_the_same)
            .then_some(items + words)
    }

    /// Past [`MAX_SEEN`], the share of new items is taken from those whose fingerprints would be kept.
    fn joined_by(&self, new: &Self) -> Self {
        let limit = if self.seen.len() < MAX_SEEN {
            u64::MAX
        } else {
            self.seen.last().copied().unwrap_or(u64::MAX)
        };
        let sample: Vec<_> = new.seen.range(..=limit).collect();
        let unseen = sample
            .iter()
            .filter(|print| !self.seen.contains(print))
            .count();
        let mut versions: Vec<_> = self.versions.iter().chain(&new.versions).cloned().collect();
        versions.sort_by_cached_key(|version| (version_order(version), version.clone()));
        versions.dedup();
        Self {
            count: new
                .count
                .max(self.count + unseen * new.seen.len() / sample.len().max(1)),
            versions: versions.split_off(versions.len().saturating_sub(50)),
            first: self.first.into_iter().chain(new.first).min(),
            last: self.last.max(new.last),
            seen: self.seen.union(&new.seen).take(MAX_SEEN).copied().collect(),
            ..if self.count == 0 {
                new.clone()
            } else {
                self.clone()
            }
        }
    }

    fn to_facts(&self) -> Facts {
        let facts = render::facts(self.count, &self.versions, self.first, self.last);
        Facts {
            record: BASE64_STANDARD.encode(serde_json::to_vec(self).expect("plain data")),
            markdown: inert::text(&facts),
        }
    }
}

/// Only one of two such issues is kept up, so its items come to hold all of the other's.
fn are_the_same(one: &Issue, other: &Issue) -> bool {
    let both = FiledGroup::parse(&one.body).zip(FiledGroup::parse(&other.body));
    both.is_some_and(|(one, other)| match (&one.signature, &other.signature) {
        (None, None) if one.seen.is_empty() || other.seen.is_empty() => false,
        (None, None) => one.seen.is_subset(&other.seen) || other.seen.is_subset(&one.seen),
        (one, other) => one == other,
    })
}

fn was_fixed(issue: &Issue) -> bool {
    matches!(
        issue.state,
        IssueState::Closed | IssueState::ClosedAsDuplicate
    )
}

/// The version, later than any that the closed issue knows, in which the group has shown.
fn back_in<'a>(issue: &Issue, old: &FiledGroup, new: &'a FiledGroup) -> Option<&'a str> {
    let newest = |filed: &FiledGroup| filed.versions.last().map(|version| version_order(version));
    Some(
        &**new
            .versions
            .last()
            .filter(|_| was_fixed(issue) && newest(new) > newest(old))?,
    )
}

pub struct Filer {
    issues: FiledIssues,
    /// Newest first.
    filed: Vec<(Issue, FiledGroup)>,
    is_dry_run: bool,
    has_created: bool,
    /// What the repository calls a bug.
    bug_label: String,
}

impl Filer {
    pub async fn open(
        repository: Arc<dyn Repository>,
        bug_label: String,
        pace: Pace,
        is_dry_run: bool,
    ) -> Result<Self, ForgeError> {
        let mut filer = Self {
            issues: FiledIssues {
                repository,
                pace,
                are_the_same,
            },
            filed: Vec::new(),
            is_dry_run,
            has_created: false,
            bug_label,
        };
        filer.reload().await?;
        Ok(filer)
    }

    pub async fn reload(&mut self) -> Result<(), ForgeError> {
        let issues = match self.is_dry_run {
            true => self.issues.list().await?,
            false => self.issues.list_without_doubles().await?,
        };
        let filed_group =
            |issue: Issue| FiledGroup::parse(&issue.body).map(|filed_group| (issue, filed_group));
        self.filed = issues.into_iter().rev().filter_map(filed_group).collect();
        Ok(())
    }

    pub fn has_created(&self) -> bool {
        self.has_created
    }

    /// Of equally good ones an open one, and of those the oldest.
    fn find(&self, new: &FiledGroup) -> Option<&(Issue, FiledGroup)> {
        let alike = self.filed.iter().filter_map(|both @ (issue, filed)| {
            let is_open = issue.state == IssueState::Open;
            Some(((filed.likeness(new, !is_open)?, is_open), both))
        });
        alike.max_by_key(|(rank, _)| *rank).map(|(_, both)| both)
    }

    pub fn issue_of(&self, group: &Group, items: &[Sorted]) -> Option<u64> {
        let (issue, _) = self.find(&FiledGroup::from_group(group, items))?;
        Some(issue.number)
    }

    /// Gives the group its issue, and the status that follows from it.
    pub fn link(&self, group: &mut Group, items: &[Sorted]) {
        let new = FiledGroup::from_group(group, items);
        let Some((issue, filed)) = self.find(&new) else {
            return;
        };
        group.issue = Some(issue.number);
        if issue.state != IssueState::Open {
            let is_back =
                back_in(issue, filed, &new).is_some() || (filed.is_back && was_fixed(issue));
            group.status = if is_back {
                Status::Back
            } else {
                Status::Closed
            };
        } else if matches!(group.status, Status::New | Status::Back) {
            // Having been filed, it is known.
            group.status = if group.count > filed.count {
                group.status
            } else {
                Status::Ongoing
            };
        }
    }

    /// Brings the group's issue up to date, and says what it did if it did anything.
    pub async fn update(
        &mut self,
        number: u64,
        group: &Group,
        items: &[Sorted],
    ) -> anyhow::Result<Option<String>> {
        let Some((issue, old)) = self
            .filed
            .iter_mut()
            .find(|(issue, _)| issue.number == number)
        else {
            return Ok(None);
        };
        let mut new = old.joined_by(&FiledGroup::from_group(group, items));
        let back_in = back_in(issue, old, &new).map(str::to_owned);
        new.is_back = was_fixed(issue) && (old.is_back || back_in.is_some());
        if new == *old {
            return Ok(None);
        }
        let back_in = back_in.as_deref();
        let what = if group.kind == super::item::Kind::Crash {
            "crash"
        } else {
            "bug"
        };
        if !self.is_dry_run {
            if let Some(version) = back_in {
                let note = format!(
                    "This {what} is back in {}, which is later than any version seen before.",
                    inert::code(version)
                );
                self.issues.say_once(number, &note).await?;
            }
            self.issues.set_facts(number, &new.to_facts()).await?;
        }
        let back = back_in
            .map(|version| format!(", and back in {version}"))
            .unwrap_or_default();
        let said = format!(
            "{} issue {number}: {} reports{back}",
            if self.is_dry_run {
                "Would update"
            } else {
                "Updated"
            },
            new.count
        );
        *old = new;
        Ok(Some(said))
    }

    /// Returns the new issue's number, which a dry run has not.
    pub async fn create(
        &mut self,
        group: &Group,
        items: &[Sorted],
        with_logs: bool,
        has_diagnosis: bool,
    ) -> anyhow::Result<Option<u64>> {
        if self.is_dry_run {
            return Ok(None);
        }
        let filed_group = FiledGroup::default().joined_by(&FiledGroup::from_group(group, items));
        self.has_created = true;
        let excerpted = (!with_logs).then(|| group.excerpted());
        let group = excerpted.as_ref().unwrap_or(group);
        let created = self.issues.create(NewIssue {
            title: &group.title,
            facts: filed_group.to_facts(),
            report: render::evidence(group, with_logs),
            bug_label: &self.bug_label,
            has_diagnosis,
        });
        let created = created.await?;
        let number = created.number;
        self.filed.insert(0, (created, filed_group));
        Ok(Some(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filed_group(items: std::ops::Range<u64>) -> FiledGroup {
        FiledGroup {
            count: items.clone().count(),
            seen: items
                .map(|item| super::super::digest(&item.to_string()))
                .collect(),
            ..FiledGroup::default()
        }
    }

    #[test]
    fn the_record_in_an_issue_of_the_first_release_is_read() {
        let filed =
            FiledGroup::parse(include_str!("../../fixtures/triage/filed-issue-1.md")).unwrap();
        assert_eq!(
            (filed.count, filed.seen.len(), filed.versions.len()),
            (2, 2, 2)
        );
        assert!(filed.keywords == ["login", "fails"] && filed.first < filed.last);
    }

    #[test]
    fn one_keyword_joins_no_issue() {
        let about = |items, words: [&str; 2]| FiledGroup {
            keywords: words.map(Into::into).into(),
            ..filed_group(items)
        };
        let filed = about(0..5, ["photo", "upload"]);
        let other = about(5..9, ["photo", "blurry"]);
        assert!(filed.likeness(&other, false).is_none() && filed.likeness(&other, true).is_none());
        assert!(
            filed
                .likeness(&about(5..9, ["photo", "upload"]), true)
                .is_some()
        );
    }

    #[test]
    fn an_item_counts_once_however_the_exports_overlap() {
        let filed = FiledGroup::default().joined_by(&filed_group(0..10));
        assert_eq!(
            [0..10, 5..12, 20..23].map(|items| filed.joined_by(&filed_group(items)).count),
            [10, 12, 13]
        );
        let large = FiledGroup::default().joined_by(&filed_group(0..9_000));
        assert!(
            large.joined_by(&filed_group(0..9_000)) == large
                && large.to_facts().record.len() < 25_000
        );
        assert!((11_500..12_500).contains(&large.joined_by(&filed_group(6_000..12_000)).count));
    }
}
