//! The step after a diagnosis: running its test, with one second try, and later a bisection.
//! Whatever goes wrong here, the diagnosis stays.

use std::sync::Arc;

use super::code::{Checkout, Code};
use super::error::RunError;
use super::hooks::NoHooks;
use super::investigator::Investigator;
use super::request::Request;
use crate::diagnosis::{Diagnosis, Judge, Origin, Policy, Proof, ProofStatus, Record, ReportKind};
use crate::explore::{self, Exploration, Paused};
use crate::model::Model;
use crate::prove::{Plan, Prover, Subject};
use crate::render;
use crate::repo::releases::Releases;
use crate::util::blocking;
use crate::util::progress::Progress;

pub(super) struct Proving<'a> {
    prover: &'a Prover,
    subject: Subject,
    /// The release that the report names, with its commit.
    reported: Option<(String, String)>,
}

/// What a second try goes on from.
pub(super) struct SecondTry<'a> {
    pub model: &'a Model,
    pub paused: Paused,
    pub judge: &'a Judge<'a>,
    pub request: &'a Request<'a>,
}

impl Investigator {
    /// How this run's test is to be run, if at all.
    pub(super) fn plan<'a>(&'a self, request: &'a Request) -> Option<&'a Plan> {
        let prover = self
            .prover
            .as_ref()
            .filter(|_| request.policy.show_changes)?;
        prover.plan.as_ref().or(request.test.as_ref())
    }

    pub(super) fn proving(
        &self,
        request: &Request,
        checkout: &Checkout,
        releases: &Releases,
    ) -> Option<Proving<'_>> {
        let reported = releases.reported.as_ref();
        Some(Proving {
            prover: self.prover.as_ref()?,
            subject: subject(
                request.code,
                checkout,
                self.plan(request)?,
                &request.progress,
            ),
            reported: reported
                .and_then(|release| Some((release.tag.clone(), release.snapshot.commit()?))),
        })
    }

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
        if let Some(proving) = self.proving(request, &checkout, &releases) {
            proving.prove(record, None).await;
        }
        Ok(())
    }

    /// Looks for the commit at which the record's test began to fail. Returns whether it has learned anything.
    pub async fn bisect(&self, request: &Request<'_>, record: &mut Record) -> bool {
        let found = async {
            let diagnosis = record.diagnosis().filter(|_| record.can_be_bisected())?;
            let (prover, plan) = (self.prover.as_ref()?, self.plan(request)?);
            let opened = reopen(request, record).await;
            let checkout = opened
                .inspect_err(|error| tracing::warn!("no bisection: {error}"))
                .ok()?;
            let subject = subject(request.code, &checkout, plan, &request.progress);
            let (kept, report, web) = (checkout.clone(), record.report.clone(), record.web.clone());
            let releases =
                blocking::run(move || kept.earlier_releases(&report, web.as_ref())).await;
            prover
                .bisect(&subject, diagnosis, &record.report, &releases)
                .await
        };
        let Some(origin) = found.await else {
            return false;
        };
        if let Some(diagnosis) = record.diagnosis_mut() {
            diagnosis.set_origin(origin);
        }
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

fn subject(code: &Code, checkout: &Checkout, plan: &Plan, progress: &Progress) -> Subject {
    Subject {
        codebase: checkout.codebase.clone(),
        folder: checkout.folder.clone(),
        is_branch: code.reference().is_some(),
        policy: checkout.policy.clone(),
        plan: plan.clone(),
        progress: progress.clone(),
    }
}

fn bug_in(record: &Record) -> Option<&Diagnosis> {
    (record.diagnosis()).filter(|diagnosis| diagnosis.kind == ReportKind::Bug)
}

impl Proving<'_> {
    pub fn applies_to(&self, record: &Record) -> bool {
        bug_in(record).is_some()
    }

    /// The second try stands unless it has shown less than the first.
    pub async fn prove(&self, record: &mut Record, second_try: Option<SecondTry<'_>>) {
        let Some((first, output)) = self.attempt(record).await else {
            return;
        };
        let Some(second_try) = second_try.filter(|_| first.invites_a_second_try()) else {
            return;
        };
        let hooks = second_try.request.hooks;
        let (mut second, exploration) = self.mend(record, second_try, &first, &output).await;
        let proof = self.attempt(&mut second).await;
        record.usage = second.usage;
        let Some((mut proof, _)) = proof.filter(|(proof, _)| proof.status >= first.status) else {
            let first_status = Some(first.status);
            return set_proof(
                record,
                Proof {
                    first_status,
                    ..first
                },
            );
        };
        proof.first_status = Some(first.status);
        set_proof(&mut second, proof);
        *record = second;
        hooks.checkpoint(&exploration).await.ok();
    }

    /// Gives the record its proof, and returns that with the output that decided it.
    async fn attempt(&self, record: &mut Record) -> Option<(Proof, String)> {
        let Self {
            prover, subject, ..
        } = self;
        let (diagnosis, report) = (bug_in(record)?, &record.report);
        let attempt = prover.prove(subject, diagnosis, report).await;
        let mut proof = attempt.proof;
        if proof.status == ProofStatus::NotReproduced
            && let Some((tag, commit)) = self.reported.clone()
            && prover.fails_at(subject, diagnosis, report, commit).await
        {
            proof.origin = Some(Origin::FixedSince { tag });
        }
        set_proof(record, proof.clone());
        Some((proof, attempt.output))
    }

    /// The record has no diagnosis where the explorer has given no other.
    async fn mend(
        &self,
        first: &Record,
        second_try: SecondTry<'_>,
        proof: &Proof,
        output: &str,
    ) -> (Record, Exploration) {
        let SecondTry {
            model,
            paused,
            judge,
            ..
        } = second_try;
        let progress = &self.subject.progress;
        progress.step(&format!("Showing {} what the test did", model.name()));
        let left = judge.allowance.less(&first.usage);
        let mut exploration = explore::try_again(
            model,
            paused,
            &render::what_went_wrong(proof),
            output,
            left,
            progress,
        )
        .await;
        exploration.usage += first.usage;
        let mut second = first.without_diagnosis();
        if let Err(error) = judge
            .conclude(&mut second, &exploration, &self.subject.codebase)
            .await
        {
            tracing::warn!("the second try is given up: {error}");
        }
        (second, exploration)
    }
}

fn set_proof(record: &mut Record, proof: Proof) {
    if let Some(diagnosis) = record.diagnosis_mut() {
        diagnosis.set_proof(proof);
    }
}
