//! Where feedback comes from: files, folders and the stores.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use foldhash::HashMap;
use rayon::prelude::*;

use super::item::{Item, Source};
use super::memory::Memory;
use super::read::{self, Batch, MAX_FILE_BYTES, Mappings};
use super::stores::Feed;
use crate::util::text;

const FILES_AT_ONCE: usize = 256;
/// A file that is newer than this may still be being written.
const SETTLING: Duration = Duration::from_secs(1);

pub struct Sources {
    paths: Vec<PathBuf>,
    /// What the items are, where the format does not say.
    source: Option<Source>,
    pub mapping: Option<Mappings>,
    feeds: Vec<Feed>,
    /// The app of the items that name none.
    app: Option<String>,
    /// When each file was last changed as we read it.
    read: HashMap<PathBuf, Option<SystemTime>>,
}

#[derive(Default)]
pub struct PollResult {
    pub items: Vec<Item>,
    pub problems: Vec<String>,
    /// Files and stores that could not be read at all.
    pub failures: Vec<String>,
    pub sources_read: usize,
}

impl PollResult {
    fn add(&mut self, name: &str, batch: anyhow::Result<Batch>, memory: &mut Memory) {
        match batch {
            Ok(batch) => {
                let count = batch.items.len();
                let new = memory.keep_new(batch.items);
                self.problems.extend(batch.problems);
                if new.len() < count && memory.items.is_empty() {
                    self.problems.push(format!(
                        "{name}: {} counted once, since another source has the same",
                        text::counted(count - new.len(), "item")
                    ));
                }
                self.items.extend(new);
                self.sources_read += 1;
            }
            Err(error) => self.failures.push(format!("{error:#}")),
        }
    }
}

impl Sources {
    pub fn open(
        paths: Vec<PathBuf>,
        source: Option<Source>,
        mapping_paths: &[PathBuf],
        app: Option<String>,
        feeds: Vec<Feed>,
    ) -> anyhow::Result<Self> {
        let mut mapping = Mappings::default();
        for path in mapping_paths {
            let mut files = files_in(path);
            // A build's folder has the scripts beside their maps.
            files.retain(|file| {
                file == path
                    || file.extension().is_some_and(|end| end == "map")
                    || file.ends_with("mapping.txt")
            });
            ensure!(
                !files.is_empty(),
                "{} has no mapping.txt and no .map file",
                path.display()
            );
            for file in files {
                let added = mapping.add(&file.to_string_lossy(), &text::decode(&read_file(&file)?));
                added.with_context(|| format!("cannot use the mapping {}", file.display()))?;
            }
        }
        Ok(Self {
            mapping: (!mapping_paths.is_empty()).then_some(mapping),
            app,
            paths,
            source,
            feeds,
            read: HashMap::default(),
        })
    }

    /// What has not been seen before.
    pub async fn poll(&mut self, memory: &mut Memory, is_watching: bool) -> PollResult {
        let mut polled = PollResult::default();
        let options = read::Options {
            source: self.source,
            mapping: self.mapping.as_ref(),
        };
        let mut changed_files = Vec::new();
        for file in self.paths.iter().flat_map(|path| files_in(path)) {
            let changed = file
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok();
            let is_settling = is_watching
                && changed.is_some_and(|time| time.elapsed().is_ok_and(|age| age < SETTLING));
            if !is_settling && self.read.insert(file.clone(), changed) != Some(changed) {
                changed_files.push(file);
            }
        }
        for files in changed_files.chunks(FILES_AT_ONCE) {
            let read = |file: &PathBuf| {
                let name = file.display().to_string();
                let batch = read_file(file).and_then(|bytes| read::file(&name, &bytes, &options));
                (name, batch)
            };
            for (name, batch) in files.par_iter().map(read).collect::<Vec<_>>() {
                polled.add(&name, batch, memory);
            }
        }
        for feed in &self.feeds {
            let batch = feed
                .pull(options.mapping, |item| memory.has_seen(item))
                .await;
            polled.add(feed.name, batch, memory);
        }
        for item in polled.items.iter_mut().filter(|item| item.app.is_none()) {
            item.app.clone_from(&self.app);
        }
        polled
    }
}

/// What is no folder stands for itself, so that reading it names the fault.
fn files_in(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walkdir::WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible);
    let paths = entries.filter_map(|entry| match entry {
        Ok(entry) => entry.path().is_file().then(|| entry.into_path()),
        Err(error) => error.path().map(Into::into),
    });
    paths.collect()
}

fn read_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = || {
        let too_large = format!("it is over {} MiB; split it", MAX_FILE_BYTES >> 20);
        if path == "-" {
            let mut bytes = Vec::new();
            ensure!(
                std::io::stdin()
                    .take(MAX_FILE_BYTES + 1)
                    .read_to_end(&mut bytes)? as u64
                    <= MAX_FILE_BYTES,
                too_large
            );
            return Ok(bytes);
        }
        ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, too_large);
        Ok(std::fs::read(path)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
