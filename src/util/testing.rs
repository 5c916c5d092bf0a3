//! Helpers for unit tests.

use std::ops::Deref;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::index::Codebase;
use crate::repo::snapshot::Snapshot;
use crate::util::progress::Progress;

/// A codebase in a temporary folder.
pub struct Fixture {
    pub codebase: Codebase,
    _folder: TempDir,
}

impl Deref for Fixture {
    type Target = Codebase;

    fn deref(&self) -> &Codebase {
        &self.codebase
    }
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub fn codebase(files: &[(&str, &str)]) -> Fixture {
    let folder = folder(files);
    let snapshot = Snapshot::from_folder(folder.path()).unwrap();
    let cache = folder.path().join(".cache");
    Fixture {
        codebase: Codebase::open(snapshot, &cache, &Progress::hidden()).unwrap(),
        _folder: folder,
    }
}

/// The same `cases` inputs on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// What breaks parsers, and what would be active in a comment or a page.
const ODD: [&str; 24] = [
    "",
    "\n",
    "\r",
    "\0",
    "\u{feff}",
    "é",
    "語",
    "\u{202e}",
    "\"",
    "'",
    "`",
    "```",
    "\\",
    "/",
    "..",
    "{",
    "}",
    "[",
    ":",
    "-1",
    "99999999999999999999",
    " @someone ",
    "<img src=x>",
    "![a](b)",
];

/// Runs `check` on seeded variants of `sample`, each with a few stretches replaced by something odd.
pub fn for_mangled(cases: u32, sample: &str, check: impl Fn(&str)) {
    let edits = prop::collection::vec((any::<Index>(), 0..12usize, select(&ODD[..])), 1..4);
    let run = TestRunner::new(seeded(cases)).run(&edits, |edits| {
        let mut text = sample.to_owned();
        for (at, length, odd) in edits {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.ceil_char_boundary(start + length), odd);
        }
        check(&text);
        Ok(())
    });
    run.unwrap();
}

/// The same for JSON that stays JSON: a few of its values, at any depth, are replaced.
pub fn for_mangled_json(cases: u32, sample: &Value, check: impl Fn(&Value)) {
    fn pointers(value: &Value, own: String) -> Vec<String> {
        let members: Vec<_> = match value {
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| (key.clone(), value))
                .collect(),
            Value::Array(items) => (0..).map(|index| format!("{index}")).zip(items).collect(),
            _ => Vec::new(),
        };
        let inner = members
            .into_iter()
            .flat_map(|(key, value)| pointers(value, format!("{own}/{key}")));
        inner.chain([own.clone()]).collect()
    }
    let others = json!([null, true, 0, -1, 1.5, u32::MAX, u64::MAX, [], [null], {}]);
    let odd = prop_oneof![
        select(others.as_array().unwrap().clone()),
        prop::collection::vec(select(&ODD[..]), 0..5)
            .prop_map(|pieces| Value::from(pieces.join("a"))),
    ];
    let edits = prop::collection::vec((select(pointers(sample, String::new())), odd), 1..3);
    let run = TestRunner::new(seeded(cases)).run(&edits, |edits| {
        let mut value = sample.clone();
        for (pointer, odd) in edits {
            if let Some(place) = value.pointer_mut(&pointer) {
                *place = odd;
            }
        }
        check(&value);
        Ok(())
    });
    run.unwrap();
}

/// Fails if the Markdown has an image, a mention, HTML that is not our own, or a link elsewhere.
pub fn assert_inert(markdown: &str, our_links: &str) {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
    let ours = regex::Regex::new(r"</?(details|summary|sub)>|<!-- bugsleuth[\w:= -]*-->").unwrap();
    let mut is_code = false;
    for event in Parser::new_ext(markdown, Options::all()) {
        let is_active = match &event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_code = !is_code;
                false
            }
            Event::Start(Tag::Image { .. }) => true,
            Event::Start(Tag::Link { dest_url, .. }) => !dest_url.starts_with(our_links),
            Event::Html(html) | Event::InlineHtml(html) => {
                ours.replace_all(html, "").contains(['<', '@'])
            }
            Event::Text(text) => !is_code && text.contains('@'),
            _ => false,
        };
        assert!(!is_active, "{event:?} in {markdown}");
    }
}
