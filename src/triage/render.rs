//! Groups as people and programs read them.

use std::fmt::Write;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::group::{Group, Listing};
use super::item::Kind;
use super::sorted::Entry;
use super::summary::Summary;
use super::trend::Status;
use crate::diagnosis::Record;
use crate::render::{self, Venue, inert};
use crate::util::text::{self, counted};

const SHOWN_GROUPS: usize = 20;
const SHOWN_VERSIONS: usize = 6;

#[derive(Serialize)]
pub struct Json<'a> {
    version: u32,
    items: Vec<ItemJson<'a>>,
    groups: Vec<GroupJson<'a>>,
    problems: &'a [String],
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a Value,
    kind: Kind,
    confidence: f32,
    group: Option<&'a str>,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    id: &'a str,
    kind: Kind,
    title: &'a str,
    count: usize,
    versions: Vec<String>,
    first_date: Option<Timestamp>,
    last_date: Option<Timestamp>,
    examples: &'a [String],
    keywords: &'a [String],
    note: Option<String>,
    status: Status,
    new_in: Option<&'a str>,
    issue: Option<u64>,
    #[serde(flatten)]
    record: Option<Value>,
}

pub fn time(millisecond: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(millisecond?).ok()
}

pub fn json<'a>(listing: &Listing<'a>) -> Json<'a> {
    let names = HashMap::from_iter(listing.groups.iter().map(|group| (group.id, &*group.name)));
    let item = |Entry { group, sorted, .. }: &'a Entry| ItemJson {
        id: &sorted.item.id,
        kind: sorted.kind,
        confidence: sorted.confidence,
        group: names.get(group).copied(),
    };
    let parts = |record: &Record| {
        let all = render::json(record);
        json!({"outcome": all["outcome"], "commit": all["commit"], "suspects": all["suspects"], "diagnosis": all["diagnosis"]})
    };
    let group = |group: &'a Group| GroupJson {
        id: &group.name,
        kind: group.kind(),
        title: &group.summary.title,
        count: group.count(),
        versions: group.versions(),
        first_date: time(group.figures.first_at()),
        last_date: time(group.figures.last_at()),
        examples: &group.summary.examples,
        keywords: &group.summary.keywords,
        note: group.summary.note.map(|note| note.to_string()),
        status: group.status(),
        new_in: group.new_in.as_deref(),
        issue: group.issue(),
        record: group.record.as_ref().map(parts),
    };
    Json {
        version: 1,
        items: listing.entries.iter().map(item).collect(),
        groups: listing.groups.iter().map(group).collect(),
        problems: listing.problems,
    }
}

fn totals(
    Listing {
        entries: items,
        groups,
        ..
    }: &Listing,
) -> String {
    let kinds = [
        Kind::Crash,
        Kind::Bug,
        Kind::Feature,
        Kind::Question,
        Kind::Other,
    ]
    .map(|kind| {
        format!(
            "{} {}",
            items
                .iter()
                .filter(|entry| entry.sorted.kind == kind)
                .count(),
            <&str>::from(kind)
        )
    });
    let unsorted = match items
        .iter()
        .filter(|entry| entry.sorted.kind == Kind::Unsorted)
        .count()
    {
        0 => String::new(),
        count => format!(", {count} unsorted"),
    };
    let shown = if groups.len() > SHOWN_GROUPS {
        format!(" The worst {SHOWN_GROUPS} follow; --format json has all.")
    } else {
        String::new()
    };
    format!(
        "{} ({}) in {}.{shown}",
        counted(items.len(), "item"),
        kinds.join(", ") + &unsorted,
        counted(groups.len(), "group")
    )
}

/// Such as "12 reports · 2.1, 2.2 · 2026-01-02 to 2026-01-09". The versions are foreign text.
pub fn facts(
    count: usize,
    versions: &[String],
    first: Option<Timestamp>,
    last: Option<Timestamp>,
) -> String {
    let mut parts = vec![counted(count, "report")];
    let skipped = versions.len().saturating_sub(SHOWN_VERSIONS);
    parts.extend((!versions.is_empty()).then(|| {
        format!(
            "{}{}",
            if skipped > 0 { "…, " } else { "" },
            versions[skipped..].join(", ")
        )
    }));
    let [first, last] = [first, last].map(|date| date.map(|date| date.strftime("%F").to_string()));
    parts.extend(first.zip(last).map(|(first, last)| {
        if first == last {
            first
        } else {
            format!("{first} to {last}")
        }
    }));
    parts.join(" · ")
}

