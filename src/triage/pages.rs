//! The groups as HTML: the parts that the inbox and `triage --format html` share, and that one file.

use std::collections::BTreeMap;

use maud::{Markup, html};
use url::Url;

use super::group::Group;
use super::memory::{Memory, Paid};
use super::trend::Status;
use super::view::{GroupView, Totals};
use crate::diagnosis::Record;
use crate::publish::Content;
use crate::render::html::{self, Bar};
use crate::render::{self, Venue};
use crate::store::DAY_MS;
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

const TREND_DAYS: i64 = 14;
const HISTORY_DAYS: i64 = 60;
const MAX_VERSIONS: usize = 12;
/// A browser is slow with more.
const MAX_GROUPS_IN_A_FILE: usize = 1_000;

pub fn overview(totals: &Totals) -> Markup {
    html! {
        p.faint {
            (counted(totals.items, "item")) " in " (counted(totals.groups, "group")) ", the most urgent first."
            @if let Some(newest) = totals.newest { " The newest is of " (html::time(newest)) "." }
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

/// `link` leads to the group's page, if it has one.
pub fn row(view: &GroupView, link: Option<&str>, cause: Markup, totals: &Totals) -> Markup {
    let last_day = totals
        .newest
        .or(view.last)
        .map_or(0, |time| time.as_millisecond() / DAY_MS);
    html! {
        .row {
            .main {
                @if let Some(link) = link { a.title href=(link) { (view.title) } } @else { span.title { (view.title) } }
                .facts { (facts(view)) }
                .cause { (cause) }
            }
            @if !view.by_day.is_empty() { (chart(&view.by_day, last_day, TREND_DAYS)) }
            .count { (view.count) }
        }
    }
}

pub fn facts(view: &GroupView) -> Markup {
    let is_news = view.status.is_news();
    html! {
        @if view.status != Status::Ongoing { span.badge.bad[is_news].faint[!is_news] { (<&str>::from(view.status)) } " " }
        span.faint {
            (<&str>::from(view.kind))
            @for app in view.apps.iter().take(2) { " · " (app) }
            @match &*view.by_version {
                [] => {}
                [(only, _)] => { " · " (only) }
                [(first, _), .., (last, _)] => { " · " (first) " to " (last) }
            }
            @if let Some(last) = view.last { " · " span.unbroken { "last " (last.strftime("%b %-d")) } }
            @if let Some(number) = view.issue {
                " · "
                @if let Some(url) = &view.issue_url { a href=(url) { "issue " (number) } } @else { "issue " (number) }
            }
        }
    }
}

/// All of a group below its title. `diagnosis` says why there is none, where there is none.
pub fn details(view: &GroupView, diagnosis: Markup) -> Markup {
    let versions = || view.by_version.iter().rev().take(MAX_VERSIONS);
    let most = versions().map(|(_, count)| *count).max().unwrap_or(1);
    html! {
        @if let Some(note) = &view.note { p { (note) } }
        .columns {
            @if let Some((&last, (&first, _))) = view.by_day.keys().next_back().zip(view.by_day.first_key_value()) {
                @let days = (last - first + 1).clamp(TREND_DAYS, HISTORY_DAYS);
                div {
                    h2 { "By day" }
                    (chart(&view.by_day, last, days))
                    .ends.faint {
                        span { (html::date(last - days + 1)) }
                        span { "at most " (view.by_day.range(last - days + 1..).map(|(_, count)| count).max().unwrap_or(&0)) " a day" }
                        span { (html::date(last)) " (UTC)" }
                    }
                }
            }
            @if !view.by_version.is_empty() {
                div {
                    h2 { "By version" }
                    (html::bars(versions().map(|(version, count)| Bar { name: version.clone(), share: *count as f64 / most as f64, figure: count.to_string() })))
                }
            }
        }
        (diagnosis)
        @if !view.examples.is_empty() {
            h2 { "Examples" }
            ul { @for example in &view.examples { li { (example) } } }
        }
        @if let Some(trace) = &view.trace { h2 { "Trace" } pre { (trace) } }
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

/// A choice in one of the file's filters.
struct Choice<'a> {
    filter: &'static str,
    name: &'a str,
    fits: Box<dyn Fn(&GroupView) -> bool + 'a>,
}

fn choices(totals: &Totals) -> Vec<Choice<'_>> {
    let mut choices = Vec::new();
    for app in &totals.apps {
        choices.push(Choice {
            filter: "App",
            name: app,
            fits: Box::new(|view| view.apps.contains(app)),
        });
    }
    for (kind, name) in KINDS {
        choices.push(Choice {
            filter: "Kind",
            name,
            fits: Box::new(move |view| <&str>::from(view.kind) == kind),
        });
    }
    for version in &totals.versions {
        choices.push(Choice {
            filter: "Version",
            name: version,
            fits: Box::new(move |view| view.by_version.iter().any(|(own, _)| own == version)),
        });
    }
    for (days, name) in PERIODS {
        let since = totals
            .newest
            .zip(days.parse::<i64>().ok())
            .map(|(newest, days)| newest.as_millisecond() - days * DAY_MS);
        choices.extend(since.map(|since| Choice {
            filter: "Period",
            name,
            fits: Box::new(move |view| {
                view.last.is_some_and(|last| last.as_millisecond() >= since)
            }),
        }));
    }
    choices
}

/// The page has no script. Each choice is a class of the groups that fit it, and a style hides the others.
pub fn one_file(groups: &[Group], memory: &Memory, tracker: Option<&Url>) -> String {
    let items = &memory.items;
    let totals = Totals::new(items, groups);
    let choices: Vec<_> = choices(&totals).into_iter().enumerate().collect();
    let body = html! {
        style { @for (number, _) in &choices { "body:has(#c" (number) ":checked) .group:not(.c" (number) ") { display: none; }\n" } }
        h1 { "Inbox" }
        (overview(&totals))
        .controls {
            @for filter in choices.chunk_by(|(_, a), (_, b)| a.filter == b.filter) {
                label {
                    (filter[0].1.filter)
                    select { option { "All" } @for (number, choice) in filter { option id={ "c" (number) } { (choice.name) } } }
                }
            }
        }
        @for group in groups.iter().take(MAX_GROUPS_IN_A_FILE) {
            @let view = GroupView::new(group, items, tracker);
            @let site = group.record.as_ref().and_then(|record| record.web.as_ref()).map(|web| &web.url);
            details class={ "group" @for (number, choice) in &choices { @if (choice.fits)(&view) { " c" (number) } } } {
                summary { (row(&view, None, group.record.as_ref().map(render::brief).unwrap_or_default(), &totals)) }
                (details(&view, html! {
                    @match (memory.diagnosis_of(group).and_then(Paid::content), &group.record) {
                        (Some(Content::Run(record)), _) => { (result(&record, site, Venue::CommandLine)) }
                        (Some(text), _) => { h2 { "Diagnosis" } (html::comment(&text.to_markdown(), site)) }
                        (None, Some(record)) => { (result(record, site, Venue::CommandLine)) }
                        (None, None) => {}
                    }
                }))
            }
        }
        @if groups.len() > MAX_GROUPS_IN_A_FILE {
            p.faint { "Left out: the " (groups.len() - MAX_GROUPS_IN_A_FILE) " least urgent groups. The JSON has them all." }
        }
    };
    html::page("Inbox", body)
}
