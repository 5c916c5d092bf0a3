//! Running tests outside a run: for a saved result, for a bisection, and to try a plan.

use std::sync::Arc;

use super::code::{Checkout, Code};
use super::error::RunError;
use super::hooks::NoHooks;
use super::investigator::Investigator;
use super::proving::{Proving, plan, subject};
use super::request::Request;
use crate::diagnosis::{Origin, Policy, Proof, Record};
use crate::history::Landed;
use crate::prove::{Claim, Plan, Prover};
use crate::report::Report;
use crate::util::blocking;
use crate::util::progress::Progress;

impl Investigator {
    /// Proves a saved result, with no model.
    pub async fn prove_again(
        &self,
        request: &Request<'_>,
        record: &mut Record,
    ) -> Result<(), RunError> {
        let checkout = reopen(request, record).await?;
        let commit = checkout.codebase.snapshot().commit();
        if record.commit.is_some() && commit != record.commit {
            tracing::warn!(
                "the test runs on the files as they are now, which are not those of the diagnosis"
            );
        }
        let releases = {
            let (checkout, report, web) =
                (checkout.clone(), record.report.clone(), record.web.clone());
            blocking::run(move || checkout.releases(&report, web.as_ref())).await
        };
        if let Some(proving) = Proving::new(self.prover.as_ref(), request, &checkout, &releases) {
            proving.prove(record, None).await;
        }
        Ok(())
    }

    /// Looks for the commit at which the record's test began to fail. Returns whether it has learned anything.
    pub async fn bisect(&self, request: &Request<'_>, record: &mut Record) -> bool {
        let found = async {
            let diagnosis = record.diagnosis().filter(|_| record.can_be_bisected())?;
            let (prover, plan) = (self.prover.as_ref()?, plan(self.prover.as_ref(), request)?);
            let opened = reopen(request, record).await;
            let checkout = opened
                .inspect_err(|error| tracing::warn!("no bisection: {error}"))
                .ok()?;
            let subject = subject(request.code, &checkout, plan, &request.progress);
            let (kept, report, web) = (checkout.clone(), record.report.clone(), record.web.clone());
            let releases =
                blocking::run(move || kept.earlier_releases(&report, web.as_ref())).await;
            let origin = prover
                .bisect(&subject, diagnosis, &record.report, &releases)
                .await?;
            Some((origin, checkout))
        };
        let Some((origin, checkout)) = found.await else {
            return false;
        };
        let mut amended = record.clone();
        *record = blocking::run(move || {
            let first_bad = match &origin {
                Origin::FirstBad { commit } => commit.parse().ok(),
                _ => None,
            };
            if let Some(diagnosis) = amended.diagnosis_mut() {
                diagnosis.set_origin(
                    origin,
                    first_bad.and_then(|id| Landed::new(&checkout.codebase, id)),
                );
            }
            checkout.add_releases(&mut amended);
            amended
        })
        .await;
        true
    }
}

impl Code {
    /// Runs the plan on a test that the project has. With no `reason`, the last of the runs has passed.
    pub async fn try_plan(
        &self,
        prover: &Prover,
        policy: &Policy,
        plan: &Plan,
        file: Option<&str>,
    ) -> Result<Proof, RunError> {
        let progress = Progress::hidden();
        let checkout = self.open(policy, None, &NoHooks, &progress).await?;
        Ok(prover
            .try_plan(&subject(self, &checkout, plan, &progress), file)
            .await)
    }

    /// For diffs that come with no diagnosis.
    pub async fn prove(
        &self,
        prover: &Prover,
        policy: &Policy,
        plan: &Plan,
        claim: &Claim<'_>,
        report: &Report,
    ) -> Result<Proof, RunError> {
        let progress = Progress::on_stderr();
        let checkout = self.open(policy, None, &NoHooks, &progress).await?;
        let subject = subject(self, &checkout, plan, &progress);
        let attempt = prover.prove(&subject, claim, report).await;
        progress.finish();
        Ok(attempt.proof)
    }
}

async fn reopen(request: &Request<'_>, record: &Record) -> Result<Arc<Checkout>, RunError> {
    let Request {
        code,
        policy,
        hooks,
        progress,
        ..
    } = request;
    code.open(policy, record.commit.as_deref(), *hooks, progress)
        .await
}
