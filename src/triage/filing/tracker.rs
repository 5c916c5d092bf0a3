//! The repository that groups are filed in, and publishing their diagnoses there.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;

use super::filer::Filer;
use crate::config::RepoConfig;
use crate::forge::{Circle, Forge, ForgeError, Repository};
use crate::investigate::{Code, LocalCode};
use crate::publish::{
    self, Asker, Content, EarlyExit, Fate, IssueNow, OtherCode, Pace, Passing, Slot, Stored,
    Thread, Tracker,
};
use crate::repo::parts::Part;
use crate::store::Store;
use crate::triage::group::Group;
use crate::util::data_dir::DataDir;

pub struct Filing {
    pub forge: Arc<dyn Forge>,
    pub repository: String,
    pub is_dry_run: bool,
    pub mandate: Mandate,
    pub pace: Pace,
    /// Where `triage` notes what it has filed, for runs with another state or none.
    pub ledgers: Option<PathBuf>,
}

/// Which groups get an issue.
#[derive(Clone, Copy)]
pub enum Mandate {
    Worst {
        max_issues: usize,
        allows_public: bool,
    },
    /// Those that a person has asked for on the page.
    Asked,
}

/// The repository that issues are filed in, as it is now.
pub struct OpenFiling<'a> {
    pub(super) settings: &'a Filing,
    pub(super) tracker: Tracker,
    pub config: RepoConfig,
    pub(super) filer: Filer,
    /// The bot's, where triage feeds its inbox.
    store: Option<Store>,
}

impl Filing {
    pub async fn open(&self, store: Option<&Store>) -> anyhow::Result<OpenFiling<'_>> {
        if let Some(store) = store {
            store.tie_to(self.forge.name()).await?;
        }
        let name = self.forge.site().parse_repository(&self.repository)?;
        let tracker = Tracker::new(self.forge.clone(), self.forge.find(&name).await?);
        ensure!(
            !tracker.repository.audience().await?.has_outsiders()
                || !matches!(
                    self.mandate,
                    Mandate::Worst {
                        allows_public: false,
                        ..
                    }
                ),
            "its issues are public, or open to people who are not its developers; add --allow-public to file these reports without logs"
        );
        let config = tracker.config().await?.clone()?;
        let label = config.bug_label(&*tracker.repository).await?;
        let id = tracker.repository.info().reference.id;
        let ledger = (self.ledgers.as_ref()).map(|folder| {
            folder.join(format!(
                "filed-{}-{id}.json",
                self.forge.site().host().replace(':', "-")
            ))
        });
        Ok(OpenFiling {
            filer: Filer::open(
                tracker.repository.clone(),
                label,
                self.pace,
                self.is_dry_run,
                ledger,
            )
            .await?,
            settings: self,
            tracker,
            config,
            store: store.cloned(),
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
    pub(super) fn diagnosis_of(&self, group: &Group) -> Option<Content> {
        let mut content = group.diagnosis.clone()?;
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

    /// Why the diagnosis would be neither posted nor kept for review. A bot then makes one of its own.
    pub(super) async fn refusal(&self, diagnosis: &Content) -> Result<Option<String>, ForgeError> {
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
                Fate::Draft if self.store.as_ref().and(diagnosis.record()).is_some() => None,
                Fate::Draft => Some("the repository has `review: true`".into()),
                fate => Some(fate.reason()),
            },
        )
    }

    pub(super) async fn publish(&self, number: u64, diagnosis: Content) -> anyhow::Result<()> {
        if let Some(reason) = self.refusal(&diagnosis).await? {
            anstream::eprintln!("The diagnosis of issue {number} is not posted: {reason}.");
            return Ok(());
        }
        let pace = self.settings.pace;
        let reference = &self.repository().info().reference;
        let published = async {
            let Some((store, record)) = self.store.as_ref().zip(diagnosis.record()) else {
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
