//! The word index of a snapshot: cached segments keyed by content, and new ones for what they lack.
//!
//! Segments also hold contents of other commits. Those are dropped from every answer, so a result
//! never depends on what was indexed before.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use git2::Oid;
use rayon::prelude::*;

use super::cache::CacheFolder;
use super::scan::Counts;
use super::segment::{Builder, Segment};
use super::terms::{Analyzer, Term};
use crate::repo::snapshot::{FileId, LeftOut, Snapshot};
use crate::util::progress::Progress;

/// Raise it when the terms, the scan or the segment format change.
const VERSION: u32 = 5;
/// Each commit leaves a small segment; past this many they are replaced by one.
const MAX_MINOR_SEGMENTS: usize = 16;
/// Below this, a second thread would only leave a second segment.
const FILES_PER_THREAD: usize = 100;

pub struct Words {
    shelf: CacheFolder,
    parts: Vec<Part>,
    lengths: Vec<u32>,
    /// For each file, the next one with the same content.
    twins: Vec<Option<FileId>>,
}

/// A segment as this snapshot sees it.
struct Part {
    segment: Segment,
    path: Option<PathBuf>,
    /// For each document, the first file with that content, if the snapshot takes it from here.
    files: Vec<Option<FileId>>,
    /// What stands in for the segment once a read has found it damaged.
    replacement: OnceLock<Vec<Part>>,
}

/// Contents that no segment has supplied yet, each with its first file.
type Wanted = HashMap<Oid, FileId>;

impl Words {
    pub fn open(snapshot: &Snapshot, cache: &Path, progress: &Progress) -> Self {
        let count = snapshot.files().len();
        let mut wanted = Wanted::default();
        let mut twins = vec![None; count];
        for file in (0..count).rev() {
            twins[file] = snapshot
                .content_id(file)
                .and_then(|id| wanted.insert(id, file));
        }
        let shelf = CacheFolder::open(cache, "words", VERSION);
        let mut parts = open_cached(&shelf, &mut wanted);
        retire_minor(&mut parts, &mut wanted);
        parts.extend(index(
            snapshot,
            &shelf,
            wanted,
            progress,
            rayon::current_num_threads(),
        ));
        parts.retain(|part| part.live().next().is_some());

        let mut words = Self {
            shelf,
            parts,
            lengths: Vec::new(),
            twins,
        };
        let mut lengths = vec![0; count];
        for part in &words.parts {
            for (document, first) in part.live() {
                let length = part.segment.documents[document].length;
                words
                    .with_twins(first)
                    .for_each(|file| lengths[file] = length);
            }
        }
        words.lengths = lengths;
        words
    }

    pub fn length(&self, file: FileId) -> u32 {
        self.lengths[file]
    }

    /// The files that hold `term`, in no order, each with its count.
    pub fn postings(&self, snapshot: &Snapshot, term: Term) -> Vec<(FileId, u32)> {
        let mut found = Vec::new();
        for part in &self.parts {
            if part.replacement.get().is_some() || !self.collect(part, term, &mut found) {
                for fresh in part
                    .replacement
                    .get_or_init(|| self.rebuild(snapshot, part))
                {
                    self.collect(fresh, term, &mut found);
                }
            }
        }
        found
    }

    /// Returns whether the segment was sound.
    fn collect(&self, part: &Part, term: Term, found: &mut Vec<(FileId, u32)>) -> bool {
        let Ok(postings) = part.segment.postings(term) else {
            return false;
        };
        for (document, count) in postings {
            if let Some(&Some(first)) = part.files.get(document as usize) {
                found.extend(self.with_twins(first).map(|file| (file, count)));
            }
        }
        true
    }

    /// On this thread alone: the pool's other threads may be waiting for this very rebuild.
    fn rebuild(&self, snapshot: &Snapshot, damaged: &Part) -> Vec<Part> {
        let mut wanted = Wanted::default();
        damaged.retire(&mut wanted);
        index(snapshot, &self.shelf, wanted, &Progress::hidden(), 1)
    }

