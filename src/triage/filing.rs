//! One issue for each group. The issue itself records what it stands for, so that nothing is filed
//! twice whichever machine runs next.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::group::Group;
use super::memory::StoredDiagnosis;
use super::trend::{Status, version_order};
use super::{Sorted, fingerprint, render};
use crate::forge::{Issue, IssueFilter, IssueState, Repository};
use crate::render::inert;

/// Only people with the triage role can apply it, so a record under it is no stranger's forgery.
const LABEL: &str = "bugsleuth";
const START: &str = "<!-- bugsleuth:group ";
const END: &str = "<!-- bugsleuth:end -->";
const DIAGNOSED: &str = "<!-- bugsleuth:diagnosed -->";
/// Fingerprints in one record. With the rest, they fit GitHub's limit on a body.
const MAX_SEEN: usize = 1_000;
const WRITE_INTERVAL: Duration = Duration::from_secs(1);

/// Whether the issue came from here with a diagnosis, so that the bot need not pay for another.
pub fn has_diagnosis(issue: &Issue) -> bool {
    issue.has_label(LABEL) && issue.body.contains(DIAGNOSED)
}

pub fn is_filed(issue: &Issue) -> bool {
    issue.has_label(LABEL) && issue.body.contains(START)
}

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
        let encoded = body.split_once(START)?.1.split_once(' ')?.0;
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
        let says_the_same = if is_closed {
            words >= 2 && has_one_subject
        } else {
            words >= 2 || has_one_subject
        };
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

    fn to_markdown(&self) -> String {
        let encoded = BASE64_STANDARD.encode(serde_json::to_vec(self).expect("plain data"));
        let facts = render::facts(self.count, &self.versions, self.first, self.last);
        format!("{START}{encoded} -->\n\n{}\n\n{END}", inert::text(&facts))
    }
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
    repository: Arc<dyn Repository>,
    filed: Vec<(Issue, FiledGroup)>,
    is_dry_run: bool,
    /// What the repository calls a bug.
    bug_label: String,
}

impl Filer {
    pub async fn open(
        repository: Arc<dyn Repository>,
        bug_label: String,
        is_dry_run: bool,
    ) -> anyhow::Result<Self> {
        let mut issues = repository
            .issues(IssueFilter::Labelled(LABEL), 10_000)
            .await?;
        issues.sort_by_key(|issue| std::cmp::Reverse(issue.number));
        let filed_group =
            |issue: Issue| FiledGroup::parse(&issue.body).map(|filed_group| (issue, filed_group));
        Ok(Self {
            filed: issues.into_iter().filter_map(filed_group).collect(),
            repository,
            is_dry_run,
            bug_label,
        })
    }

    /// Gives the group its issue, of equally good ones the oldest, and the status that follows from it.
    pub fn link(&self, group: &mut Group, items: &[Sorted]) {
        let new = FiledGroup::from_group(group, items);
        let alike = self.filed.iter().filter_map(|(issue, filed)| {
            Some((
                filed.likeness(&new, issue.state != IssueState::Open)?,
                issue,
                filed,
            ))
        });
        let Some((_, issue, filed)) = alike.max_by_key(|(likeness, ..)| *likeness) else {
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
                if !self
                    .repository
                    .comments(number)
                    .await?
                    .iter()
                    .any(|comment| comment.text == note)
                {
                    tokio::time::sleep(WRITE_INTERVAL).await;
                    self.repository.create_comment(number, &note).await?;
                }
            }
            // Read anew, since people may have edited the rest while a model was at work.
            tokio::time::sleep(WRITE_INTERVAL).await;
            let body = self.repository.issue(number).await?.body;
            let (before, rest) = body.split_once(START).unwrap_or((&body, ""));
            let after = rest
                .split_once(END)
                .or(rest.split_once("-->"))
                .map_or("", |(_, after)| after);
            self.repository
                .edit_issue(number, &format!("{before}{}{after}", new.to_markdown()))
                .await?;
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
        diagnosis: Option<&StoredDiagnosis>,
        items: &[Sorted],
    ) -> anyhow::Result<Option<u64>> {
        if self.is_dry_run {
            return Ok(None);
        }
        let repository = self.repository.info();
        let filed_group = FiledGroup::default().joined_by(&FiledGroup::from_group(group, items));
        let mut body = filed_group.to_markdown() + &render::evidence(group, repository.is_private);
        if let Some(StoredDiagnosis { markdown, .. }) =
            diagnosis.filter(|diagnosis| body.len() + diagnosis.markdown.len() < 60_000)
        {
            body += &format!("\n\n{DIAGNOSED}\n\n{markdown}");
        }
        tokio::time::sleep(WRITE_INTERVAL).await;
        // A title has no code spans, and GitHub acts on mentions and references in it.
        let title = group
            .title
            .replace('@', "＠")
            .replace('#', "＃")
            .replace('`', "'");
        let created = self
            .repository
            .create_issue(&title, &body, &[&self.bug_label, LABEL])
            .await?;
        let number = created.number;
        ensure!(
            created.has_label(LABEL),
            "the forge left issue {number} without its labels, so it would be filed again: add `{LABEL}` to it, and use a token with write access"
        );
        self.filed.push((created, filed_group));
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
    fn one_keyword_joins_an_open_issue_and_no_closed_one() {
        let about = |items, words: [&str; 2]| FiledGroup {
            keywords: words.map(Into::into).into(),
            ..filed_group(items)
        };
        let filed = about(0..5, ["photo", "upload"]);
        let other = about(5..9, ["photo", "blurry"]);
        assert!(filed.likeness(&other, false).is_some() && filed.likeness(&other, true).is_none());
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
        let large = FiledGroup::parse(
            &FiledGroup::default()
                .joined_by(&filed_group(0..9_000))
                .to_markdown(),
        )
        .unwrap();
        assert!(
            large.joined_by(&filed_group(0..9_000)) == large && large.to_markdown().len() < 25_000
        );
        assert!((11_500..12_500).contains(&large.joined_by(&filed_group(6_000..12_000)).count));
    }
}
