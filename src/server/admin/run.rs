//! One run, from the map to the comment.

use maud::{Markup, html};

use super::overview::{outcome, took};
use crate::bot::policy::comment::{self, Answer};
use crate::explore::{Exploration, Phase, TranscriptEntry};
use crate::render::html;
use crate::store::{Decision, DecisionKind, Store};

pub async fn page(store: &Store, id: i64) -> sqlx::Result<Option<String>> {
    let listed = store
        .list_before(id.checked_add(1), None, Some(1))
        .await?
        .pop();
    let (Some(job), Some(listed)) = (store.job(id).await?, listed) else {
        return Ok(None);
    };
    let record = job.record();
    let answer: Option<Answer> = parse(job.answer);
    let exploration: Option<Exploration> = parse(job.exploration);
    let title = format!("{}#{}", listed.repository, listed.issue);
    let body = html! {
            p { a href="/admin" { "All runs" } }
            h1 { (title) }
            p { (outcome(&listed)) span.faint { " · job " (id) " · " (listed.cause) " · " (took(&listed)) " · " "cost " (listed.cost.to_text(3)) } }
            @if let Some(error) = &listed.error { pre { (error) } }
            @if let Some(other) = listed.merged_into { p { "Answered by " a href={ "/admin/runs/" (other) } { "job " (other) } "." } }
            (posted(job.decision.as_ref(), answer))
            @if let Some(exploration) = &exploration { (explored(exploration)) }
            @match record {
                Ok(Some(record)) if !record.checks.is_empty() => {
                    h2 { "Validation" }
                    ul { @for check in record.checks { li { (check) } } }
                }
                Ok(_) => {}
                Err(error) => { p.bad { "The record cannot be read: " (error) } }
            }
    };
    Ok(Some(html::page(&title, body)))
}

/// The decision, what was really written, and the answer if the comment does not hold it.
fn posted(decision: Option<&Decision>, answer: Option<Answer>) -> Markup {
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
        @if let Some(decision) = decision {
            p {
                b {
                    (match decision.kind {
                        DecisionKind::Posted => "Posted",
                        DecisionKind::Held => "Held",
                        DecisionKind::Silent => "Not posted",
                        DecisionKind::FailedToPost => "Failed to post",
                    })
                    ": "
                }
                (decision.reason) "."
                @if decision.kind == DecisionKind::Held { " A maintainer's " code { "/diagnose publish" } " posts it." }
            }
        }
        @if let Some(written) = &written {
            h2 { "Comment" }
            (html::comment(written))
        }
        @if let Some(answer) = &unwritten {
            h2 { "Result" @if !is_unrecorded { ", not posted" } }
            (html::comment(answer))
        }
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: Option<String>) -> Option<T> {
    serde_json::from_str(&json?).ok()
}

fn explored(exploration: &Exploration) -> Markup {
    let phases = [
        (Phase::Explore, "Explore"),
        (Phase::DeepDive, "Deep dive"),
        (Phase::Report, "After the tools closed"),
    ];
    let calls_in = |wanted: Phase| -> Vec<_> {
        let calls = exploration
            .transcript
            .iter()
            .filter_map(|entry| match entry {
                TranscriptEntry::Call {
                    phase,
                    summary,
                    ran,
                    result,
                } if *phase == wanted => Some((summary, *ran, result)),
                _ => None,
            });
        calls.collect()
    };
    let prompts = exploration
        .transcript
        .iter()
        .filter_map(|entry| match entry {
            TranscriptEntry::Prompt { text } => Some(text),
            _ => None,
        });
    html! {
        h2 { "Exploration by " (exploration.explorer) }
        details { summary { "The report, the suspects and the map, as sent" } @for text in prompts { pre { (text) } } }
        @for (phase, name) in phases {
            @let calls = calls_in(phase);
            @if !calls.is_empty() { h3 { (name) } }
            @for (summary, ran, result) in calls {
                details { summary { code { (summary) } @if !ran { span.bad { " did not run" } } } pre { (result) } }
            }
        }
        h2 { "Raw report" }
        pre { (exploration.markdown.as_deref().unwrap_or("The explorer wrote none.")) }
    }
}
