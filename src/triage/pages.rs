//! The parts of HTML that the inbox and `triage --format html` share.

use std::collections::BTreeMap;

use maud::{Markup, html};
use url::Url;

use super::group::{Group, Totals};
use super::render::time;
use super::standing::{LinkState, Tie};
use super::trend::Status;
use super::versions::{self, version_order};
use crate::diagnosis::Record;
use crate::render::html::{self, Bar};
use crate::render::{self, Venue};
use crate::store::inbox::Figures;
use crate::util::text::counted;

/// What the filters offer, as values and their names.
pub const KINDS: [(&str, &str); 4] = [
    ("crash", "Crashes"),
    ("bug", "Bugs"),
    ("feature", "Wishes"),
    ("question", "Questions"),
];
pub const PERIODS: [(&str, &str); 4] = [
    ("1", "24 hours"),
    ("7", "7 days"),
    ("30", "30 days"),
    ("90", "90 days"),
];

pub const TREND_DAYS: i64 = 14;
const HISTORY_DAYS: i64 = 60;
const MAX_VERSIONS: usize = 12;
const MAX_APPS: usize = 3;

pub fn overview(totals: &Totals) -> Markup {
    html! {
        p.faint {
            "In all, " (counted(totals.items, "item")) " in " (counted(totals.groups, "group")) ". The most urgent come first."
            @if let Some(newest) = time(totals.period.newest) { " The newest item is of " (html::time(newest)) "." }
        }
        @if totals.unsorted > 0 {
            details {
                summary { (totals.unsorted) " unsorted, for not being in English" }
                p { "With a model in " code { "BUGSLEUTH_STRUCTURER" } ", triage sorts such items as they arrive." }
                ul { @for example in &totals.unsorted_examples { li { (example) } } }
            }
        }
    }
}

/// What stands in a group's row. `figures` are of the items that the filters have left.
pub fn row(
    group: &Group,
    figures: &Figures,
    title: Markup,
    cause: Markup,
    last_day: i64,
) -> Markup {
    html! {
        .main { (title) .facts { (facts(group, figures)) } .cause { (cause) } }
        @if figures.last_at().is_some() { (chart(&figures.by_day, last_day, TREND_DAYS)) }
    }
}

pub fn facts(group: &Group, figures: &Figures) -> Markup {
    let status = group.status();
    let apps = versions::by_app(&figures.tallies);
    let is_in_latest = group.is_defect() && !status.is_set_aside();
    html! {
        @if status != Status::Ongoing { span.badge.bad[status.is_news()].faint[!status.is_news()] { (<&str>::from(status)) } " " }
        @if let Some(version) = group.new_in.as_ref().filter(|_| is_in_latest) { span.badge.bad { "new in " (version) } " " }
        span.faint {
            (<&str>::from(group.kind()))
            @for (app, versions) in apps.iter().filter(|(app, versions)| !app.is_empty() || !versions.is_empty()).take(MAX_APPS) {
                " · " (app)
                @match &versions[..] {
                    [] => {}
                    [only] => { " " (only) }
                    [first, .., last] => { " " (first) " to " (last) }
                }
            }
            @if let Some(last) = time(figures.last_at()) { " · " span.unbroken { "last " (last.strftime("%b %-d")) } }
            @match &group.standing.tie {
                Tie::None | Tie::LeftUnfiled => {}
                Tie::Asked { repository, .. } => { " · waiting to be filed in " (repository) }
                Tie::Issue(link) => {
                    " · "
                    @match link.url.as_ref().filter(|_| link.state != LinkState::Deleted) {
                        Some(url) => { a href=(url) { "issue " (link.number) } }
                        None => { "issue " (link.number) }
                    }
                    @match link.state {
                        LinkState::Open => {}
                        LinkState::Fixed | LinkState::Back | LinkState::Declined => { " was closed" }
                        LinkState::Deleted => { " was deleted" }
                    }
                }
            }
        }
        @if let Some(refusal) = &group.standing.refusal { " " span.bad { (refusal) "." } }
    }
}

/// All of a group below its title. `diagnosis` says why there is none, where there is none.
pub fn details(group: &Group, diagnosis: Markup) -> Markup {
    let Figures { tallies, by_day } = &group.figures;
    let mut versions = Vec::from_iter(tallies);
    versions
        .sort_by_cached_key(|tally| (&tally.app, std::cmp::Reverse(version_order(&tally.version))));
    let apps = Vec::from_iter(versions.chunk_by(|a, b| a.app == b.app));
    let most = tallies.iter().map(|tally| tally.items).max().unwrap_or(1);
    let bars = apps
        .iter()
        .flat_map(|own| own.iter().take(MAX_VERSIONS))
        .map(|tally| Bar {
            name: format!(
                "{} {}",
                if apps.len() > 1 { &tally.app } else { "" },
                if tally.version.is_empty() {
                    "unknown"
                } else {
                    &tally.version
                }
            )
            .trim()
            .into(),
            share: tally.items as f64 / most as f64,
            figure: tally.items.to_string(),
        });
    html! {
        @if let Some(note) = &group.summary.note { p { (note) } }
        .columns {
            @if let Some((&last, (&first, _))) = by_day.keys().next_back().zip(by_day.first_key_value()) {
                @let days = (last - first + 1).clamp(TREND_DAYS, HISTORY_DAYS);
                div {
                    h2 { "By day" }
                    (chart(by_day, last, days))
                    .ends.faint {
                        span { (html::date(last - days + 1)) }
                        span { "at most " (by_day.range(last - days + 1..).map(|(_, count)| count).max().unwrap_or(&0)) " a day" }
                        span { (html::date(last)) " (UTC)" }
                    }
                }
            }
            @if apps.len() > 1 || tallies.iter().any(|tally| !tally.version.is_empty()) { div { h2 { "By version" } (html::bars(bars)) } }
        }
        (diagnosis)
        @if !group.summary.examples.is_empty() {
            h2 { "Examples" }
            ul { @for example in &group.summary.examples { li { (example) } } }
        }
        @if let Some(crash) = &group.summary.crash { h2 { "Trace" } pre { (crate::util::text::clip(&crash.trace, 12_000)) } }
    }
}

pub fn result(record: &Record, site: Option<&Url>, venue: Venue) -> Markup {
    html! {
        h2 { @if record.diagnosis().is_some() { "Diagnosis" } @else { "Suspects" } }
        (html::comment(&render::markdown(record, venue), site))
    }
}

fn chart(by_day: &BTreeMap<i64, usize>, last: i64, days: i64) -> Markup {
    let first = last - days + 1;
    let shown = || by_day.range(first..=last);
    let most = shown().map(|(_, &count)| count).max().unwrap_or(1);
    html! {
        svg.chart viewBox={ "0 0 " (days) " 100" } preserveAspectRatio="none" role="img" aria-label={ "Items on each of " (days) " days" } {
            @for (&day, &count) in shown() {
                @let height = (100 * count / most).max(6);
                rect x=(day - first) y=(100 - height) width="0.8" height=(height) { title { (html::date(day)) ": " (count) } }
            }
        }
    }
}
