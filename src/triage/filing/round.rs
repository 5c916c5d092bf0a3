//! One round over the groups: which gets an issue, and what is written to those that have one.

use anyhow::Context;

use super::tracker::{Mandate, OpenFiling};
use crate::diagnosis::vulnerability;
use crate::triage::group::{self, DiagnosisProgress, Group};
use crate::triage::memory::Memory;
use crate::triage::standing::{Link, LinkState, Standing, Tie};
use crate::triage::trend::Status;
use crate::util::text::counted;

enum Filed {
    Now(Link),
    /// Before this round, by us or by a person.
    Already(Link),
    Refused(&'static str),
    InADryRun,
}

impl OpenFiling<'_> {
    fn link_of<'a>(&self, group: &'a Group) -> Option<&'a Link> {
        group
            .standing
            .link()
            .filter(|link| link.is_in(self.repository().info()))
    }

    /// Whether the group is for a watch to find or file an issue for.
    fn is_free(&self, group: &Group) -> bool {
        let is_untied = match &group.standing.tie {
            Tie::None => true,
            // The watch has been given another repository.
            Tie::Issue(link) => !link.is_by_hand && self.link_of(group).is_none(),
            Tie::LeftUnfiled | Tie::Asked { .. } => false,
        };
        is_untied && group.is_defect()
    }

    /// Gives each group the issue that was filed for it, and brings the two up to date with each other.
    pub async fn link(&mut self, groups: &mut [Group], memory: &mut Memory) -> anyhow::Result<()> {
        let mut failure = None;
        for group in groups.iter_mut() {
            let found = || {
                self.is_free(group)
                    .then(|| self.filer.find_filed(group, true))
                    .flatten()
            };
            if let Some(link) = self.link_of(group).cloned().or_else(found) {
                let number = link.number;
                let kept_up = self.keep_up(link, group, memory).await;
                // One issue that cannot be written does not hold up the others.
                failure = failure.or(kept_up
                    .with_context(|| format!("cannot update issue {number}"))
                    .err());
            }
        }
        group::order(groups);
        failure.map_or(Ok(()), Err)
    }

    async fn keep_up(
        &mut self,
        link: Link,
        group: &mut Group,
        memory: &mut Memory,
    ) -> anyhow::Result<()> {
        if link.state == LinkState::Deleted {
            return Ok(());
        }
        let (mut link, back_in) = self.filer.look_at(&link, group).await?;
        let mut updated = Ok(None);
        if group.status() != Status::Ignored {
            updated = self.filer.update(&link, group, back_in.as_deref()).await;
            link.counted = if updated.is_ok() {
                group.count()
            } else {
                link.counted
            };
        }
        let was = group.standing.tie.clone();
        let tie = |standing: &mut Standing| {
            if standing.tie == was {
                (standing.tie, standing.refusal) = (Tie::Issue(link.clone()), None);
            }
        };
        memory.change(group, tie).await?;
        if let Some(done) = updated? {
            anstream::eprintln!("{done}");
        }
        Ok(())
    }

    /// Files those that are due, which are the worst first. Returns whether an issue was opened, which calls for a later look.
    pub async fn file(
        &mut self,
        groups: &mut [Group],
        memory: &mut Memory,
    ) -> anyhow::Result<bool> {
        // Diagnosing takes minutes, and someone else may have filed meanwhile.
        if groups
            .iter()
            .flat_map(|group| &group.record)
            .any(|record| record.explorer.is_some())
        {
            self.tracker = self.tracker.reopen().await?;
            self.filer.reload().await?;
        }
        let mut opened = 0;
        let filed = self.file_each(groups, memory, &mut opened).await;
        let has_opened = opened > 0 && !self.settings.is_dry_run;
        self.filer.save_ledger()?;
        if has_opened {
            // Another run may have filed the same, and the newer of the two is closed.
            self.filer.reload().await?;
            self.link(groups, memory).await?;
        }
        self.publish_diagnoses(groups, memory).await?;
        filed.map(|()| has_opened)
    }

    async fn file_each(
        &mut self,
        groups: &mut [Group],
        memory: &mut Memory,
        opened: &mut usize,
    ) -> anyhow::Result<()> {
        let mut passed_over = 0;
        for (rank, group) in groups.iter_mut().enumerate() {
            let (allows_public, is_by_hand) = match (self.settings.mandate, &group.standing.tie) {
                (Mandate::Asked, Tie::Asked { allows_public, .. }) => (*allows_public, true),
                (
                    Mandate::Worst {
                        max_issues,
                        allows_public,
                    },
                    _,
                ) if self.is_free(group) && !group.status().is_set_aside() => {
                    if *opened >= max_issues || !group.is_due(rank, max_issues) {
                        passed_over += 1;
                        continue;
                    }
                    (allows_public, false)
                }
                _ => continue,
            };
            let filed = self.file_one(group, memory, allows_public).await;
            let title = group.summary.title.clone();
            match filed.with_context(|| format!("cannot file group {}", group.name))? {
                Filed::InADryRun => {
                    *opened += 1;
                    anstream::eprintln!("Would file: {title}");
                }
                Filed::Now(link) => {
                    *opened += 1;
                    anstream::eprintln!("Filed issue {}: {title}", link.number);
                    self.keep_up(Link { is_by_hand, ..link }, group, memory)
                        .await?;
                }
                Filed::Already(link) => {
                    anstream::eprintln!(
                        "Not filed, since issue {} is about the same: {title}",
                        link.number
                    );
                    self.keep_up(Link { is_by_hand, ..link }, group, memory)
                        .await?;
                }
                Filed::Refused(reason) => {
                    anstream::eprintln!("{reason}: {title}");
                    let refuse = |standing: &mut Standing| {
                        standing.refusal = Some(reason.into());
                        if matches!(standing.tie, Tie::Asked { .. }) && is_by_hand {
                            standing.tie = Tie::LeftUnfiled;
                        }
                    };
                    memory.change(group, refuse).await?;
                }
            }
        }
        if passed_over > 0 {
            anstream::eprintln!(
                "Past --max-issues, and not filed: {}.",
                counted(passed_over, "group")
            );
        }
        Ok(())
    }

    async fn file_one(
        &mut self,
        group: &mut Group,
        memory: &mut Memory,
        allows_public: bool,
    ) -> anyhow::Result<Filed> {
        // An issue that was opened a moment ago may stand for this group as well.
        if let Some(link) = self.filer.find_filed(group, false) {
            return Ok(Filed::Already(link));
        }
        if let Some(link) = self.filer.find_opened(group).await? {
            return Ok(Filed::Already(link));
        }
        let has_outsiders = self.repository().audience().await?.has_outsiders();
        if has_outsiders && !allows_public {
            return Ok(Filed::Refused(
                "Not filed, since people who are not its developers can read the repository's issues",
            ));
        }
        let is_sensitive = group.is_sensitive
            || group
                .summary
                .report()
                .is_some_and(|report| vulnerability::in_report(&report).is_some());
        if has_outsiders && is_sensitive {
            return Ok(Filed::Refused(
                "Not filed in public, as a possible vulnerability",
            ));
        }
        if self.settings.is_dry_run {
            return Ok(Filed::InADryRun);
        }
        let is_awaited = group.progress == DiagnosisProgress::UnderWay;
        let has_diagnosis = match self.diagnosis_of(group) {
            Some(diagnosis) => self.refusal(&diagnosis).await?.is_none(),
            None => is_awaited,
        };
        let is_to_be_published = group.diagnosis.is_some() || is_awaited;
        memory
            .change(group, |standing| {
                standing.is_to_be_published = is_to_be_published
            })
            .await?;
        Ok(Filed::Now(
            self.filer
                .create(group, !has_outsiders, has_diagnosis)
                .await?,
        ))
    }

    pub async fn publish_diagnoses(
        &self,
        groups: &mut [Group],
        memory: &mut Memory,
    ) -> anyhow::Result<()> {
        for group in groups
            .iter_mut()
            .filter(|group| group.standing.is_to_be_published && !self.settings.is_dry_run)
        {
            let link = self
                .link_of(group)
                .filter(|link| link.is_ours && link.state != LinkState::Deleted);
            let diagnosis = self
                .diagnosis_of(group)
                .filter(|_| group.progress != DiagnosisProgress::UnderWay);
            if let Some((number, diagnosis)) = link.map(|link| link.number).zip(diagnosis) {
                self.publish(number, diagnosis)
                    .await
                    .with_context(|| format!("cannot post the diagnosis of issue {number}"))?;
                memory
                    .change(group, |standing| standing.is_to_be_published = false)
                    .await?;
            }
        }
        Ok(())
    }
}
