//! Where feedback comes from: files, folders and the stores.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::identity::{digest, folder_names};
use super::intake::Haul;
use super::item::Source;
use super::memory::Memory;
use super::read::{self, Batch, MAX_FILE_BYTES, Mappings};
use super::stores::Feed;
use crate::store::inbox::Problems;
use crate::util::text;

/// A file that is newer than this may still be being written.
const SETTLING: Duration = Duration::from_secs(1);
/// Of one source, for the page.
const MAX_PROBLEMS: usize = 20;

pub struct Sources {
    paths: Vec<PathBuf>,
    /// What the items are, where the format does not say.
    source: Option<Source>,
    pub mapping: Option<Mappings>,
    feeds: Vec<Feed>,
    /// The app of the items that name none.
    app: Option<String>,
    /// The files whose items are stored, as they were then.
    stored: HashMap<PathBuf, FileState>,
    /// What went wrong when each file or store was last read, with its origin.
    problems: BTreeMap<String, (u64, Vec<String>)>,
    has_read_any: bool,
}

/// When it was last changed, and its size.
pub type FileState = (SystemTime, u64);

#[derive(Default)]
pub struct Polled {
    pub hauls: Vec<Haul>,
    /// Those that the last poll did not have.
    pub problems: Vec<String>,
    pub files: Vec<(PathBuf, FileState)>,
}

/// One spelling for a path, also while it or its folder is missing.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let known = path.ancestors().find_map(|known| {
        Some(
            known
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(known).ok()?),
        )
    });
    known.unwrap_or(path.clone()).components().collect()
}

fn origin_of(path: &Path) -> u64 {
    digest(&real_path(path).to_string_lossy())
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
            stored: HashMap::default(),
            problems: BTreeMap::new(),
            has_read_any: false,
        })
    }

    /// A digest of each path and store, however it is spelled.
    pub fn origins(&self) -> Vec<u64> {
        self.paths
            .iter()
            .map(|path| origin_of(path))
            .chain(self.feeds.iter().map(Feed::origin))
            .collect()
    }

    pub fn has_read_any(&self) -> bool {
        self.has_read_any
    }

    /// One for each source.
    pub fn problems(&self) -> Vec<Problems> {
        let of = |origin| {
            let own = self.problems.values().filter(|(own, _)| *own == origin);
            let all = Vec::from_iter(own.flat_map(|(_, lines)| lines));
            let mut lines = Vec::from_iter(
                all.iter()
                    .take(MAX_PROBLEMS)
                    .map(|line| text::one_line(line)),
            );
            lines.extend(
                (all.len() > lines.len())
                    .then(|| format!("and {} more of that source", all.len() - MAX_PROBLEMS)),
            );
            Problems { origin, lines }
        };
        self.origins().into_iter().map(of).collect()
    }

    /// They are not read again until they change.
    pub fn note_stored(&mut self, files: Vec<(PathBuf, FileState)>) {
        self.stored.extend(files);
    }

    /// The files that have changed, and what the stores have that is new.
    pub async fn poll(&mut self, memory: &Memory, is_watching: bool) -> Polled {
        let mut polled = Polled::default();
        let mut batches = self.read_files(is_watching, &mut polled);
        for feed in &self.feeds {
            let haul = Haul {
                origin: feed.origin(),
                name: feed.name.into(),
                folders: Vec::new(),
                items: Vec::new(),
            };
            batches.push((haul, feed.pull(self.mapping.as_ref(), memory).await));
        }
        for (mut haul, batch) in batches {
            self.has_read_any |= batch.is_ok();
            let Batch { items, problems } = batch.unwrap_or_else(|error| Batch {
                items: Vec::new(),
                problems: vec![format!("{error:#}")],
            });
            if self
                .problems
                .remove(&haul.name)
                .is_none_or(|(_, told)| told != problems)
            {
                polled.problems.extend(problems.iter().cloned());
            }
            if !problems.is_empty() {
                self.problems
                    .insert(haul.name.clone(), (haul.origin, problems));
            }
            haul.items = items;
            for item in haul.items.iter_mut().filter(|item| item.app.is_none()) {
                item.app.clone_from(&self.app);
            }
            polled.hauls.push(haul);
        }
        polled
    }

    fn read_files(
        &mut self,
        is_watching: bool,
        polled: &mut Polled,
    ) -> Vec<(Haul, anyhow::Result<Batch>)> {
        let folder_of = |path: &PathBuf| {
            real_path(if path.is_dir() {
                path
            } else {
                path.parent()
                    .filter(|parent| *parent != "")
                    .unwrap_or(".".as_ref())
            })
        };
        let folders = Vec::from_iter(
            self.paths
                .iter()
                .map(folder_of)
                .map(|folder| folder_names(&folder)),
        );
        // What lies above the folder that holds all the paths says nothing of a file, and differs from machine to machine.
        let is_shared = |depth: &usize| {
            folders
                .iter()
                .all(|names| names.len() > *depth && names[*depth] == folders[0][*depth])
        };
        let above = (0..)
            .take_while(|depth| !folders.is_empty() && is_shared(depth))
            .last()
            .unwrap_or(0);

        let (mut changed, mut names) = (
            Vec::new(),
            HashSet::from_iter(self.feeds.iter().map(|feed| feed.name.to_owned())),
        );
        for (path, folder) in self.paths.iter().zip(&folders) {
            let origin = origin_of(path);
            for file in files_in(path) {
                let name = file.display().to_string();
                let state = file
                    .metadata()
                    .and_then(|metadata| Ok((metadata.modified()?, metadata.len())))
                    .ok();
                let is_settling = is_watching
                    && state
                        .is_some_and(|(time, _)| time.elapsed().is_ok_and(|age| age < SETTLING));
                if names.insert(name.clone())
                    && !is_settling
                    && state.is_none_or(|state| self.stored.get(&file) != Some(&state))
                {
                    let below = file
                        .strip_prefix(path)
                        .ok()
                        .and_then(Path::parent)
                        .map(folder_names)
                        .unwrap_or_default();
                    let mut folders = [&folder[above.min(folder.len())..], &below].concat();
                    // Run by run, one path at a time may be given, and then only its typed folders tell it from the others.
                    let typed = file
                        .parent()
                        .filter(|typed| typed.is_relative())
                        .map(folder_names)
                        .unwrap_or_default();
                    if typed.len() > folders.len() || file == Path::new("-") {
                        folders = typed;
                    }
                    changed.push((
                        file,
                        state,
                        Haul {
                            origin,
                            name,
                            folders,
                            items: Vec::new(),
                        },
                    ));
                }
            }
        }
        self.problems.retain(|name, _| names.contains(name));
        let options = read::Options {
            source: self.source,
            mapping: self.mapping.as_ref(),
        };
        let read = |(file, state, haul): (PathBuf, Option<FileState>, Haul)| {
            let bytes = read_file(&file);
            // One that could not be opened is tried again, since its rights may change while its time does not.
            let stored = state.filter(|_| bytes.is_ok()).map(|state| (file, state));
            let batch = bytes.and_then(|bytes| read::file(&haul.name, &bytes, &options));
            (stored, (haul, batch))
        };
        let (stored, batches): (Vec<_>, _) = changed.into_par_iter().map(read).unzip();
        polled.files = stored.into_iter().flatten().collect();
        batches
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
