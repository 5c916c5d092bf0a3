//! The names by which a repository's own packages are imported.

use super::paths::{join, split_folder};
use crate::index::symbols::Language;

/// Imports that begin with `prefix` are found in `folder`.
pub(super) struct Package {
    pub language: Language,
    /// Separated by slashes, whatever the language uses.
    pub prefix: String,
    folder: String,
}

impl Package {
    pub fn path_of(&self, import: &str) -> Option<String> {
        let rest = import.strip_prefix(&self.prefix)?;
        let is_whole = self.prefix.is_empty() || rest.is_empty() || rest.starts_with('/');
        is_whole.then(|| join(&self.folder, rest))?
    }
}

/// What a file declares. `read` is called only if the path is that of a manifest.
pub(super) fn packages(path: &str, read: impl FnOnce() -> Option<String>) -> Vec<Package> {
    let (folder, name) = split_folder(path);
    let (language, declared): (_, fn(&str) -> _) = match name {
        "go.mod" => (Language::Go, |text| named_after("module", "", text)),
        "pubspec.yaml" => (Language::Dart, |text| named_after("name:", "lib", text)),
        "composer.json" => (Language::Php, autoloaded),
        _ => return Vec::new(),
    };
    let package = |(prefix, inside): (String, String)| {
        Some(Package {
            language,
            prefix,
            folder: join(folder, &inside)?,
        })
    };
    let declared = declared(&read().unwrap_or_default());
    declared.into_iter().filter_map(package).collect()
}

fn named_after(keyword: &str, folder: &str, text: &str) -> Vec<(String, String)> {
    let line = text
        .lines()
        .find_map(|line| line.trim().strip_prefix(keyword));
    let name = line.and_then(|rest| rest.split_whitespace().next());
    Vec::from_iter(name.map(|name| (name.trim_matches(['"', '\'']).into(), folder.into())))
}

/// Composer gives each namespace one folder or a list of them.
fn autoloaded(text: &str) -> Vec<(String, String)> {
    let manifest: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let namespaces = (["autoload", "autoload-dev"].iter())
        .filter_map(|section| manifest[section]["psr-4"].as_object())
        .flatten();
    let mut found = Vec::new();
    for (namespace, folders) in namespaces {
        let prefix = namespace.trim_matches('\\').replace('\\', "/");
        let folders = folders
            .as_array()
            .map_or(std::slice::from_ref(folders), Vec::as_slice);
        let folders = folders.iter().filter_map(serde_json::Value::as_str);
        found.extend(folders.map(|folder| (prefix.clone(), folder.to_owned())));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mangled_manifest_names_no_folder_outside_the_repository() {
        for (path, sample) in [
            ("go.mod", "module example.com/shop\n"),
            ("pubspec.yaml", "name: shop\n"),
            (
                "composer.json",
                r#"{"autoload": {"psr-4": {"Shop\\": "src/shop/"}}}"#,
            ),
        ] {
            crate::util::testing::for_mangled(200, sample, |text| {
                let packages = packages(path, || Some(text.into()));
                assert!(
                    packages
                        .iter()
                        .all(|package| package.folder.split('/').all(|name| name != ".."))
                );
            });
        }
    }
}