    fn with_twins(&self, first: FileId) -> impl Iterator<Item = FileId> {
        std::iter::successors(Some(first), |&file| self.twins[file])
    }
}

impl Part {
    fn new(segment: Segment, path: Option<PathBuf>, wanted: &mut Wanted) -> Self {
        let files = segment
            .documents
            .iter()
            .map(|document| wanted.remove(&document.id))
            .collect();
        Self {
            segment,
            path,
            files,
            replacement: OnceLock::new(),
        }
    }

    fn live(&self) -> impl Iterator<Item = (usize, FileId)> {
        self.files
            .iter()
            .enumerate()
            .filter_map(|(document, file)| Some((document, (*file)?)))
    }

    fn live_bytes(&self) -> u64 {
        self.segment.size * self.live().count() as u64 / self.files.len().max(1) as u64
    }

    /// Deletes the segment and asks for its contents again. A process that has it open reads on.
    fn retire(&self, wanted: &mut Wanted) {
        wanted.extend(
            self.live()
                .map(|(document, file)| (self.segment.documents[document].id, file)),
        );
        if let Some(path) = &self.path {
            let _ = std::fs::remove_file(path);
        }
    }
}

fn open_file(path: &Path) -> std::io::Result<Segment> {
    Segment::open(Box::new(std::fs::File::open(path)?))
}

fn open_cached(shelf: &CacheFolder, wanted: &mut Wanted) -> Vec<Part> {
    let mut parts = Vec::new();
    for path in shelf.list() {
        match open_file(&path) {
            Ok(segment) => parts.push(Part::new(segment, Some(path), wanted)),
            Err(_) => drop(std::fs::remove_file(path)),
        }
    }
    parts
}

fn retire_minor(parts: &mut Vec<Part>, wanted: &mut Wanted) {
    let total: u64 = parts.iter().map(Part::live_bytes).sum();
    let is_minor = |part: &Part| part.live_bytes() <= (total / 8).min(2 << 20);
    if parts.iter().filter(|part| is_minor(part)).count() > MAX_MINOR_SEGMENTS {
        parts
            .extract_if(.., |part| is_minor(part))
            .for_each(|part| part.retire(wanted));
    }
}

/// Each thread takes files from one queue and writes segments of its own, so that reading,
/// sorting and writing all run in parallel.
fn index(
    snapshot: &Snapshot,
    shelf: &CacheFolder,
    mut wanted: Wanted,
    progress: &Progress,
    threads: usize,
) -> Vec<Part> {
    let mut queue: Vec<_> = wanted.iter().map(|(&id, &file)| (file, id)).collect();
    queue.sort_unstable();
    if queue.len() >= FILES_PER_THREAD {
        progress.step("Indexing");
    }
    let next = AtomicUsize::new(0);
    let take = || {
        let position = next.fetch_add(1, Ordering::Relaxed);
        queue
            .get(position)
            .inspect(|_| progress.count(position as u64, queue.len() as u64))
            .copied()
    };
    let work = || build_segments(snapshot, shelf, std::iter::from_fn(take));
    let segments = match threads.min(queue.len() / FILES_PER_THREAD) {
        0 | 1 => work(),
        threads => (0..threads)
            .into_par_iter()
            .flat_map_iter(|_| work())
            .collect(),
    };
    segments
        .into_iter()
        .map(|(segment, path)| Part::new(segment, path, &mut wanted))
        .collect()
}

fn build_segments(
    snapshot: &Snapshot,
    shelf: &CacheFolder,
    queue: impl Iterator<Item = (FileId, Oid)>,
) -> Vec<(Segment, Option<PathBuf>)> {
    let mut analyzer = Analyzer::default();
    let mut counts = Counts::default();
    let mut builder = Builder::default();
    let mut segments = Vec::new();
    for (file, id) in queue {
        let text = snapshot.read_with_secrets(file);
        // A missing blob may be there next time, so its emptiness is not remembered.
        if text != Err(LeftOut::Unreadable) {
            counts.scan(&text.unwrap_or_default(), &mut analyzer);
            builder.add(id, &counts);
        }
        if builder.is_full() {
            segments.push(store(shelf, std::mem::take(&mut builder)));
        }
    }
    if !builder.is_empty() {
        segments.push(store(shelf, builder));
    }
    segments
}

