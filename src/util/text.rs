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

/// `text` without the characters that steer a terminal, reorder what a reader sees or cannot be seen.
///
/// Emoji and many scripts are spelled with a selector or a joiner, so one of each may follow a
/// character outside ASCII. Tags can carry a whole hidden text, so only the three flags that are
/// made of them keep theirs.
pub fn printable(text: &str) -> String {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        let unseen = r"[\p{Cc}\p{Default_Ignorable_Code_Point}\x{fff9}-\x{fffb}--\n\t]";
        let flags = ["gbeng", "gbsct", "gbwls"].map(|region| {
            let tags = region.bytes().map(|letter| format!(r"\x{{e00{letter:x}}}"));
            format!(r"\x{{1f3f4}}{}\x{{e007f}}", tags.collect::<String>())
        });
        let flags = flags.join("|");
        let keycap = r"[0-9#*]\x{fe0f}\x{20e3}";
        let joiner = r"[\x{200c}\x{200d}]";
        let spelled =
            format!(r"[^[:ascii:]{unseen}](?:\p{{Variation_Selector}}{joiner}?|{joiner})");
        Regex::new(&format!("({flags}|{keycap}|{spelled})|{unseen}")).unwrap()
    });
    // Most text needs no pattern, and a short command should not wait for one to be built.
    if text.is_ascii() {
        return text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "");
    }
    UNSEEN.replace_all(text, "$1").into_owned()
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

    #[test]
    fn printable_drops_what_cannot_be_seen() {
        let unseen = "\r\u{85}\u{ad}\u{61c}\u{200b}\u{200c}\u{200d}\u{200e}\u{200f}\u{202e}\u{2060}\
            \u{2066}\u{3164}\u{fe0f}\u{feff}\u{fff9}\u{e0041}\u{e0100}";
        for character in unseen.chars() {
            assert_eq!(printable(&format!("é\n\ta{character}b")), "é\n\tab");
        }
        assert_eq!(printable("🏴\u{e0068}\u{e0069}\u{e007f}"), "🏴");
        assert_eq!(printable("é\u{200d}\u{200c}\u{200d}"), "é\u{200d}");
    }

    #[test]
    fn printable_keeps_the_spelling_of_emoji_and_scripts() {
        for text in [
            "👩🏽\u{200d}💻 🏳\u{fe0f}\u{200d}🌈 1\u{fe0f}\u{20e3}",
            "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
            "می\u{200c}خواهم",
            "क्\u{200d}ष അവന്\u{200d} 葛\u{e0100}",
        ] {
            assert_eq!(printable(text), text);
        }
    }
}
