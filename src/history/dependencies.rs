//! The dependencies whose versions differ between two commits, by their manifests and lock files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use git2::Oid;
use regex::Regex;
use serde_json::Value;

use crate::index::Codebase;
use crate::repo::role::{self, Role};
use crate::util::{secrets, text};

const MAX_FILES: usize = 40;
const MAX_VERSION_CHARS: usize = 40;

/// A lock file may hold several versions of one package.
type Versions = BTreeMap<String, BTreeSet<String>>;

#[derive(Debug, PartialEq)]
pub struct Moved {
    pub name: String,
    pub from: String,
    pub to: String,
    /// Whether a manifest names it, and not only a lock file.
    pub is_direct: bool,
}

pub fn moved(codebase: &Codebase, commits: [Oid; 2]) -> Vec<Moved> {
    let (snapshot, Some(ancestors)) = (codebase.snapshot(), codebase.ancestors()) else {
        return Vec::new();
    };
    let is_own = |&file: &usize| {
        role::is_manifest(snapshot.path(file))
            && !matches!(codebase.role(file), Role::Vendored | Role::Example)
            && snapshot.content_id(file).is_some()
    };
    let mut paths: Vec<_> = (0..snapshot.files().len())
        .filter(is_own)
        .map(|it| snapshot.path(it))
        .collect();
    // A lock file has the versions that were really used, and so has the last word.
    paths.sort_by_key(|path| (path.matches('/').count(), !path.contains("lock")));
    let (mut moved, mut direct) = (BTreeMap::new(), BTreeSet::new());
    for path in paths.into_iter().take(MAX_FILES) {
        let blobs = commits.map(|commit| ancestors.blob(commit, path));
        let is_lock = path.contains("lock");
        if path.ends_with(".sum") || (is_lock && blobs[0] == blobs[1]) {
            continue;
        }
        let read = |blob: Option<Oid>| Some(secrets::withhold(ancestors.text(blob?)?));
        let [old, new] = blobs.map(|blob| versions_in(path, &read(blob).unwrap_or_default()));
        direct.extend(new.keys().filter(|_| !is_lock).cloned());
        for (name, to) in new {
            if let Some(from) = old.get(&name).filter(|from| **from != to) {
                moved.entry(name).or_insert((from.clone(), to));
            }
        }
    }
    let list = |versions: BTreeSet<String>| Vec::from_iter(versions).join(" and ");
    let moved = moved.into_iter().map(|(name, (from, to))| Moved {
        is_direct: direct.contains(&name),
        name,
        from: list(from),
        to: list(to),
    });
    moved.collect()
}

fn versions_in(path: &str, text: &str) -> Versions {
    let mut versions = Versions::new();
    let tree = (serde_json::from_str(text).ok()).or_else(|| {
        toml::from_str(text)
            .ok()
            .filter(|_| path.ends_with(".toml") || path.ends_with(".lock"))
    });
    match tree {
        Some(Value::Object(top)) => {
            (top.iter()).for_each(|(key, value)| in_tree(key, "", value, &mut versions))
        }
        _ => in_lines(text, &mut versions),
    }
    versions
}

fn add(name: &str, version: &str, versions: &mut Versions) {
    let name = name.rsplit("node_modules/").next().unwrap_or(name);
    if !name.is_empty() && version.contains(|c: char| c.is_ascii_digit()) {
        let version = text::clip(&text::one_line(version), MAX_VERSION_CHARS).into();
        versions
            .entry(text::one_line(name))
            .or_default()
            .insert(version);
    }
}

/// A table with a version is a package, and a table of dependencies maps names to versions.
fn in_tree(key: &str, parent: &str, value: &Value, versions: &mut Versions) {
    let lists = |key: &str| {
        ["ependencies", "require", "versions"]
            .iter()
            .any(|word| key.contains(word))
    };
    match value {
        Value::Object(fields) => match fields.get("version").and_then(Value::as_str) {
            // What a package itself asks for is no version that is used.
            Some(version) if !parent.is_empty() => {
                add(
                    fields.get("name").and_then(Value::as_str).unwrap_or(key),
                    version,
                    versions,
                );
            }
            _ => (fields.iter()).for_each(|(inner, value)| in_tree(inner, key, value, versions)),
        },
        Value::Array(items) => items.iter().for_each(|item| match item {
            Value::String(line) if lists(key) || lists(parent) => in_lines(line, versions),
            item => in_tree("", key, item, versions),
        }),
        Value::String(version) if lists(parent) => add(key, version, versions),
        _ => {}
    }
}

fn in_lines(text: &str, versions: &mut Versions) {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?x) ( @? [A-Za-z] [A-Za-z0-9_./-]* ) (?:
              (?: \[[^\]\n]*\] )? \x20* (?: [=~>]= | > ) \x20*  # pip
            | \x20v | \x20\( | : | @                            # Go, Bundler, Gradle, pnpm
            | @[^\n]* \s+ version:? \x20"?                      # Yarn
            | :[^\n]* (?: \n\x20{4}[^\n]* ){0,8}? \n\x20{4}version:\x20"  # Dart
            | </artifactId> \s* <version> | "\x20Version="      # Maven, NuGet
            | ['"] , \x20* ['"] [~>=\x20]*                      # a Gemfile
          ) ( [0-9]+ \. [0-9] [A-Za-z0-9.+-]* )"#;
        Regex::new(pattern).unwrap()
    });
    for entry in ENTRY.captures_iter(text) {
        add(&entry[1], &entry[2], versions);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ecosystem_gives_a_name_and_its_version() {
        for (path, text) in [
            (
                "package.json",
                r#"{"name": "app", "version": "1.0.0", "dependencies": {"qs": "6.7.0"}}"#,
            ),
            (
                "package-lock.json",
                r#"{"version": "1.0.0", "packages": {"node_modules/a/node_modules/qs": {"version": "6.7.0", "dependencies": {"b": "^1.0"}}}}"#,
            ),
            (
                "composer.lock",
                r#"{"packages": [{"name": "qs", "version": "6.7.0"}]}"#,
            ),
            (
                "Cargo.lock",
                "version = 4\n[[package]]\nname = \"qs\"\nversion = \"6.7.0\"\n",
            ),
            (
                "Cargo.toml",
                "[package]\nversion = \"1.0.0\"\n[dependencies]\nqs = { version = \"6.7.0\" }\n",
            ),
            (
                "pyproject.toml",
                "[project]\nversion = \"1.0\"\ndependencies = [\"qs[all] >= 6.7.0\"]\n",
            ),
            ("requirements.txt", "qs==6.7.0\r\n"),
            ("go.mod", "go 1.21\nrequire qs v6.7.0\n"),
            ("Gemfile.lock", "GEM\n  specs:\n    qs (6.7.0)\n"),
            ("Gemfile", "gem 'qs', '~> 6.7.0'\n"),
            ("yarn.lock", "qs@^6.0.0:\n  version \"6.7.0\"\n"),
            ("pnpm-lock.yaml", "packages:\n  qs@6.7.0:\n"),
            (
                "pubspec.lock",
                "  qs:\n    source: hosted\n    version: \"6.7.0\"\n",
            ),
            ("build.gradle", "implementation 'org.example:qs:6.7.0'\n"),
            (
                "pom.xml",
                "<artifactId>qs</artifactId>\n <version>6.7.0</version>",
            ),
            (
                "a.csproj",
                r#"<PackageReference Include="qs" Version="6.7.0" />"#,
            ),
        ] {
            let expected = Versions::from([("qs".into(), ["6.7.0".into()].into())]);
            assert_eq!(versions_in(path, text), expected, "{path}");
        }
    }
}
