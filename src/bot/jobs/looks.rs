//! The later look. It brings an issue to what is wanted with no event behind it: a while after each
//! write, and whenever the repository's audience or its limits have changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::Instrument;

use super::context::{JobContext, share_rate_limit};
use super::task::{POLL, isolated};
use crate::forge::RepositoryRef;
use crate::investigate::Retry;
use crate::publish::{EarlyExit, Stored};
use crate::store::Looks;

/// In units of the wait for the later look. No forge tells us of every change, and a check takes
/// several requests, so the repositories take turns.
const CHECK_EACH_EVERY: u32 = 10;
const CHECKS_IN_ONE: u32 = 4;

pub async fn keep_looking(context: Arc<JobContext>) {
    let retry_after = context
        .settings
        .pace
        .recheck_after
        .max(Duration::from_secs(2));
    loop {
        let Ok(Some(looks)) = context.store.claim_looks(retry_after).await else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        let span = tracing::error_span!("look", repository = looks.repository.name);
        let context = context.clone();
        let looked = isolated(async move { look(&context, &looks).await });
        looked.instrument(span).await.ok();
    }
}

async fn look(context: &JobContext, looks: &Looks) {
    let tracker = context.tracker(&looks.repository).await;
    if is_to_be_retried(context, &looks.repository, tracker.as_ref().err()).await {
        return;
    }
    for &issue in &looks.issues {
        if let Ok(tracker) = &tracker {
            let published = context
                .thread_in(tracker.clone(), issue, None)
                .publish()
                .await;
            if is_to_be_retried(context, &looks.repository, published.as_ref().err()).await {
                continue;
            }
        }
        context.store.looked(looks, issue).await.ok();
        tracing::debug!(issue, "comment checked");
    }
}

async fn is_to_be_retried(
    context: &JobContext,
    repository: &RepositoryRef,
    exit: Option<&EarlyExit>,
) -> bool {
    let Some(EarlyExit::Error(error)) = exit else {
        return false;
    };
    share_rate_limit(&context.store, repository, error).await;
    tracing::warn!("cannot check the comments in {}: {error}", repository.name);
    error.retry != Retry::Never
}

pub async fn keep_checking_repositories(context: Arc<JobContext>) {
    let unit = context.settings.pace.recheck_after;
    let mut last = Instant::now();
    loop {
        let is_due = last.elapsed() >= unit / CHECKS_IN_ONE;
        let age = is_due.then_some(unit * CHECK_EACH_EVERY);
        let Ok(Some(repository)) = context.store.claim_check(age).await else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        last = Instant::now();
        let checked = async {
            let now = context.tracker(&repository).await?.circumstances().await?;
            Ok(Stored::observe_in(&context.store, repository.id, &now).await?)
        };
        is_to_be_retried(&context, &repository, checked.await.err().as_ref()).await;
    }
}
