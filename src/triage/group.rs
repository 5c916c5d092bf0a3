//! Items that are about the same thing.

use std::cmp::Reverse;

use indexmap::IndexMap;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::item::{Crash, Kind};
use super::trend::{self, Period, Status, version_order};
use super::{Sorted, cluster, digest, privacy, topics};
use crate::diagnosis::Record;
use crate::index::terms::{Analyzer, Term};
use crate::report::Report;
use crate::util::text;
use crate::util::text::file_name;

const SIGNATURE_FRAMES: usize = 3;
const EXAMPLES: usize = 3;
const KEYWORDS: usize = 4;
/// When groups are ordered, a crash counts this many times, because it costs a user more.
const CRASH_WEIGHT: usize = 2;

/// What a reader should know about how a group was formed.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(into = "&'static str")]
pub enum GroupNote {
    #[strum(to_string = "These name no subject, so they may be about anything.")]
    NoSubject,
    #[strum(
        to_string = "The names are obfuscated or unsymbolicated, so other versions are grouped apart. Give --mapping, or symbolicate the logs."
    )]
    Obscured,
}

/// The fields that are not skipped make up one element of `groups` in the JSON output.
#[derive(Clone, Serialize)]
pub struct Group {
    pub id: String,
    pub kind: Kind,
    pub title: String,
    pub count: usize,
    /// Oldest first.
    pub versions: Vec<String>,
    pub first_date: Option<Timestamp>,
    pub last_date: Option<Timestamp>,
    pub examples: Vec<String>,
    pub keywords: Vec<String>,
    pub note: Option<GroupNote>,
    pub status: Status,
    /// The number of its issue.
    pub issue: Option<u64>,
    #[serde(skip)]
    pub crash: Option<Crash>,
    /// Positions among the items.
    #[serde(skip)]
    pub members: Vec<usize>,
    #[serde(skip)]
    pub record: Option<Record>,
}

/// Returns the groups, the worst first. Items that are `other` or `unsorted` have no group.
pub fn build(items: &[Sorted]) -> Vec<Group> {
    let words: Vec<_> = items
        .par_iter()
        .map_init(Analyzer::default, |analyzer, sorted| match &sorted.gist {
            _ if sorted.kind >= Kind::Other || sorted.item.crash.is_some() => Vec::new(),
            Some(gist) => topics::in_text(gist, analyzer),
            None => topics::in_text(
                &format!("{} {}", sorted.item.title, sorted.item.text),
                analyzer,
            ),
        })
        .collect();
    let mut crashes = IndexMap::<_, Vec<_>>::new();
    let mut by_kind = IndexMap::<_, Vec<_>>::new();
    for (position, sorted) in items.iter().enumerate() {
        match (&sorted.item.crash, sorted.kind) {
            (Some(crash), _) => crashes
                .entry(signature(crash, sorted))
                .or_default()
                .push(position),
            (None, Kind::Other | Kind::Unsorted) => {}
            // That it crashes is all that these say, and more than "please fix it" does.
            (None, Kind::Crash) if words[position].is_empty() => {
                by_kind.entry(Kind::Crash).or_default().push(position)
            }
            // Other crashes are clustered with the bugs, because one person says "crashes" where the
            // next says "fails".
            (None, kind) => by_kind
                .entry(kind.max(Kind::Bug))
                .or_default()
                .push(position),
        }
    }
    let mut groups: Vec<_> = crashes
        .into_iter()
        .map(|(signature, members)| Group::from_crash(&signature, members, items))
        .collect();
    for positions in by_kind.values() {
        let texts: Vec<_> = positions
            .iter()
            .map(|&at| words[at].iter().map(|(term, _)| *term).collect())
            .collect();
        let clusters = cluster::cluster(&texts)
            .into_iter()
            .map(|members| members.iter().map(|&at| positions[at]).collect());
        let clusters: Vec<_> = clusters.collect();
        groups.par_extend(
            clusters
                .into_par_iter()
                .map(|members| Group::from_complaint(members, items, &words)),
        );
    }
    let period = Period::new(items);
    groups.par_iter_mut().for_each(|group| {
        let members: Vec<_> = group
            .members
            .iter()
            .map(|&position| &items[position])
            .collect();
        group.status = period.status(&members, &group.versions);
    });
    order(&mut groups);
    groups
}

pub fn order(groups: &mut [Group]) {
    groups.sort_by_cached_key(|group| Reverse((group.urgency(), group.last_date)));
}

