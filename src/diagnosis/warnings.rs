//! What can be told against a change without running it: imports that lead nowhere, and names
//! that nothing defines. Libraries are out of sight, so where one could explain it, nothing is said.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::patch::EditedFile;
use crate::index::imports::{Resolver, import_name};
use crate::index::symbols::{self, Language, NameUse};
use crate::index::terms::{identifiers, parts};
use crate::index::{Codebase, Field};
use crate::util::text::WordList;

const MAX_WARNINGS: usize = 5;
/// A name that this many files hold in some spelling is taken to be there.
const MAX_FILES_READ: usize = 30;

static PYTHON_BUILTINS: WordList = WordList::new(include_str!("names/python_builtins.txt"));
static PYTHON_MODULES: WordList = WordList::new(include_str!("names/python_modules.txt"));
static NODE_MODULES: WordList = WordList::new(include_str!("names/node_modules.txt"));
static SCRIPT_GLOBALS: WordList = WordList::new(include_str!("names/script_globals.txt"));

/// A fault, and the name that it is about.
pub struct Warning {
    pub path: String,
    pub name: String,
    pub text: String,
}

pub fn find(files: &[EditedFile], codebase: &Codebase) -> Vec<Warning> {
    let checker = Checker {
        codebase,
        files,
        resolver: Resolver::new(codebase),
        introduced: introduced_names(files),
    };
    let mut warnings = Vec::new();
    for file in files {
        let Some(language) = Language::from_path(&file.path) else {
            continue;
        };
        let old = symbols::extract(language, file.old.as_deref().unwrap_or_default());
        let new = symbols::extract(language, &file.new);
        let mut found = IndexSet::new();
        for import in new
            .imports
            .iter()
            .filter(|import| !old.imports.contains(import))
        {
            if checker.leads_nowhere(&file.path, language, import) {
                let name = identifiers(import)
                    .last()
                    .map_or(&**import, |(_, name)| name);
                found.insert((
                    name,
                    format!("The import `{import}` resolves to nothing in the repository."),
                ));
            }
        }
        // Such an import may bring any name from a library.
        let has_wildcard = file.new.lines().any(|line| {
            let line = line.trim().trim_end_matches(';');
            (line.contains("import ") || line.contains("use ")) && line.ends_with('*')
                || line.starts_with("using static ")
        });
        let old_words: HashSet<_> = identifiers(file.old.as_deref().unwrap_or_default())
            .map(|(_, word)| word)
            .collect();
        for name_use in symbols::name_uses(language, &file.new).into_iter().rev() {
            let name = name_use.name;
            let is_suspect =
                !old_words.contains(name) && must_be_ours(&name_use, language, has_wildcard);
            if is_suspect && !checker.is_known(name) {
                found.insert((
                    name,
                    format!("`{name}` is defined nowhere in the repository."),
                ));
            }
        }
        let found = found.into_iter().take(MAX_WARNINGS);
        warnings.extend(found.map(|(name, text)| Warning {
            path: file.path.clone(),
            name: name.into(),
            text,
        }));
    }
    warnings
}

struct Checker<'a> {
    codebase: &'a Codebase,
    files: &'a [EditedFile],
    resolver: Resolver<'a>,
    /// Each name that the changed files define or import, with whether they define it.
    introduced: HashMap<String, bool>,
}

