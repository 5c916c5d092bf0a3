//! Filing the groups in a repository, and publishing the diagnoses that were paid for before.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::filing::Filer;
use super::group::Group;
use super::memory::Memory;
use crate::config::RepoConfig;
use crate::diagnosis::vulnerability;
use crate::forge::{Circle, Forge, ForgeError, Repository};
use crate::investigate::{Code, LocalCode};
use crate::publish::{
    self, Asker, Content, EarlyExit, Fate, IssueNow, OtherCode, Pace, Passing, Slot, Stored,
    Thread, Tracker,
};
use crate::repo::parts::Part;
use crate::store::Store;
use crate::util::data_dir::DataDir;
use crate::util::text::counted;

pub struct Filing {
    pub forge: Arc<dyn Forge>,
    pub repository: String,
    pub is_dry_run: bool,
    pub allows_public: bool,
    pub max_issues: usize,
    pub pace: Pace,
}

/// The repository that issues are filed in, as it is now.
pub struct OpenFiling<'a> {
    settings: &'a Filing,
    tracker: Tracker,
    pub config: RepoConfig,
    pub filer: Filer,
    /// The bot's, where triage feeds its inbox.
    store: Option<&'a Store>,
}

impl Filing {
    pub async fn open<'a>(&'a self, store: Option<&'a Store>) -> anyhow::Result<OpenFiling<'a>> {
        let name = self.forge.site().parse_repository(&self.repository)?;
        let tracker = Tracker::new(self.forge.clone(), self.forge.find(&name).await?);
        ensure!(
            !tracker.repository.audience().await?.has_outsiders() || self.allows_public,
            "its issues are public, or open to people who are not its developers; add --allow-public to file these reports without logs"
        );
        let config = tracker.config().await?.clone()?;
        let label = config.bug_label(&*tracker.repository).await?;
        Ok(OpenFiling {
            filer: Filer::open(
                tracker.repository.clone(),
                label,
                self.pace,
                self.is_dry_run,
            )
            .await?,
            settings: self,
            tracker,
            config,
            store,
        })
    }
}

/// Code on this machine that no repository of the forge is known to have.
fn unknown_folder(name: &str) -> Part {
    Part {
        name: name.into(),
        folder: String::new(),
        web: None,
        commit: None,
        is_submodule: false,
        is_private: true,
    }
}