/// The text that all crashes of one group share. Obscured names mean something only within one
/// build, so for them it includes the version. Filed issues record its digest: it must not change.
fn signature(crash: &Crash, sorted: &Sorted) -> String {
    let frames = crash
        .frames
        .iter()
        .take(SIGNATURE_FRAMES)
        .enumerate()
        .map(|(depth, frame)| match &frame.function {
            Some(function)
                if function.contains(['.', ':']) && (depth > 0 || is_a_name(function)) =>
            {
                function.clone()
            }
            function => format!(
                "{} {}",
                file_name(frame.path.as_deref().unwrap_or_default()),
                function.as_deref().unwrap_or_default()
            ),
        });
    let file = || {
        sorted
            .item
            .id
            .as_str()
            .and_then(|id| Some(id.rsplit_once(':')?.0.to_owned()))
    };
    let build = crash
        .is_obscured
        .then(|| sorted.item.version.clone().or_else(file));
    let detail = crash.detail.as_deref().unwrap_or_default();
    format!(
        "{} {:?} {build:?}{detail}",
        crash.exception,
        frames.collect::<Vec<_>>()
    )
}

/// Such as `Object.<anonymous>` and Python's `<module>` are the same in every file.
fn is_a_name(function: &str) -> bool {
    ![
        "<anonymous>",
        "<module>",
        "<main>",
        "{closure}",
        "<top (required)>",
    ]
    .iter()
    .any(|end| function.ends_with(end))
}

impl Group {
    fn new(key: &str, kind: Kind, title: &str, members: Vec<usize>, items: &[Sorted]) -> Self {
        let all = || members.iter().map(|&position| &items[position].item);
        let versions: indexmap::IndexSet<_> =
            all().filter_map(|item| item.version.as_deref()).collect();
        let mut versions: Vec<_> = versions.into_iter().map(text::one_line).collect();
        versions.sort_by_cached_key(|version| version_order(version));
        Self {
            id: format!("{:012x}", digest(key)),
            kind,
            title: text::clip(&text::one_line(title), 100).into(),
            count: members.len(),
            versions,
            first_date: all().filter_map(|item| item.date).min(),
            last_date: all().filter_map(|item| item.date).max(),
            examples: Vec::new(),
            keywords: Vec::new(),
            note: None,
            status: Status::Ongoing,
            issue: None,
            crash: None,
            record: None,
            members,
        }
    }

    fn from_crash(signature: &str, members: Vec<usize>, items: &[Sorted]) -> Self {
        let crashes = || {
            members.iter().filter_map(|&position| {
                Some((
                    items[position].item.date,
                    items[position].item.crash.as_ref()?,
                ))
            })
        };
        let crash = crashes()
            .max_by_key(|(date, _)| *date)
            .expect("a group has members")
            .1
            .clone();
        let place = crash.frames.first().and_then(|frame| {
            (frame.function.as_deref().filter(|name| is_a_name(name))).or(frame.path.as_deref())
        });
        let tail = |name: &str, dots| {
            name.rmatch_indices('.')
                .nth(dots)
                .map_or(name, |(at, _)| &name[at + 1..])
                .to_owned()
        };
        let exception = tail(&crash.exception, 0);
        let title = match (&crash.detail, place) {
            (Some(detail), _) if !detail.is_empty() => format!("{exception}: {detail}"),
            (_, Some(place)) => format!("{exception} in {}", tail(place, 1)),
            _ => exception,
        };
        Self {
            examples: examples(crashes().map(|(_, crash)| crash.message.clone())),
            note: crash.is_obscured.then_some(GroupNote::Obscured),
            crash: Some(crash),
            ..Self::new(signature, Kind::Crash, &title, members, items)
        }
    }

    fn from_complaint(
        mut members: Vec<usize>,
        items: &[Sorted],
        words: &[Vec<(Term, String)>],
    ) -> Self {
        let mut counts: IndexMap<Term, (usize, &str)> = IndexMap::new();
        for (term, word) in members.iter().flat_map(|&position| &words[position]) {
            counts.entry(*term).or_insert((0, word)).0 += 1;
        }
        // The item with most of the group's words and fewest others gives the group its title.
        let typicality = |position: usize| {
            let shared: usize = words[position].iter().map(|(term, _)| counts[term].0).sum();
            (100.0 * shared as f32 / (words[position].len() as f32 + 1.0).sqrt()) as usize
        };
        members.sort_by_cached_key(|&position| (Reverse(typicality(position)), position));
        counts.sort_by(|_, a, _, b| b.0.cmp(&a.0));
        let keywords = counts
            .values()
            .take(KEYWORDS)
            .filter(|(count, _)| count * 4 >= members.len());
        let keywords = keywords.map(|(_, word)| (*word).into()).collect();
        let said = |&position: &usize| {
            let parts = [&items[position].item.title, &items[position].item.text]
                .into_iter()
                .filter(|part| !part.is_empty());
            parts
                .map(|part| text::clip(part, 300))
                .collect::<Vec<_>>()
                .join(": ")
        };
        let first = &items[members[0]];
        let crashes = members
            .iter()
            .filter(|&&position| items[position].kind == Kind::Crash)
            .count();
        let kind = if crashes * 2 > members.len() {
            Kind::Crash
        } else {
            first.kind.max(Kind::Bug)
        };
        let title = first.gist.clone().unwrap_or_else(|| said(&members[0]));
        let examples = examples(members.iter().map(said));
        let key = format!("{} {title}", first.item.id);
        Self {
            examples,
            keywords,
            note: words[members[0]].is_empty().then_some(GroupNote::NoSubject),
            ..Self::new(&key, kind, &title, members, items)
        }
    }

