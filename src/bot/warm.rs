//! Fetches and indexes a repository as soon as the App is installed on it, so that its first
//! diagnosis is as quick as any other. This only fills caches, so it is neither stored nor retried.

use std::sync::Arc;

use tokio::sync::{Mutex, mpsc};

use super::{Bot, survey, worker};
use crate::github::event::Installed;
use crate::github::{App, Repository};
use crate::index::Codebase;
use crate::repo::snapshot::Snapshot;
use crate::util::blocking;
use crate::util::progress::Progress;

/// An App that is given a whole organisation must not copy all of it before any bug is labelled.
const MAX_WAITING: usize = 20;

/// Repositories, each with its installation's id.
pub struct Warmer {
    sender: mpsc::Sender<(u64, Repository)>,
    receiver: Mutex<mpsc::Receiver<(u64, Repository)>>,
}

impl Default for Warmer {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel(MAX_WAITING);
        Self {
            sender,
            receiver: Mutex::new(receiver),
        }
    }
}

impl Warmer {
    /// Those that find the queue full are fetched for their first issue instead.
    pub fn offer(&self, installed: Installed) {
        for repository in installed.repositories.into_iter().take(MAX_WAITING) {
            let _ = self
                .sender
                .try_send((installed.installation.id, repository));
        }
    }
}

pub async fn work(bot: Arc<Bot>, app: App) {
    let mut waiting = bot.warmer.receiver.lock().await;
    while let Some((installation_id, repository)) = waiting.recv().await {
        let name = repository.name.clone();
        match worker::isolated(warm(bot.clone(), app.clone(), installation_id, repository)).await {
            Ok(()) => tracing::info!("warmed {name}"),
            Err(error) => tracing::warn!("cannot warm {name}: {error:#}"),
        }
    }
}

async fn warm(
    bot: Arc<Bot>,
    app: App,
    installation_id: u64,
    repository: Repository,
) -> anyhow::Result<()> {
    bot.store.register(repository.id, installation_id).await?;
    let github = app.enter(installation_id, &repository).await?;
    let (folders, commit) = survey::fetch(&bot, &github).await?;
    blocking::run(move || {
        let snapshot = Snapshot::from_commit(&folders.mirror, &commit)?;
        Codebase::open(snapshot, &folders.cache, &Progress::hidden())?.history();
        drop(folders);
        bot.disk_changed.notify_one();
        Ok(())
    })
    .await
}
