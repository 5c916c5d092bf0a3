//! From reviews, crash logs and issues to a few groups: read, classify, group, and file.

pub mod classifier;
mod cluster;
mod filing;
pub mod group;
pub mod inbox;
pub mod item;
mod judge;
mod language;
pub mod memory;
pub mod pages;
pub mod pipeline;
mod privacy;
pub mod read;
pub mod render;
pub mod sources;
pub mod stores;
mod topics;
pub mod tracker;
mod trend;
pub mod view;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::item::{Item, Kind};
use crate::util::text;

/// An item with its kind. It is stored, so fields added later need a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sorted {
    pub item: Item,
    pub kind: Kind,
    pub confidence: f32,
    /// What it says in a few English words, where a model has read it.
    pub gist: Option<String>,
    /// When a monitor first saw it, which stands in for a date that it lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<jiff::Timestamp>,
}

impl Sorted {
    pub fn time(&self) -> Option<jiff::Timestamp> {
        self.item.date.or(self.seen_at)
    }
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
        Sorted {
            item,
            kind: if is_unread {
                Kind::Unsorted
            } else {
                verdict.kind
            },
            confidence: if is_unread { 0.0 } else { verdict.confidence },
            gist: None,
            seen_at: None,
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

/// Names an item from one run to the next, and gives nothing of it away.
pub fn fingerprint(item: &Item) -> u64 {
    // A row's number changes from export to export, while a log with no date has only its file's
    // name to tell it from another of the same crash.
    let is_bare_log = item.text.is_empty() && item.crash.is_some() && item.date.is_none();
    let id = match item.id.as_str() {
        _ if item.has_own_id => Some(item.id.clone()),
        Some(place) if is_bare_log => place.rsplit(['/', '\\']).next().map(Into::into),
        _ => None,
    };
    let text = item
        .crash
        .as_ref()
        .filter(|_| item.text.is_empty())
        .map_or(&item.text, |crash| &crash.trace);
    let letters = [&item.title, text].map(|text| text.replace(|c: char| !c.is_alphanumeric(), ""));
    digest(&serde_json::json!([id, item.date, item.version, letters, item.twin]).to_string())
}

/// 48 bits, the same on every machine.
fn digest(text: &str) -> u64 {
    Sha256::digest(text)[..6]
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}
