//! When two things that were read are one item.

use std::path::{Component, Path};
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::item::Item;

/// No two exports give an id of this length to different items, as they do a row's number.
const UNIQUE_ID_LENGTH: usize = 10;

/// It is set in each print that has a folder in it. Earlier releases recorded none such.
pub const IN_A_FOLDER: u64 = 1 << 48;

/// What an item is known by.
pub struct Marks {
    /// Those to remember.
    pub kept: Vec<u64>,
    /// It has been read before if one of these is remembered.
    pub sought: Vec<u64>,
}

/// 48 bits, the same on every machine.
pub fn digest(text: &str) -> u64 {
    Sha256::digest(text)[..6]
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Names an item's content, and gives nothing of it away. Filed issues record it: it must not change.
pub fn fingerprint(item: &Item) -> u64 {
    // A row's number changes from export to export, so it is left out.
    let id = item.has_own_id.then(|| item.id.clone());
    content(item, id.or_else(|| Some(log_place(item)?.1.into())))
}

fn content(item: &Item, id: Option<Value>) -> u64 {
    let crash = item.crash.as_ref().filter(|_| item.text.is_empty());
    let text = crash.map_or(&item.text, |crash| &crash.trace);
    let letters = [&item.title, text].map(|text| text.replace(|c: char| !c.is_alphanumeric(), ""));
    digest(&json!([id, item.date, item.version, letters, item.twin]).to_string())
}

/// A log with no id and no date has only its place to tell it from another of the same crash. That is
/// its folder as it was typed, and `FILE:NUMBER`.
fn log_place(item: &Item) -> Option<(&str, &str)> {
    let is_bare =
        !item.has_own_id && item.text.is_empty() && item.crash.is_some() && item.date.is_none();
    let place = item.id.as_str().filter(|_| is_bare)?;
    Some(place.rsplit_once(['/', '\\']).unwrap_or(("", place)))
}

/// What filed issues know an item by. Logs of one name in two folders have one fingerprint, so theirs has the folder too.
pub fn print_in(item: &Item, folders: &[String]) -> u64 {
    match folders.last().filter(|_| log_place(item).is_some()) {
        Some(folder) => IN_A_FOLDER | digest(&format!("{} in {folder}", fingerprint(item))),
        None => fingerprint(item),
    }
}

/// The names on a path, from after its last `..`.
pub fn folder_names(path: &Path) -> Vec<String> {
    let names = path
        .components()
        .rev()
        .filter(|part| *part != Component::CurDir);
    let names = names.map_while(|part| {
        matches!(part, Component::Normal(_)).then(|| part.as_os_str().to_string_lossy().into())
    });
    let mut names = Vec::from_iter(names);
    names.reverse();
    names
}

impl Marks {
    /// `folders` are the last few of its file's path. How many those are depends on what is watched, so
    /// two paths are the same if one ends with the other.
    pub fn in_folders(item: &Item, folders: &[String]) -> Self {
        static COPY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+((?:\.\w+)*:\d+)$").unwrap()
        });
        let print = fingerprint(item);
        let Some((_, name)) = log_place(item).filter(|_| !folders.is_empty()) else {
            return Self {
                kept: vec![print],
                sought: vec![print],
            };
        };
        let by_name = content(item, Some(COPY.replace(name, "$1").into()));
        let by_stamp = item
            .stamp
            .as_deref()
            .map(|stamp| content(item, Some(stamp.into())));
        let whole = |key: u64, from: usize| digest(&format!("{key} in {:?}", &folders[from..]));
        let end = |key: u64, from: usize| digest(&format!("{key} below {:?}", &folders[from..]));
        let key = by_stamp.unwrap_or(by_name);
        let sought = [by_name].into_iter().chain(by_stamp).flat_map(|key| {
            (0..folders.len())
                .map(move |from| whole(key, from))
                .chain([end(key, 0)])
        });
        Self {
            kept: [whole(key, 0)]
                .into_iter()
                .chain((1..folders.len()).map(|from| end(key, from)))
                .collect(),
            sought: sought.chain([print]).collect(),
        }
    }

    /// Of an item whose file is no longer at hand.
    pub fn of(item: &Item) -> Self {
        let folder = log_place(item).map_or("", |(folder, _)| folder);
        Self::in_folders(item, &folder_names(Path::new(folder)))
    }
}

fn id_text(item: &Item) -> String {
    item.id
        .as_str()
        .map_or_else(|| item.id.to_string(), Into::into)
}

pub fn own_id(item: &Item) -> Option<u64> {
    item.has_own_id.then(|| digest(&id_text(item)))
}

/// Of two items with the same id. Only another app's is surely something else.
pub fn may_be_an_edit(old: &Item, new: &Item) -> bool {
    old.app.is_none() || new.app.is_none() || old.app == new.app
}

/// Of two items with the same id, whatever else their files hold.
pub fn is_surely_an_edit(old: &Item, new: &Item) -> bool {
    let words = |item: &Item| {
        let trace = item.crash.as_ref().map_or("", |crash| &crash.trace);
        let text = format!("{} {} {trace}", item.title, item.text).to_lowercase();
        HashSet::from_iter(
            text.split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(String::from),
        )
    };
    may_be_an_edit(old, new)
        && (id_text(new).len() >= UNIQUE_ID_LENGTH || {
            let (old, new) = (words(old), words(new));
            old.intersection(&new).count() * 4 >= old.len().min(new.len()) * 3
        })
}
