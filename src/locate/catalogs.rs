//! Follows interface text through a resource file to the code that shows it.

use super::feature_table::FeatureTable;
use super::features::OfFile;
use super::lexical::stem;
use super::messages::{Matcher, literals};
use crate::index::terms::identifiers;
use crate::index::{Codebase, Field};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::util::text;
use crate::util::text::file_name;

/// The report's own language matches best, so the other translations need not be read.
const CATALOGS_READ: usize = 3;
const MAX_KEYS: usize = 20;
/// Text that more files show than this, such as "Cancel", points at none of them.
const MAX_USERS: usize = 10;

/// A key whose text the report shows.
pub struct CatalogText {
    pub key: String,
    pub text: String,
    pub weight: f32,
}

pub fn score(
    codebase: &Codebase,
    matcher: &Matcher,
    resources: &[FileId],
    table: &mut FeatureTable,
) -> Vec<CatalogText> {
    let snapshot = codebase.snapshot();
    let catalogs: Vec<_> = resources
        .iter()
        .copied()
        .filter(|&file| is_catalog(snapshot.path(file)))
        .collect();
    let mut entries = Vec::new();
    for file in table.best(&catalogs, OfFile::Coverage, CATALOGS_READ) {
        let text = snapshot.read(file).unwrap_or_default();
        let is_gettext = snapshot.path(file).ends_with(".po");
        let joined = if is_gettext {
            text.replace("\r\n", "\n").replace("\"\n\"", "")
        } else {
            text
        };
        entries.extend(keyed_texts(&joined).filter_map(|(key, text)| {
            let weight = matcher.weight(text);
            let holds = &mut table.rows[file][OfFile::Shows];
            *holds = holds.max(weight);
            (weight > 0.0).then(|| CatalogText {
                key: key.into(),
                text: text.into(),
                weight,
            })
        }));
    }
    entries.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(a.key.cmp(&b.key)));
    entries.dedup_by(|a, b| a.key == b.key);
    entries.truncate(MAX_KEYS);
    for entry in &entries {
        let mut files = users(codebase, &entry.key);
        // A layout or a menu shows the text, and the code that loads it is the suspect.
        let layouts = files
            .iter()
            .filter(|&&file| codebase.role(file) == Role::Resource);
        let loaders: Vec<_> = layouts
            .flat_map(|&layout| users(codebase, stem(snapshot.path(layout))))
            .collect();
        files.extend(loaders);
        files.sort_unstable();
        files.dedup();
        for &file in &files {
            table.rows[file][OfFile::Shows] += entry.weight / files.len() as f32;
            table.explain(file, OfFile::Shows, reason(&entry.text));
        }
    }
    entries
}

pub fn reason(text: &str) -> String {
    format!("shows the text “{}”", text::clip(text, 60))
}

pub fn is_catalog(path: &str) -> bool {
    let name = file_name(path);
    let is_in_locale_folder = || {
        let path = path.to_ascii_lowercase();
        ["i18n", "l10n", "locale", "lang", "translation", "messages"]
            .iter()
            .any(|mark| path.contains(mark))
    };
    match name.rsplit('.').next() {
        Some("strings" | "arb" | "resx" | "resw" | "po" | "xlf" | "xliff") => true,
        Some("xml") => name.starts_with("strings"),
        Some("json" | "yml" | "yaml" | "properties" | "ftl") => is_in_locale_folder(),
        _ => false,
    }
}

/// The entries of any of the formats, which all keep a key and its text on one line or on two.
fn keyed_texts(catalog: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut open_key = None;
    catalog.lines().map(str::trim).filter_map(move |line| {
        if let Some(id) = line.strip_prefix("msgid ") {
            open_key = literals(id).next();
            None
        } else if line.starts_with("msgstr") {
            Some((open_key?, literals(line).next()?))
        } else if let Some(source) = line.strip_prefix("<source>") {
            open_key = source.split('<').next();
            None
        } else if line.starts_with('<') {
            if let Some((_, rest)) = line.split_once(" name=\"") {
                open_key = rest.split('"').next();
            }
            let (_, content) = line.rsplit_once("</")?.0.split_once('>')?;
            Some((open_key?, content))
        } else if line.starts_with('"') {
            let mut quoted = literals(line);
            Some((quoted.next()?, quoted.next()?))
        } else {
            let (key, text) = line.split_once([':', '='])?;
            Some((key.trim(), text.trim().trim_matches(['"', '\''])))
        }
    })
}

/// The source and layout files that hold every word of `key`, unless they are too many.
fn users(codebase: &Codebase, key: &str) -> Vec<FileId> {
    let holders = identifiers(key)
        .take(8)
        .map(|(_, word)| codebase.files_with(Field::Text, word));
    let mut files = holders
        .reduce(|mut all, next| {
            all.retain(|file| next.binary_search(file).is_ok());
            all
        })
        .unwrap_or_default();
    files.retain(|&file| match codebase.role(file) {
        Role::Source => true,
        Role::Resource => !is_catalog(codebase.snapshot().path(file)),
        _ => false,
    });
    // Gettext's key is a sentence, whose words many files hold in some order.
    if key.contains(' ') && files.len() <= 10 * MAX_USERS {
        let start = &key[..key.floor_char_boundary(30)];
        let holds = |file: &FileId| {
            codebase
                .snapshot()
                .read_with_secrets(*file)
                .is_ok_and(|code| code.contains(start))
        };
        files.retain(holds);
    }
    if files.len() > MAX_USERS {
        files.clear();
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_its_key_and_text() {
        for catalog in [
            r#"  <string name="pay_now">Pay now</string>"#,
            "<data name=\"pay_now\" xml:space=\"preserve\">\n  <value>Pay now</value>\n</data>",
            r#""pay_now" = "Pay now";"#,
            "{\n  \"pay_now\": \"Pay now\",\n}",
            "pay_now: 'Pay now'",
            "pay_now=Pay now",
            "msgid \"pay_now\"\nmsgstr \"Pay now\"",
            "<source>pay_now</source>\n<target>Pay now</target>",
        ] {
            assert_eq!(
                keyed_texts(catalog).collect::<Vec<_>>(),
                [("pay_now", "Pay now")]
            );
        }
    }
}
