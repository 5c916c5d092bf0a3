//! The step after a diagnosis: running its test, with one second try.
//! Whatever goes wrong here, the diagnosis stays.

use super::code::{Checkout, Code};
use super::request::Request;
use crate::diagnosis::{Diagnosis, Judge, Origin, Proof, ProofStatus, Record, ReportKind};
use crate::explore::{self, Exploration, Paused};
use crate::model::Model;
use crate::prove::{Attempt, Plan, Prover, Subject};
use crate::render;
use crate::repo::releases::Releases;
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

/// How this run's test is to be run, if at all.
pub(super) fn plan<'a>(prover: Option<&'a Prover>, request: &'a Request) -> Option<&'a Plan> {
    let prover = prover.filter(|_| request.policy.show_changes)?;
    prover.plan.as_ref().or(request.test.as_ref())
}

pub(super) fn subject(
    code: &Code,
    checkout: &Checkout,
    plan: &Plan,
    progress: &Progress,
) -> Subject {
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

impl<'a> Proving<'a> {
    pub fn new(
        prover: Option<&'a Prover>,
        request: &Request,
        checkout: &Checkout,
        releases: &Releases,
    ) -> Option<Self> {
        let reported = releases.reported.as_ref();
        Some(Self {
            prover: prover?,
            subject: subject(
                request.code,
                checkout,
                plan(prover, request)?,
                &request.progress,
            ),
            reported: reported
                .and_then(|release| Some((release.tag.clone(), release.snapshot.commit()?))),
        })
    }

    pub fn applies_to(&self, record: &Record) -> bool {
        bug_in(record).is_some()
    }

    /// The second try stands unless it has shown less than the first.
    pub async fn prove(&self, record: &mut Record, second_try: Option<SecondTry<'_>>) {
        let Some(attempt) = self.attempt(record).await else {
            return;
        };
        let first = attempt.proof.clone();
        let Some(second_try) = second_try.filter(|_| first.invites_a_second_try()) else {
            return;
        };
        let hooks = second_try.request.hooks;
        let (mut second, exploration) = self.mend(record, second_try, &attempt).await;
        let proof = self.attempt(&mut second).await.map(|second| second.proof);
        record.usage = second.usage;
        let Some(mut proof) = proof.filter(|proof| proof.status >= first.status) else {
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

    /// Gives the record its proof.
    async fn attempt(&self, record: &mut Record) -> Option<Attempt> {
        let Self {
            prover, subject, ..
        } = self;
        let (diagnosis, report) = (bug_in(record)?, &record.report);
        let mut attempt = prover.prove(subject, &diagnosis.into(), report).await;
        let proof = &mut attempt.proof;
        if proof.status == ProofStatus::NotReproduced
            && let Some((tag, commit)) = self.reported.clone()
            && prover.fails_at(subject, diagnosis, report, commit).await
        {
            proof.origin = Some(Origin::FixedSince { tag });
        }
        set_proof(record, proof.clone());
        Some(attempt)
    }

    /// The record has no diagnosis where the explorer has given no other.
    async fn mend(
        &self,
        first: &Record,
        second_try: SecondTry<'_>,
        attempt: &Attempt,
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
            &render::what_went_wrong(&attempt.proof, attempt.symptom.words()),
            &attempt.output,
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
