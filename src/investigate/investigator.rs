//! The steps in order: check out, locate, explore, structure, validate, prove, remark.

use std::sync::Arc;
use std::time::Instant;

use super::code::Checkout;
use super::error::RunError;
use super::models::Explorer;
use super::models::Models;
use super::past::{self, Ranked};
use super::proving::{Proving, SecondTry, plan};
use super::request::{Request, Start};
use crate::diagnosis::{Judge, NoModel, Outcome, Policy, Proof, Record, Remarks, Trust};
use crate::explore::{Exploration, Findings, Limits, Task};
use crate::locate::locate_across;
use crate::model::Allowance;
use crate::prove::Prover;
use crate::repo::releases::Releases;
use crate::util::{blocking, secrets, text};

pub struct Investigator {
    /// With none, no code leaves the machine and the result is the suspects.
    pub models: Option<Models>,
    pub limits: Limits,
    /// With none, no code is run.
    pub prover: Option<Prover>,
}

/// All that can be had for free.
struct Located {
    checkout: Arc<Checkout>,
    releases: Arc<Releases>,
    record: Record,
}

/// What the steps after locating share.
struct Ground<'a> {
    request: &'a Request<'a>,
    checkout: &'a Arc<Checkout>,
    releases: Arc<Releases>,
    issues: Ranked,
}

impl Investigator {
    /// Whether a report's images are worth fetching.
    pub fn sees_images(&self, policy: &Policy) -> bool {
        let is_built_in = |models: &Models| matches!(models.explorer, Explorer::Model(_));
        policy.use_model && policy.use_images && self.models.as_ref().is_some_and(is_built_in)
    }

    pub async fn investigate(&self, mut request: Request<'_>) -> Result<Record, RunError> {
        if !self.sees_images(&request.policy) {
            request.report.leave_images_unread();
        }
        request.report.test_command =
            plan(self.prover.as_ref(), &request).map(|plan| plan.run.to_string());
        let mut located = locate(&request).await?;
        if located.checkout.codebase.snapshot().is_damaged() {
            request.code.discard_if_damaged(located.checkout).await;
            located = locate(&request).await?;
        }
        let Located {
            checkout,
            releases,
            mut record,
        } = located;
        let concluded = async {
            let issues = Ranked::new(&request, &record).await;
            let ground = Ground {
                request: &request,
                checkout: &checkout,
                releases,
                issues,
            };
            self.ask_models(&ground, &mut record).await?;
            record.report.leave_images_unread();
            Ok(add_remarks(record, &ground).await)
        };
        let record = concluded.await;
        request.code.discard_if_damaged(checkout).await;
        record
    }

    /// The only way by which code reaches a model.
    async fn ask_models(&self, ground: &Ground<'_>, record: &mut Record) -> Result<(), RunError> {
        let request = ground.request;
        let asked = match &self.models {
            _ if !request.policy.use_model => Err(NoModel::Forbidden),
            None => Err(NoModel::NotNamed),
            Some(models) => {
                // Finishing an exploration that is paid for is no new run.
                let runs = u64::from(checkpoint(request, record).is_none());
                models
                    .pay_for(request.payer, runs, request.hooks, |allowance| {
                        self.diagnose(models, allowance, ground, record)
                    })
                    .await?
            }
        };
        asked.unwrap_or_else(|why| {
            record.outcome = Outcome::SuspectsOnly(why);
            Ok(())
        })
    }

