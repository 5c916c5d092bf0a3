//! The comment's fixed words in the repository's language. A catalog in `phrases/` maps each
//! English phrase to its translation. `{}` stands for a value; a translation that needs the values
//! in another order numbers them from `{0}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::util::text;

/// Each language by its code and its names, in lower case.
const CATALOGS: [(&[&str], &str); 9] = [
    (
        &["de", "german", "deutsch"],
        include_str!("phrases/de.toml"),
    ),
    (
        &["es", "spanish", "español", "espanol", "castellano"],
        include_str!("phrases/es.toml"),
    ),
    (
        &["fr", "french", "français", "francais"],
        include_str!("phrases/fr.toml"),
    ),
    (
        &["it", "italian", "italiano"],
        include_str!("phrases/it.toml"),
    ),
    (
        &["ja", "japanese", "日本語"],
        include_str!("phrases/ja.toml"),
    ),
    (&["ko", "korean", "한국어"], include_str!("phrases/ko.toml")),
    (
        &["pt", "portuguese", "português", "portugues"],
        include_str!("phrases/pt.toml"),
    ),
    (
        &["ru", "russian", "русский"],
        include_str!("phrases/ru.toml"),
    ),
    (
        &["zh", "chinese", "中文", "简体中文"],
        include_str!("phrases/zh.toml"),
    ),
];

/// By default, and for a language with no catalog, English.
#[derive(Default)]
pub struct Phrases(BTreeMap<String, String>);

impl Phrases {
    /// `language` is as people write it: `German`, `pt-BR`, `Simplified Chinese`.
    pub fn new(language: Option<&str>) -> Self {
        let language = text::one_line(language.unwrap_or_default()).to_lowercase();
        let words: Vec<_> = language.split(|c: char| !c.is_alphabetic()).collect();
        let is_named = |names: &[&str]| {
            names[0] == words[0] || names[1..].iter().any(|name| words.contains(name))
        };
        let catalog = CATALOGS.iter().find(|(names, _)| is_named(names));
        Self(
            catalog
                .map(|(_, text)| toml::from_str(text).expect("tested"))
                .unwrap_or_default(),
        )
    }

    #[cfg(test)]
    fn is_english(&self) -> bool {
        self.0.is_empty()
    }

    pub fn say<'a>(&'a self, english: &'a str) -> &'a str {
        self.0.get(english).map_or(english, String::as_str)
    }

    /// Whether the text has the phrase in any language.
    pub fn is_said_in(text: &str, english: &str) -> bool {
        static ALL: LazyLock<Vec<Phrases>> = LazyLock::new(|| {
            (CATALOGS.iter())
                .map(|(names, _)| Phrases::new(Some(names[0])))
                .collect()
        });
        text.contains(english)
            || ALL
                .iter()
                .any(|phrases| text.contains(phrases.say(english)))
    }

    pub fn fill(&self, english: &str, values: &[&str]) -> String {
        let mut pieces = self.say(english).split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for (position, piece) in pieces.enumerate() {
            let (number, rest) = piece.split_once('}').unwrap_or_default();
            filled += values
                .get(number.parse().unwrap_or(position))
                .unwrap_or(&"");
            filled += rest;
        }
        filled
    }

    /// For a phrase that was filled in elsewhere, such as a suspect's reason.
    pub fn translate(&self, filled: &str) -> String {
        let matches = self
            .0
            .keys()
            .filter_map(|english| Some((english, values_in(filled, english)?)));
        match matches.max_by_key(|(english, _)| english.len()) {
            Some((english, values)) => self.fill(english, &values),
            None => filled.into(),
        }
    }
}

/// What would have to fill `phrase` to give `filled`.
fn values_in<'a>(filled: &'a str, phrase: &str) -> Option<Vec<&'a str>> {
    let fixed: Vec<_> = phrase.split("{}").collect();
    let [first, between @ .., last] = &fixed[..] else {
        return (filled == phrase).then(Vec::new);
    };
    let mut rest = filled.strip_prefix(first)?.strip_suffix(last)?;
    let mut values = Vec::new();
    for words in between {
        let value;
        (value, rest) = rest.split_once(words)?;
        values.push(value);
    }
    values.push(rest);
    Some(values)
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;

    /// All our source as one text, with its string literals on one line each.
    fn source() -> String {
        let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
            .into_iter()
            .flatten();
        let is_code = |file: &walkdir::DirEntry| {
            file.path().extension().is_some_and(|end| end == "rs")
                && file.file_name() != "phrases.rs"
        };
        let text: String = files
            .filter(is_code)
            .map(|file| std::fs::read_to_string(file.path()).unwrap())
            .collect();
        Regex::new(r"\\\n\s*")
            .unwrap()
            .replace_all(&text, "")
            .into_owned()
    }

    #[test]
    fn every_catalog_has_the_phrases_of_the_source_with_all_their_values() {
        let source = source();
        let german = Phrases::new(Some("de"));
        for used in Regex::new(r#"phrases\s*\.(?:say|fill)\(\s*"([^"]+)""#)
            .unwrap()
            .captures_iter(&source)
        {
            assert!(
                german.0.contains_key(&used[1]),
                "no catalog has {:?}",
                &used[1]
            );
        }
        for piece in german.0.keys().flat_map(|english| english.split("{}")) {
            // A reason is put into brackets apart from its words.
            let piece = piece.trim_matches([' ', '(', ')']);
            assert!(source.contains(piece), "the source no longer has {piece:?}");
        }
        let commands = Regex::new("`[^`]+`").unwrap();
        for (names, _) in CATALOGS {
            let phrases = Phrases::new(Some(names[1]));
            assert!(phrases.0.keys().eq(german.0.keys()), "{names:?}");
            for english in phrases.0.keys() {
                let values = &["<a>", "<b>", "<c>"][..english.matches("{}").count()];
                let filled = phrases.fill(english, values);
                let kept = commands
                    .find_iter(&english.replace("`{}`", ""))
                    .all(|command| filled.contains(command.as_str()));
                assert!(
                    kept && values
                        .iter()
                        .all(|value| filled.matches(value).count() == 1),
                    "{filled}"
                );
            }
        }
    }

    #[test]
    fn a_language_is_known_by_its_code_or_any_name() {
        for language in ["de", "de-AT", "German", "Deutsch", "Swiss German"] {
            assert_eq!(Phrases::new(Some(language)).say("high"), "hoch");
        }
        for language in ["English", "Klingon", "say it in Dutch", ""] {
            assert!(Phrases::new(Some(language)).is_english());
        }
    }

    #[test]
    fn a_filled_phrase_is_translated_and_keeps_its_values() {
        let phrases = Phrases([("changed between {} and {}".into(), "{1} ← {0}".into())].into());
        assert_eq!(
            phrases.translate("changed between v1 and {v2}"),
            "{v2} ← v1"
        );
        assert_eq!(phrases.translate("changed"), "changed");
    }
}
