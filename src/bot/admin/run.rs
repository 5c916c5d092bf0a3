//! One run, from the map to the comment.

use maud::{Markup, html};
use serde_json::Value;

use super::overview::{outcome, took};
use crate::bot::{Answer, Bot};
use crate::explore::{Exploration, Phase, TranscriptEntry};
use crate::render::html;
use crate::store::State;

pub async fn page(bot: &Bot, id: i64) -> sqlx::Result<Option<String>> {
    let listed = bot
        .store
        .list_before(id.checked_add(1), None, Some(1))
        .await?
        .pop();
    let (Some(job), Some(listed)) = (bot.store.job(id).await?, listed) else {
        return Ok(None);
    };
    let answer: Option<Answer> = parse(job.answer);
    let exploration: Option<Exploration> = parse(job.exploration);
    let record: Value = parse(job.finding).unwrap_or_default();
    let title = format!("{}#{}", listed.repository, listed.issue);
    let body = html! {
        p { a href="/admin" { "All runs" } }
        h1 { (title) }
        p { (outcome(&listed)) span.faint { " · job " (id) " · " (listed.cause) " · " (took(&listed)) " · " (format!("${:.3}", listed.cost_usd)) } }
        @if let Some(error) = &listed.error { pre { (error) } }
        @if let Some(other) = listed.merged_into { p { "Answered by " a href={ "/admin/runs/" (other) } { "job " (other) } "." } }
        @if let Some(answer) = answer {
            h2 { "Comment" @if matches!(listed.state, State::Held | State::Silent) { ", not posted" } }
            (html::comment(&answer.to_markdown()))
        }
        @if let Some(exploration) = &exploration { (explored(exploration)) }
        @if let Some(checks) = record["checks"].as_array().filter(|checks| !checks.is_empty()) {
            h2 { "Validation" }
            ul { @for check in checks { li { (check.as_str().unwrap_or_default()) } } }
        }
    };
    Ok(Some(html::page(&title, body)))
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
