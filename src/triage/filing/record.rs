//! The hidden record in a filed issue. It says what the issue stands for, so that nothing is filed
//! twice whichever machine runs next.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::forge::Issue;
use crate::publish::filed::{self, Facts};
use crate::render::inert;
use crate::store::inbox::Tally;
use crate::triage::group::{Group, MAX_PRINTS};
use crate::triage::identity::IN_A_FOLDER;
use crate::triage::render;
use crate::triage::versions::{self, Known};

const MAX_VERSIONS: usize = 50;

/// It is stored in issues, so fields added later need a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FiledGroup {
    signature: Option<String>,
    keywords: Vec<String>,
    pub count: usize,
    /// Of all apps together, for people to read.
    versions: Vec<String>,
    /// Each app's latest.
    latest: BTreeMap<String, String>,
    first: Option<Timestamp>,
    last: Option<Timestamp>,
    /// The smallest fingerprints of its items.
    seen: BTreeSet<u64>,
    /// Without it, the count may already hold the logs whose prints have a folder in them.
    knows_folders: bool,
    /// Whether it has come back since the issue was closed, and when that closing was.
    pub is_back: bool,
    pub closed_at: Option<i64>,
}

impl FiledGroup {
    pub fn from_group(group: &Group) -> Self {
        let standing = &group.standing;
        // A group that a person has set apart from an issue must not be taken for it by its items.
        let signature = match standing.unlinked.len() {
            0 => {
                (group.summary.crash.is_some() || standing.is_split_off).then(|| group.name.clone())
            }
            count => Some(format!("{}-{count}", group.name)),
        };
        let mut known = Known::default();
        known.add(&group.figures.tallies);
        Self {
            signature,
            keywords: group.summary.keywords.clone(),
            count: group.count(),
            versions: group.versions(),
            latest: known.latest,
            first: render::time(group.figures.first_at()),
            last: render::time(group.figures.last_at()),
            seen: group.prints.iter().copied().collect(),
            knows_folders: true,
            ..Self::default()
        }
    }

    pub fn parse(body: &str) -> Option<Self> {
        let encoded = filed::record_in(body)?;
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
    }

    /// How surely both are about the same thing, or `None`. A closed issue would bury a complaint,
    /// so it takes more.
    pub fn likeness(&self, other: &Self, is_closed: bool) -> Option<usize> {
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

    /// Each app's latest version. An earlier release did not record whose a version was, so there it is
    /// taken to be that of the apps that have it in `tallies`, or of the only app.
    pub fn latest(&self, tallies: &[Tally]) -> BTreeMap<String, String> {
        if !self.latest.is_empty() {
            return self.latest.clone();
        }
        let apps = versions::by_app(tallies);
        let latest = apps.iter().filter_map(|(app, own)| {
            let version = self
                .versions
                .iter()
                .rfind(|version| apps.len() == 1 || own.contains(version))?;
            Some((app.clone(), version.clone()))
        });
        latest.collect()
    }

    /// Past [`MAX_PRINTS`], the share of new items is taken from those whose fingerprints would be kept.
    pub fn joined_by(&self, new: &Self) -> Self {
        let limit = self
            .seen
            .last()
            .copied()
            .filter(|_| self.seen.len() >= MAX_PRINTS);
        let sample: Vec<_> = new.seen.range(..=limit.unwrap_or(u64::MAX)).collect();
        let unseen = sample
            .iter()
            .filter(|&&print| {
                !self.seen.contains(print) && (self.knows_folders || print & IN_A_FOLDER == 0)
            })
            .count();
        let sampled = if new.seen.len() < MAX_PRINTS {
            new.seen.len()
        } else {
            new.count
        };
        let mut versions = versions::in_order(self.versions.iter().chain(&new.versions).cloned());
        let mut latest = Vec::from_iter(self.latest.clone().into_iter().chain(new.latest.clone()));
        latest.sort_by_cached_key(|(_, version)| versions::version_order(version));
        Self {
            count: new
                .count
                .max(self.count + unseen * sampled / sample.len().max(1)),
            versions: versions.split_off(versions.len().saturating_sub(MAX_VERSIONS)),
            latest: latest.into_iter().rev().take(MAX_VERSIONS).rev().collect(),
            first: self.first.into_iter().chain(new.first).min(),
            last: self.last.max(new.last),
            knows_folders: true,
            seen: self
                .seen
                .union(&new.seen)
                .take(MAX_PRINTS)
                .copied()
                .collect(),
            ..if self.count == 0 {
                new.clone()
            } else {
                self.clone()
            }
        }
    }

    pub fn to_facts(&self) -> Facts {
        let facts = render::facts(self.count, &self.versions, self.first, self.last);
        Facts {
            record: BASE64_STANDARD.encode(serde_json::to_vec(self).expect("plain data")),
            markdown: inert::text(&facts),
        }
    }
}

/// Only one of two such issues is kept up, so its items come to hold all of the other's.
pub fn are_the_same(one: &Issue, other: &Issue) -> bool {
    let both = FiledGroup::parse(&one.body).zip(FiledGroup::parse(&other.body));
    both.is_some_and(|(one, other)| match (&one.signature, &other.signature) {
        (None, None) if one.seen.is_empty() || other.seen.is_empty() => false,
        (None, None) => one.seen.is_subset(&other.seen) || other.seen.is_subset(&one.seen),
        (one, other) => one == other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filed_group(items: std::ops::Range<u64>) -> FiledGroup {
        FiledGroup {
            count: items.clone().count(),
            seen: BTreeSet::from_iter(
                items.map(|item| crate::triage::identity::digest(&item.to_string())),
            )
            .into_iter()
            .take(MAX_PRINTS)
            .collect(),
            ..FiledGroup::default()
        }
    }

    #[test]
    fn the_record_in_an_issue_of_the_first_release_is_read() {
        let filed =
            FiledGroup::parse(include_str!("../../../fixtures/triage/filed-issue-1.md")).unwrap();
        assert_eq!(
            (filed.count, filed.seen.len(), filed.versions.len()),
            (2, 2, 2)
        );
        assert!(filed.keywords == ["login", "fails"] && filed.first < filed.last);
    }

    #[test]
    fn logs_that_an_earlier_release_has_counted_are_not_counted_again() {
        let logs = |folders: std::ops::Range<u64>| FiledGroup {
            count: 2,
            seen: folders.map(|folder| IN_A_FOLDER | folder).collect(),
            ..FiledGroup::default()
        };
        let upgraded = filed_group(0..2).joined_by(&logs(0..2));
        assert_eq!(
            [upgraded.count, upgraded.joined_by(&logs(1..3)).count],
            [2, 3]
        );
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
