//! A job's daily caps, and waiting for room under them.

use std::time::Duration;

use super::context::JobContext;
use crate::diagnosis::CapScope;
use crate::render;
use crate::store::{self, Account, DAY_MS, DailyCaps, Job, JobResult};

/// Room also comes when a run costs less than it has booked, so midnight is not the only time to look.
const LOOK_EVERY_MS: i64 = 5 * 60 * 1000;

/// `reporter` is the one whose own cap applies, unless a maintainer asked.
pub(super) fn ledger(context: &JobContext, job: &Job, reporter: Option<&str>) -> DailyCaps {
    DailyCaps {
        store: context.store.clone(),
        caps: context.settings.caps,
        account: Account {
            job: job.lease.job,
            repository_id: job.trigger.repository.id,
            reporter: reporter.filter(|_| !job.by_maintainer).map(Into::into),
            is_background: job.trigger.cause.is_background(),
        },
    }
}

pub(super) fn defer(scope: CapScope) -> JobResult {
    let until_midnight = DAY_MS - store::now() % DAY_MS;
    JobResult::Deferred {
        wait: Duration::from_millis(until_midnight.min(LOOK_EVERY_MS).cast_unsigned()),
        reason: format!("{} is reached", render::cap_name(scope)),
    }
}

/// For a job that has met a cap before. It asks only the database, so that many can wait cheaply.
pub(in crate::bot) async fn still_capped(
    context: &JobContext,
    job: &Job,
) -> sqlx::Result<Option<JobResult>> {
    let Some(models) = context
        .investigator
        .models
        .as_ref()
        .filter(|_| job.waits_for_cap)
    else {
        return Ok(None);
    };
    let ledger = ledger(context, job, job.trigger.login_to_check.as_deref());
    let full = ledger.full(models.max_usd().unwrap_or(0.0)).await?;
    Ok(full.filter(|_| ledger.ever_allows()).map(defer))
}
