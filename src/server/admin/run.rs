//! One run, from the map to the comment.

use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::IntoResponse;
use maud::{Markup, html};
use serde_json::json;
use url::Url;

use super::decide::{self, Choice};
use super::exploration::explored;
use super::frame::{Admin, Page, PageError, Params, State, WantsJson, as_json, framed};
use super::runs::{self, outcome, took};
use super::{drafts, standing};
use crate::diagnosis::{CapScope, Diagnosis, Patch, Record};
use crate::explore::Exploration;
use crate::publish::{self, Content, Fate, Status};
use crate::render::{self, html};
use crate::store::{self, Decision, DecisionKind, Exposure, Job, JobFilter, JobSummary, Review};
use crate::trigger::Cause;

const OTHER_RUNS: u32 = 20;

pub async fn page(
    admin: State,
    Path(id): Path<i64>,
    Query(params): Query<Params>,
    wants: WantsJson,
) -> Page {
    let found = admin
        .store
        .job(id)
        .await?
        .zip(admin.store.summary(id).await?);
    let (job, listed) = found.ok_or(PageError::NotFound(
        "There is no such run. It may have expired.",
    ))?;
    if wants.0 {
        let mut run = json!(listed);
        run["result"] = job
            .record()
            .ok()
            .flatten()
            .as_ref()
            .map(render::json)
            .into();
        return as_json(run);
    }
    let same = JobFilter {
        repository: Some(&listed.repository),
        issue: Some(listed.issue),
        group: listed.group,
        ..JobFilter::default()
    };
    let mut others = admin.store.search(&same, Some(OTHER_RUNS)).await?;
    others.retain(|other| other.id != id);

    let draft = standing::look_up(&admin.context, admin.store.drafts_with(&[id]).await?)
        .await
        .pop();
    let params = params.with("run", id);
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
        @if job.is_withdrawn && record.is_some() { p { "It has been rejected, dismissed or replaced, and is not on the issue." } }
        (next_step(&admin, &job, &listed, record))
        (decide::form(&admin, &params, html! {
            (decide::outcome(&params)?)
            @if let Some(draft) = &draft {
                @if let Some(words) = draft.standing.words() { p.bad { "It may not be fit to publish: " (words) "." } }
                .controls { (drafts::own_buttons(draft, None)) }
            } @else if listed.state == store::State::Held {
                .controls { (decide::button(Choice::Discard, &[id], "Discard", None)) }
            } @else if job.review == Some(Review::Discarded) && !job.is_withdrawn {
                .controls { (decide::button(Choice::Restore, &[id], "Restore", None)) }
            }
        }))
        @if let Some(report) = report {
            details {
                summary { "The report" }
                pre { (report.body) }
                @for part in [&report.discussion, &report.logs] { @if !part.is_empty() { pre { (part) } } }
            }
        }
        @if let Some(record) = record {
            @for (place, (repository, _)) in patches(record).iter().enumerate() {
                p { a href={ "/admin/runs/" (id) "/patch?part=" (place) } { "Download the patch" @if let Some(name) = repository { " for " (name) } } }
            }
        }
        (posted(&job, admin.site.url()))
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

/// The change and its test, for each repository.
fn patches(record: &Record) -> Vec<(Option<&str>, Patch)> {
    let whole = record.diagnosis().and_then(Diagnosis::whole_patch);
    Vec::from_iter(
        whole
            .iter()
            .flat_map(|patch| patch.by_repository(&record.parts)),
    )
}

pub async fn patch(admin: State, Path(id): Path<i64>, Query(params): Query<Params>) -> Page {
    let record = admin
        .store
        .job(id)
        .await?
        .and_then(|job| job.record().ok()?);
    let part = params.parsed("part")?.unwrap_or(0);
    let found = record
        .as_ref()
        .and_then(|record| patches(record).into_iter().nth(part));
    let (_, patch) = found.ok_or(PageError::NotFound("There is no such patch."))?;
    let headers = [
        (header::CONTENT_TYPE, "text/x-diff; charset=utf-8".into()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"run-{id}.patch\""),
        ),
    ];
    Ok((headers, patch.text).into_response())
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
        Cause::Reopened => format!("{who} reopened the issue"),
        Cause::Labeled => format!("{who} labelled the issue"),
        Cause::Typed => format!("{who} set the issue's type"),
        Cause::Command => format!("{who} gave a command"),
        Cause::Question => format!("{who} asked a question"),
        Cause::Addition => format!("{who} added to the issue"),
        // Whose role was checked has nothing to do with it.
        Cause::Closed => (trigger.sender.as_ref()).map_or("The issue was closed".into(), |who| {
            format!("{who} closed the issue")
        }),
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
    use store::State::{Failed, Held, Refused, Silent, Skipped, Waiting};
    let is_for = |fate: Fate| listed.decision_reason == Some(fate.reason());
    let waits_for = match Content::of_job(job) {
        Some(Content::Status(Status::Waiting(scope))) => Some(scope),
        _ => None,
    };
    html! {
        @if let Some(other) = listed.merged_into { p { "Answered by " a href={ "/admin/runs/" (other) } { "job " (other) } "." } }
        @if let Some(scope) = record.and_then(Record::cap) { p { (render::cap_name(scope)) " kept the model out of this run. " (remedy(scope)) } }
        @match listed.state {
            Held => { p { "A maintainer's " code { "/diagnose publish" } " posts it. It is kept until then, or until you discard it." } }
            Waiting if listed.waits_for_cap => { p { "It goes on by itself once the cap has room. A new day begins at midnight UTC. " (waits_for.map(remedy).unwrap_or_default()) } }
            Waiting if listed.error.is_some() => { p { "It is tried again by itself." } }
            Failed | Skipped => { p { "Once the cause is mended, " code { "bugsleuth jobs retry " (listed.id) } " runs it again." } }
            Refused => { p { "Whoever gave the command lacks the role that " code { "command_role" } " asks for." } }
            Silent if admin.context.settings.is_shadow => { p { "Without BUGSLEUTH_SHADOW, later results are posted." } }
            Silent if is_for(Fate::PrivateCode) => { p { "Copy from the result below whatever may be public." } }
            Silent => { p { "A maintainer's " code { "/diagnose" } " runs it again, and always gets an answer." } }
            _ => {}
        }
    }
}

