//! The queue, the score, spend and the latest runs.

use maud::{Markup, html};

use crate::render::html::{self, Bar};
use crate::store::Note;
use crate::store::{self, DAY_MS, JobSummary, Score, State, Store};

const RUNS: u32 = 50;
const PERIODS: i64 = 7;

pub async fn page(store: &Store, before: Option<i64>, is_shadow: bool) -> sqlx::Result<String> {
    let depth = store.depth().await?;
    let scores = store.scores().await?;
    let runs = store.list_before(before, None, Some(RUNS)).await?;
    let spend = store.spend_by_day().await?;
    let hits = store.hits_by_day().await?;
    let notes = store.notes(None).await?;
    let today = store::now() / DAY_MS;
    let body = html! {
        h1 { "bugsleuth" }
        @if is_shadow { p { "Shadow mode: results are stored, and nothing is posted." } }
        p {
            b { "Queue: " } (depth.running) " running, " (depth.waiting) " waiting"
            @if let Some(oldest) = depth.oldest { ", the oldest for " (seconds(store::now() - oldest)) } "."
        }
        h2 { "Score" }
        @if scores.is_empty() { p.faint { "Nothing has been answered yet." } } @else {
            (html::table(Score::HEADINGS, scores.iter().map(score_row)))
        }
        .columns {
            div { h2 { "Spend by day" } (spend_bars(&spend, today)) }
            div { h2 { "First file right, by week of the fix" } (hit_bars(&hits, today)) }
        }
        @if !notes.is_empty() {
            h2 { "Remembered" }
            (html::table(["Note", "Given in", "By", "Text"], notes.iter().map(note_row)))
        }
        h2 { "Runs" }
        @if runs.is_empty() { p.faint { "None yet. Label an issue " code { "bug" } "." } } @else {
            (html::table(["Job", "Issue", "Outcome", "Received", "Took", "Cost"], runs.iter().rev().map(run_row)))
        }
        @if runs.len() == RUNS as usize { p { a href={ "/admin?before=" (runs[0].id) } { "Older" } } }
    };
    Ok(html::page("Overview", body))
}

fn score_row(score: &Score) -> [Markup; 7] {
    score.cells().map(|cell| html! { (cell) })
}

fn note_row(note: &Note) -> [Markup; 4] {
    [
        html! { (note.id) },
        html! { (note.repository) "#" (note.issue) },
        html! { (note.statement.author) },
        html! { (note.statement.text) },
    ]
}

fn run_row(job: &JobSummary) -> [Markup; 6] {
    [
        html! { a href={ "/admin/runs/" (job.id) } { (job.id) } },
        html! { (job.repository) "#" (job.issue) },
        outcome(job),
        html! { (job.created_at.strftime("%b %-d, %H:%M")) },
        html! { (took(job)) },
        html! { (job.cost.to_text(3)) },
    ]
}

pub fn outcome(job: &JobSummary) -> Markup {
    let state = <&str>::from(job.state);
    match (&job.outcome, job.state) {
        (Some(outcome), State::Done) => {
            html! { span.good[outcome == "diagnosed"] { (outcome.replace('_', " ")) } }
        }
        (Some(outcome), _) => html! { (outcome.replace('_', " ")) ", " (state) },
        (None, State::Done) if job.cause == "closed" => html! { "scored" },
        (None, _) => html! { span.bad[job.state == State::Failed] { (state) } },
    }
}

/// From the delivery to the end, waits included.
pub fn took(job: &JobSummary) -> String {
    job.finished_at.map_or("–".into(), |end| {
        seconds(end.as_millisecond() - job.created_at.as_millisecond())
    })
}

fn seconds(milliseconds: i64) -> String {
    match milliseconds {
        ..120_000 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        _ => format!("{} min", milliseconds / 60_000),
    }
}

fn date(day: i64) -> String {
    jiff::Timestamp::from_millisecond(day * DAY_MS)
        .unwrap_or_default()
        .strftime("%b %-d")
        .to_string()
}

fn spend_bars(spend: &[(i64, i64)], today: i64) -> Markup {
    let on = |day| {
        spend
            .iter()
            .find(|(other, _)| *other == day)
            .map_or(0.0, |(_, micro)| *micro as f64 / 1e6)
    };
    let days = || (today - PERIODS + 1..=today).rev();
    let most = days().map(on).fold(0.01, f64::max);
    html::bars(days().map(|day| Bar {
        name: date(day),
        share: on(day) / most,
        figure: format!("${:.2}", on(day)),
    }))
}

fn hit_bars(hits: &[(i64, i64, i64)], today: i64) -> Markup {
    html::bars((0..PERIODS).map(|week| {
        let first = today - 7 * week - 6;
        let days = hits
            .iter()
            .filter(|(day, ..)| (first..first + 7).contains(day));
        let (fixed, hits) = days.fold((0, 0), |(fixed, hits), day| (fixed + day.1, hits + day.2));
        Bar {
            name: format!("from {}", date(first)),
            share: hits as f64 / fixed.max(1) as f64,
            figure: if fixed == 0 {
                "–".into()
            } else {
                format!("{hits} of {fixed}")
            },
        }
    }))
}
