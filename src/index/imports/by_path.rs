//! Languages whose imports spell out a path.

use super::Resolver;
use super::paths::{SCRIPT_EXTENSIONS, import_name, join, root_of, split_folder};
use crate::index::symbols::Language;
use crate::repo::snapshot::FileId;

impl Resolver<'_> {
    pub(super) fn script(&self, from: &str, import: &str) -> Option<FileId> {
        if !import.starts_with('.') {
            // The import starts at the source root, with or without an alias for it. A single word
            // names a package instead.
            let aliased = ["@/", "~/"]
                .iter()
                .find_map(|alias| import.strip_prefix(alias));
            let module = aliased.or(import.contains('/').then_some(import))?;
            let candidates = self.ending_in(module, &SCRIPT_EXTENSIONS);
            return self.nearest(from, candidates.map(|(file, _)| file));
        }
        let path = join(split_folder(from).0, import)?;
        // TypeScript imports `cart.ts` as `./cart.js`.
        let stems = [path.trim_end_matches(".js"), &join(&path, "index")?];
        self.find(&path).or_else(|| {
            stems.iter().find_map(|stem| {
                let mut extensions = SCRIPT_EXTENSIONS.iter();
                extensions.find_map(|extension| self.find(&format!("{stem}.{extension}")))
            })
        })
    }

    /// The compiler's search path is not known, so any folder may be on it.
    pub(super) fn header(&self, from: &str, import: &str) -> Option<FileId> {
        let Some(path) = import.strip_prefix('<').and_then(|it| it.strip_suffix('>')) else {
            return self
                .beside(from, import)
                .or_else(|| self.anywhere(from, import, |_| true));
        };
        // A bare name must lie in `include/`, or `<time.h>` would find any `time.h`.
        let is_searched = |root: &str| path.contains('/') || root_of(root, "include/").is_some();
        self.anywhere(from, path, is_searched)
    }

    pub(super) fn ruby(&self, from: &str, import: &str) -> Option<FileId> {
        let path = format!("{}.rb", import.trim_end_matches(".rb"));
        if path.starts_with('.') {
            return self.beside(from, &path);
        }
        self.anywhere(from, &path, |root| {
            let mut load_path = ["lib/", "spec/", "test/"].iter();
            path.contains('/') || load_path.any(|folder| root_of(root, folder).is_some())
        })
    }

    pub(super) fn php(&self, from: &str, import: &str) -> Option<FileId> {
        if import.contains('.') {
            let path = import.trim_start_matches('/');
            return self
                .beside(from, path)
                .or_else(|| self.anywhere(from, path, |_| true));
        }
        let path = format!("{}.php", import.trim_start_matches('\\').replace('\\', "/"));
        self.in_package(Language::Php, &path)
            .or_else(|| self.anywhere(from, &path, |_| path.contains('/')))
    }

    pub(super) fn dart(&self, from: &str, import: &str) -> Option<FileId> {
        match import.strip_prefix("package:") {
            Some(path) => self.in_package(Language::Dart, path),
            None => self.beside(from, import),
        }
    }

    fn beside(&self, from: &str, path: &str) -> Option<FileId> {
        self.find(&join(split_folder(from).0, path)?)
    }

    fn in_package(&self, language: Language, path: &str) -> Option<FileId> {
        self.packages_of(language)
            .find_map(|package| self.find(&package.path_of(path)?))
    }

    /// The nearest file whose path is `tail` after a folder that `is_root` accepts.
    fn anywhere(&self, from: &str, tail: &str, is_root: impl Fn(&str) -> bool) -> Option<FileId> {
        let candidates = self
            .named(import_name(tail))
            .filter(|&file| root_of(self.path(file), tail).is_some_and(&is_root));
        self.nearest(from, candidates)
    }
}