    /// Whether it is something to locate and to file.
    pub fn is_defect(&self) -> bool {
        self.kind <= Kind::Bug && self.note != Some(GroupNote::NoSubject)
    }

    /// Whether it is news. A complaint or two are no news, since people word the same thing in many ways.
    pub fn is_urgent(&self) -> bool {
        self.is_defect()
            && self.status.is_news()
            && (self.crash.is_some() || self.count >= trend::ENOUGH)
    }

    /// News comes first, then the other defects, the closed ones and the rest, each by their size.
    pub fn urgency(&self) -> i64 {
        let tier = match self.status {
            _ if !self.is_defect() => 0,
            Status::Closed => 1,
            _ => 2 + i64::from(self.is_urgent()),
        };
        let weight = if self.kind == Kind::Crash {
            CRASH_WEIGHT
        } else {
            1
        };
        (tier << 32) + (self.count * weight) as i64
    }

    /// Whether it deserves work, at this rank, where only the worst `limit` groups get any. News and
    /// crashes do at any rank, so that groups which are dealt with cannot crowd them out.
    pub fn is_due(&self, rank: usize, limit: usize) -> bool {
        self.is_defect()
            && self.status != Status::Closed
            && (rank < limit || self.crash.is_some() || self.is_urgent())
    }

    /// For the public. A whole review can be searched for, and so gives its author away.
    pub fn excerpted(&self) -> Self {
        let mut group = self.clone();
        if self.crash.is_none() {
            let texts = group.examples.iter_mut().chain([&mut group.title]);
            texts.for_each(|text| *text = privacy::excerpt(text));
        }
        group
    }

    /// The group as one bug report.
    pub fn report(&self) -> Option<Report> {
        let body = self.crash.as_ref().map_or_else(
            || self.examples.join("\n\n"),
            |crash| format!("```\n{}\n```", crash.trace),
        );
        let mut report = Report::new(&self.title, &body, Vec::new(), None).ok()?;
        // A crash from an old state has no parsed trace, so the locator reads the body instead.
        report
            .traces
            .extend(self.crash.as_ref().and_then(|crash| crash.parsed.clone()));
        Some(report)
    }
}

fn examples(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    let lines = texts.map(|text| text::clip(&text::one_line(&text), 300).into_owned());
    lines
        .filter(|line| !line.is_empty() && seen.insert(line.clone()))
        .take(EXAMPLES)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::trace::Frame;
    use crate::triage::item::Item;
    use crate::triage::{read, sort};

    #[test]
    fn a_crash_is_handed_over_parsed_and_without_personal_data() {
        let log = "KeyError: no cart for a.b@example.com\n    \
            at total (/srv/c.d@example.com/shop/cart.js:41:7)\n    \
            at 9774d56d682e549c (/srv/shop/till.js:3:1)";
        let batch = read::file("log", log.as_bytes(), &read::Options::default()).unwrap();
        let report = build(&sort(batch.items, None))[0].report().unwrap();
        let trace = &report.traces[0];
        assert_eq!(trace.errors[0].message, "no cart for [removed]");
        assert_eq!(
            trace.frames,
            [
                Frame::new("srv/[removed]/shop/cart.js", "total", Some(41)),
                Frame::new("/srv/shop/till.js", "[removed]", Some(3))
            ]
        );
    }

    #[test]
    fn complaints_group_by_what_they_say() {
        let topics: [&[&str]; 4] = [
            &[
                "Can't log in since the update",
                "Login fails with my password",
                "It won't let me sign in, terrible",
                "login is broken, please fix",
            ],
            &[
                "Crashes when I upload a photo",
                "Uploading pictures fails every time",
                "cannot upload photos from my gallery",
            ],
            &["Drains my battery overnight", "Huge battery drain"],
            &["No sound on bluetooth"],
        ];
        let sorted = |text: &&str| Sorted {
            item: Item {
                text: (*text).into(),
                ..Item::default()
            },
            kind: Kind::Bug,
            confidence: 1.0,
            gist: None,
            seen_at: None,
        };
        let items: Vec<_> = topics.concat().iter().map(sorted).collect();
        let members = |mut group: Group| {
            group.members.sort_unstable();
            group.members
        };
        assert_eq!(
            build(&items).into_iter().map(members).collect::<Vec<_>>(),
            [&[0, 1, 2, 3][..], &[4, 5, 6], &[7, 8], &[9]]
        );
    }
}
