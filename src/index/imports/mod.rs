//! Resolves an import, as it is written in a file, to files of the snapshot.
//!
//! No build tool is run, so this goes by each language's conventions. An import of a library
//! resolves to nothing.

mod by_name;
mod by_path;
mod manifests;
mod paths;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use self::manifests::Package;
pub use self::paths::{ancestors, import_name, split_folder};
use self::paths::{module_path, root_of};
use super::Codebase;
use super::symbols::Language;
use crate::repo::snapshot::FileId;

pub struct Resolver<'a> {
    codebase: &'a Codebase,
    by_import_name: HashMap<&'a str, Vec<FileId>>,
    /// The longest prefix comes first, so that a nested package wins over the one around it.
    packages: Vec<Package>,
}

impl<'a> Resolver<'a> {
    /// Takes one pass over the snapshot's paths, so keep it for many imports.
    pub fn new(codebase: &'a Codebase) -> Self {
        let snapshot = codebase.snapshot();
        let mut by_import_name: HashMap<_, Vec<_>> = HashMap::default();
        let mut packages = Vec::new();
        for file in 0..snapshot.files().len() {
            let path = snapshot.path(file);
            if Language::from_path(path).is_some() {
                by_import_name
                    .entry(import_name(path))
                    .or_default()
                    .push(file);
            } else {
                packages.extend(manifests::packages(path, || snapshot.read(file).ok()));
            }
        }
        packages.sort_by_key(|package| std::cmp::Reverse(package.prefix.len()));
        Self {
            codebase,
            by_import_name,
            packages,
        }
    }

    /// The other files that this one imports, each once and in path order. Parses the file.
    pub fn imported_by(&self, file: FileId) -> Vec<FileId> {
        let outline = self.codebase.outline(file);
        let mut files: Vec<FileId> = outline
            .imports
            .iter()
            .flat_map(|import| self.resolve(self.path(file), import))
            .chain(self.types_mentioned_by(file, &outline.imports))
            .filter(|&imported| imported != file)
            .collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    pub fn resolve(&self, from: &str, import: &str) -> Vec<FileId> {
        let found = match Language::from_path(from) {
            Some(Language::Go) => return self.go(import),
            Some(Language::Python) => self.python(from, import),
            Some(Language::Rust) => self.rust(from, import),
            Some(Language::Java | Language::Kotlin | Language::Scala) => self.jvm(from, import),
            Some(
                Language::JavaScript | Language::TypeScript | Language::Tsx | Language::Component,
            ) => self.script(from, import),
            Some(Language::C | Language::Cpp) => self.header(from, import),
            Some(Language::Ruby) => self.ruby(from, import),
            Some(Language::Php) => self.php(from, import),
            Some(Language::Dart) => self.dart(from, import),
            _ => None,
        };
        found.into_iter().collect()
    }

    fn packages_of(&self, language: Language) -> impl Iterator<Item = &Package> {
        self.packages
            .iter()
            .filter(move |package| package.language == language)
    }

    /// Files whose module path ends in `module`, each with the folder that comes before it.
    fn ending_in(
        &self,
        module: &str,
        extensions: &[&str],
    ) -> impl Iterator<Item = (FileId, &'a str)> {
        self.named(split_folder(module).1).filter_map(move |file| {
            let path = self.path(file);
            let (_, extension) = path.rsplit_once('.')?;
            let root = root_of(module_path(path), module)?;
            extensions.contains(&extension).then_some((file, root))
        })
    }

    /// Where several files fit, as in a monorepo, the one closest to the importer is meant.
    fn nearest(&self, from: &str, candidates: impl Iterator<Item = FileId>) -> Option<FileId> {
        candidates.min_by_key(|&file| {
            let path = self.path(file);
            let shared = path
                .split('/')
                .zip(from.split('/'))
                .take_while(|(a, b)| a == b);
            (std::cmp::Reverse(shared.count()), path.len())
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = FileId> {
        self.by_import_name.get(name).into_iter().flatten().copied()
    }

    fn path(&self, file: FileId) -> &'a str {
        self.codebase.snapshot().path(file)
    }

    fn find(&self, path: &str) -> Option<FileId> {
        self.codebase.snapshot().find(path)
    }
}