impl Checker<'_> {
    /// The index has a name such as `$locale` or `empty?` without its sign.
    fn is_known(&self, name: &str) -> bool {
        self.introduced.contains_key(name)
            || identifiers(name).all(|(_, word)| self.is_in_repository(word))
    }

    fn is_in_repository(&self, name: &str) -> bool {
        let holders = self.codebase.files_with(Field::Text, name);
        let holds = |&file: &usize| {
            self.codebase
                .snapshot()
                .read_with_secrets(file)
                .is_ok_and(|text| identifiers(&text).any(|(_, word)| word == name))
        };
        // The index leaves out the shortest and the commonest words.
        name.len() < 3 || holders.len() > MAX_FILES_READ || holders.iter().any(holds)
    }

    fn is_a_path_name(&self, name: &str) -> bool {
        let stored = self
            .codebase
            .snapshot()
            .files()
            .iter()
            .map(|file| &file.path);
        let mut paths = stored.chain(self.files.iter().map(|file| &file.path));
        paths.any(|path| {
            path.contains(name)
                && (import_name(path) == name || path.split('/').any(|folder| folder == name))
        })
    }

    /// A folder of modules needs no `__init__.py`, where Python would look for it: at the top, under `src`, or above the importer.
    fn is_a_package(&self, from: &str, name: &str) -> bool {
        let snapshot = self.codebase.snapshot();
        let above = from
            .find(&format!("/{name}/"))
            .map(|slash| format!("{}/{name}", &from[..slash]));
        let mut folders = [name.to_owned(), format!("src/{name}")]
            .into_iter()
            .chain(above);
        !PYTHON_MODULES.contains(name)
            && folders.any(|folder| {
                snapshot
                    .below(&folder)
                    .any(|file| snapshot.path(file).ends_with(".py"))
            })
    }

    fn leads_nowhere(&self, from: &str, language: Language, import: &str) -> bool {
        let names: Vec<_> = import
            .split(['.', '/', ':', '\\'])
            .filter(|name| !name.is_empty() && *name != "*")
            .collect();
        let (Some(&first), Some(&last)) = (names.first(), names.last()) else {
            return false;
        };
        let is_added =
            |file: &EditedFile| file.old.is_none() && names.contains(&import_name(&file.path));
        if self.files.iter().any(is_added) {
            return false;
        }
        let resolves = |import: &str| !self.resolver.resolve(from, import).is_empty();
        let exists = |name: &&str| {
            self.introduced.get(*name) == Some(&true)
                || self.is_a_path_name(name)
                || self.is_in_repository(name)
        };
        let is_relative = import.starts_with('.');
        match language {
            Language::Python
                if is_relative || resolves(first) || self.is_a_package(from, first) =>
            {
                let modules = &names[..names.len() - 1];
                let is_module_there =
                    resolves(import) || modules.iter().all(|name| self.is_a_path_name(name));
                !is_module_there || !exists(&last)
            }
            Language::Python => !PYTHON_MODULES.contains(first) && !exists(&first),
            Language::JavaScript | Language::TypeScript | Language::Tsx | Language::Component => {
                match is_relative {
                    true => {
                        !resolves(import)
                            && !import.contains('?')
                            && !import
                                .split('/')
                                .any(|name| matches!(name, "dist" | "build"))
                    }
                    false => {
                        first != "node"
                            && !NODE_MODULES.contains(first)
                            && !identifiers(first).all(|(_, word)| exists(&word))
                    }
                }
            }
            Language::Rust => {
                matches!(first, "crate" | "self" | "super") && !names.iter().all(exists)
            }
            Language::Ruby => is_relative && !resolves(import),
            Language::C | Language::Cpp => {
                !import.starts_with('<')
                    && !resolves(import)
                    && !identifiers(import).all(|(_, word)| exists(&word))
            }
            Language::Go
            | Language::Java
            | Language::Kotlin
            | Language::Scala
            | Language::Php
            | Language::Dart => {
                !resolves(import)
                    && self.is_own_package(from, &names)
                    && (language == Language::Go || !exists(&last))
                    && !self.is_a_path_name(last)
            }
            _ => false,
        }
    }

    /// Whether the import begins as the importer's own package, namespace or module does.
    fn is_own_package(&self, from: &str, names: &[&str]) -> bool {
        let snapshot = self.codebase.snapshot();
        let own = self
            .files
            .iter()
            .find(|file| file.path == from)
            .map(|file| file.new.clone());
        let manifest = snapshot
            .find("go.mod")
            .filter(|_| from.ends_with(".go"))
            .and_then(|file| snapshot.read(file).ok());
        let text = manifest.or(own).unwrap_or_default();
        let declared = text.lines().find_map(|line| {
            ["package ", "namespace ", "module "]
                .iter()
                .find_map(|word| line.strip_prefix(word))
        });
        let declared: Vec<_> = declared
            .unwrap_or_default()
            .trim()
            .trim_end_matches(';')
            .split(['.', '/', '\\'])
            .collect();
        let compared = if from.ends_with(".go") {
            declared.len()
        } else {
            declared.len().min(3)
        };
        !declared[0].is_empty() && names.starts_with(&declared[..compared])
    }
}

