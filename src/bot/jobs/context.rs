//! What jobs work with.

use std::sync::Arc;

use async_trait::async_trait;
use bytesize::ByteSize;
use tokio::sync::Notify;

use super::task::persist;
use crate::bot::code::Reader;
use crate::bot::exit::EarlyExit;
use crate::bot::thread::{Thread, WriteGuard};
use crate::bot::{BotSettings, Metrics};
use crate::config::RepoConfig;
use crate::diagnosis::Policy;
use crate::forge::{Forge, Grant, Repository};
use crate::investigate::{Code, Revision};
use crate::investigate::{Investigator, Retry, RunError};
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
    pub(super) async fn repository(&self, job: &Job) -> Result<Arc<dyn Repository>, EarlyExit> {
        let repository = self.forge.open(&job.trigger.repository).await?;
        if !self.settings.serves(&repository.info().reference) {
            return Err(EarlyExit::Skip(
                "the repository's owner is not in BUGSLEUTH_OWNERS",
            ));
        }
        Ok(repository)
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
        let repository = self.repository(job).await?;
        let reference = &repository.info().reference;
        let guard = LeaseGuard {
            store: self.store.clone(),
            settings: self.settings.clone(),
            lease: job.lease,
            grant: reference.grant,
        };
        Ok(Thread {
            repository,
            trigger: job.trigger.clone(),
            guard: Arc::new(guard),
            is_shadow: self.settings.is_shadow,
            config: Arc::default(),
        })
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

/// Tells the other replicas of a rate limit that this job has met.
pub(in crate::bot) async fn share_rate_limit(store: &Store, job: &Job, error: &RunError) {
    if let Retry::RateLimit(wait) = error.retry {
        // Should this fail, each replica still learns of the limit from its own next request.
        store.pause(job.trigger.repository.grant, wait).await.ok();
    }
}

/// Lets a job write only while it holds its lease, and at the pace that all replicas share.
struct LeaseGuard {
    store: Store,
    settings: BotSettings,
    lease: Lease,
    grant: Grant,
}

#[async_trait]
impl WriteGuard for LeaseGuard {
    async fn wait_for_turn(&self) -> Result<(), RunError> {
        Ok(self
            .store
            .wait_to_write(self.grant, self.settings.write_interval)
            .await?)
    }

    async fn confirm(&self) -> Result<(), RunError> {
        // The intent is stored first, so that the issue gets its later look even if we crash.
        self.store
            .intend_to_post(self.lease, self.settings.recheck_after)
            .await?;
        Ok(self.store.renew(self.lease, self.settings.lease).await?)
    }

    async fn after_create(&self) -> Result<(), RunError> {
        let look_again = async || {
            Ok(self
                .store
                .recheck_after(self.lease.job, self.settings.recheck_after)
                .await?)
        };
        Ok(persist(look_again).await?)
    }
}
