//! Languages whose imports name a module, a class or a namespace.

use foldhash::HashSet;

use super::Resolver;
use super::paths::{ancestors, join, module_path, root_of, split_folder};
use crate::index::Field;
use crate::index::symbols::Language;
use crate::index::terms::identifiers;
use crate::repo::snapshot::FileId;

impl Resolver<'_> {
    pub(super) fn python(&self, from: &str, import: &str) -> Option<FileId> {
        let dotted = import.trim_start_matches('.');
        let levels = import.len() - dotted.len();
        let module = dotted.replace('.', "/");
        // The last name may be a class or a function rather than a module.
        let mut modules = [module.as_str(), split_folder(&module).0].into_iter();
        if levels > 0 {
            let package = ancestors(from).nth(levels)?;
            return modules.find_map(|module| {
                let path = join(package, module)?;
                let package = self.find(&join(&path, "__init__.py")?);
                package.or_else(|| self.find(&format!("{path}.py")))
            });
        }
        modules.find_map(|module| {
            let candidates = self.ending_in(module, &["py"]).filter(|&(file, root)| {
                // Without these checks, `import json` would find any `json.py`, however deep in a
                // package.
                let is_package = join(root, "__init__.py").and_then(|path| self.find(&path));
                let is_lone_file =
                    !module.contains('/') && !self.path(file).ends_with("/__init__.py");
                is_package.is_none() && (!is_lone_file || from.starts_with(root))
            });
            self.nearest(from, candidates.map(|(file, _)| file))
        })
    }

    /// A Go import names a folder, and with it every file there.
    pub(super) fn go(&self, import: &str) -> Vec<FileId> {
        let in_module = self
            .packages_of(Language::Go)
            .find_map(|module| module.path_of(import));
        // Before there were modules, a path was a host, one or two names, and then the folder.
        let is_hosted = import
            .split('/')
            .next()
            .is_some_and(|host| host.contains('.'));
        let by_convention = import
            .match_indices('/')
            .skip(1)
            .take(2)
            .filter(|_| is_hosted && self.packages_of(Language::Go).next().is_none())
            .map(|(slash, _)| &import[slash + 1..]);
        in_module
            .as_deref()
            .into_iter()
            .chain(by_convention)
            .map(|folder| -> Vec<FileId> {
                self.named(split_folder(folder).1)
                    .filter(|&file| {
                        let path = self.path(file);
                        let is_library = path.ends_with(".go") && !path.ends_with("_test.go");
                        is_library && module_path(path) == folder
                    })
                    .collect()
            })
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    }

    pub(super) fn jvm(&self, from: &str, import: &str) -> Option<FileId> {
        let path = import.replace('.', "/");
        // What follows the class may be a nested class and one of its members.
        let by_file_name = ancestors(&path)
            .take(3)
            .filter(|class| class.contains('/'))
            .find_map(|class| {
                let candidates = self.ending_in(class, &["java", "kt", "scala"]);
                self.nearest(from, candidates.map(|(file, _)| file))
            });
        // Kotlin and Scala declare anything in any file, and may drop the package's first folders.
        by_file_name.or_else(|| {
            let (package, name) = split_folder(&path);
            let candidates = self
                .codebase
                .files_with(Field::Definition, name)
                .into_iter();
            self.nearest(
                from,
                candidates.filter(|&file| {
                    let (folder, file_name) = split_folder(self.path(file));
                    let below_root = (["/kotlin/", "/java/", "/scala/", "/src/"].iter())
                        .find_map(|root| Some(folder.rsplit_once(root)?.1));
                    (file_name.ends_with(".kt") || file_name.ends_with(".scala"))
                        && below_root.is_some_and(|below| root_of(package, below).is_some())
                }),
            )
        })
    }

    pub(super) fn rust(&self, from: &str, import: &str) -> Option<FileId> {
        let path = import.replace("::", "/");
        let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
        let own = match split_folder(from) {
            (folder, "main.rs") => folder,
            _ => module_path(from),
        };
        match first {
            "crate" => {
                let root = ancestors(split_folder(from).0)
                    .find(|folder| self.crate_root(folder).is_some())?;
                self.rust_item(root, rest)
            }
            "self" | "super" => {
                let mut module = own;
                let mut rest = path.trim_start_matches("self/");
                while let Some(after) = rest.strip_prefix("super") {
                    module = split_folder(module).0;
                    rest = after.trim_start_matches('/');
                }
                self.rust_item(module, rest)
            }
            _ if self.rust_module(&join(own, first)?).is_some() => self.rust_item(own, &path),
            _ => {
                let folders = [first.to_owned(), first.replace('_', "-")];
                let mut files = folders.iter().flat_map(|folder| self.named(folder));
                let library = files.find(|&file| self.path(file).ends_with("/src/lib.rs"))?;
                self.rust_item(module_path(self.path(library)), rest)
            }
        }
    }

    /// The file of the deepest module on a path that ends in an item.
    fn rust_item(&self, module: &str, path: &str) -> Option<FileId> {
        ancestors(path).find_map(|path| self.rust_module(&join(module, path)?))
    }

    fn rust_module(&self, module: &str) -> Option<FileId> {
        self.find(&format!("{module}.rs"))
            .or_else(|| self.find(&join(module, "mod.rs")?))
            .or_else(|| self.crate_root(module))
    }

    fn crate_root(&self, folder: &str) -> Option<FileId> {
        ["lib.rs", "main.rs"]
            .iter()
            .find_map(|name| self.find(&join(folder, name)?))
    }

    /// C# and Swift import whole namespaces, and their own without saying so. What a file uses of
    /// them shows in the types that it mentions, since a file is named after its type.
    pub(super) fn types_mentioned_by(&self, file: FileId, imports: &[String]) -> Vec<FileId> {
        let from = self.path(file);
        let language = Language::from_path(from);
        let is_in_reach = match language {
            Some(Language::CSharp) => is_in_csharp_namespace,
            Some(Language::Swift) => is_in_swift_module,
            _ => return Vec::new(),
        };
        let text = self.codebase.snapshot().read(file).unwrap_or_default();
        let words: HashSet<&str> = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .flat_map(|line| identifiers(line).map(|(_, word)| word))
            .collect();
        let file_of = |name| {
            let candidates = self.named(name).filter(|&candidate| {
                let path = self.path(candidate);
                Language::from_path(path) == language && is_in_reach(path, from, imports)
            });
            self.nearest(from, candidates)
        };
        words.into_iter().filter_map(file_of).collect()
    }
}

/// Folders follow namespaces only loosely (`Shop.Core/Price` may hold `Shop.Price`), so just the
/// last name is compared.
fn is_in_csharp_namespace(path: &str, from: &str, imports: &[String]) -> bool {
    let folder = split_folder(path).0;
    let last_name = folder.rsplit(['/', '.']).next();
    ancestors(from).any(|around| around == folder)
        || imports.iter().any(|import| {
            let mut names = import.rsplit('.').peekable();
            // `using static` and aliases go on to name the type.
            names.next_if_eq(&split_folder(module_path(path)).1);
            names.next() == last_name
        })
}

fn is_in_swift_module(path: &str, from: &str, imports: &[String]) -> bool {
    let module = swift_module(path);
    module == swift_module(from)
        || imports
            .iter()
            .any(|it| it.split('.').next() == Some(module))
}

/// A package has a folder for each module under `Sources`, and an Xcode project one at its top.
fn swift_module(path: &str) -> &str {
    let folders = || split_folder(path).0.split('/');
    let mut in_package = folders().skip_while(|name| !matches!(*name, "Sources" | "Tests"));
    in_package.nth(1).or(folders().next()).unwrap_or_default()
}