fn store(shelf: &CacheFolder, builder: Builder) -> (Segment, Option<PathBuf>) {
    let bytes = builder.finish();
    // Names sort by age, so the old, large segments keep supplying what they hold.
    let name = format!(
        "{}-{:08x}",
        jiff::Timestamp::now().as_nanosecond(),
        crc32fast::hash(&bytes)
    );
    match shelf
        .write(&name, &[&bytes])
        .and_then(|path| Ok((open_file(&path)?, Some(path))))
    {
        Ok(stored) => stored,
        Err(error) => {
            tracing::warn!("cannot cache the index: {error}");
            (
                Segment::open(Box::new(Cursor::new(bytes))).expect("just built"),
                None,
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing;

    fn lookup(folder: &Path, cache: &Path, word: &str) -> Vec<(String, u32)> {
        let snapshot = Snapshot::from_folder(folder).unwrap();
        let words = Words::open(&snapshot, cache, &Progress::hidden());
        let mut found = words.postings(&snapshot, Analyzer::default().whole(word).unwrap());
        found.sort_unstable();
        found
            .into_iter()
            .map(|(file, count)| (snapshot.path(file).to_owned(), count))
            .collect()
    }

    fn segments(cache: &Path) -> Vec<PathBuf> {
        CacheFolder::open(cache, "words", VERSION).list()
    }

    #[test]
    fn a_change_indexes_only_what_changed_and_forgets_the_old_content() {
        let folder = testing::folder(&[("a", "cart cart"), ("b", "cart cart"), ("c", "cart tax")]);
        let cache = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let cache = cache.path();
        assert_eq!(lookup(folder, cache, "cart").len(), 3);

        std::fs::write(folder.join("c"), "tax").unwrap();
        assert_eq!(
            lookup(folder, cache, "cart"),
            [("a".into(), 2), ("b".into(), 2)]
        );
        let sizes = segments(cache)
            .into_iter()
            .map(|path| open_file(&path).unwrap().documents.len());
        assert_eq!(sizes.collect::<Vec<_>>(), [2, 1]);
    }

    #[test]
    fn any_damaged_byte_or_cut_gives_the_same_answer() {
        let folder = testing::folder(&[("a", "cart cart"), ("b", "cart tax")]);
        let cache = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let cache = cache.path();
        let expected = lookup(folder, cache, "cart");
        let sound = std::fs::read(&segments(cache)[0]).unwrap();
        for position in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[position] ^= 0x41;
            for damaged in [&flipped[..], &sound[..position]] {
                std::fs::write(&segments(cache)[0], damaged).unwrap();
                assert_eq!(
                    lookup(folder, cache, "cart"),
                    expected,
                    "at byte {position}"
                );
                assert_eq!(segments(cache).len(), 1);
            }
        }
    }

    #[test]
    fn segments_do_not_pile_up() {
        let folder = testing::folder(&[("a", "cart")]);
        let cache = tempfile::tempdir().unwrap();
        for round in 0..40 {
            std::fs::write(folder.path().join("b"), format!("cart round{round}")).unwrap();
            assert_eq!(lookup(folder.path(), cache.path(), "cart").len(), 2);
            assert!(segments(cache.path()).len() <= MAX_MINOR_SEGMENTS + 2);
        }
    }

    #[test]
    fn a_cache_that_cannot_be_written_only_costs_time() {
        let folder = testing::folder(&[("a", "cart")]);
        assert_eq!(
            lookup(folder.path(), &folder.path().join("a"), "cart"),
            [("a".into(), 1)]
        );
    }
}
