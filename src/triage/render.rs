//! Groups as people and programs read them.

use std::fmt::Write;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::Sorted;
use super::group::Group;
use super::item::Kind;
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
    #[serde(flatten)]
    group: &'a Group,
    #[serde(flatten)]
    record: Option<Value>,
}

pub fn json<'a>(items: &'a [Sorted], groups: &'a [Group], problems: &'a [String]) -> Json<'a> {
    let entry = |sorted: &'a Sorted| ItemJson {
        id: &sorted.item.id,
        kind: sorted.kind,
        confidence: sorted.confidence,
        group: None,
    };
    let mut items: Vec<_> = items.iter().map(entry).collect();
    for group in groups {
        group
            .members
            .iter()
            .for_each(|&position| items[position].group = Some(&group.id));
    }
    let parts = |record: &Record| {
        let all = render::json(record);
        json!({"outcome": all["outcome"], "commit": all["commit"], "suspects": all["suspects"], "diagnosis": all["diagnosis"]})
    };
    let groups = groups
        .iter()
        .map(|group| GroupJson {
            group,
            record: group.record.as_ref().map(parts),
        })
        .collect();
    Json {
        version: 1,
        items,
        groups,
        problems,
    }
}

fn totals(items: &[Sorted], groups: &[Group]) -> String {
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
            items.iter().filter(|sorted| sorted.kind == kind).count(),
            <&str>::from(kind)
        )
    });
    let unsorted = match items
        .iter()
        .filter(|sorted| sorted.kind == Kind::Unsorted)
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
    let status = Some(group.status)
        .filter(|&status| status != Status::Ongoing)
        .map(|status| format!("{} ", <&str>::from(status)));
    format!(
        "{}{} · {}",
        status.unwrap_or_default(),
        <&str>::from(group.kind),
        facts(
            group.count,
            &group.versions,
            group.first_date,
            group.last_date
        )
    )
}

pub fn terminal(items: &[Sorted], groups: &[Group]) -> String {
    let bold = anstyle::Style::new().bold();
    let faint = anstyle::Style::new().dimmed();
    let mut screen = totals(items, groups) + "\n";
    for (rank, group) in (1..).zip(groups.iter().take(SHOWN_GROUPS)) {
        let _ = writeln!(
            screen,
            "\n{bold}{rank}. {}{bold:#}\n   {faint}{}{faint:#}",
            group.title,
            heading(group)
        );
        let mut lines: Vec<_> = group
            .examples
            .iter()
            .filter(|text| **text != group.title)
            .map(|text| format!("“{}”", text::clip(text, 120)))
            .collect();
        lines.extend(group.note.map(|note| note.to_string()));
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
        lines.extend(group.issue.map(|number| format!("Issue {number}")));
        screen.extend(lines.iter().map(|line| format!("   {line}\n")));
    }
    screen
}

pub fn markdown(items: &[Sorted], groups: &[Group]) -> String {
    let section = |(rank, group): (usize, &Group)| {
        let record = group
            .record
            .as_ref()
            .map(|record| render::markdown(record, Venue::CommandLine));
        let title = inert::text(&group.title);
        format!(
            "\n\n## {rank}. {title}\n\n{}{}\n\n{}",
            inert::text(&heading(group)),
            evidence(group, true),
            record.unwrap_or_default().trim_end()
        )
    };
    totals(items, groups)
        + &(1..)
            .zip(groups.iter().take(SHOWN_GROUPS))
            .map(section)
            .collect::<String>()
}

/// Blocks of Markdown, each after an empty line.
pub(super) fn evidence(group: &Group, with_logs: bool) -> String {
    let mut blocks: Vec<_> = group
        .note
        .map(|note| inert::text(note.into()))
        .into_iter()
        .collect();
    match &group.crash {
        Some(crash) => {
            blocks.extend(with_logs.then(|| inert::block("text", &text::clip(&crash.trace, 6_000))))
        }
        None => blocks.extend(
            group
                .examples
                .iter()
                .map(|example| format!("> {}", inert::text(example))),
        ),
    }
    blocks.iter().map(|block| format!("\n\n{block}")).collect()
}

#[cfg(test)]
mod tests {
    use super::super::item::Item;
    use super::*;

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
                let items = [Sorted {
                    item,
                    kind: Kind::Bug,
                    confidence: 1.0,
                    gist: None,
                    seen_at: None,
                }];
                let groups = super::super::group::build(&items);
                crate::util::testing::assert_inert(&markdown(&items, &groups), "no link at all");
                assert!(!terminal(&items, &groups).contains("\u{1b}[2J"));
            },
        );
    }
}
