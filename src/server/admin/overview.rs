//! What needs the operator, the queue, the score, spend and the latest runs.

use axum::extract::Query;
use maud::{Markup, html};
use serde_json::json;

use super::frame::{Page, Params, State, WantsJson, as_json, framed};
use super::runs::{self, seconds};
use crate::render::html::{self, Bar, date};
use crate::store::{self, Attention, DAY_MS, DaySpend, Note, Score};
use crate::util::text::counted;

const PERIODS: i64 = 7;

pub async fn page(admin: State, Query(params): Query<Params>, wants: WantsJson) -> Page {
    let store = &admin.store;
    let today = store::now() / DAY_MS;
    let depth = store.depth().await?;
    if wants.0 {
        let scores = store.scores().await?;
        return as_json(
            json!({"running": depth.running, "waiting": depth.waiting, "scores": scores}),
        );
    }
    let (scores, hits, spend, attention) = tokio::try_join!(
        store.scores(),
        store.hits_by_day(today - 7 * PERIODS + 1),
        store.spend_by_day(today - PERIODS + 1),
        store.attention(store::now() - PERIODS * DAY_MS),
    )?;
    let notes = store.notes(None).await?;
    let body = html! {
        @if admin.context.settings.is_shadow { p { "Shadow mode: results are stored, and nothing is posted." } }
        (needs_you(&attention, depth.capped))
        p {
            b { "Queue: " } (depth.running) " running, " (depth.waiting) " waiting"
            @if let Some(oldest) = depth.oldest { ", the oldest for " (seconds(store::now() - oldest)) }
            "."
        }

        h2 { "Score" }
        @if scores.is_empty() { p.faint { "Nothing has been answered yet." } } @else {
            (html::table(Score::HEADINGS, scores.iter().map(score_row)))
        }
        .columns {
            div { h2 { "Spend by day (UTC)" } (spend_bars(&spend, today)) }
            div { h2 { "First file right, by week of the fix" } (hit_bars(&hits, today)) }
        }
        @if !notes.is_empty() {
            h2 { "Remembered" }
            (html::table(["Note", "Given in", "By", "Text"], notes.iter().map(note_row)))
        }
        h2 { "Runs" }
        (runs::list(&admin, &params).await?)
    };
    framed("Overview", "bugsleuth", body)
}

fn needs_you(attention: &Attention, capped: i64) -> Markup {
    let items = [
        (
            attention.failed,
            "failed in the last week",
            "/admin/runs?state=failed",
        ),
        (
            attention.held,
            "held as a possible vulnerability",
            "/admin/runs?state=held",
        ),
        (attention.drafts, "waiting for review", "/admin/drafts"),
        (
            capped,
            "waiting for a daily cap",
            "/admin/runs?state=waiting",
        ),
    ];
    html! {
        @if items.iter().all(|(count, ..)| *count == 0) { p.faint { "Nothing needs you." } } @else {
            h2 { "Needs you" }
            ul {
                @for (count, words, page) in items.into_iter().filter(|(count, ..)| *count > 0) {
                    li { a href=(page) { (count) @if count == Attention::MOST { " or more" } " " (words) } }
                }
            }
        }
    }
}

fn score_row(score: &Score) -> [Markup; 10] {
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

fn spend_bars(spend: &[DaySpend], today: i64) -> Markup {
    let most = spend.iter().map(|day| day.spent_usd).fold(0.01, f64::max);
    let nothing = DaySpend::default();
    html::bars((today - PERIODS + 1..=today).rev().map(|day| {
        let on_day = spend
            .iter()
            .find(|other| other.day == day)
            .unwrap_or(&nothing);
        let parts = [
            (on_day.spent_usd > 0.0 || on_day.unpriced == 0)
                .then(|| format!("${:.2}", on_day.spent_usd)),
            (on_day.unpriced > 0).then(|| {
                format!(
                    "{} of unknown cost",
                    counted(on_day.unpriced as usize, "run")
                )
            }),
            (on_day.booked_usd > 0.0).then(|| format!("${:.2} booked", on_day.booked_usd)),
        ];
        Bar {
            name: date(day),
            share: on_day.spent_usd / most,
            figure: parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
        }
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