/// A name that stands anywhere but in a call or a constant's use may be declared there.
fn introduced_names(files: &[EditedFile]) -> HashMap<String, bool> {
    let mut introduced = HashMap::default();
    for file in files {
        let Some(language) = Language::from_path(&file.path) else {
            introduced.extend(identifiers(&file.new).map(|(_, word)| (word.to_owned(), true)));
            continue;
        };
        let outline = symbols::extract(language, &file.new);
        let calls: HashSet<_> = outline
            .references
            .iter()
            .map(|call| (&*call.name, call.line))
            .collect();
        let imported: HashSet<_> = outline
            .imports
            .iter()
            .flat_map(|import| identifiers(import))
            .map(|(_, word)| word)
            .collect();
        for name_use in symbols::name_uses(language, &file.new) {
            if imported.contains(name_use.name) {
                introduced.entry(name_use.name.to_owned()).or_insert(false);
            } else if !calls.contains(&(name_use.name, name_use.line))
                && !reads_a_constant(&name_use)
            {
                introduced.insert(name_use.name.to_owned(), true);
            }
        }
        introduced.extend(
            outline
                .symbols
                .iter()
                .map(|symbol| (symbol.short_name().to_owned(), true)),
        );
    }
    introduced
}

/// Whether it is written in capitals, and stands where nothing is declared.
fn reads_a_constant(name_use: &NameUse) -> bool {
    let is_capitals = name_use.name.len() > 3 && !name_use.name.contains(char::is_lowercase);
    let before = name_use.before.trim_end();
    let is_assigned = name_use
        .after
        .trim_start()
        .strip_prefix('=')
        .is_some_and(|rest| !rest.starts_with('='));
    let follows_an_operator = before.ends_with(['=', '<', '>', '+', '-', '/', '%', '(', '[', '.'])
        || before.ends_with("return");
    let is_an_argument = before.ends_with([',', '*']) && before.contains('(');
    is_capitals && !is_assigned && (follows_an_operator || is_an_argument)
}