fn heading(group: &Group) -> String {
    let status = Some(group.status())
        .filter(|&status| status != Status::Ongoing)
        .map(|status| format!("{} ", <&str>::from(status)));
    format!(
        "{}{} · {}{}",
        status.unwrap_or_default(),
        <&str>::from(group.kind()),
        facts(
            group.count(),
            &group.versions(),
            time(group.figures.first_at()),
            time(group.figures.last_at())
        ),
        if group.new_in.is_some() && group.is_defect() {
            " · new in the latest release"
        } else {
            ""
        }
    )
}

pub fn terminal(listing: &Listing) -> String {
    let bold = anstyle::Style::new().bold();
    let faint = anstyle::Style::new().dimmed();
    let mut screen = totals(listing) + "\n";
    for (rank, group) in (1..).zip(listing.groups.iter().take(SHOWN_GROUPS)) {
        let _ = writeln!(
            screen,
            "\n{bold}{rank}. {}{bold:#}\n   {faint}{}{faint:#}",
            group.summary.title,
            heading(group)
        );
        let mut lines: Vec<_> = group
            .summary
            .examples
            .iter()
            .filter(|text| **text != group.summary.title)
            .map(|text| format!("“{}”", text::clip(text, 120)))
            .collect();
        lines.extend(group.summary.note.map(|note| note.to_string()));
        match &group.record {
            Some(record) if record.main_citation().is_some() => {
                lines.extend(render::terminal(record).lines().map(Into::into))
            }
            Some(record) => lines.extend(record.leads.iter().take(3).map(|lead| {
                let function = lead
                    .function
                    .as_ref()
                    .map(|function| format!(":{} {}", function.start_line, function.name));
                text::one_line(&format!(
                    "Suspect: {}{}",
                    lead.path,
                    function.unwrap_or_default()
                ))
            })),
            None => {}
        }
        lines.extend(group.issue().map(|number| format!("Issue {number}")));
        screen.extend(lines.iter().map(|line| format!("   {line}\n")));
    }
    screen
}

pub fn markdown(listing: &Listing) -> String {
    let section = |(rank, group): (usize, &Group)| {
        let record = group
            .record
            .as_ref()
            .map(|record| render::markdown(record, Venue::CommandLine));
        let title = inert::text(&group.summary.title);
        format!(
            "\n\n## {rank}. {title}\n\n{}{}\n\n{}",
            inert::text(&heading(group)),
            evidence(&group.summary, true),
            record.unwrap_or_default().trim_end()
        )
    };
    totals(listing)
        + &(1..)
            .zip(listing.groups.iter().take(SHOWN_GROUPS))
            .map(section)
            .collect::<String>()
}

/// Blocks of Markdown, each after an empty line.
pub(super) fn evidence(summary: &Summary, with_logs: bool) -> String {
    let mut blocks: Vec<_> = summary
        .note
        .map(|note| inert::text(&note.to_string()))
        .into_iter()
        .collect();
    match &summary.crash {
        Some(crash) => {
            blocks.extend(with_logs.then(|| inert::block("text", &text::clip(&crash.trace, 6_000))))
        }
        None => blocks.extend(
            summary
                .examples
                .iter()
                .map(|example| format!("> {}", inert::text(example))),
        ),
    }
    blocks.iter().map(|block| format!("\n\n{block}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::item::Item;
    use crate::triage::local::Local;
    use crate::triage::sorted::Sorted;

    #[test]
    fn a_review_stays_text() {
        crate::util::testing::for_mangled(
            300,
            "Login fails for @a, see <b>this</b> \u{1b}[2J![x](https://a.example)",
            |text| {
                let item = Item {
                    text: text.into(),
                    version: Some(text.into()),
                    ..Item::default()
                };
                let mut local = Local::default();
                local.items.push(Entry {
                    id: 1,
                    group: 1,
                    sorted: Sorted::new(item, Kind::Bug, 1.0),
                });
                local.groups.insert(1, Default::default());
                let listing = Listing {
                    entries: &local.items,
                    groups: &local.to_groups(),
                    problems: &[],
                };
                crate::util::testing::assert_inert(&markdown(&listing), "no link at all");
                assert!(!terminal(&listing).contains("\u{1b}[2J"));
            },
        );
    }
}
