//! What each file is for. Its path gives a guess, which the repository's own evidence corrects.

use foldhash::HashMap;
use ignore::gitignore::GitignoreBuilder;

use super::terms::{Analyzer, Field, Term};
use super::words::Words;
use crate::repo::parts::Part;
use crate::repo::role::{self, Role};
use crate::repo::snapshot::{FileId, Snapshot};

const MANIFESTS: [&str; 5] = [
    "pyproject.toml",
    "setup.cfg",
    "package.json",
    "Cargo.toml",
    "pubspec.yaml",
];

pub fn find(snapshot: &Snapshot, words: &Words) -> Vec<Role> {
    // The name of a repository's owner says nothing of its files, while the place of a submodule does.
    let named: Vec<_> = snapshot
        .parts
        .iter()
        .filter(|part| !part.is_submodule)
        .cloned()
        .collect();
    let paths = snapshot
        .files()
        .iter()
        .map(|file| Part::holding(&named, &file.path).map_or(&*file.path, |(_, inside)| inside));
    let mut roles = Role::for_paths(paths);
    let with = |term| {
        words
            .postings(snapshot, term)
            .into_iter()
            .map(|(file, _)| file)
    };
    for file in with(Term::SCRIPT) {
        if roles[file] == Role::Resource {
            roles[file] = Role::Source;
        }
    }
    let importing = |word: &str| -> Vec<FileId> {
        let term = Analyzer::default().whole(word);
        term.into_iter()
            .flat_map(|term| with(term.within(Field::Import)))
            .collect()
    };
    restore_packages(snapshot, &mut roles, importing);
    for file in with(Term::GENERATED) {
        if matches!(roles[file], Role::Source | Role::Resource) {
            roles[file] = Role::Generated;
        }
    }
    apply_attributes(snapshot, &mut roles);
    roles
}

/// A folder called `test` or `demo` may be part of the product, as `django/test` is. It is if a
/// manifest names the project after it, or if it holds no test and source files import it.
fn restore_packages(
    snapshot: &Snapshot,
    roles: &mut [Role],
    importing: impl Fn(&str) -> Vec<FileId>,
) {
    let mut folders: HashMap<&str, Vec<FileId>> = HashMap::default();
    let mut last = ("", None);
    for (file, role) in roles.iter().enumerate() {
        if matches!(role, Role::Test | Role::Example | Role::Doc) {
            let path = snapshot.path(file);
            let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
            if parent != last.0 {
                last = (parent, role::deciding_folder(parent));
            }
            if let Some(folder) = last.1 {
                folders.entry(folder).or_default().push(file);
            }
        }
    }
    let project = project_name(snapshot);
    let mut restored = Vec::new();
    for (folder, files) in folders {
        let mut names = folder.rsplit('/');
        let (name, parent) = (
            names.next().unwrap_or(folder),
            names.next().unwrap_or_default(),
        );
        let inner_roles = || {
            Role::for_paths(
                files
                    .iter()
                    .map(|&file| &snapshot.path(file)[folder.len() + 1..]),
            )
        };
        let is_imported = || {
            let inner = inner_roles();
            let tests = inner.iter().filter(|&&role| role == Role::Test).count();
            // A folder of many tests has a plural for its name, and a library for testing does not.
            let is_collection = name.ends_with("tests")
                || name.ends_with("benchmarks")
                || folder.contains("/resources/");
            if is_collection || parent.is_empty() || !inner.contains(&Role::Source) || tests > 0 {
                return false;
            }
            let of_parent: foldhash::HashSet<_> = importing(parent).into_iter().collect();
            importing(name)
                .iter()
                .any(|file| roles[*file] == Role::Source && of_parent.contains(file))
        };
        let is_project = matches!(parent, "" | "src" | "lib") && project.as_deref() == Some(name);
        if is_project || is_imported() {
            restored.extend(files.iter().copied().zip(inner_roles()));
        }
    }
    for (file, role) in restored {
        roles[file] = role;
    }
}

/// Each manifest gives it on a line of its own, before any other name.
fn project_name(snapshot: &Snapshot) -> Option<String> {
    let manifest = snapshot
        .read(MANIFESTS.iter().find_map(|name| snapshot.find(name))?)
        .ok()?;
    manifest.lines().find_map(|line| {
        let (key, value) = line.split_once(['=', ':'])?;
        let plain = |text: &str| {
            text.trim_matches([' ', '\t', '"', '\'', ','])
                .replace('-', "_")
        };
        (plain(key) == "name").then(|| plain(value))
    })
}

/// The attributes of GitHub's Linguist, in which a project says this itself. The last line wins.
fn apply_attributes(snapshot: &Snapshot, roles: &mut [Role]) {
    let attributes = snapshot
        .find(".gitattributes")
        .and_then(|file| snapshot.read(file).ok());
    for (attribute, role) in [
        ("linguist-documentation", Role::Doc),
        ("linguist-vendored", Role::Vendored),
        ("linguist-generated", Role::Generated),
    ] {
        let mut patterns = GitignoreBuilder::new("");
        for line in attributes.iter().flat_map(|text| text.lines()) {
            let mut words = line.split_whitespace();
            let (Some(pattern), Some(setting)) =
                (words.next(), words.find(|word| word.contains(attribute)))
            else {
                continue;
            };
            let is_off = setting.starts_with(['-', '!']) || setting.ends_with("=false");
            patterns
                .add_line(None, &format!("{}{pattern}", if is_off { "!" } else { "" }))
                .ok();
        }
        let Some(patterns) = patterns
            .build()
            .ok()
            .filter(|patterns| !patterns.is_empty())
        else {
            continue;
        };
        for (file, own) in roles.iter_mut().enumerate() {
            let path = snapshot.path(file);
            let found = patterns.matched(path, false);
            if found.is_ignore() && *own != Role::Test {
                *own = role;
            } else if found.is_whitelist() && *own == role {
                *own = Role::for_paths([crate::util::text::file_name(path)].into_iter())[0];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::repo::role::Role::{self, *};
    use crate::util::testing;

    #[test]
    fn evidence_corrects_the_guess_from_a_path() {
        let files: [(&str, &str, Role); 12] = [
            (
                ".gitattributes",
                "lib/*.js linguist-vendored\ndeps/** -linguist-vendored\n",
                Resource,
            ),
            ("pyproject.toml", "[project]\nname = \"demo\"\n", Resource),
            ("demo/run.py", "run()", Source),
            ("deps/own.c", "int own;", Source),
            ("lib/copied.js", "copied()", Vendored),
            ("bin/start", "#!/bin/sh\nstart", Source),
            (
                "shop/api.py",
                "# Generated by protoc. DO NOT EDIT!\n",
                Generated,
            ),
            (
                "shop/writer.py",
                "HEADER = 'Generated. Do not edit.'\n",
                Source,
            ),
            ("shop/admin.py", "from shop.test import Client\n", Source),
            ("shop/test/client.py", "class Client: pass", Source),
            ("shop/tests/helpers.py", "class Helper: pass", Test),
            ("src/_pytest/main.py", "main()", Source),
        ];
        let codebase = testing::codebase(&files.map(|(path, text, _)| (path, text)));
        for (path, _, role) in files {
            assert_eq!(
                codebase.role(codebase.snapshot().find(path).unwrap()),
                role,
                "{path}"
            );
        }
    }
}
