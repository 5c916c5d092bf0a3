//! An item once it has its kind, and has lost its personal details.

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::identity::fingerprint;
use super::item::{Item, Kind};
use super::{classifier, language, privacy, read};
use crate::store::DAY_MS;
use crate::store::inbox::{Figures, GroupId, ItemId, Tally};
use crate::util::text;

/// A clock that has lost its time starts again in 1970, 1980, 2000 or 2001.
const EARLIEST: Timestamp = Timestamp::constant(1_009_843_200, 0);

/// It is stored, so fields added later need a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sorted {
    pub item: Item,
    pub kind: Kind,
    pub confidence: f32,
    /// What it says in a few English words, where a model has read it.
    pub gist: Option<String>,
    /// When a monitor first saw it, which stands in for a date that it lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<Timestamp>,
    /// Its date was impossible when it came in, and stays so when the calendar catches up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_wrong_clock: bool,
    /// Its first fingerprint, which it keeps when it is edited.
    #[serde(default)]
    pub print: u64,
    /// Digests of the source that it came from, and of its file's name.
    #[serde(default)]
    pub origin: u64,
    #[serde(default)]
    pub file: u64,
}

/// An item that has its place.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: ItemId,
    pub group: GroupId,
    #[serde(flatten)]
    pub sorted: Sorted,
}

impl Sorted {
    pub fn new(item: Item, kind: Kind, confidence: f32) -> Self {
        let latest = Timestamp::now() + SignedDuration::from_hours(24);
        Self {
            has_wrong_clock: item
                .date
                .is_some_and(|date| date < EARLIEST || date > latest),
            print: fingerprint(&item),
            item,
            kind,
            confidence,
            gist: None,
            seen_at: None,
            origin: 0,
            file: 0,
        }
    }

    /// In milliseconds since 1970.
    pub fn at(&self) -> Option<i64> {
        let time = self
            .item
            .date
            .or(self.seen_at)
            .filter(|_| !self.has_wrong_clock);
        time.map(Timestamp::as_millisecond)
    }

    pub fn tally(&self) -> Tally {
        let name = |name: &Option<String>| {
            text::clip(&text::one_line(name.as_deref().unwrap_or_default()), 80).into()
        };
        Tally {
            app: name(&self.item.app),
            version: name(&self.item.version),
            items: 1,
            first_at: self.at(),
            last_at: self.at(),
        }
    }

    /// Its title and the start of its text, or else its crash's message.
    pub fn said(&self) -> String {
        let parts = [&self.item.title, &self.item.text]
            .into_iter()
            .filter(|part| !part.is_empty());
        let said = Vec::from_iter(parts.map(|part| text::clip(part, 300))).join(": ");
        match &self.item.crash {
            Some(crash) if said.is_empty() => text::clip(&crash.message, 300).into(),
            _ => said,
        }
    }

    /// What a complaint is compared by.
    pub fn words(&self) -> String {
        (self.gist.clone()).unwrap_or_else(|| format!("{} {}", self.item.title, self.item.text))
    }
}

pub fn figures_of<'a>(items: impl IntoIterator<Item = &'a Sorted>) -> Figures {
    let mut tallies = indexmap::IndexMap::<_, Figures>::new();
    let mut figures = Figures::default();
    for sorted in items {
        let key = (&sorted.item.app, &sorted.item.version);
        tallies.entry(key).or_default().add(sorted.tally());
        if let Some(at) = sorted.at() {
            *figures.by_day.entry(at / DAY_MS).or_default() += 1;
        }
    }
    figures
        .tallies
        .extend(tallies.into_values().flat_map(|own| own.tallies));
    figures
}

pub fn sort(items: Vec<Item>, mapping: Option<&read::Mappings>) -> Vec<Sorted> {
    let sort_one = |mut item: Item| {
        (item.title, item.text) = (text::plain(&item.title), text::plain(&item.text));
        // A pasted trace belongs with the logs of the same crash.
        if item.crash.is_none() && item.text.contains('\n') {
            item.crash = read::pasted_crash(&item.text, mapping);
        }
        let verdict = match item.crash {
            Some(_) => classifier::Classification {
                kind: Kind::Crash,
                confidence: 1.0,
            },
            None => classifier::classify(item.source, &item.title, &item.text, item.rating),
        };
        privacy::scrub(&mut item);
        // A trace, or the word "crash", means the same in any language.
        let is_unread = verdict.kind != Kind::Crash && language::is_unreadable(&item);
        match is_unread {
            true => Sorted::new(item, Kind::Unsorted, 0.0),
            false => Sorted::new(item, verdict.kind, verdict.confidence),
        }
    };
    let mut all: Vec<_> = items.into_par_iter().map(sort_one).collect();
    if all.iter().filter(|it| it.kind == Kind::Unsorted).count() * 2 > all.len() {
        for sorted in all.iter_mut().filter(|it| it.kind != Kind::Crash) {
            if language::is_unreadable_among_others(&sorted.item) {
                (sorted.kind, sorted.confidence) = (Kind::Unsorted, 0.0);
            }
        }
    }
    all
}
