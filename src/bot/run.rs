//! One run for one issue: locate, ask the models where that is allowed, and word the answer.

use std::sync::Arc;

use super::command::Order;
use super::comment::Answer;
use super::config::Config;
use super::diagnose::Traits;
use super::speech::Found;
use super::survey::Subject;
use super::{Bot, budget, intake, vulnerability, worker};
use crate::diagnosis::{Finding, Outcome, Remarks, Trust};
use crate::explore::Exploration;
use crate::github::{Issue, RepositoryClient};
use crate::investigate::{Start, Survey};
use crate::model::meter;
use crate::render::{self, Venue};
use crate::store::{Job, Payer, Scope};
use crate::util::progress::Progress;
use crate::util::{blocking, secrets, text};

pub async fn run(
    bot: Arc<Bot>,
    github: RepositoryClient,
    job: Job,
    issue: Issue,
    config: Config,
) -> anyhow::Result<(Answer, Traits, Finding)> {
    let (reference, hint) = match Order::of(&job.request) {
        Order::Run { reference, hint } => (reference, Some(hint)),
        _ => (None, None),
    };
    let mut report = intake::read_report(&github, job.request.issue, &issue, hint).await?;
    report.notes = config
        .notes
        .as_ref()
        .map(|notes| secrets::withhold(text::printable(&notes.0)));
    report.language = config
        .language
        .as_ref()
        .map(|language| text::one_line(&language.0));
    let subject = Subject {
        bot: &bot,
        github: &github,
        job: &job,
        config: &config,
        report: &report,
        reference,
    };
    let (copy, survey) = subject.survey().await?;

    let codebase = survey.codebase.clone();
    let releases = copy.releases.clone();
    let concluded = async {
        let (mut finding, cap) = conclude(&subject, issue.author(), survey).await?;
        let codebase = codebase.clone();
        let remark = move || {
            finding.remarks =
                Remarks::of(&finding, codebase.snapshot(), releases.reported.as_ref());
            finding
        };
        anyhow::Ok((blocking::run(remark).await, cap))
    };
    let concluded = concluded.await;
    subject
        .release(copy, codebase.snapshot().is_damaged())
        .await;
    let (mut finding, cap) = concluded?;
    finding.remarks.unread.clone_from(&report.unread);
    finding.remarks.earlier_issue = earlier_issue(&bot, &job, &finding).await;

    tracing::info!("used {}", render::effort_and_cost(&finding));
    bot.metrics
        .count_outcome(cap.map_or(finding.outcome.name(), |_| "capped"));
    let traits = Traits {
        found: Found::in_finding(&finding, config.min_confidence),
        is_asking: finding.is_asking(),
        suggests_vulnerability: vulnerability::is_in_report(&report)
            || vulnerability::is_in_finding(&finding),
    };
    Ok((answer_for(&subject, &finding, cap), traits, finding))
}

/// The finding, and the cap that kept the models out of it if one did.
async fn conclude(
    subject: &Subject<'_>,
    reporter: &str,
    survey: Survey,
) -> anyhow::Result<(Finding, Option<Scope>)> {
    let Subject {
        bot, job, config, ..
    } = subject;
    let may_pay = config.use_model && (job.by_maintainer || !bot.identity.is_workflow());
    let Some(models) = bot.investigator.models.as_ref().filter(|_| may_pay) else {
        return Ok((survey.finding, None));
    };
    let payer = Payer {
        job: job.lease.job,
        repository_id: job.request.repository_id,
        reporter: (!job.by_maintainer).then_some(reporter),
    };
    let allowance = budget::allowance(models, &bot.rules.caps, &payer);
    // Finishing an exploration that is paid for is no new run.
    let runs = u64::from(matches!(survey.start, Start::Afresh));
    let reserved = bot
        .store
        .reserve(&payer, runs, allowance.usd.unwrap_or(0.0), &bot.rules.caps);
    let reservation = match reserved.await? {
        Ok(reservation) => reservation,
        Err(scope) => {
            tracing::warn!(
                "the daily cap ({}) is reached, so no model is asked",
                <&str>::from(scope)
            );
            return Ok((survey.finding, Some(scope)));
        }
    };
    let save = async |exploration: Exploration| {
        let json = serde_json::to_string(&exploration)?;
        worker::persist(|| bot.store.save_exploration(job.lease, &json)).await
    };
    let trust = Trust {
        min_confidence: models.trust.min_confidence.max(config.min_confidence),
        ..models.trust
    };
    let progress = Progress::hidden();
    let diagnosis = models.diagnose(
        survey,
        bot.investigator.limits,
        allowance,
        trust,
        save,
        &progress,
    );
    let (finding, spent) = bot.metrics.time("model", meter::measure(diagnosis)).await;
    bot.metrics.count_spend(spent);
    if let Err(error) = bot
        .store
        .settle(reservation, runs.min(spent.requests), spent.usd)
        .await
    {
        tracing::warn!("the run stays booked at its maximum: {error}");
    }
    Ok((finding?, None))
}

/// The run is paid for by now, so a failure here only costs the remark.
async fn earlier_issue(bot: &Bot, job: &Job, finding: &Finding) -> Option<u64> {
    let others = bot
        .store
        .citing(&job.request, &finding.main_citation()?.path)
        .await
        .ok()?;
    let is_same = |record: &str| {
        serde_json::from_str(record).is_ok_and(|record| finding.cites_the_same_as(&record))
    };
    let same = others
        .into_iter()
        .filter(|(number, record)| *number < job.request.issue && is_same(record));
    same.map(|(number, _)| number).min()
}

fn answer_for(
    Subject {
        bot,
        github,
        config,
        ..
    }: &Subject,
    finding: &Finding,
    cap: Option<Scope>,
) -> Answer {
    let context = render::Context {
        repository_url: Some(github.hosts().web_url(&github.repository().name)),
        date: jiff::Timestamp::now()
            .to_zoned_datetime(jiff::tz::TimeZone::UTC)
            .date(),
        venue: Venue::Issue {
            has_model: bot.investigator.models.is_some() || !config.use_model,
        },
    };
    let markdown = render::markdown(finding, &context);
    match (&finding.outcome, cap) {
        (Outcome::Diagnosed(_), _) => Answer::Diagnosis(markdown),
        (_, Some(scope)) => Answer::Capped {
            suspects: markdown,
            cap: budget::public_name(scope).into(),
        },
        (_, None) => Answer::Suspects(markdown),
    }
}
