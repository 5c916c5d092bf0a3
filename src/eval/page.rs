//! A backtest as one HTML file.

use maud::{Markup, html};
use url::Url;

use super::case::Case;
use super::score::CaseScore;
use super::summary::{Figure, Summary};
use super::verdict::{self, Verdict};
use crate::render::html::{self, Bar};

/// `cases` are in the order of the summary's.
pub fn backtest(repository: &Url, cases: &[Case], summary: &Summary, notes: &[String]) -> String {
    let title = format!(
        "Backtest of {}",
        cases.first().map_or("", |case| &case.repo)
    );
    let ours = &summary.overall.files;
    let plain = &summary.bm25;
    let figures = [
        ("First file right", ours.file_hit_at_1),
        ("Within five", ours.file_hit_at_5),
        ("Function within ten", summary.overall.function_hit_at_10),
    ];
    let body = html! {
        h1 { (title) }
        p {
            (crate::util::text::counted(cases.len(), "closed bug")) ", each run at the commit before its fix, "
            @if summary.diagnoses.is_some() { "with a model." } @else { "with no model." }
            span.faint { " The ranges are 95% intervals." @for note in notes { " " (note) } }
        }
        p { b { (verdict::in_words(summary)) } }
        .columns {
            div { h2 { "bugsleuth" } (chart(figures)) }
            div { h2 { "Plain text search (BM25)" } (chart([("First file right", plain.file_hit_at_1), ("Within five", plain.file_hit_at_5)])) }
        }
        @for (verdict, case, score) in verdict::misses_first(cases, summary) { (section(repository, verdict, case, score)) }
    };
    html::page(&title, body)
}

fn chart<const N: usize>(figures: [(&str, Option<Figure>); N]) -> Markup {
    html::bars(figures.into_iter().filter_map(|(name, figure)| {
        let Figure {
            value, low, high, ..
        } = figure?;
        let figure = format!(
            "{:.0}% ({:.0}–{:.0})",
            100.0 * value,
            100.0 * low,
            100.0 * high
        );
        Some(Bar {
            name: name.into(),
            share: value,
            figure,
        })
    }))
}

fn section(repository: &Url, verdict: Verdict, case: &Case, score: &CaseScore) -> Markup {
    let number = case.id.rsplit('#').next().unwrap_or_default();
    let fix = case.fix_commit.as_deref().unwrap_or_default();
    html! {
        h2 { span.badge.good[verdict == Verdict::Right].bad[verdict <= Verdict::Failed] { (verdict) } " " a href={ (repository) "/issues/" (number) } { "#" (number) } " " (case.title) }
        @if let Some(error) = &score.error { p.bad { (error) } }
        @if let Some(run) = &score.diagnosis {
            p { (html::sentence(&run.cause)) span.faint { " (" (run.outcome) ", cost " (run.cost_usd.map_or("unknown".into(), |usd| format!("${usd:.3}"))) ")" } }
        }
        .columns.box {
            div {
                h3 { "In the comment" }
                @if verdict == Verdict::Silent { p.faint { "No place." } }
                @else if verdict != Verdict::Failed && !verdict::is_posted_unasked(score) { p.faint { "Posted only if a maintainer asks." } }
                ol { @for path in &score.best_files { li { code { (path) } @if case.is_gold(path) { b.good { " in the fix" } } } } }
            }
            div {
                h3 { "The " a href={ (repository) "/commit/" (fix) } { "real fix" } }
                ul { @for path in &case.gold_files { li { code { (path) } @if !score.best_files.contains(path) { span.bad { " missed" } } } } }
            }
        }
    }
}