    /// Explores, and then has the explorer's write-up structured, validated and proved.
    async fn diagnose(
        &self,
        models: &Models,
        allowance: Allowance,
        ground: &Ground<'_>,
        record: &mut Record,
    ) -> Result<(), RunError> {
        let Ground {
            request,
            checkout,
            releases,
            issues,
        } = ground;
        let past = past::gather(request, checkout, releases, issues, record).await;
        let mut paused = None;
        let exploration = if let Some(earlier) = checkpoint(request, record) {
            earlier.clone()
        } else if let Start::WriteUp(markdown) = &request.start {
            record.is_outside = true;
            Exploration::from_write_up(markdown.clone(), record.commit.clone())
        } else {
            let is_question = record.report.follow_up.question.is_some();
            let task = Task {
                codebase: checkout.codebase.clone(),
                findings: Findings {
                    report: record.report.clone(),
                    suspects: record.suspects.clone(),
                    past: past.clone(),
                },
                limits: if is_question {
                    self.limits.short()
                } else {
                    self.limits
                },
                allowance,
            };
            let exploration;
            (exploration, paused) = models
                .explore(task, request.hooks, &request.progress)
                .await?;
            paused.take_if(|_| is_question);
            exploration
        };
        request.hooks.checkpoint(&exploration).await?;
        if exploration.saw_images {
            record.report.images.truncate(exploration.refused_images);
        }
        let judge = Judge {
            structurer: &models.structurer,
            critic: models.critic(),
            past: &past,
            trust: Trust {
                min_confidence: models
                    .trust
                    .min_confidence
                    .max(request.policy.min_confidence),
                ..models.trust
            },
            allowance,
            progress: &request.progress,
        };
        judge
            .conclude(record, &exploration, &checkout.codebase)
            .await?;
        let proving = Proving::new(self.prover.as_ref(), request, checkout, releases);
        if let Some(proving) = proving.filter(|proving| proving.applies_to(record)) {
            request.hooks.stand_aside();
            let second_try = paused.map(|(model, paused)| SecondTry {
                model,
                paused,
                judge: &judge,
                request,
            });
            proving.prove(record, second_try).await;
            if !record
                .proof()
                .is_some_and(|proof| proof.shows_it_fixed_already())
            {
                judge.withhold_if_doubtful(record);
            }
        }
        Ok(())
    }
}

/// An earlier attempt's exploration holds only for the commit that it explored.
fn checkpoint<'a>(request: &'a Request, record: &Record) -> Option<&'a Exploration> {
    match &request.start {
        Start::Resume(earlier) if earlier.commit == record.commit => Some(earlier),
        _ => None,
    }
}

async fn locate(request: &Request<'_>) -> Result<Located, RunError> {
    let policy = request.policy.clone();
    let checkout = request
        .code
        .open(
            &policy,
            request.start.commit(),
            request.hooks,
            &request.progress,
        )
        .await?;
    let mut report = request.report.clone();
    report.notes = policy
        .notes
        .as_deref()
        .map(|notes| secrets::withhold(text::printable(notes)));
    report.language = policy.language.as_deref().map(text::one_line);
    report.follow_up.forget_hidden(policy.hidden());
    report.omits_code = !policy.show_changes;
    let reference = request.code.reference().map(str::to_owned);
    let web = request.web.clone();
    let start = Instant::now();
    let located = blocking::run(move || {
        let snapshot = checkout.codebase.snapshot();
        let releases = checkout.releases(&report, web.as_ref());
        let suspects = locate_across(&checkout.codebase, &report, &releases);
        let today = jiff::Timestamp::now()
            .to_zoned_datetime(jiff::tz::TimeZone::UTC)
            .date();
        let record = Record {
            report,
            policy,
            web,
            date: Some(today),
            reference,
            ..Record::from_suspects(suspects, snapshot)
        };
        Located {
            checkout,
            releases: releases.into(),
            record,
        }
    })
    .await;
    request.hooks.step_took("locate", start.elapsed());
    Ok(located)
}

async fn add_remarks(mut record: Record, ground: &Ground<'_>) -> Record {
    let (checkout, releases) = (ground.checkout.clone(), ground.releases.clone());
    let is_known = record
        .diagnosis()
        .is_some_and(|found| found.kind.is_known_already());
    record = blocking::run(move || {
        // A test that fails today has settled whether the bug is fixed.
        let is_settled = is_known || record.proof().is_some_and(Proof::has_failing_test);
        record.remarks = Remarks::gather(
            record.main_citation(),
            &record.suspects,
            &checkout.codebase,
            releases.reported.as_ref().filter(|_| !is_settled),
        );
        checkout.add_releases(&mut record);
        record
    })
    .await;
    if matches!(record.outcome, Outcome::SuspectsOnly(_)) {
        record.remarks.similar_issue = ground.issues.close_match(ground.request).await;
    } else if !is_known {
        record.remarks.earlier_issue = past::citing_the_same(ground.request, &record).await;
    }
    record
}
