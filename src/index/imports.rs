//! Resolves an import, as it is written in a file, to files of the snapshot.
//!
//! No build tool is run, so this goes by each language's conventions. An import of a library
//! resolves to nothing.

use foldhash::HashMap;

use super::symbols::Language;
use super::{Codebase, Field};
use crate::repo::snapshot::FileId;

const SCRIPT_EXTENSIONS: [&str; 9] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];

pub struct Resolver<'a> {
    codebase: &'a Codebase,
    by_import_name: HashMap<&'a str, Vec<FileId>>,
    /// The import path of each Go module with its folder, longest path first.
    go_modules: Vec<(String, &'a str)>,
}

/// The word that other files use to import this one.
pub fn import_name(path: &str) -> &str {
    let module = module_path(path);
    split_folder(module.strip_suffix("/src").unwrap_or(module)).1
}

/// The folder that holds a path, which is empty at the root, and the name inside it.
pub fn split_folder(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

impl<'a> Resolver<'a> {
    /// Takes one pass over the snapshot's paths, so keep it for many imports.
    pub fn new(codebase: &'a Codebase) -> Self {
        let snapshot = codebase.snapshot();
        let mut by_import_name: HashMap<_, Vec<_>> = HashMap::default();
        let mut go_modules = Vec::new();
        for file in 0..snapshot.files().len() {
            let path = snapshot.path(file);
            if Language::of(path).is_some() {
                by_import_name
                    .entry(import_name(path))
                    .or_default()
                    .push(file);
            } else if let (folder, "go.mod") = split_folder(path)
                && let Ok(text) = snapshot.read(file)
            {
                go_modules.extend(go_module_path(&text).map(|module| (module.to_owned(), folder)));
            }
        }
        go_modules.sort_by_key(|(module, _)| std::cmp::Reverse(module.len()));
        Self {
            codebase,
            by_import_name,
            go_modules,
        }
    }

    /// The other files that this one imports, each once and in path order. Parses the file.
    pub fn imported_by(&self, file: FileId) -> Vec<FileId> {
        let outline = self.codebase.outline(file);
        let mut files: Vec<FileId> = (outline.imports.iter())
            .flat_map(|import| self.resolve(self.path(file), import))
            .filter(|&imported| imported != file)
            .collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    fn resolve(&self, from: &str, import: &str) -> Vec<FileId> {
        let found = match Language::of(from) {
            Some(Language::Go) => return self.go(import),
            Some(Language::Python) => self.python(from, import),
            Some(Language::Rust) => self.rust(from, import),
            Some(Language::Java | Language::Kotlin) => self.jvm(from, import),
            Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => {
                self.script(from, import)
            }
            None => None,
        };
        found.into_iter().collect()
    }

    fn python(&self, from: &str, import: &str) -> Option<FileId> {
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
                // Or `import json` would find any `json.py`, however deep in a package.
                let is_package = join(root, "__init__.py").and_then(|path| self.find(&path));
                let is_lone_file =
                    !module.contains('/') && !self.path(file).ends_with("/__init__.py");
                is_package.is_none() && (!is_lone_file || from.starts_with(root))
            });
            self.nearest(from, candidates.map(|(file, _)| file))
        })
    }

    fn script(&self, from: &str, import: &str) -> Option<FileId> {
        if !import.starts_with('.') {
            // An alias for the source root, or a path from it. A single word is a package.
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

    /// A Go import names a folder, and with it every file there.
    fn go(&self, import: &str) -> Vec<FileId> {
        let in_module = self.go_modules.iter().find_map(|(module, folder)| {
            let rest = import.strip_prefix(module.as_str())?;
            (rest.is_empty() || rest.starts_with('/')).then(|| join(folder, rest))?
        });
        // Before there were modules, a path was a host, one or two names, and then the folder.
        let is_hosted = import
            .split('/')
            .next()
            .is_some_and(|host| host.contains('.'));
        let by_convention = (import.match_indices('/').skip(1).take(2))
            .filter(|_| is_hosted && self.go_modules.is_empty())
            .map(|(slash, _)| &import[slash + 1..]);
        (in_module.as_deref().into_iter().chain(by_convention))
            .map(|folder| -> Vec<FileId> {
                (self.named(split_folder(folder).1))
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

    fn jvm(&self, from: &str, import: &str) -> Option<FileId> {
        let path = import.replace('.', "/");
        // What follows the class may be a nested class and one of its members.
        let by_file_name = ancestors(&path)
            .take(3)
            .filter(|class| class.contains('/'))
            .find_map(|class| {
                let candidates = self.ending_in(class, &["java", "kt"]);
                self.nearest(from, candidates.map(|(file, _)| file))
            });
        // Kotlin declares anything in a file of any name, and may drop the package's first folders.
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
                    let below_root = (["/kotlin/", "/java/", "/src/"].iter())
                        .find_map(|root| Some(folder.rsplit_once(root)?.1));
                    file_name.ends_with(".kt")
                        && below_root.is_some_and(|below| root_of(package, below).is_some())
                }),
            )
        })
    }

    fn rust(&self, from: &str, import: &str) -> Option<FileId> {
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
                let (mut module, mut rest) = (own, path.trim_start_matches("self/"));
                while let Some(after) = rest.strip_prefix("super") {
                    (module, rest) = (split_folder(module).0, after.trim_start_matches('/'));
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

/// The path that an import of this file spells out: no extension, and no `index` or its like.
fn module_path(path: &str) -> &str {
    let (folder, name) = split_folder(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    match (stem, extension) {
        (_, "go") | ("__init__", _) | ("mod" | "lib", "rs") => folder,
        ("index", _) if SCRIPT_EXTENSIONS.contains(&extension) => folder,
        _ => &path[..path.len() - name.len() + stem.len()],
    }
}

fn go_module_path(go_mod: &str) -> Option<&str> {
    let rest = go_mod
        .lines()
        .find_map(|line| line.trim().strip_prefix("module"))?;
    Some(rest.split_whitespace().next()?.trim_matches('"'))
}

/// What is left of `path` when it ends in the whole segments of `tail`.
fn root_of<'p>(path: &'p str, tail: &str) -> Option<&'p str> {
    path.strip_suffix(tail)
        .filter(|root| root.is_empty() || root.ends_with('/'))
}

/// The path itself and then each folder above it, ending with the empty path.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| {
        (!path.is_empty()).then(|| split_folder(path).0)
    })
}

