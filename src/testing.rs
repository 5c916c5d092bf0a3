//! Helpers for unit tests.

use std::ops::Deref;

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::index::Codebase;
use crate::progress::Progress;
use crate::repo::snapshot::Snapshot;

/// A codebase in a temporary folder.
pub struct Fixture {
    pub codebase: Codebase,
    _folder: TempDir,
}

impl Deref for Fixture {
    type Target = Codebase;

    fn deref(&self) -> &Codebase {
        &self.codebase
    }
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub fn codebase(files: &[(&str, &str)]) -> Fixture {
    let folder = folder(files);
    let snapshot = Snapshot::of_folder(folder.path()).unwrap();
    let cache = folder.path().join(".cache");
    Fixture {
        codebase: Codebase::open(snapshot, &cache, &Progress::hidden()).unwrap(),
        _folder: folder,
    }
}

/// The same `cases` inputs on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