/// Whether no library and no part of the language could be where the name comes from.
fn must_be_ours(name_use: &NameUse, language: Language, has_wildcard: bool) -> bool {
    let name = name_use.name;
    let before = name_use.before.trim_end();
    let is_own_member = [
        "self.", "cls.", "this.", "this->", "Self::", "self::", "crate::",
    ]
    .iter()
    .any(|own| before.ends_with(own));
    let is_qualified = before.ends_with('.') || before.ends_with("::") || before.ends_with("->");
    let is_call = name_use.after.trim_start().starts_with('(');
    if is_own_member {
        return is_call || reads_a_constant(name_use);
    }
    if is_qualified || has_wildcard || !(is_call || reads_a_constant(name_use)) {
        return false;
    }
    let is_a_type = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    match language {
        Language::Python => !PYTHON_BUILTINS.contains(name),
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            !is_a_type && !SCRIPT_GLOBALS.contains(name)
        }
        // What these have built in is short, or else a type.
        Language::Go | Language::Rust | Language::Java => !is_a_type && parts(name).count() > 1,
        Language::CSharp => {
            is_call && !before.ends_with("new") && !before.ends_with('[') && parts(name).count() > 1
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing;

    /// The names that are warned of when `added` joins a file that holds `old`.
    fn warned(path: &str, old: &str, added: &str) -> Vec<String> {
        let files = [
            (path, old),
            ("shop/__init__.py", "\n"),
            (
                "shop/money.py",
                "def round_cents(amount):\n    return amount\n",
            ),
            (
                "web/money.js",
                "export function roundCents(amount) { return amount }\nclass Money { $currency() {} }\n",
            ),
            ("src/till/drawer.py", "def open_drawer():\n    pass\n"),
            ("requirements.txt", "requests\n"),
            ("go.mod", "module example.com/shop\n"),
        ];
        let fixture = testing::codebase(&files);
        let edited = EditedFile {
            path: path.into(),
            old: Some(old.into()),
            new: format!("{old}{added}\n"),
        };
        find(&[edited], &fixture.codebase)
            .into_iter()
            .map(|warning| warning.name)
            .collect()
    }

    #[test]
    fn a_package_needs_no_init_file() {
        assert_eq!(
            warned(
                "shop/cart.py",
                "a = 1\n",
                "from till.drawer import open_drawer"
            ),
            [""; 0]
        );
    }

    #[test]
    fn an_import_or_a_name_that_is_nowhere_is_warned_of() {
        let python = "def total(price):\n    return price\n";
        for (path, old, added, name) in [
            (
                "shop/cart.py",
                python,
                "from shop.coins import round_cents",
                "round_cents",
            ),
            (
                "shop/cart.py",
                python,
                "from shop.money import to_cents",
                "to_cents",
            ),
            (
                "shop/cart.py",
                python,
                "from .coins import round_cents",
                "round_cents",
            ),
            ("shop/cart.py", python, "import moneylib", "moneylib"),
            (
                "shop/cart.py",
                python,
                "from till.coins import open_drawer",
                "open_drawer",
            ),
            ("shop/cart.py", python, "total(quantize(1))", "quantize"),
            ("shop/cart.py", python, "total(MAX_PERCENT)", "MAX_PERCENT"),
            (
                "shop/cart.py",
                python,
                "def f(self):\n    self.clamp_total()",
                "clamp_total",
            ),
            (
                "web/cart.js",
                "let price = 1\n",
                "import {roundCents} from './coins'",
                "coins",
            ),
            (
                "web/cart.js",
                "let price = 1\n",
                "clampTotal(price)",
                "clampTotal",
            ),
            (
                "cart.go",
                "package shop\n",
                "import \"example.com/shop/coins\"",
                "coins",
            ),
            (
                "src/Cart.java",
                "package com.acme.shop;\n",
                "import com.acme.shop.util.Coins;",
                "Coins",
            ),
            (
                "src/cart.rs",
                "fn total() {}\n",
                "fn other() { clamp_total() }",
                "clamp_total",
            ),
        ] {
            assert_eq!(warned(path, old, added), [name], "{added}");
        }
    }

    #[test]
    fn the_language_its_libraries_and_the_change_itself_may_define_a_name() {
        let python = "def total(price):\n    return price\n";
        for (path, old, added) in [
            (
                "web/cart.js",
                "let price = 1\n",
                "proto.sign = function () { return this.$currency() }",
            ),
            (
                "shop/cart.py",
                python,
                "from shop.money import round_cents\nround_cents(1)",
            ),
            (
                "shop/cart.py",
                python,
                "from fractions import Fraction\nimport requests\nFraction(divmod(1, 2))",
            ),
            (
                "shop/cart.py",
                python,
                "LIMIT = 1\ndef clamp_total(hook):\n    hook(clamp_total(LIMIT))",
            ),
            (
                "shop/cart.py",
                python,
                "total('a'.removesuffix('b'))  # see quantize(1)",
            ),
            (
                "web/cart.js",
                "let price = 1\n",
                "import fs from 'fs'\nimport {roundCents} from './money'\nparseFloat(new WeakRef(price))",
            ),
            ("cart.go", "package shop\n", "import \"math/big\""),
            (
                "src/Cart.java",
                "package com.acme.shop;\n",
                "import java.util.BitSet;",
            ),
        ] {
            assert_eq!(warned(path, old, added), [""; 0], "{added}");
        }
    }
}
