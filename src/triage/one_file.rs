//! The inbox as one file with no script. Each combination of app, version and period has a class, and
//! a group has a count for each that it fits. A style shows those of the combination that is chosen.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use maud::{Markup, html};

use super::group::{Group, Listing, Totals, UNSORTED_EXAMPLES};
use super::item::Kind;
use super::pages::{self, KINDS, PERIODS};
use super::sorted::{Sorted, figures_of};
use super::trend::Period;
use super::versions;
use crate::publish::Content;
use crate::render::{self, Venue, html};
use crate::store::DAY_MS;

/// A browser is slow with more.
const MAX_GROUPS: usize = 1_000;
const MAX_CHOICES: usize = 20;

/// The positions of an app, a version and a period in their lists, where 0 is "All".
type Combination = [usize; 3];

struct Filters {
    apps: Vec<String>,
    /// The latest first.
    versions: Vec<String>,
    /// When each period starts.
    starts: Vec<i64>,
}

impl Filters {
    fn new(period: &Period) -> Self {
        let apps = period.versions.keys().filter(|app| !app.is_empty());
        let latest = period.versions.values().take(MAX_CHOICES).flat_map(|own| {
            own.iter()
                .rev()
                .take(MAX_CHOICES / period.versions.len() + 1)
        });
        let start =
            |(days, _): &(&str, _)| Some(period.newest? - days.parse::<i64>().ok()? * DAY_MS);
        Self {
            apps: apps.take(MAX_CHOICES).cloned().collect(),
            versions: versions::in_order(latest.cloned())
                .into_iter()
                .rev()
                .collect(),
            starts: PERIODS.iter().filter_map(start).collect(),
        }
    }

    fn fitting(&self, sorted: &Sorted) -> Vec<Combination> {
        let tally = sorted.tally();
        let chosen = |all: &[String], own: &String| {
            Vec::from_iter(
                [0].into_iter()
                    .chain(all.iter().position(|one| one == own).map(|at| at + 1)),
            )
        };
        let periods = (0..=self.starts.len())
            .filter(|&at| at == 0 || tally.last_at >= Some(self.starts[at - 1]));
        let (apps, versions) = (
            chosen(&self.apps, &tally.app),
            chosen(&self.versions, &tally.version),
        );
        let pairs = Vec::from_iter(
            apps.iter()
                .flat_map(|&app| versions.iter().map(move |&version| (app, version))),
        );
        periods
            .flat_map(|period| {
                pairs
                    .iter()
                    .map(move |&(app, version)| [app, version, period])
            })
            .collect()
    }
}

fn class([app, version, period]: &Combination) -> String {
    format!("c{app}-{version}-{period}")
}

fn select<'a>(label: &str, choices: impl IntoIterator<Item = &'a str>) -> Markup {
    let choices = Vec::from_iter(["All"].into_iter().chain(choices));
    html! {
        label hidden[choices.len() == 1] {
            (label) select { @for (at, choice) in choices.iter().enumerate() { option id={ (label) (at) } { (choice) } } }
        }
    }
}

pub fn page(listing: &Listing) -> String {
    let all = || listing.entries.iter().map(|entry| &entry.sorted);
    let unsorted = || all().filter(|sorted| sorted.kind == Kind::Unsorted);
    let totals = Totals {
        items: listing.entries.len(),
        groups: listing.groups.len(),
        ignored: 0,
        unsorted: unsorted().count(),
        unsorted_examples: unsorted()
            .rev()
            .take(UNSORTED_EXAMPLES)
            .map(Sorted::said)
            .collect(),
        period: Period::new(&figures_of(all()).tallies),
    };
    let filters = Filters::new(&totals.period);
    let groups = &listing.groups[..listing.groups.len().min(MAX_GROUPS)];
    let mut counts = HashMap::from_iter(
        groups
            .iter()
            .map(|group| (group.id, BTreeMap::<Combination, usize>::new())),
    );
    for entry in listing.entries {
        if let Some(counts) = counts.get_mut(&entry.group) {
            filters
                .fitting(&entry.sorted)
                .into_iter()
                .for_each(|combination| *counts.entry(combination).or_default() += 1);
        }
    }
    let body = html! {
        style {
            ".group, .count span { display: none; }\n"
            @for combination @ [app, version, period] in BTreeSet::from_iter(counts.values().flat_map(BTreeMap::keys)) {
                "body:has(#App" (app) ":checked):has(#Version" (version) ":checked):has(#Period" (period) ":checked) ." (class(combination)) " { display: block; }\n"
            }
            @for (at, (kind, _)) in (1..).zip(KINDS) { "body:has(#Kind" (at) ":checked) .group:not(." (kind) ") { display: none !important; }\n" }
        }
        h1 { "Inbox" }
        (pages::overview(&totals))
        .controls {
            (select("App", filters.apps.iter().map(String::as_str)))
            (select("Kind", KINDS.map(|(_, name)| name)))
            (select("Version", filters.versions.iter().map(String::as_str)))
            (select("Period", PERIODS.iter().take(filters.starts.len()).map(|(_, name)| *name)))
        }
        @for group in groups { (section(group, &counts[&group.id], totals.period.last_day())) }
        @if listing.groups.len() > groups.len() {
            p.faint { "Left out: the " (listing.groups.len() - groups.len()) " least urgent groups. The JSON has them all." }
        }
    };
    html::page("Inbox", body)
}

fn section(group: &Group, counts: &BTreeMap<Combination, usize>, last_day: i64) -> Markup {
    let site = group
        .record
        .as_ref()
        .and_then(|record| record.web.as_ref())
        .map(|web| &web.url);
    let record = group
        .diagnosis
        .as_ref()
        .and_then(Content::record)
        .or(group.record.as_ref());
    let title = html! { span.title { (group.summary.title) } };
    html! {
        details class={ "group " (<&str>::from(group.kind())) @for combination in counts.keys() { " " (class(combination)) } } {
            summary {
                .row {
                    (pages::row(group, &group.figures, title, record.map(render::brief).unwrap_or_default(), last_day))
                    .count { @for (combination, count) in counts { span class=(class(combination)) { (count) } } }
                }
            }
            (pages::details(group, html! {
                @match (&group.diagnosis, record) {
                    (Some(text @ Content::Text(_)), _) => { h2 { "Diagnosis" } (html::comment(&text.to_markdown(), site)) }
                    (_, Some(record)) => { (pages::result(record, site, Venue::CommandLine)) }
                    _ => {}
                }
            }))
        }
    }
}