/// `None` for a path that climbs out of the repository.
fn join(folder: &str, relative: &str) -> Option<String> {
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    /// Checks what the first file imports. `others` are files that it must not be taken to import.
    fn check(files: &[(&str, &str)], expected: &[&str], others: &[&str]) {
        let mut all: Vec<_> = expected
            .iter()
            .chain(others)
            .map(|&path| (path, ""))
            .collect();
        all.extend(files);
        let codebase = testing::codebase(&all);
        let snapshot = codebase.snapshot();
        let found = Resolver::new(&codebase).imported_by(snapshot.find(files[0].0).unwrap());
        let found: Vec<_> = found.into_iter().map(|file| snapshot.path(file)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn python_modules_packages_and_their_members() {
        let text = "import json, types\nfrom . import tax\nfrom .. import VERSION\n\
                    from shop.db import Row\nfrom shop.items import book\nfrom ......far import x\n";
        check(
            &[("src/shop/cart/total.py", text)],
            &[
                "src/shop/__init__.py",
                "src/shop/cart/tax.py",
                "src/shop/db/__init__.py",
                "src/shop/items/book.py",
            ],
            &[
                "src/shop/json.py",
                "scripts/types.py",
                "src/shop/items/__init__.py",
                "far.py",
            ],
        );
    }

    #[test]
    fn scripts_by_relative_path_and_alias() {
        let text = "import 'react'; import './tax.js'; import '../db'; import './cart.css';\n\
                    import '@/ui/Row'; require('./old');\n";
        check(
            &[("web/src/cart/total.ts", text)],
            &[
                "web/src/cart/cart.css",
                "web/src/cart/old.cjs",
                "web/src/cart/tax.ts",
                "web/src/db/index.js",
                "web/src/ui/Row.tsx",
            ],
            &["admin/src/ui/Row.tsx", "web/src/react.js"],
        );
    }

    #[test]
    fn go_packages_by_module_path_or_convention() {
        let text = "package a\nimport (\n\"errors\"\n\"example.com/shop/db\"\n)\n";
        let others = ["db/row_test.go", "errors/errors.go", "old/db/row.go"];
        let expected = ["db/query.go", "db/row.go"];
        check(&[("cart/a.go", text)], &expected, &others);
        let text = format!("{text}import \"example.com/pkg/errors\"\n");
        check(
            &[
                ("cart/a.go", &text),
                ("go.mod", "module example.com/shop\n"),
            ],
            &expected,
            &others,
        );
    }

    #[test]
    fn java_classes_and_their_members() {
        let text = "import java.util.List;\nimport shop.db.Row.Id;\nimport static shop.Tax.levy;\n";
        check(
            &[("app/java/shop/Cart.java", text)],
            &["app/java/shop/Tax.kt", "core/java/shop/db/Row.java"],
            &["app/java/shop/util/List.java", "app/java/workshop/Tax.java"],
        );
    }

    #[test]
    fn kotlin_declarations_in_a_file_of_another_name() {
        let files = [
            ("core/src/Cart.kt", "import org.shop.price.levy\n"),
            ("core/src/price/Taxes.kt", "fun levy() = 1\n"),
            ("core/src/db/Taxes.kt", "fun levy() = 2\n"),
        ];
        check(&files, &["core/src/price/Taxes.kt"], &[]);
    }

    #[test]
    fn rust_modules_within_and_across_crates() {
        let text = "use std::fmt;\nuse crate::{db::Row, Error};\nuse super::tax::levy;\n\
                    use shop_core::money::Cents;\nmod round;\n";
        check(
            &[("app/src/cart/total.rs", text)],
            &[
                "app/src/cart/tax.rs",
                "app/src/cart/total/round.rs",
                "app/src/db/mod.rs",
                "app/src/main.rs",
                "shop-core/src/money.rs",
            ],
            &[
                "app/src/fmt.rs",
                "app/src/cart/mod.rs",
                "shop-core/src/lib.rs",
            ],
        );
    }
}
