//! The free half of a run: getting the code, mending a damaged mirror, and locating.

use std::path::Path;
use std::sync::Arc;

use super::config::Config;
use super::failure::TooLarge;
use super::intake::{self, UnknownRef};
use super::{Bot, Identity};
use crate::explore::Exploration;
use crate::github::{ApiError, RepositoryClient};
use crate::investigate::{Case, Start, Survey};
use crate::repo::TooManyFiles;
use crate::repo::mirror::{FetchError, Refs};
use crate::repo::releases::Releases;
use crate::repo::snapshot::Snapshot;
use crate::report::Report;
use crate::store::Job;
use crate::util::blocking;
use crate::util::data_dir::RemoteDirs;
use crate::util::progress::Progress;

/// What a run is about.
pub struct Subject<'a> {
    pub bot: &'a Bot,
    pub github: &'a RepositoryClient,
    pub job: &'a Job,
    pub config: &'a Config,
    pub report: &'a Report,
    /// A branch or tag to read in place of the default branch.
    pub reference: Option<&'a str>,
}

/// Our copy of the repository, which stays on disk while this lives.
pub struct LocalCopy {
    _folders: Option<RemoteDirs>,
    pub releases: Arc<Releases>,
}

impl Subject<'_> {
    pub async fn survey(&self) -> anyhow::Result<(LocalCopy, Survey)> {
        match self.survey_as_is().await {
            Ok((copy, survey)) if !survey.codebase.snapshot().is_damaged() => Ok((copy, survey)),
            Err(error) if !suggests_damage(&error) => Err(error),
            damaged => {
                drop(damaged);
                self.discard_mirror().await;
                self.survey_as_is().await
            }
        }
    }

    pub async fn release(&self, copy: LocalCopy, is_damaged: bool) {
        drop(copy);
        if is_damaged {
            self.discard_mirror().await;
        }
        self.bot.disk_changed.notify_one();
    }

    async fn survey_as_is(&self) -> anyhow::Result<(LocalCopy, Survey)> {
        let (repository, commit, cache, copy) = match (&self.bot.identity, self.reference) {
            (Identity::Workflow { checkout, .. }, None) => {
                let copy = LocalCopy {
                    _folders: None,
                    releases: Arc::default(),
                };
                (
                    checkout.clone(),
                    "HEAD".into(),
                    self.bot.data.local_cache(checkout),
                    copy,
                )
            }
            _ => {
                let (folders, mut commit) = fetch(self.bot, self.github).await?;
                if let Some(name) = self.reference {
                    commit = intake::fetch_ref(self.github, &folders.mirror, name).await?;
                }
                let releases = intake::releases(self.github, &folders.mirror, self.report)
                    .await
                    .into();
                (
                    folders.mirror.clone(),
                    commit,
                    folders.cache.clone(),
                    LocalCopy {
                        _folders: Some(folders),
                        releases,
                    },
                )
            }
        };
        let checkpoint = self
            .job
            .exploration
            .as_ref()
            .and_then(|json| serde_json::from_str(json).ok());
        let config = self.config.clone();
        let (snapshot, start) = blocking::run(move || {
            let (mut snapshot, start) = snapshot_for(&repository, &commit, checkpoint)?;
            config.hide_in(&mut snapshot);
            anyhow::Ok((snapshot, start))
        })
        .await?;
        let case = Case {
            report: self.report.clone(),
            snapshot,
            releases: copy.releases.clone(),
            cache,
            start,
        };
        let survey = self
            .bot
            .metrics
            .time("locate", case.survey(&Progress::hidden()))
            .await?;
        Ok((copy, survey))
    }

    async fn discard_mirror(&self) {
        let data = self.bot.data.clone();
        let host = self.github.hosts().name().to_owned();
        let id = self.github.repository().id;
        if blocking::run(move || data.discard(&host, id)).await {
            tracing::warn!("the mirror was damaged, and is fetched anew");
        }
    }
}

/// Updates the mirror of a repository that is within the operator's limit.
pub async fn fetch(bot: &Bot, github: &RepositoryClient) -> anyhow::Result<(RemoteDirs, String)> {
    let size = bytesize::ByteSize(github.repository().size.saturating_mul(1024));
    anyhow::ensure!(
        size.as_u64() <= bot.rules.max_repository_bytes,
        TooLarge(size)
    );
    bot.store.reinstate(github.repository().id).await?;
    let progress = Progress::hidden();
    bot.metrics
        .time(
            "fetch",
            intake::fetch(github, Refs::DefaultBranch, &bot.data, &progress),
        )
        .await
}

/// A checkpoint holds only for the commit that was explored, so that commit is used while the
/// mirror has it.
fn snapshot_for(
    mirror: &Path,
    newest: &str,
    checkpoint: Option<Exploration>,
) -> anyhow::Result<(Snapshot, Start)> {
    let resumed = checkpoint.and_then(|exploration| {
        let snapshot = Snapshot::from_commit(mirror, exploration.commit.as_deref()?).ok()?;
        Some((snapshot, Start::Resume(Box::new(exploration))))
    });
    let afresh = || match Snapshot::from_commit(mirror, newest) {
        Err(error) if !error.is::<TooManyFiles>() => {
            Err(FetchError::Storage(format!("{error:#}")).into())
        }
        snapshot => Ok((snapshot?, Start::Afresh)),
    };
    resumed.map_or_else(afresh, Ok)
}

fn suggests_damage(error: &anyhow::Error) -> bool {
    let has_other_cause = error.is::<ApiError>()
        || error.is::<sqlx::Error>()
        || error.is::<TooLarge>()
        || error.is::<TooManyFiles>()
        || error.is::<UnknownRef>();
    error.downcast_ref().map_or(!has_other_cause, |error| {
        matches!(error, FetchError::Storage(_))
    })
}
