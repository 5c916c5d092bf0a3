//! A snapshot's recent history in terms of its own files, cached and extended from run to run.

use foldhash::HashMap;

use super::cache::CacheFolder;
use super::terms::{Analyzer, Term, identifiers};
use crate::repo::history::{self, Commit, Log};
use crate::repo::snapshot::{FileId, Snapshot};
use crate::util::text::file_name;

/// Raise it when a stored commit would differ.
pub const VERSION: u32 = 4;
const CACHE_FILE: &str = "commits";

/// The newest commit comes first. A plain folder has none.
#[derive(Default)]
pub struct History {
    pub commits: Vec<IndexedCommit>,
    pub log: Log,
}

pub struct IndexedCommit {
    /// In the log.
    pub place: usize,
    pub subject: String,
    /// The distinct terms of the commit's message.
    pub terms: Vec<Term>,
    /// This is never empty, because a commit that touches none of today's files is left out.
    pub files: Vec<FileId>,
}

impl History {
    pub(super) fn load(snapshot: &Snapshot, cache_folder: &CacheFolder) -> Self {
        let known = cache_folder
            .get(CACHE_FILE)
            .and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let Some(log) = history::log(snapshot, known.unwrap_or_default()) else {
            return Self::default();
        };
        if log.has_news
            && let Ok(bytes) = postcard::to_stdvec(&log.commits)
        {
            cache_folder.put(CACHE_FILE, &bytes);
        }
        // A path that is gone has most likely moved to the one file that has its name.
        let mut by_name = HashMap::default();
        for (file, entry) in snapshot.files().iter().enumerate() {
            let only = by_name.entry(file_name(&entry.path));
            only.and_modify(|only| *only = None).or_insert(Some(file));
        }
        let find = |path: &String| {
            let path = path.strip_prefix(&log.prefix)?;
            let moved = || {
                by_name
                    .get(file_name(path))?
                    .filter(|_| !snapshot.forbids(path))
            };
            snapshot.find(path).or_else(moved)
        };
        let mut analyzer = Analyzer::default();
        let commits =
            log.commits
                .iter()
                .enumerate()
                .filter_map(|(place, Commit { message, paths, .. })| {
                    let files = distinct(paths.iter().filter_map(find).collect());
                    files.first()?;
                    let mut terms = Vec::new();
                    identifiers(message)
                        .for_each(|(_, word)| analyzer.terms(word, |term| terms.push(term)));
                    Some(IndexedCommit {
                        place,
                        subject: message.lines().next().unwrap_or_default().into(),
                        terms: distinct(terms),
                        files,
                    })
                });
        Self {
            commits: commits.collect(),
            log,
        }
    }
}

fn distinct<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort_unstable();
    values.dedup();
    values
}
