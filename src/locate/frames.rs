//! Finds the frames of stack traces in the repository. Nothing here parses a file.

mod name;
mod origin;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use foldhash::HashMap;

use self::name::FunctionName;
use self::origin::FrameOrigin;
use super::paths::{self, Paths};
use crate::index::symbols::{Outline, Symbol, SymbolKind};
use crate::index::{Codebase, Field};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::trace::{Frame, Trace};
use crate::util::text::file_name;

/// Bounds the work on a pasted log with thousands of different frames.
const MAX_LOOKUPS: usize = 400;
/// A frame that fits more files than this says nothing about any of them.
const MAX_TIES: usize = 3;
/// How many files are read to check a frame that has only a name.
const MAX_READS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub file: FileId,
    /// The position among its trace's frames in this repository, from 0 for the innermost. Files
    /// that fit one frame equally well share it.
    pub rank: usize,
    pub function: Option<String>,
    pub line: Option<u32>,
    /// The code that an error quotes, if it was found by that and is no frame.
    pub quote: Option<String>,
}

pub fn locate(codebase: &Codebase, paths: &Paths, traces: &[Trace]) -> Vec<Located> {
    let finder = Finder { codebase, paths };
    let mut known = HashMap::default();
    let mut located = Vec::new();
    for trace in traces {
        let mut rank = 0;
        // Recursion repeats frames, which must not push the others down.
        let mut seen = foldhash::HashSet::default();
        for frame in trace
            .frames
            .iter()
            .filter(|frame| seen.insert((&frame.path, &frame.function, frame.line)))
        {
            let key = (&frame.path, &frame.function);
            if known.len() >= MAX_LOOKUPS && !known.contains_key(&key) {
                continue;
            }
            let files = known.entry(key).or_insert_with(|| finder.files_of(frame));
            located.extend(files.iter().map(|&file| Located {
                file,
                rank,
                function: frame.function.clone(),
                line: frame.line,
                quote: None,
            }));
            rank += usize::from(!files.is_empty());
        }
    }
    located
}

impl Located {
    /// An index into the symbols of this file's outline. The reporter ran another version, so
    /// the name decides, and the line only tells namesakes apart or stands in for a missing name.
    pub fn symbol(&self, outline: &Outline) -> Option<usize> {
        let function = self.function.as_deref().unwrap_or_default();
        let name = FunctionName::parse(function);
        let symbols = || outline.symbols.iter().enumerate();
        let named = |is_wanted: fn(SymbolKind) -> bool| {
            let fits = symbols()
                .filter(|(_, symbol)| is_wanted(symbol.kind))
                .filter_map(|(index, symbol)| Some((name.fit(symbol)?, index, symbol)));
            fits.min_by_key(|&(fit, _, symbol)| (Reverse(fit), self.distance(symbol)))
                .map(|(_, index, _)| index)
        };
        let is_top_level = matches!(function, "<module>" | "<main>" | "<top (required)>");
        let at_line = || {
            let (index, symbol) = symbols().rfind(|(_, symbol)| self.distance(symbol) == 0)?;
            (!is_top_level || symbol.kind != SymbolKind::Function).then_some(index)
        };
        let by_type = || named(|kind| kind != SymbolKind::Function);
        named(|kind| kind == SymbolKind::Function).or_else(|| {
            if name.is_constructor {
                by_type().or_else(at_line)
            } else {
                at_line().or_else(by_type)
            }
        })
    }

    fn distance(&self, symbol: &Symbol) -> u32 {
        self.line.map_or(u32::MAX, |line| {
            symbol
                .start_line
                .saturating_sub(line)
                .max(line.saturating_sub(symbol.end_line))
        })
    }
}

struct Finder<'a> {
    codebase: &'a Codebase,
    paths: &'a Paths<'a>,
}

