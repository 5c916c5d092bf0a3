//! What is known about a snapshot's files. Indexing words is cheap and parsing is slow, so every
//! file's words are indexed, and a file is parsed only when its outline is needed.

mod cache;
pub mod history;
pub mod imports;
mod roles;
mod scan;
mod segment;
pub mod symbols;
pub mod terms;
mod words;

use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use self::cache::CacheFolder;
use self::history::History;
pub use self::scan::{seems_to_define, seems_to_import};
use self::symbols::{Language, Outline};
pub use self::terms::Field;
use self::terms::{Analyzer, Term};
use self::words::Words;
use crate::repo::ancestors::Ancestors;
use crate::repo::role::Role;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::util::progress::Progress;

#[derive(Debug, thiserror::Error)]
#[error("the repository holds no text files; check the folder, the revision and `never_read`")]
pub struct NoText {
    /// Whether that is because git could not hand them over.
    pub is_damaged: bool,
}

pub struct Codebase {
    snapshot: Snapshot,
    words: Words,
    roles: Vec<Role>,
    history_cache: CacheFolder,
    history: OnceLock<History>,
    outline_cache: CacheFolder,
    outlines: Vec<OnceLock<Arc<Outline>>>,
}

impl Codebase {
    pub fn open(snapshot: Snapshot, cache: &Path, progress: &Progress) -> Result<Self, NoText> {
        let words = Words::open(&snapshot, cache, progress);
        if (0..snapshot.files().len()).all(|file| words.length(file) == 0) {
            return Err(NoText {
                is_damaged: snapshot.is_damaged(),
            });
        }
        Ok(Self {
            roles: roles::find(&snapshot, &words),
            words,
            history_cache: CacheFolder::open(cache, "history", history::VERSION),
            history: OnceLock::new(),
            outline_cache: CacheFolder::open(cache, "outlines", symbols::VERSION),
            outlines: snapshot.files().iter().map(|_| OnceLock::new()).collect(),
            snapshot,
        })
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn role(&self, file: FileId) -> Role {
        self.roles[file]
    }

    pub fn has_source(&self) -> bool {
        self.roles.contains(&Role::Source)
    }

    pub fn history(&self) -> &History {
        self.history
            .get_or_init(|| History::load(&self.snapshot, &self.history_cache))
    }

    /// `None` where there is no history.
    pub fn ancestors(&self) -> Option<Ancestors<'_>> {
        Ancestors::new(&self.snapshot, &self.history().log)
    }

    /// The number of words in the file; 0 where it is left out.
    pub fn length(&self, file: FileId) -> u32 {
        self.words.length(file)
    }

    /// The files that hold `term`, in no order, each with its count.
    pub fn postings(&self, term: Term) -> Vec<(FileId, u32)> {
        self.words.postings(&self.snapshot, term)
    }

    /// Every file that holds `identifier` in `field`, and some that hold another spelling of it.
    pub fn files_with(&self, field: Field, identifier: &str) -> Vec<FileId> {
        let term = Analyzer::default().whole(identifier);
        let postings = term.map_or_else(Vec::new, |term| self.postings(term.within(field)));
        let mut files: Vec<_> = postings.into_iter().map(|(file, _)| file).collect();
        files.sort_unstable();
        files
    }

    /// Empty for a file in a language that has no grammar here.
    pub fn outline(&self, file: FileId) -> Arc<Outline> {
        let load = || Arc::new(self.load_outline(file).unwrap_or_default());
        self.outlines[file].get_or_init(load).clone()
    }

    fn load_outline(&self, file: FileId) -> Option<Outline> {
        let path = self.snapshot.path(file);
        let by_content =
            || Language::from_interpreter(&self.snapshot.read_with_secrets(file).ok()?);
        let has_no_extension = !crate::util::text::file_name(path).contains('.');
        let language =
            Language::from_path(path).or_else(|| has_no_extension.then(by_content)?)?;
        let name = format!("{}.{}", self.snapshot.content_id(file)?, language.name());
        let cached = self.outline_cache.get(&name);
        cached
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .or_else(|| {
                let outline = symbols::extract(language, &self.snapshot.read(file).ok()?);
                self.outline_cache
                    .put(&name, &postcard::to_stdvec(&outline).ok()?);
                Some(outline)
            })
    }
}
