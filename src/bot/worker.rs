//! Takes jobs from the queue, one at a time, holds their lease, and records how each attempt ended.

use std::sync::Arc;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::jobs::{self, JobContext, POLL};
use crate::diagnosis::CapScope;
use crate::investigate::{Retry, RunError, retry};
use crate::publish::EarlyExit;
use crate::render;
use crate::store::{self, DAY_MS, Job, JobResult, Lease, LeaseError, News, Notice, Step};

/// How many jobs one worker may leave to their tests. Each keeps its index in memory.
const MAX_ASIDE: usize = 4;

#[derive(Clone)]
pub struct Workers {
    pub context: Arc<JobContext>,
    /// Wakes the idle ones.
    pub queue_changed: Arc<Notify>,
    /// Once it is cancelled, no job is started.
    pub stopping: CancellationToken,
    /// Once it is cancelled, the jobs under way go back to the queue.
    pub out_of_time: CancellationToken,
}

impl Workers {
    /// One worker's life.
    pub async fn work(self, step: Step) {
        let mut under_way = JoinSet::new();
        while !self.stopping.is_cancelled() {
            // Subscribed before looking, so that a job stored in between is not missed.
            let changed = self.queue_changed.notified();
            match self
                .context
                .store
                .claim(step, self.context.settings.lease)
                .await
            {
                Ok(Some(job)) => {
                    let (worker, aside) = (self.clone(), CancellationToken::new());
                    let (free, span) = (aside.clone(), jobs::span(&job));
                    let attempt = async move {
                        let _frees_the_worker = aside.clone().drop_guard();
                        worker.attempt(step, &job, aside).await;
                    };
                    under_way.spawn(attempt.instrument(span));
                    free.cancelled().await;
                    while under_way.try_join_next().is_some() {}
                    if under_way.len() > MAX_ASIDE {
                        under_way.join_next().await;
                    }
                }
                Ok(None) => {
                    let wait = tokio::time::timeout(POLL, changed);
                    self.stopping.run_until_cancelled(wait).await;
                }
                Err(error) => {
                    tracing::error!("cannot read the queue: {error}");
                    tokio::time::sleep(POLL).await;
                }
            }
        }
        while under_way.join_next().await.is_some() {}
    }

    async fn attempt(&self, step: Step, job: &Job, aside: CancellationToken) {
        let store = &self.context.store;
        let ended = tokio::select! {
            ended = jobs::isolated(run_step(self.context.clone(), step, job.clone(), aside)) => ended,
            lost = self.keep_lease(job.lease) => Err(lost.into()),
            () = self.out_of_time.cancelled() => Ok(Ok(JobResult::Released)),
        };
        let result = match ended.unwrap_or_else(|error| Err(error.into())) {
            Ok(result) => result,
            Err(EarlyExit::Skip(reason)) => JobResult::Skipped {
                reason: reason.into(),
            },
            Err(EarlyExit::Error(error)) => {
                jobs::share_rate_limit(store, &job.trigger.repository, &error).await;
                match retry::next_wait(error.retry, job.attempts, self.context.settings.retry_wait)
                {
                    Some(wait) => JobResult::Retry {
                        wait,
                        error: error.to_string(),
                    },
                    None => JobResult::Failed {
                        error: error.to_string(),
                    },
                }
            }
        };
        if let Some(notice) = notice_of(job, &result)
            && let Err(error) = store.add_notice(&notice).await
        {
            tracing::warn!("cannot store a notice: {error}");
        }
        match jobs::persist(|| store.end_attempt(job, &result)).await {
            Ok(()) => {
                log(job, &result);
                self.context.metrics.count_attempt((&result).into());
            }
            Err(error) => {
                self.context.metrics.count_attempt("abandoned");
                tracing::warn!("attempt abandoned: {error}");
            }
        }
        self.queue_changed.notify_waiters();
    }

    /// Renews the lease, and returns only once it is lost.
    async fn keep_lease(&self, lease: Lease) -> LeaseError {
        let time = self.context.settings.lease;
        loop {
            tokio::time::sleep(time / 4).await;
            match self.context.store.renew(lease, time).await {
                Err(LeaseError::Lost) => return LeaseError::Lost,
                Err(error) => tracing::warn!("cannot renew the lease: {error}"),
                Ok(()) => {}
            }
        }
    }
}

async fn run_step(
    context: Arc<JobContext>,
    step: Step,
    job: Job,
    aside: CancellationToken,
) -> Result<JobResult, EarlyExit> {
    if job.attempts > retry::MAX_ATTEMPTS {
        return Err(RunError::internal(Retry::Never, "interrupted too many times").into());
    }
    match step {
        Step::Admit => {
            context
                .metrics
                .time(step.into(), jobs::admit::run(&context, &job))
                .await
        }
        Step::Diagnose => match (jobs::caps::still_capped(&context, &job).await?, job.group) {
            (Some(deferred), _) => Ok(deferred),
            (None, Some(group)) => jobs::group::run(&context, &job, group).await,
            (None, None) => jobs::diagnose::run(&context, &job, &aside).await,
        },
        Step::Score => jobs::score::run(&context, &job).await,
    }
}

/// A cap is told of once a day, however many jobs meet it.
fn notice_of(job: &Job, result: &JobResult) -> Option<Notice> {
    let (id, repository, day) = (
        job.lease.job,
        &job.trigger.repository,
        store::now() / DAY_MS,
    );
    let (news, subject, words) = match result {
        JobResult::Failed { .. } => (News::Failure, format!("job {id}"), None),
        JobResult::Deferred { reason, .. } => {
            let is_overall = reason.starts_with(render::cap_name(CapScope::Overall));
            let place = if is_overall { 0 } else { repository.id };
            (
                News::Cap,
                format!("{reason} in {place}"),
                Some(reason.clone()),
            )
        }
        _ => return None,
    };
    Some(Notice {
        news,
        subject: format!("{subject} on day {day}"),
        issue: Some(((&job.trigger).into(), repository.name.clone())),
        job: Some(id),
        words,
    })
}

fn log(job: &Job, result: &JobResult) {
    match result {
        JobResult::Admitted { .. } if job.trigger.command.is_some() => {
            tracing::info!("command accepted")
        }
        JobResult::Admitted { .. } | JobResult::ToScore | JobResult::Restated { .. } => {
            tracing::debug!("job admitted")
        }
        JobResult::Refused => tracing::info!("command refused: its author lacks the role"),
        JobResult::Dropped => tracing::debug!("job dropped: the event asks for nothing"),
        JobResult::Held => tracing::warn!(
            "job held: a possible vulnerability; `bugsleuth jobs show {}` prints it",
            job.lease.job
        ),
        JobResult::Draft => tracing::info!("job drafted: it waits on the operator's page"),
        JobResult::Deferred { reason, .. } if !job.waits_for_cap => {
            tracing::info!("job waits: {reason}")
        }
        JobResult::Deferred { .. } => {}
        JobResult::Silent { reason } => tracing::info!("job silent: {reason}"),
        JobResult::Done => tracing::info!("job done"),
        JobResult::Skipped { reason } => tracing::info!("job skipped: {reason}"),
        JobResult::Retry { wait, error } => {
            tracing::warn!(
                "trying again in {}: {error}",
                humantime::format_duration(*wait)
            );
        }
        JobResult::Failed { error } => tracing::error!("job failed: {error}"),
        JobResult::Released => tracing::info!("job returned to the queue"),
    }
}
