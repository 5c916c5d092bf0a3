//! What a group is about, as its items tell it.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::assign::is_a_name;
use super::complaints::Subject;
use super::item::{Crash, Kind};
use super::privacy;
use super::sorted::Sorted;
use crate::index::terms::{Analyzer, Term};
use crate::report::Report;
use crate::util::text;

/// A summary is made from this many of a group's latest items.
pub const SAMPLE: usize = 200;
const EXAMPLES: usize = 3;
const KEYWORDS: usize = 4;

/// What a reader should know about how a group was formed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum GroupNote {
    #[strum(to_string = "These name no subject, so they may be about anything.")]
    NoSubject,
    #[strum(
        to_string = "The names are obfuscated or unsymbolicated, so other versions are grouped apart. Give --mapping, or symbolicate the logs."
    )]
    Obscured,
}

/// It is stored, so fields added later need a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub kind: Kind,
    pub title: String,
    pub examples: Vec<String>,
    pub keywords: Vec<String>,
    pub note: Option<GroupNote>,
    /// The latest.
    pub crash: Option<Crash>,
}

impl Summary {
    /// The items are in the order of their arrival, and there is at least one.
    pub fn of(items: &[&Sorted], analyzer: &mut Analyzer) -> Self {
        let crashes = || {
            items
                .iter()
                .filter_map(|sorted| Some((sorted.at(), sorted.item.crash.as_ref()?)))
        };
        let summary = match crashes().max_by_key(|(at, _)| *at) {
            Some((_, latest)) => Self {
                kind: Kind::Crash,
                title: title_of(latest),
                examples: examples(crashes().map(|(_, crash)| crash.message.clone())),
                keywords: Vec::new(),
                note: latest.is_obscured.then_some(GroupNote::Obscured),
                crash: Some(latest.clone()),
            },
            None => Self::of_complaints(items, analyzer),
        };
        Self {
            title: text::clip(&text::one_line(&summary.title), 100).into(),
            ..summary
        }
    }

    fn of_complaints(items: &[&Sorted], analyzer: &mut Analyzer) -> Self {
        let subjects = Vec::from_iter(
            items
                .iter()
                .map(|sorted| Subject::of(&sorted.words(), analyzer)),
        );
        let mut counts: IndexMap<Term, (usize, &str)> = IndexMap::new();
        for (term, word) in subjects.iter().flat_map(Subject::words) {
            counts.entry(*term).or_insert((0, word)).0 += 1;
        }
        // The item with most of the group's words and fewest others gives the group its title.
        let typicality = |subject: &Subject| {
            let shared: usize = subject.words().iter().map(|(term, _)| counts[term].0).sum();
            (100.0 * shared as f32 / (subject.words().len() as f32 + 1.0).sqrt()) as usize
        };
        let mut ranked = Vec::from_iter(items.iter().zip(&subjects));
        ranked.sort_by_cached_key(|(_, subject)| Reverse(typicality(subject)));
        counts.sort_by(|_, a, _, b| b.0.cmp(&a.0));
        let keywords = counts
            .values()
            .take(KEYWORDS)
            .filter(|(count, _)| count * 4 >= items.len());
        let crashes = items
            .iter()
            .filter(|sorted| sorted.kind == Kind::Crash)
            .count();
        let (first, subject) = ranked[0];
        Self {
            kind: if crashes * 2 > items.len() {
                Kind::Crash
            } else {
                first.kind.max(Kind::Bug)
            },
            title: first.gist.clone().unwrap_or_else(|| first.said()),
            examples: examples(ranked.iter().map(|(sorted, _)| sorted.said())),
            keywords: keywords.map(|(_, word)| (*word).into()).collect(),
            note: subject.words().is_empty().then_some(GroupNote::NoSubject),
            crash: None,
        }
    }

    /// For the public. A whole review can be searched for, and so gives its author away.
    pub fn excerpted(&self) -> Self {
        let mut summary = self.clone();
        if self.crash.is_none() {
            let texts = summary.examples.iter_mut().chain([&mut summary.title]);
            texts.for_each(|text| *text = privacy::excerpt(text));
        }
        summary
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

/// Its exception and its place, as short as people write them.
pub fn names_of(crash: &Crash) -> (&str, Option<&str>) {
    fn tail(name: &str, dots: usize) -> &str {
        name.rmatch_indices('.')
            .nth(dots)
            .map_or(name, |(at, _)| &name[at + 1..])
    }
    let place = crash.frames.first().and_then(|frame| {
        (frame.function.as_deref().filter(|name| is_a_name(name))).or(frame.path.as_deref())
    });
    (tail(&crash.exception, 0), place.map(|place| tail(place, 1)))
}

fn title_of(crash: &Crash) -> String {
    match (&crash.detail, names_of(crash)) {
        (Some(detail), (exception, _)) if !detail.is_empty() => format!("{exception}: {detail}"),
        (_, (exception, Some(place))) => format!("{exception} in {place}"),
        (_, (exception, None)) => exception.into(),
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
    use crate::triage::read;
    use crate::triage::sorted::sort;

    #[test]
    fn a_crash_is_handed_over_parsed_and_without_personal_data() {
        let log = "KeyError: no cart for a.b@example.com\n    \
            at total (/srv/c.d@example.com/shop/cart.js:41:7)\n    \
            at 9774d56d682e549c (/srv/shop/till.js:3:1)";
        let batch = read::file("log", log.as_bytes(), &read::Options::default()).unwrap();
        let summary = Summary::of(&[&sort(batch.items, None)[0]], &mut Analyzer::default());
        let trace = &summary.report().unwrap().traces[0];
        assert_eq!(trace.errors[0].message, "no cart for [removed]");
        assert_eq!(
            trace.frames,
            [
                Frame::new("srv/[removed]/shop/cart.js", "total", Some(41)),
                Frame::new("/srv/shop/till.js", "[removed]", Some(3))
            ]
        );
    }
}