fn remedy(scope: CapScope) -> String {
    let end = match scope {
        CapScope::Overall => "",
        CapScope::Repository => "_PER_REPOSITORY",
        CapScope::Reporter => "_PER_REPORTER",
    };
    format!("To allow more in a day, raise BUGSLEUTH_DAILY_RUNS{end} or BUGSLEUTH_DAILY_COST{end}.")
}

/// What was really written, and the result if the comment does not hold all of it.
fn posted(job: &Job, site: &Url) -> Markup {
    let written = job.written.as_deref().map(publish::without_markers);
    let result = Content::of_job(job).map(|content| content.to_markdown());
    let unwritten = result.filter(|result| {
        !result.is_empty()
            && written
                .as_ref()
                .is_none_or(|written| !written.contains(result.trim()))
    });
    // Earlier releases did not keep what a result became in the comment.
    let is_unrecorded = written.is_none()
        && job.exposure == Exposure::InComment
        && job
            .decision
            .as_ref()
            .is_none_or(|decided| decided.kind == DecisionKind::Posted);
    html! {
        @if let Some(written) = &written {
            h2 { "Comment" }
            (html::comment(written, Some(site)))
        }
        @if let Some(result) = &unwritten {
            h2 { "Result" @if !is_unrecorded { ", not posted" } }
            (html::comment(result, Some(site)))
        }
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &Option<String>) -> Option<T> {
    serde_json::from_str(json.as_ref()?).ok()
}