impl Finder<'_> {
    fn files_of(&self, frame: &Frame) -> Vec<FileId> {
        let function = frame.function.as_deref().unwrap_or_default();
        let name = FunctionName::parse(function);
        let files = match frame.path.as_deref().map(paths::normalize) {
            Some(path) if origin::is_jvm(&path) && name.segments.len() > 1 => {
                self.in_package(&path, function)
            }
            Some(path) => self.at_path(&path, &name),
            None => Vec::from_iter(self.defining(&name)),
        };
        self.narrow(files, &name)
    }

    /// The JVM gives only a file's name, and Kotlin and Scala need not keep a package in its folder.
    fn in_package(&self, file: &str, function: &str) -> Vec<FileId> {
        let package = function.rsplitn(3, '.').nth(2).unwrap_or_default();
        let expected = format!("/{}/{file}", package.replace('.', "/"));
        let mut files = self.paths.matching(&expected);
        let is_in_its_folder = |file| format!("/{}", self.path(file)).ends_with(&expected);
        if !files.iter().copied().any(is_in_its_folder) {
            files = self.paths.named(file_name(file));
            files.truncate(4 * MAX_READS);
            let is_in_package = |file| origin::is_in_package(&self.text(file), package);
            prefer(&mut files, is_in_package);
            files.retain(|&file| {
                is_in_package(file) || origin::has_moved(&self.text(file), function)
            });
        }
        files
    }

    fn at_path(&self, path: &str, name: &FunctionName) -> Vec<FileId> {
        let origin = FrameOrigin::from_path(path);
        let mut files = self.paths.matching(path);
        if let (true, Some(stem)) = (files.is_empty(), path.strip_suffix(".js")) {
            // What ran was compiled from TypeScript.
            let sources = ["ts", "tsx"].map(|extension| format!("{stem}.{extension}"));
            files.extend(
                sources
                    .iter()
                    .flat_map(|source| self.paths.matching(source)),
            );
        }
        match origin {
            FrameOrigin::Platform => files.clear(),
            FrameOrigin::Installed(package) => {
                files.retain(|&file| package.holds(self.codebase.snapshot(), file));
            }
            FrameOrigin::Unknown => self.drop_coincidences(&mut files, path, name),
        }
        files
    }

    /// The reporter's own `main.py` or `src/index.js` is not the repository's.
    fn drop_coincidences(&self, files: &mut Vec<FileId>, path: &str, name: &FunctionName) {
        const COMMON_FOLDERS: [&str; 6] = ["src", "lib", "app", "test", "tests", "utils"];
        if files.is_empty() {
            return;
        }
        let mentions = name
            .last()
            .map(|last| self.codebase.files_with(Field::Text, last));
        files.retain(|&file| {
            let shared = paths::shared_names(path, self.path(file));
            let mut shared_folders = path.rsplit('/').take(shared).skip(1);
            let is_whole = |path: &str| shared == path.split('/').count();
            shared_folders.any(|folder| !COMMON_FOLDERS.contains(&folder))
                || match &mentions {
                    Some(mentions) => {
                        has(mentions, file)
                            && (shared > 1 || is_whole(path) || self.is_product(file))
                    }
                    None => is_whole(self.path(file)) || (is_whole(path) && self.is_product(file)),
                }
        });
    }

    /// The file that defines a function of which only the qualified name is known.
    fn defining(&self, name: &FunctionName) -> Option<FileId> {
        let (function, qualifiers) = name.segments.split_last()?;
        let with = |field, word| self.codebase.files_with(field, word);
        let defines_function = with(Field::Definition, function);
        let Some(owner) = qualifiers.last() else {
            return self.defining_unqualified(function, defines_function);
        };
        let defines_owner = with(Field::Definition, owner);
        let mut files = [defines_function.as_slice(), &defines_owner].concat();
        // C# puts an interface's whole name between a class and its explicit implementation.
        let class_files = qualifiers.iter().map(|class| format!("{class}.cs"));
        files.extend(class_files.flat_map(|name| self.paths.named(&name)));
        if files.is_empty() {
            return None;
        }
        files.sort_unstable();
        files.dedup();
        let has_function = with(Field::Text, function);
        let has_owner = with(Field::Text, owner);
        let is_in_path = |file, segment: &str| {
            self.path(file)
                .split(['/', '.'])
                .any(|name| name == segment)
        };
        files.retain(|&file| {
            has(&has_function, file) && (has(&has_owner, file) || is_in_path(file, owner))
        });
        files.sort_by_cached_key(|&file| {
            let stem = file_name(self.path(file))
                .split('.')
                .next()
                .unwrap_or_default();
            Reverse((
                usize::from(has(&defines_function, file))
                    + usize::from(has(&defines_owner, file))
                    + usize::from(name.segments.contains(&stem)),
                qualifiers
                    .iter()
                    .filter(|segment| is_in_path(file, segment))
                    .count(),
                self.is_product(file),
                !is_header(self.path(file)),
            ))
        });
        let snapshot = self.codebase.snapshot();
        files
            .into_iter()
            .take(MAX_READS)
            .find(|&file| origin::declares(snapshot, file, name))
    }

    /// Only C and related languages print unqualified names. `main` is ignored because every
    /// program has one.
    fn defining_unqualified(&self, function: &str, mut files: Vec<FileId>) -> Option<FileId> {
        files.retain(|&file| {
            let extension = self.path(file).rsplit('.').next();
            matches!(
                extension,
                Some("c" | "cc" | "cpp" | "cxx" | "m" | "mm" | "swift")
            ) && self.is_product(file)
        });
        let &[file] = files.as_slice() else {
            return None;
        };
        (!matches!(function, "main" | "start") && self.text(file).contains(function))
            .then_some(file)
    }

    fn narrow(&self, mut files: Vec<FileId>, name: &FunctionName) -> Vec<FileId> {
        if let (2.., Some(function)) = (files.len(), name.last()) {
            let defines = self.codebase.files_with(Field::Definition, function);
            prefer(&mut files, |file| has(&defines, file));
        }
        prefer(&mut files, |file| self.is_product(file));
        if files.len() > MAX_TIES {
            files.clear();
        }
        files
    }

    fn path(&self, file: FileId) -> &str {
        self.codebase.snapshot().path(file)
    }

    fn text(&self, file: FileId) -> String {
        self.codebase.snapshot().read(file).unwrap_or_default()
    }

    fn is_product(&self, file: FileId) -> bool {
        self.codebase.role(file) == Role::Source
    }
}

fn has(sorted: &[FileId], file: FileId) -> bool {
    sorted.binary_search(&file).is_ok()
}

fn is_header(path: &str) -> bool {
    path.ends_with(".h") || path.ends_with(".hpp")
}

/// Keeps the better files, if there are any.
fn prefer(files: &mut Vec<FileId>, is_better: impl Fn(FileId) -> bool) {
    if files.iter().any(|&file| is_better(file)) {
        files.retain(|&file| is_better(file));
    }
}
