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
use super::scan::TermCounts;
use super::segment::{Builder, Segment};
use super::terms::{Analyzer, Term};
use crate::repo::snapshot::{FileId, LeftOut, Snapshot};
use crate::util::progress::Progress;

/// Raise it when the terms, the scan or the segment format change.
const VERSION: u32 = 7;
/// Each commit leaves a small segment; past this many they are replaced by one.
const MAX_MINOR_SEGMENTS: usize = 16;
/// Below this, a second thread would only leave a second segment.
const FILES_PER_THREAD: usize = 100;

pub struct Words {
    cache_folder: CacheFolder,
    parts: Vec<LoadedSegment>,
    lengths: Vec<u32>,
    /// For each file, the next one with the same content.
    duplicates: Vec<Option<FileId>>,
}

/// A segment, with the files of this snapshot that its documents stand for.
struct LoadedSegment {
    segment: Segment,
    path: Option<PathBuf>,
    /// For each document, the first file with that content, if the snapshot takes it from here.
    files: Vec<Option<FileId>>,
    /// What stands in for the segment once a read has found it damaged.
    replacement: OnceLock<Vec<LoadedSegment>>,
}

/// Contents that no segment has supplied yet, each with its first file.
type MissingContents = HashMap<Oid, FileId>;

impl Words {
    pub fn open(snapshot: &Snapshot, cache: &Path, progress: &Progress) -> Self {
        let count = snapshot.files().len();
        let mut missing = MissingContents::default();
        let mut duplicates = vec![None; count];
        for file in (0..count).rev() {
            duplicates[file] = snapshot
                .content_id(file)
                .and_then(|id| missing.insert(id, file));
        }
        let cache_folder = CacheFolder::open(cache, "words", VERSION);
        let mut parts = open_cached(&cache_folder, &mut missing);
        discard_minor(&mut parts, &mut missing);
        parts.extend(index(
            snapshot,
            &cache_folder,
            missing,
            progress,
            rayon::current_num_threads(),
        ));
        parts.retain(|part| part.live().next().is_some());

        let mut words = Self {
            cache_folder,
            parts,
            lengths: Vec::new(),
            duplicates,
        };
        let mut lengths = vec![0; count];
        for part in &words.parts {
            for (document, first) in part.live() {
                let length = part.segment.documents[document].length;
                words
                    .with_duplicates(first)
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
    fn collect(&self, part: &LoadedSegment, term: Term, found: &mut Vec<(FileId, u32)>) -> bool {
        let Ok(postings) = part.segment.postings(term) else {
            return false;
        };
        for (document, count) in postings {
            if let Some(&Some(first)) = part.files.get(document as usize) {
                found.extend(self.with_duplicates(first).map(|file| (file, count)));
            }
        }
        true
    }

    /// Uses only this thread, because the pool's other threads may be waiting for this very
    /// rebuild.
    fn rebuild(&self, snapshot: &Snapshot, damaged: &LoadedSegment) -> Vec<LoadedSegment> {
        let mut missing = MissingContents::default();
        damaged.discard(&mut missing);
        index(
            snapshot,
            &self.cache_folder,
            missing,
            &Progress::hidden(),
            1,
        )
    }

    fn with_duplicates(&self, first: FileId) -> impl Iterator<Item = FileId> {
        std::iter::successors(Some(first), |&file| self.duplicates[file])
    }
}

impl LoadedSegment {
    fn new(segment: Segment, path: Option<PathBuf>, missing: &mut MissingContents) -> Self {
        let files = segment
            .documents
            .iter()
            .map(|document| missing.remove(&document.id))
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

    /// Deletes the segment and marks its contents as missing. Another process that has the file
    /// open can still read it.
    fn discard(&self, missing: &mut MissingContents) {
        missing.extend(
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

fn open_cached(cache_folder: &CacheFolder, missing: &mut MissingContents) -> Vec<LoadedSegment> {
    let mut parts = Vec::new();
    for path in cache_folder.list() {
        match open_file(&path) {
            Ok(segment) => parts.push(LoadedSegment::new(segment, Some(path), missing)),
            Err(_) => drop(std::fs::remove_file(path)),
        }
    }
    parts
}

fn discard_minor(parts: &mut Vec<LoadedSegment>, missing: &mut MissingContents) {
    let total: u64 = parts.iter().map(LoadedSegment::live_bytes).sum();
    let is_minor = |part: &LoadedSegment| part.live_bytes() <= (total / 8).min(2 << 20);
    if parts.iter().filter(|part| is_minor(part)).count() > MAX_MINOR_SEGMENTS {
        parts
            .extract_if(.., |part| is_minor(part))
            .for_each(|part| part.discard(missing));
    }
}

/// Each thread takes files from one queue and writes segments of its own, so that reading,
/// sorting and writing all run in parallel.
fn index(
    snapshot: &Snapshot,
    cache_folder: &CacheFolder,
    mut missing: MissingContents,
    progress: &Progress,
    threads: usize,
) -> Vec<LoadedSegment> {
    let mut queue: Vec<_> = missing.iter().map(|(&id, &file)| (file, id)).collect();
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
    let work = || build_segments(snapshot, cache_folder, std::iter::from_fn(take));
    let segments = match threads.min(queue.len() / FILES_PER_THREAD) {
        0 | 1 => work(),
        threads => (0..threads)
            .into_par_iter()
            .flat_map_iter(|_| work())
            .collect(),
    };
    segments
        .into_iter()
        .map(|(segment, path)| LoadedSegment::new(segment, path, &mut missing))
        .collect()
}

fn build_segments(
    snapshot: &Snapshot,
    cache_folder: &CacheFolder,
    queue: impl Iterator<Item = (FileId, Oid)>,
) -> Vec<(Segment, Option<PathBuf>)> {
    let mut analyzer = Analyzer::default();
    let mut counts = TermCounts::default();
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
            segments.push(store(cache_folder, std::mem::take(&mut builder)));
        }
    }
    if !builder.is_empty() {
        segments.push(store(cache_folder, builder));
    }
    segments
}

fn store(cache_folder: &CacheFolder, builder: Builder) -> (Segment, Option<PathBuf>) {
    let bytes = builder.finish();
    // Names sort by age, so the old, large segments keep supplying what they hold.
    let name = format!(
        "{}-{:08x}",
        jiff::Timestamp::now().as_nanosecond(),
        crc32fast::hash(&bytes)
    );
    match cache_folder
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
