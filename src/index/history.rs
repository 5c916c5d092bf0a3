//! A snapshot's recent history in terms of its own files, cached and extended from run to run.

use foldhash::HashMap;

use super::cache::CacheFolder;
use super::terms::{Analyzer, Term, identifiers};
use crate::repo::history::{self, Commit};
use crate::repo::snapshot::{FileId, Snapshot};
use crate::util::text::file_name;

/// Raise it when a stored commit would differ.
pub const VERSION: u32 = 3;
const ENTRY: &str = "commits";

/// Newest first; empty for a plain folder.
#[derive(Default)]
pub struct History(pub Vec<Change>);

pub struct Change {
    pub subject: String,
    /// Of the message, each once.
    pub terms: Vec<Term>,
    /// Never empty.
    pub files: Vec<FileId>,
}

impl History {
    pub(super) fn load(snapshot: &Snapshot, shelf: &CacheFolder) -> Self {
        let known = shelf
            .get(ENTRY)
            .and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let Some(log) = history::log(snapshot, known.unwrap_or_default()) else {
            return Self::default();
        };
        if log.has_news
            && let Ok(bytes) = postcard::to_stdvec(&log.commits)
        {
            shelf.put(ENTRY, &bytes);
        }
        // A path that is gone has most likely moved to the one file that has its name.
        let mut by_name = HashMap::default();
        for (file, entry) in snapshot.files().iter().enumerate() {
            let only = by_name.entry(file_name(&entry.path));
            only.and_modify(|only| *only = None).or_insert(Some(file));
        }
        let find = |path: &String| {
            let path = path.strip_prefix(&log.prefix)?;
            snapshot
                .find(path)
                .or_else(|| *by_name.get(file_name(path))?)
        };
        let mut analyzer = Analyzer::default();
        let changes = log
            .commits
            .iter()
            .filter_map(|Commit { message, paths, .. }| {
                let files = distinct(paths.iter().filter_map(find).collect());
                files.first()?;
                let mut terms = Vec::new();
                identifiers(message)
                    .for_each(|(_, word)| analyzer.terms(word, |term| terms.push(term)));
                Some(Change {
                    subject: message.lines().next().unwrap_or_default().into(),
                    terms: distinct(terms),
                    files,
                })
            });
        Self(changes.collect())
    }
}

fn distinct<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort_unstable();
    values.dedup();
    values
}
