//! Finds a group's issue, and keeps what a filed issue says of its group up to date.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;

use super::opened::Opened;
use super::record::{FiledGroup, are_the_same};
use crate::forge::{ForgeError, Issue, IssueFilter, IssueState, Repository};
use crate::publish::Pace;
use crate::publish::filed::{self, FiledIssues, NewIssue};
use crate::render::inert;
use crate::triage::group::Group;
use crate::triage::item::Kind;
use crate::triage::local::write_json;
use crate::triage::render;
use crate::triage::standing::{Link, LinkState};
use crate::triage::versions::{Known, Return};
use crate::util::text::counted;

const MAX_OPEN_ISSUES: u32 = 2_000;

pub struct Filer {
    issues: FiledIssues,
    /// By number.
    filed: BTreeMap<u64, (Issue, FiledGroup)>,
    /// All that were ever listed here, so that one which has been deleted is still known.
    ledger: BTreeMap<u64, FiledGroup>,
    ledger_file: Option<PathBuf>,
    /// Read when a group is about to be filed.
    opened: Option<Opened>,
    is_dry_run: bool,
    /// What the repository calls a bug.
    bug_label: String,
}

impl Filer {
    pub async fn open(
        repository: Arc<dyn Repository>,
        bug_label: String,
        pace: Pace,
        is_dry_run: bool,
        ledger_file: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let read = |file: &PathBuf| anyhow::Ok(serde_json::from_slice(&std::fs::read(file)?)?);
        let ledger = ledger_file.as_ref().filter(|file| file.exists());
        let ledger = ledger
            .map(|file| read(file).with_context(|| format!("cannot read {}", file.display())));
        let mut filer = Self {
            issues: FiledIssues {
                repository,
                pace,
                are_the_same,
            },
            filed: BTreeMap::new(),
            ledger: ledger.transpose()?.unwrap_or_default(),
            ledger_file,
            opened: None,
            is_dry_run,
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
        let with_record = |issue: Issue| {
            FiledGroup::parse(&issue.body).map(|record| (issue.number, (issue, record)))
        };
        self.filed = issues.into_iter().filter_map(with_record).collect();
        self.opened = None;
        Ok(())
    }

    pub fn save_ledger(&mut self) -> anyhow::Result<()> {
        let Some(file) = self.ledger_file.as_ref().filter(|_| !self.is_dry_run) else {
            return Ok(());
        };
        self.ledger.extend(
            self.filed
                .iter()
                .map(|(number, (_, record))| (*number, record.clone())),
        );
        write_json(file, &self.ledger).with_context(|| format!("cannot write {}", file.display()))
    }

    /// The issue that was filed for it. Of equally good ones an open one, and of those the oldest. One that
    /// is no longer listed comes last.
    pub fn find_filed(&self, group: &Group, with_unlisted: bool) -> Option<Link> {
        let new = FiledGroup::from_group(group);
        let listed = self.filed.iter().map(|(number, (issue, record))| {
            (number, record, Some(issue.state == IssueState::Open))
        });
        let unlisted = self
            .ledger
            .iter()
            .filter(|(number, _)| with_unlisted && !self.filed.contains_key(number));
        let alike = listed
            .chain(unlisted.map(|(number, record)| (number, record, None)))
            .filter_map(|(number, record, is_open)| {
                let likeness = record
                    .likeness(&new, is_open != Some(true))
                    .filter(|_| !group.standing.unlinked.contains(number))?;
                Some((
                    is_open.is_some(),
                    likeness,
                    is_open,
                    std::cmp::Reverse(*number),
                ))
            });
        alike.max().map(|(.., number)| Link {
            is_ours: true,
            ..self.link_to(number.0)
        })
    }

    /// An open issue of a person's that is about the same.
    pub async fn find_opened(&mut self, group: &Group) -> Result<Option<Link>, ForgeError> {
        if self.opened.is_none() {
            self.opened = Some(Opened::new(
                self.issues
                    .repository
                    .issues(IssueFilter::Open, MAX_OPEN_ISSUES)
                    .await?,
            ));
        }
        Ok(self
            .opened
            .as_ref()
            .and_then(|opened| opened.find(group))
            .map(|number| self.link_to(number)))
    }

    fn link_to(&self, number: u64) -> Link {
        Link::new(self.issues.repository.info(), number)
    }

    /// The link as its issue and the group's figures now have it, and the version in which the group has just returned.
    pub async fn look_at(
        &self,
        link: &Link,
        group: &Group,
    ) -> Result<(Link, Option<String>), ForgeError> {
        let (mut number, tallies) = (link.number, &group.figures.tallies);
        let mut unlisted = None;
        if !self.filed.contains_key(&number) {
            let issue = match self.issues.repository.issue(number).await {
                Err(error) if error.is_gone() => {
                    return Ok((
                        Link {
                            state: LinkState::Deleted,
                            ..link.clone()
                        },
                        None,
                    ));
                }
                issue => issue?,
            };
            match filed::original_of(&issue).filter(|original| self.filed.contains_key(original)) {
                Some(original) => number = original,
                None => unlisted = Some(issue),
            }
        }
        let (issue, mut known, was_back) = match &unlisted {
            Some(issue) => (issue, link.known.clone(), link.state == LinkState::Back),
            None => {
                let (issue, record) = &self.filed[&number];
                (
                    issue,
                    Known {
                        latest: record.latest(tallies),
                        closed_at: record.closed_at,
                    },
                    record.is_back,
                )
            }
        };
        let closed_at = issue.closed_at.map(|time| time.as_millisecond());
        let is_still_back = was_back && known.closed_at.is_none_or(|time| Some(time) == closed_at);
        let mut state = if issue.has_moved {
            LinkState::Declined
        } else {
            issue.state.into()
        };
        known.closed_at = closed_at.filter(|_| state == LinkState::Fixed);
        let returned = known
            .return_in(tallies)
            .filter(|_| state == LinkState::Fixed);
        if state == LinkState::Fixed && (is_still_back || returned.is_some()) {
            state = LinkState::Back;
        }
        known.add(tallies);
        let link = Link {
            is_ours: unlisted.is_none(),
            is_by_hand: link.is_by_hand,
            counted: link.counted,
            state,
            known,
            ..self.link_to(number)
        };
        Ok((
            link,
            if let Some(Return::In(version)) = returned {
                Some(version)
            } else {
                None
            },
        ))
    }

    /// Brings the group's issue up to date, if it is ours, and says what it did if it did anything.
    pub async fn update(
        &mut self,
        link: &Link,
        group: &Group,
        back_in: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        let number = link.number;
        let Some((_, old)) = self.filed.get_mut(&number) else {
            return Ok(None);
        };
        // Items have been split off, or edited into something else.
        let mut kept = old.clone();
        kept.count = kept
            .count
            .saturating_sub(link.counted.saturating_sub(group.count()))
            .max(1);
        let mut new = kept.joined_by(&FiledGroup::from_group(group));
        new.is_back = link.state == LinkState::Back;
        new.closed_at = link.known.closed_at.filter(|_| new.is_back);
        if new == *old {
            return Ok(None);
        }
        if !self.is_dry_run {
            if let Some(version) = back_in {
                let what = if group.kind() == Kind::Crash {
                    "crash"
                } else {
                    "bug"
                };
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
        let done = if self.is_dry_run {
            "Would update"
        } else {
            "Updated"
        };
        *old = new;
        Ok(Some(format!(
            "{done} issue {number}: {}{back}",
            counted(old.count, "report")
        )))
    }

    pub async fn create(
        &mut self,
        group: &Group,
        with_logs: bool,
        has_diagnosis: bool,
    ) -> anyhow::Result<Link> {
        let record = FiledGroup::default().joined_by(&FiledGroup::from_group(group));
        let summary = if with_logs {
            group.summary.clone()
        } else {
            group.summary.excerpted()
        };
        let created = self.issues.create(NewIssue {
            title: &summary.title,
            facts: record.to_facts(),
            report: render::evidence(&summary, with_logs),
            bug_label: &self.bug_label,
            has_diagnosis,
        });
        let created = created.await?;
        let link = Link {
            is_ours: true,
            ..self.link_to(created.number)
        };
        self.filed.insert(created.number, (created, record));
        Ok(link)
    }
}
