//! What follows a posted proof: its place in the score, and a bisection.

use tokio_util::sync::CancellationToken;

use super::context::JobContext;
use super::task::persist;
use crate::diagnosis::Record;
use crate::investigate::{Request, Revision};
use crate::publish::{EarlyExit, Thread};
use crate::store::Job;

/// A bisection that keeps being interrupted is given up.
const LAST_ATTEMPT: u32 = 2;

pub(super) async fn follow_up(
    context: &JobContext,
    thread: &Thread,
    job: &Job,
    mut record: Record,
    aside: &CancellationToken,
) -> Result<(), EarlyExit> {
    let status = record.proof().map(|proof| proof.status);
    context.store.record_proof(&job.trigger, status).await?;
    let is_wanted = record.can_be_bisected() && context.investigator.prover.is_some();
    if !is_wanted || job.attempts > LAST_ATTEMPT {
        return Ok(());
    }
    aside.cancel();
    let thread = thread.reopen().await?;
    let config = thread.tracker.config().await?.clone()?;
    let revision =
        (record.reference.clone()).map_or(Revision::DefaultBranch, Revision::BranchOrTag);
    let (code, policy) = context
        .code(&thread.tracker.repository, &config, revision)
        .await?;
    let request = Request {
        test: config.test(),
        ..Request::new(record.report.clone(), &code, policy)
    };
    if context.investigator.bisect(&request, &mut record).await {
        persist(|| context.store.amend_record(job.lease, &record)).await?;
        thread.reopen().await?.publish().await?;
    }
    Ok(())
}
