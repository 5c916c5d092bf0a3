//! A backtest as one HTML file.

use maud::{Markup, html};
use url::Url;

use super::score::{CaseScore, denial};
use super::summary::Figure;
use super::verdict::{Judged, Posting, Scored, Verdict};
use crate::diagnosis::Record;
use crate::render::html::{self, Bar};
use crate::render::{self, Venue};

pub fn backtest(repository: &Url, scored: &Scored) -> String {
    let Scored {
        summary,
        verdicts,
        notes,
        ..
    } = scored;
    let title = format!(
        "Backtest of {}",
        verdicts.first().map_or("", |judged| &judged.case.repo)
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
        @if let Some(warning) = scored.warning() { p.bad { b { (warning) } } }
        p {
            (crate::util::text::counted(verdicts.len(), "closed bug")) ", each run at the commit before its fix, "
            @if summary.diagnoses.is_some() { "with a model." } @else { "with no model." }
            span.faint { " The ranges are 95% intervals." @for note in notes { " " (note) } }
        }
        p { b { (scored.in_words()) } }
        .columns {
            div { h2 { "bugsleuth" } (chart(figures)) }
            div { h2 { "Plain text search (BM25)" } (chart([("First file right", plain.file_hit_at_1), ("Within five", plain.file_hit_at_5)])) }
        }
        @for (judged, score) in scored.misses_first() { (section(repository, judged, score)) }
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

fn section(repository: &Url, judged: &Judged, score: &CaseScore) -> Markup {
    let &Judged {
        verdict,
        case,
        cost,
        ..
    } = judged;
    let record = judged.record.as_ref();
    let named = record.map(Record::named_files).unwrap_or_default();
    let denial = record.and_then(denial);
    let number = case.id.rsplit('#').next().unwrap_or_default();
    let fix = case.fix_commit.as_deref().unwrap_or_default();
    html! {
        h2 { span.badge.good[verdict == Verdict::Right].bad[verdict <= Verdict::Failed] { (verdict) } " " a href={ (repository) "/issues/" (number) } { "#" (number) } " " (case.title) }
        @if let Some(error) = &score.error {
            p { span.bad { (error) } @if cost.usd != Some(0.0) { span.faint { (format!(" (cost {cost:.3})")) } } }
        }
        @if let Some(denial) = denial { p.bad { "The comment takes this bug for " (denial) ", so its places do not count." } }
        @if let Some(run) = &score.diagnosis {
            p { (html::sentence(&run.cause)) span.faint { (format!(" ({}, cost {cost:.3})", run.outcome)) } }
            @if let Some(status) = run.proof { p { "Proof: " span.badge { (status) } } }
        }
        @if let Some(posting) = &judged.posting { p.faint { (explained(posting)) } }
        .columns.box {
            div {
                h3 { "In the comment" }
                @if named.is_empty() { p.faint { "No place." } }
                ol { @for path in &named { li { code { (path) } @if case.is_gold(path) { b.good[denial.is_none()] { " in the fix" } } } } }
            }
            div {
                h3 { "The " a href={ (repository) "/commit/" (fix) } { "real fix" } }
                ul { @for path in &case.gold_files { li { code { (path) } @if !named.contains(&**path) { span.bad { " missed" } } } } }
            }
        }
        @if let Some(record) = record {
            details { summary { "The whole comment" } (html::comment(&render::markdown(record, Venue::Issue), Some(repository))) }
        }
    }
}

fn explained(posting: &Posting) -> String {
    match posting {
        Posting::Unasked => "Posted with no maintainer asking.".into(),
        Posting::IfAsked => "Posted only if a maintainer asks.".into(),
        Posting::Held(sign) => format!("Held as a possible vulnerability, since {sign}."),
        Posting::Draft => "Kept as a draft, since the repository asks for review.".into(),
        Posting::Never(reason) => format!("Not posted, since {reason}."),
    }
}
