//! One run, from the map to the comment.

use axum::extract::Path;
use maud::{Markup, html};
use url::Url;

use super::drafts;
use super::exploration::explored;
use super::frame::{Admin, Page, PageError, State, framed};
use super::runs::{self, outcome, took};
use crate::bot::policy::comment::{self, Answer};
use crate::bot::policy::posting::PostingFacts;
use crate::diagnosis::Record;
use crate::explore::Exploration;
use crate::render::{self, html};
use crate::store::{self, Cause, Decision, DecisionKind, Job, JobFilter, JobSummary};

const OTHER_RUNS: u32 = 20;

pub async fn page(admin: State, Path(id): Path<i64>) -> Page {
    let found = admin
        .store
        .job(id)
        .await?
        .zip(admin.store.summary(id).await?);
    let (job, listed) = found.ok_or(PageError::NotFound(
        "There is no such run. It may have expired.",
    ))?;
    let same = JobFilter {
        repository: Some(&listed.repository),
        issue: Some(listed.issue),
        group: listed.group,
        ..JobFilter::default()
    };
    let mut others = admin.store.search(&same, Some(OTHER_RUNS)).await?;
    others.retain(|other| other.id != id);

    let stored = job.record();
    let record = stored.as_ref().ok().and_then(Option::as_ref);
    let report = record.map(|record| &record.report);
    let exploration: Option<Exploration> =
        parse(&job.exploration).or_else(|| parse(&job.unfinished));
    let title = listed
        .title
        .clone()
        .or(report.map(|report| report.title.clone()))
        .filter(|title| !title.is_empty());
    let body = html! {
        p {
            @match listed.group {
                Some(group) => { a href={ "/admin/inbox/" (group) } { (listed.subject()) } }
                None => { (admin.issue_link(&listed.repository, listed.issue)) }
            }
            " · " (outcome(&listed))
            span.faint { " · job " (id) " · " (took(&listed)) " · cost " (listed.cost.to_text(3)) }
            br;
            span.faint { (who_asked(&job)) " on " (html::time(listed.created_at)) "." }
        }
        @if let Some(error) = listed.error.as_ref().filter(|&error| Some(error) != listed.decision_reason.as_ref()) { pre { (error) } }
        (decided(job.decision.as_ref()))
        (next_step(&admin, &job, &listed, record))
        @if let Some(report) = report {
            details {
                summary { "The report" }
                pre { (report.body) }
                @for part in [&report.discussion, &report.logs] { @if !part.is_empty() { pre { (part) } } }
            }
        }
        (posted(job.decision.as_ref(), parse(&job.answer), admin.site.url()))
        @if !others.is_empty() { h2 { "Its other runs" } (runs::table(&others)) }
        @if let Some(exploration) = &exploration { (explored(exploration)) }
        @if let Some(record) = record.filter(|record| !record.checks.is_empty()) {
            h2 { "Validation" }
            ul { @for check in &record.checks { li { (check) } } }
        }
        @if let Err(error) = &stored { p.bad { "The record cannot be read: " (error) } }
    };
    framed("Runs", &title.unwrap_or_else(|| listed.subject()), body)
}

fn who_asked(job: &Job) -> String {
    let trigger = &job.trigger;
    let who = trigger
        .sender
        .as_deref()
        .or(trigger.login_to_check.as_deref())
        .unwrap_or("Someone");
    match trigger.cause {
        Cause::Opened => format!("{who} opened the issue"),
        Cause::Labeled => format!("{who} labelled the issue"),
        Cause::Typed => format!("{who} set the issue's type"),
        Cause::Command => format!("{who} gave a command"),
        Cause::Question => format!("{who} asked a question"),
        Cause::Reply => format!("{who} added to the issue"),
        Cause::Closed => format!("{who} closed the issue"),
        Cause::Group | Cause::Filed => "Triage asked for it".into(),
        Cause::Backlog => "The operator queued it with the backlog".into(),
    }
}

fn decided(decision: Option<&Decision>) -> Markup {
    html! {
        @if let Some(decision) = decision {
            p {
                b {
                    (match decision.kind {
                        DecisionKind::Posted => "Posted",
                        DecisionKind::Held => "Held",
                        DecisionKind::Draft => "Draft",
                        DecisionKind::Silent => "Not posted",
                        DecisionKind::FailedToPost => "Failed to post",
                    })
                    ": "
                }
                (decision.reason) "."
            }
        }
    }
}

/// What the operator can do about a run that has not ended in a comment.
fn next_step(admin: &Admin, job: &Job, listed: &JobSummary, record: Option<&Record>) -> Markup {
    use store::State::{Draft, Failed, Held, Refused, Silent, Skipped, Waiting};
    const CAPS: &str = "To allow more in a day, raise BUGSLEUTH_DAILY_RUNS or BUGSLEUTH_DAILY_COST, or the narrower cap that is named.";
    let has_private_code = PostingFacts::from_json(job.posting_facts.as_deref()).has_private_code;
    html! {
        @if let Some(other) = listed.merged_into { p { "Answered by " a href={ "/admin/runs/" (other) } { "job " (other) } "." } }
        @if let Some(scope) = record.and_then(Record::cap) { p { (render::cap_name(scope)) " kept the model out of this run. " (CAPS) } }
        @match listed.state {
            Draft => { (drafts::form(admin, html! { .controls { (drafts::buttons(&[listed.id], "")) } })) }
            Held => { p { "A maintainer's " code { "/diagnose publish" } " posts it." } }
            Waiting if listed.waits_for_cap => { p { "It goes on by itself once the cap has room. A new day begins at midnight UTC. " (CAPS) } }
            Waiting if listed.error.is_some() => { p { "It is tried again by itself." } }
            Failed | Skipped => { p { "Once the cause is mended, " code { "bugsleuth jobs retry " (listed.id) } " runs it again." } }
            Refused => { p { "Whoever gave the command lacks the role that " code { "command_role" } " asks for." } }
            Silent if admin.is_shadow => { p { "Without BUGSLEUTH_SHADOW, later results are posted." } }
            Silent if has_private_code => { p { "Copy from the result below whatever may be public." } }
            Silent => { p { "A maintainer's " code { "/diagnose" } " runs it again, and always gets an answer." } }
            _ => {}
        }
    }
}

/// What was really written, and the answer if the comment does not hold it.
fn posted(decision: Option<&Decision>, answer: Option<Answer>, site: &Url) -> Markup {
    let written = decision
        .and_then(|decision| decision.written.as_deref())
        .map(comment::without_markers);
    let answer = answer.map(|answer| answer.to_markdown());
    let unwritten = answer.filter(|answer| {
        written
            .as_ref()
            .is_none_or(|written| !written.contains(answer))
    });
    // Earlier releases kept the answer, and not what it became in the comment.
    let is_unrecorded =
        written.is_none() && decision.is_none_or(|decision| decision.kind == DecisionKind::Posted);
    html! {
        @if let Some(written) = &written {
            h2 { "Comment" }
            (html::comment(written, Some(site)))
        }
        @if let Some(answer) = &unwritten {
            h2 { "Result" @if !is_unrecorded { ", not posted" } }
            (html::comment(answer, Some(site)))
        }
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &Option<String>) -> Option<T> {
    serde_json::from_str(json.as_ref()?).ok()
}
