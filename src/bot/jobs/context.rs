//! What jobs work with.

use std::sync::Arc;

use bytesize::ByteSize;
use tokio::sync::Notify;

use crate::bot::code::Reader;
use crate::bot::{BotSettings, Metrics};
use crate::config::RepoConfig;
use crate::diagnosis::Policy;
use crate::forge::{Forge, Repository, RepositoryRef};
use crate::investigate::{Code, Investigator, Retry, Revision, RunError};
use crate::publish::{EarlyExit, Stored, Thread, Tracker};
use crate::repo::remote::Remote;
use crate::store::{Job, Lease, Store};
use crate::util::data_dir::DataDir;

pub struct JobContext {
    pub forge: Arc<dyn Forge>,
    pub store: Store,
    pub data: DataDir,
    pub investigator: Arc<Investigator>,
    pub settings: BotSettings,
    pub metrics: Arc<Metrics>,
    /// Wakes the task that keeps the data folder within its limit.
    pub disk_changed: Arc<Notify>,
}

impl JobContext {
    /// Whatever has become of it since the delivery.
    pub async fn tracker(&self, known: &RepositoryRef) -> Result<Tracker, EarlyExit> {
        let repository = self.forge.open(known).await?;
        if !self.settings.serves(&repository.info().reference) {
            return Err(EarlyExit::Skip(
                "the repository's owner is not in BUGSLEUTH_OWNERS",
            ));
        }
        Ok(Tracker::new(self.forge.clone(), repository))
    }

    /// All that a run for this repository reads, and what it may do with it.
    pub(super) async fn code(
        &self,
        repository: &Arc<dyn Repository>,
        config: &RepoConfig,
        revision: Revision,
    ) -> Result<(Code, Policy), RunError> {
        let own = Code::remote(self.remote(&**repository).await?, revision, &self.data);
        Reader::new(repository.clone(), Some(&self.settings))
            .code(own, config.code(), config.policy())
            .await
    }

    pub(super) async fn thread(&self, job: &Job) -> Result<Thread, EarlyExit> {
        let tracker = self.tracker(&job.trigger.repository).await?;
        Ok(self.thread_in(tracker, job.trigger.issue, Some(job.lease)))
    }

    pub(super) fn thread_in(&self, tracker: Tracker, issue: u64, lease: Option<Lease>) -> Thread {
        let settings = &self.settings;
        let repository = tracker.repository.info().reference.clone();
        let store = self.store.clone();
        let journal = Stored::new(
            store,
            repository,
            issue,
            lease,
            settings.pace,
            settings.lease,
        );
        Thread {
            tracker,
            issue,
            journal: Arc::new(journal),
            is_shadow: settings.is_shadow,
        }
    }

    /// Where to fetch a repository from, if it is within the operator's limit.
    pub async fn remote(&self, repository: &dyn Repository) -> Result<Remote, RunError> {
        let info = repository.info();
        if info.bytes > self.settings.max_repository_bytes {
            return Err(RunError::new(
                Retry::Never,
                "The repository is larger than the operator's limit, BUGSLEUTH_MAX_REPOSITORY_SIZE.",
                format!(
                    "the repository's {} are more than BUGSLEUTH_MAX_REPOSITORY_SIZE",
                    ByteSize(info.bytes)
                ),
            ));
        }
        self.store.reinstate(info.reference.id).await?;
        Ok(repository.remote().await?)
    }
}

/// Tells the other replicas of a rate limit that this one has met.
pub(in crate::bot) async fn share_rate_limit(
    store: &Store,
    repository: &RepositoryRef,
    error: &RunError,
) {
    if let Retry::RateLimit(wait) = error.retry {
        // Should this fail, each replica still learns of the limit from its own next request.
        store.pause(repository.grant, wait).await.ok();
    }
}