impl OpenFiling<'_> {
    pub fn repository(&self) -> &dyn Repository {
        &*self.tracker.repository
    }

    /// The folder's commit, if this repository has it or one under its `code`. Only then can its lines be
    /// linked, and their readers be told.
    pub async fn code(&self, local: &LocalCode, data: &DataDir) -> Result<Code, ForgeError> {
        let committed = LocalCode {
            revision: local.revision.clone().or(Some("HEAD".into())),
            ..local.clone()
        };
        let snapshot = committed.snapshot(data).ok().map(|(snapshot, _)| snapshot);
        let commit = snapshot
            .filter(|files| files.prefix().is_empty())
            .and_then(|files| files.commit());
        if let Some(commit) = commit {
            if self.repository().has_commit(&commit).await? {
                return Ok(Code::local(committed, data));
            }
            for name in self.config.code() {
                if let Some(other) = OtherCode::find(self.repository(), name).await?
                    && other.repository.has_commit(&commit).await?
                {
                    let info = other.repository.info();
                    let part = Part {
                        web: Some(info.web.clone()),
                        is_private: other.readers != Circle::Everyone,
                        ..unknown_folder(&info.reference.name)
                    };
                    return Ok(Code::local(committed, data).foreign(part, Default::default()));
                }
            }
        }
        let path = local.path.canonicalize().unwrap_or_default();
        let part = unknown_folder(&path.file_name().unwrap_or_default().to_string_lossy());
        Ok(Code::local(local.clone(), data).foreign(part, Default::default()))
    }

    /// One that was made for another repository, or for none, is of code that this one may not have.
    fn diagnosis_of(&self, group: &Group, memory: &Memory) -> Option<Content> {
        let mut content = memory.diagnosis_of(group)?.content()?;
        if let Content::Run(record) = &mut content
            && record
                .web
                .as_ref()
                .is_none_or(|web| web.url != self.repository().info().web.url)
            && Part::holding(&record.parts, "").is_none()
        {
            record.parts.push(unknown_folder("."));
        }
        Some(content)
    }

    /// Returns whether an issue was asked for, which calls for a later look.
    pub async fn file(
        &mut self,
        groups: &mut [Group],
        memory: &mut Memory,
    ) -> anyhow::Result<bool> {
        // Diagnosing takes minutes, and someone else may have filed meanwhile.
        if groups.iter().any(|group| {
            group
                .record
                .as_ref()
                .is_some_and(|record| record.explorer.is_some())
        }) {
            self.tracker = self.tracker.reopen().await?;
            self.filer.reload().await?;
        }
        let filed = self.file_each(groups, memory).await;
        let has_created = self.filer.has_created();
        if has_created {
            self.filer.reload().await?;
        }
        for group in groups.iter_mut().filter(|group| group.issue.is_some()) {
            if has_created {
                group.issue = self.filer.issue_of(group, &memory.items).or(group.issue);
            }
            let is_due = memory
                .diagnosis_of(group)
                .is_some_and(|paid| paid.is_to_be_published);
            if let Some(number) = group.issue.filter(|_| is_due && !self.settings.is_dry_run)
                && let Some(diagnosis) = self.diagnosis_of(group, memory)
            {
                self.publish(number, diagnosis)
                    .await
                    .with_context(|| format!("cannot post the diagnosis of issue {number}"))?;
                memory.set_to_be_published(group, false).await?;
            }
        }
        filed.map(|()| has_created)
    }

    async fn file_each(&mut self, groups: &mut [Group], memory: &mut Memory) -> anyhow::Result<()> {
        let mut passed_over = 0;
        let mut issues_left = self.settings.max_issues;
        for (rank, group) in groups.iter_mut().enumerate() {
            // An issue that was opened a moment ago may stand for this group as well.
            if group.issue.is_none() {
                self.filer.link(group, &memory.items);
            }
            let done = match group.issue {
                Some(number) => self.filer.update(number, group, &memory.items).await,
                None if issues_left > 0 && group.is_due(rank, self.settings.max_issues) => {
                    let created = self.create(group, memory).await;
                    issues_left -= usize::from(group.issue.is_some() || self.settings.is_dry_run);
                    created.map(Some)
                }
                None => {
                    passed_over += 1;
                    continue;
                }
            };
            if let Some(done) = done.with_context(|| format!("cannot file group {}", group.id))? {
                anstream::eprintln!("{done}");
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

    /// Opens an issue for the group if that is safe, and says what it did.
    async fn create(&mut self, group: &mut Group, memory: &mut Memory) -> anyhow::Result<String> {
        let has_outsiders = self.repository().audience().await?.has_outsiders();
        let is_sensitive = memory
            .diagnosis_of(group)
            .is_some_and(|paid| paid.is_sensitive)
            || (group.report()).is_some_and(|report| vulnerability::in_report(&report).is_some());
        if is_sensitive && has_outsiders {
            return Ok(format!(
                "Not filed in public, as a possible vulnerability: {}",
                group.title
            ));
        }
        let has_diagnosis = match self.diagnosis_of(group, memory) {
            Some(diagnosis) => self.refusal(&diagnosis).await?.is_none(),
            None => false,
        };
        if !self.settings.is_dry_run {
            memory.set_to_be_published(group, true).await?;
        }
        group.issue = self
            .filer
            .create(group, &memory.items, !has_outsiders, has_diagnosis)
            .await?;
        Ok(match group.issue {
            Some(number) => format!("Filed issue {number}: {}", group.title),
            None => format!("Would file: {}", group.title),
        })
    }

    /// Why the diagnosis would be neither posted nor kept for review. A bot then makes one of its own.
    async fn refusal(&self, diagnosis: &Content) -> Result<Option<String>, ForgeError> {
        let now = self
            .tracker
            .circumstances_of(diagnosis.basis().as_slice())
            .await?;
        Ok(
            match publish::preview(
                diagnosis.clone(),
                Asker::Operator,
                &IssueNow::default(),
                &now,
            ) {
                Fate::Posted(_) => None,
                Fate::Draft if self.store.and(diagnosis.record()).is_some() => None,
                Fate::Draft => Some("the repository has `review: true`".into()),
                fate => Some(fate.reason()),
            },
        )
    }

    async fn publish(&self, number: u64, diagnosis: Content) -> anyhow::Result<()> {
        if let Some(reason) = self.refusal(&diagnosis).await? {
            anstream::eprintln!("The diagnosis of issue {number} is not posted: {reason}.");
            return Ok(());
        }
        let pace = self.settings.pace;
        let reference = &self.repository().info().reference;
        let published = async {
            let Some((store, record)) = self.store.zip(diagnosis.record()) else {
                let journal = Passing::new(Slot::First, pace);
                journal.set_asker(Asker::Operator);
                let thread = journal.thread(self.tracker.clone(), number);
                if thread.read().await?.ours.is_empty() {
                    let published = journal.publish(&thread, diagnosis, false).await;
                    journal.look_later(&thread).await?;
                    published?;
                }
                return Ok(());
            };
            store.adopt(reference, number, record).await?;
            let journal = Stored::new(
                store.clone(),
                reference.clone(),
                number,
                None,
                pace,
                pace.recheck_after,
            );
            let thread = Thread {
                tracker: self.tracker.clone(),
                issue: number,
                journal: Arc::new(journal),
                is_shadow: false,
            };
            publish::with_retries(|| thread.publish()).await.map(drop)
        };
        match published.await {
            Err(EarlyExit::Error(error)) => Err(error.into()),
            _ => Ok(()),
        }
    }
}
