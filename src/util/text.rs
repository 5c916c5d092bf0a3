//! Small operations on foreign text that several modules need.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashSet;
use regex::Regex;

/// A fixed set of words, written with spaces between them.
pub struct WordList(&'static str, OnceLock<HashSet<&'static str>>);

impl WordList {
    pub const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    pub fn contains(&self, word: &str) -> bool {
        let split = || self.0.split_whitespace().collect();
        self.1.get_or_init(split).contains(word)
    }
}

/// Reads bytes as UTF-8, or as the encoding that their byte-order mark names.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// At most `limit` characters of `text`, ending in an ellipsis where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some((cut, _)), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

/// `text` without the characters that steer a terminal or reorder what a reader sees.
pub fn printable(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().filter(|&c| !steers(c)).collect()
}

/// `text` without what a terminal or an editor has added.
pub fn plain(text: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").unwrap());
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{feff}', "");
    printable(&COLOUR.replace_all(&text, "")).replace('\u{a0}', " ")
}

/// `text` as one printable line with single spaces.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The last part of a path with forward slashes.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clip_counts_characters_and_leaves_a_fitting_text_alone() {
        assert_eq!(clip("日本語", 3), "日本語");
        assert_eq!(clip("日本語です", 3), "日本…");
    }

    #[test]
    fn one_line_drops_escapes_and_direction_overrides() {
        assert_eq!(one_line("a\r\n \u{1b}[2Jb\u{202e}c"), "a [2Jbc");
    }
}
