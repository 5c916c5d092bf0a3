//! Where feedback comes from: files, folders and the stores.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use foldhash::HashMap;
use url::Url;

use crate::triage::item::{Item, Source};
use crate::triage::memory::Memory;
use crate::triage::read::{self, Batch, Mapping};
use crate::triage::stores::Feed;
use crate::util::text;

const MAX_FILE_BYTES: u64 = 512 << 20;
/// A file that is newer than this may still be being written.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Review exports, tables, JSON and crash logs, folders of them, or - for standard input
    #[arg(value_name = "PATH", required_unless_present_any = ["play_package", "app_store_app"])]
    paths: Vec<PathBuf>,
    /// What the items are, where the format does not say
    #[arg(long = "as", value_enum, ignore_case = true, value_name = "KIND")]
    source: Option<Source>,
    /// The R8 or ProGuard mapping of the build that crashed
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
    /// Pull this app's reviews from Google Play
    #[arg(
        long,
        env = "BUGSLEUTH_PLAY_PACKAGE",
        value_name = "NAME",
        requires = "play_key_file",
        help_heading = "Stores"
    )]
    play_package: Option<String>,
    /// The JSON key of a service account that may read them
    #[arg(
        long,
        env = "BUGSLEUTH_PLAY_KEY_FILE",
        value_name = "FILE",
        help_heading = "Stores"
    )]
    play_key_file: Option<PathBuf>,
    #[arg(
        long,
        env = "BUGSLEUTH_PLAY_URL",
        value_name = "URL",
        default_value = "https://androidpublisher.googleapis.com",
        help_heading = "Stores"
    )]
    play_url: Url,
    /// Pull this app's reviews from App Store Connect, by its numeric Apple ID
    #[arg(long, env = "BUGSLEUTH_APP_STORE_APP", value_name = "ID", requires_all = ["app_store_key_file", "app_store_key_id", "app_store_issuer"], help_heading = "Stores")]
    app_store_app: Option<String>,
    /// The .p8 file of a team key
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_KEY_FILE",
        value_name = "FILE",
        help_heading = "Stores"
    )]
    app_store_key_file: Option<PathBuf>,
    /// That key's ID
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_KEY_ID",
        value_name = "ID",
        help_heading = "Stores"
    )]
    app_store_key_id: Option<String>,
    /// Its issuer's ID
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_ISSUER",
        value_name = "ID",
        help_heading = "Stores"
    )]
    app_store_issuer: Option<String>,
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_URL",
        value_name = "URL",
        default_value = "https://api.appstoreconnect.apple.com",
        help_heading = "Stores"
    )]
    app_store_url: Url,
}

pub struct Sources {
    args: SourceArgs,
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

impl SourceArgs {
    pub fn open(self) -> anyhow::Result<Sources> {
        let mapping = self.mapping.as_deref().map(|file| {
            Mapping::parse(&text::decode(&read_file(file)?))
                .with_context(|| format!("cannot use the mapping {}", file.display()))
        });
        let mut feeds = Vec::new();
        if let (Some(package), Some(key)) = (&self.play_package, &self.play_key_file) {
            feeds.push(Feed::google_play(&self.play_url, package, key)?);
        }
        if let (Some(app), Some(key), Some(id), Some(issuer)) = (
            &self.app_store_app,
            &self.app_store_key_file,
            &self.app_store_key_id,
            &self.app_store_issuer,
        ) {
            feeds.push(Feed::app_store(&self.app_store_url, app, key, id, issuer)?);
        }
        Ok(Sources {
            mapping: mapping.transpose()?,
            feeds,
            read: HashMap::default(),
            args: self,
        })
    }

    /// The same for the same sources, so that a monitor finds its own state again.
    pub fn key(&self) -> String {
        let paths: Vec<_> = self
            .paths
            .iter()
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
        let sources = serde_json::json!([paths, self.play_package, self.app_store_app]);
        format!("{:08x}", crc32fast::hash(sources.to_string().as_bytes()))
    }
}

impl Sources {
    /// What has not been seen before.
    pub async fn collect(&mut self, memory: &mut Memory, is_watching: bool) -> PollResult {
        let mut haul = PollResult::default();
        let options = read::Options {
            source: self.args.source,
            mapping: self.mapping.as_ref(),
        };
        for file in self.args.paths.iter().flat_map(|path| files_in(path)) {
            let changed = file
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok();
            let is_settling = is_watching
                && changed.is_some_and(|time| time.elapsed().is_ok_and(|age| age < SETTLING));
            if !is_settling && self.read.insert(file.clone(), changed) != Some(changed) {
                let name = file.display().to_string();
                haul.add(
                    &name,
                    read_file(&file).and_then(|bytes| read::file(&name, &bytes, &options)),
                    memory,
                );
            }
        }
        for feed in &self.feeds {
            let batch = feed.pull(|item| memory.has_seen(item)).await;
            haul.add(feed.name, batch, memory);
        }
        haul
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
