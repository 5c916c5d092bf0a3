//! Where feedback comes from: files, folders and the stores.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use foldhash::HashMap;

use super::item::{Item, Source};
use super::memory::Memory;
use super::read::{self, Batch, Mapping};
use super::stores::Feed;
use crate::util::text;

const MAX_FILE_BYTES: u64 = 512 << 20;
/// A file that is newer than this may still be being written.
const SETTLING: Duration = Duration::from_secs(1);

pub struct Sources {
    paths: Vec<PathBuf>,
    /// What the items are, where the format does not say.
    source: Option<Source>,
    pub mapping: Option<Mapping>,
    feeds: Vec<Feed>,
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
        mapping: Option<&Path>,
        feeds: Vec<Feed>,
    ) -> anyhow::Result<Self> {
        let read_mapping = |file: &Path| {
            Mapping::parse(&text::decode(&read_file(file)?))
                .with_context(|| format!("cannot use the mapping {}", file.display()))
        };
        Ok(Self {
            mapping: mapping.map(read_mapping).transpose()?,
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
        for file in self.paths.iter().flat_map(|path| files_in(path)) {
            let changed = file
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok();
            let is_settling = is_watching
                && changed.is_some_and(|time| time.elapsed().is_ok_and(|age| age < SETTLING));
            if !is_settling && self.read.insert(file.clone(), changed) != Some(changed) {
                let name = file.display().to_string();
                polled.add(
                    &name,
                    read_file(&file).and_then(|bytes| read::file(&name, &bytes, &options)),
                    memory,
                );
            }
        }
        for feed in &self.feeds {
            let batch = feed.pull(|item| memory.has_seen(item)).await;
            polled.add(feed.name, batch, memory);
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
