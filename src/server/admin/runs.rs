//! The list of runs, with its search.

use axum::extract::Query;
use clap::ValueEnum;
use maud::{Markup, html};
use serde_json::json;

use super::frame::{Admin, Page, PageError, Params, State, WantsJson, as_json, framed};
use crate::render::html;
use crate::store::{self, JobFilter, JobSummary};
use crate::util::text;

const RUNS: u32 = 50;

pub async fn page(admin: State, Query(params): Query<Params>, wants: WantsJson) -> Page {
    if wants.0 {
        let Found {
            mut runs,
            has_older,
            ..
        } = search(&admin, &params).await?;
        let older = (runs.first().filter(|_| has_older))
            .map(|oldest| format!("/admin/runs{}", params.paged("before", oldest.id)));
        runs.reverse();
        return as_json(json!({"runs": runs, "next": older}));
    }
    let repositories = admin.store.repository_names().await?;
    let states = store::State::value_variants()
        .iter()
        .map(|&state| (state.into(), state.into()));
    let body = html! {
        form.controls {
            label { "Words of the title" input type="search" name="q" value=[params.text("q")]; }
            (html::select("repository", "Repository", params.text("repository"), repositories.iter().map(|name| (&**name, &**name))))
            label { "Issue" input name="issue" size="5" inputmode="numeric" value=[params.text("issue")]; }
            (html::select("state", "State", params.text("state"), states))
            button.small { "Search" }
        }
        (list(&admin, &params).await?)
    };
    framed("Runs", "Runs", body)
}

struct Found {
    /// Oldest first.
    runs: Vec<JobSummary>,
    has_newer: bool,
    has_older: bool,
}

async fn search(admin: &Admin, params: &Params) -> Result<Found, PageError> {
    // People paste an issue's address, `#12` or `OWNER/REPO#12` into the first field that they see.
    let named = params.text("q").and_then(|words| {
        let address = admin.site.parse_issue_url(words).ok();
        address
            .map(|(name, number)| (name.to_string(), number))
            .or_else(|| {
                let (name, number) = words.rsplit_once('#')?;
                Some((name.to_owned(), number.parse().ok()?)).filter(|_| !name.contains(' '))
            })
    });
    let (name, number) = named.unzip();
    let mut name = name
        .filter(|name| !name.is_empty())
        .or(params.text("repository").map(Into::into));
    if let Some(name) = &mut name {
        let mut known = admin.store.repository_names().await?.into_iter();
        *name = known
            .find(|known| known.eq_ignore_ascii_case(name))
            .unwrap_or(name.clone());
    }
    let (issue, state) = (number.or(params.parsed("issue")?), params.parsed("state")?);
    let filter = JobFilter {
        repository: name.as_deref(),
        issue,
        state,
        only_runs: issue.is_none() && state.is_none(),
        words: params.text("q").filter(|_| number.is_none()),
        group: None,
        before: params.parsed("before")?,
        after: params.parsed("after")?,
    };
    let mut runs = admin.store.search(&filter, Some(RUNS + 1)).await?;
    let has_more = runs.len() > RUNS as usize;
    if has_more {
        runs.remove(if filter.after.is_some() {
            RUNS as usize
        } else {
            0
        });
    }
    let (has_newer, has_older) = if filter.after.is_some() {
        (has_more, true)
    } else {
        (filter.before.is_some(), has_more)
    };
    Ok(Found {
        runs,
        has_newer,
        has_older,
    })
}

/// The runs that fit the query, newest first, with links to the newer and the older ones.
pub async fn list(admin: &Admin, params: &Params) -> Result<Markup, PageError> {
    let Found {
        runs,
        has_newer,
        has_older,
    } = search(admin, params).await?;
    Ok(html! {
        @if let Some((oldest, newest)) = runs.first().zip(runs.last()) {
            (table(&runs))
            p.ends {
                span { @if has_newer { a href={ "/admin/runs" (params.paged("after", newest.id)) } { "Newer" } } }
                @if has_older { a href={ "/admin/runs" (params.paged("before", oldest.id)) } { "Older" } }
            }
        } @else {
            p.faint { "None. A run starts when an issue is labelled " code { "bug" } "." }
        }
    })
}

/// `runs` are oldest first.
pub fn table(runs: &[JobSummary]) -> Markup {
    let row = |job: &JobSummary| {
        [
            html! { a href={ "/admin/runs/" (job.id) } { (job.id) } },
            html! { (job.subject()) @if let Some(title) = &job.title { " " span.faint { (text::clip(title, 70)) } } },
            outcome(job),
            html! { span.unbroken { (job.created_at.strftime("%b %-d, %H:%M UTC")) } },
            html! { span.unbroken { (took(job)) } },
            html! { (job.cost.to_text(3)) },
        ]
    };
    html::table(
        ["Job", "Issue", "Outcome", "Received", "Took", "Cost"],
        runs.iter().rev().map(row),
    )
}

pub fn outcome(job: &JobSummary) -> Markup {
    let state = <&str>::from(job.state);
    match (&job.outcome, job.state) {
        (Some(outcome), store::State::Done) => {
            html! { span.good[outcome == "diagnosed"] { (outcome.replace('_', " ")) } }
        }
        (Some(outcome), _) => html! { (outcome.replace('_', " ")) ", " (state) },
        (None, _) if job.waits_for_cap => html! { "waiting for a cap" },
        (None, store::State::Done) if job.cause == "closed" => html! { "scored" },
        (None, _) => html! { span.bad[job.state == store::State::Failed] { (state) } },
    }
}

/// From the delivery to the end, waits included.
pub fn took(job: &JobSummary) -> String {
    job.finished_at.map_or("–".into(), |end| {
        seconds(end.as_millisecond() - job.created_at.as_millisecond())
    })
}

pub fn seconds(milliseconds: i64) -> String {
    match milliseconds {
        ..120_000 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        _ => format!("{} min", milliseconds / 60_000),
    }
}
