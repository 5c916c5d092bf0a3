//! Fetches and indexes a repository as soon as the bot is given it, so that its first diagnosis is
//! as quick as any other. This only fills caches, so it is neither stored nor retried.

use std::sync::Arc;

use tokio::sync::mpsc;

use crate::bot::jobs::{JobContext, isolated};
use crate::diagnosis::Policy;
use crate::forge::RepositoryRef;
use crate::investigate::{Code, NoHooks, Revision, RunError};
use crate::util::blocking;
use crate::util::progress::Progress;

/// A bot that is given a whole organisation must not copy all of it before any bug is labelled.
const MAX_WAITING: usize = 20;

pub type Sender = mpsc::Sender<RepositoryRef>;
pub type Waiting = mpsc::Receiver<RepositoryRef>;

pub fn queue() -> (Sender, Waiting) {
    mpsc::channel(MAX_WAITING)
}

pub async fn work(context: Arc<JobContext>, mut waiting: Waiting) {
    while let Some(repository) = waiting.recv().await {
        let name = repository.name.clone();
        match isolated(warm(context.clone(), repository)).await.flatten() {
            Ok(()) => tracing::info!("warmed {name}"),
            Err(error) => tracing::warn!("cannot warm {name}: {error}"),
        }
        context.disk_changed.notify_one();
    }
}

async fn warm(context: Arc<JobContext>, known: RepositoryRef) -> Result<(), RunError> {
    context.store.register(&known).await?;
    let repository = context.forge.open(&known).await?;
    let code = Code::remote(
        context.remote(&*repository).await?,
        Revision::DefaultBranch,
        &context.data,
    );
    let checkout = code
        .open(&Policy::default(), None, &NoHooks, &Progress::hidden())
        .await?;
    blocking::run(move || {
        checkout.codebase.history();
    })
    .await;
    Ok(())
}
