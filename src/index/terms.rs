//! Code-aware terms: `parseHttpHeaders` counts as `pars`, `http`, `header` and as itself.

use std::borrow::Cow;

use foldhash::HashMap;
use icu_segmenter::WordSegmenter;
use rust_stemmers::{Algorithm, Stemmer};

/// A longer line is data or minified code, and looking along it for each word would take for ever.
pub const MAX_CODE_LINE_BYTES: usize = 1_000;
/// Longer runs of letters are hashes or encoded data.
const MAX_IDENTIFIER_BYTES: usize = 120;

/// Where in a file a word stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// Anywhere.
    Text,
    /// In a name that the file seems to define.
    Definition,
    /// On an import line.
    Import,
}

/// The hash of a normalised word. It is stored on disk, so it must not depend on the platform.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Term(pub(super) u64);

impl Term {
    /// Of a file that says a program wrote it.
    pub const GENERATED: Self = Self(0x6765_6e65_7261_7465);
    /// Of a file whose first line names its interpreter.
    pub const SCRIPT: Self = Self(0x7363_7269_7074_2321);

    fn from_bytes(bytes: impl Iterator<Item = u8>) -> Self {
        let fnv = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        });
        // FNV leaves the top bits of short words alike, and those choose the bucket.
        Self((fnv ^ (fnv >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// The term of a file that defines exactly this name, in this letter case.
    pub fn defining(name: &str) -> Self {
        Self::from_bytes(name.bytes().chain([0]))
    }

    /// The same for a name that the file might declare, were it C or C++.
    pub fn declaring(name: &str) -> Self {
        Self::from_bytes(name.bytes().chain([1]))
    }

    /// The term that a name of several words has as a whole.
    pub fn lowercase(word: &str) -> Self {
        if word.is_ascii() {
            Self::from_bytes(
                word.bytes()
                    .filter(|&b| b != b'_')
                    .map(|b| b.to_ascii_lowercase()),
            )
        } else {
            Self::from_bytes(word.to_lowercase().bytes().filter(|&b| b != b'_'))
        }
    }

    pub fn within(self, field: Field) -> Self {
        Self(self.0 ^ (field as u64).wrapping_mul(0xd6e8_feb8_6659_fd93))
    }
}

/// The runs of letters, digits and underscores in `text`, with their byte offsets.
/// Chinese and Japanese have no spaces, so a dictionary tells where their words end.
pub fn identifiers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut position = 0;
    // Of the words of a run of ideographs that are still to come, the last first.
    let mut ends: Vec<usize> = Vec::new();
    std::iter::from_fn(move || {
        if ends.is_empty() {
            let (start, class) = loop {
                match class_at(text, position)? {
                    (CharClass::Other, width) => position += width,
                    (class, _) => break (position, class),
                }
            };
            while let Some((_, width)) = class_at(text, position).filter(|(next, _)| *next == class)
            {
                position += width;
            }
            if class != CharClass::Ideograph {
                return Some((start, &text[start..position]));
            }
            ends = word_ends(&text[start..position], start);
            position = start;
        }
        let start = std::mem::replace(&mut position, ends.pop()?);
        Some((start, &text[start..position]))
    })
}

#[cold]
fn word_ends(ideographs: &str, offset: usize) -> Vec<usize> {
    let segmenter = WordSegmenter::new_dictionary(Default::default());
    let mut ends: Vec<_> = segmenter
        .segment_str(ideographs)
        .skip(1)
        .map(|end| offset + end)
        .collect();
    ends.reverse();
    ends
}

fn is_hiragana(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{309f}')
}

/// The stem of a word whose script tells its language. Any other word is left as it is.
fn foreign_stem(word: &str) -> Cow<'_, str> {
    const KOREAN_PARTICLES: [char; 10] =
        ['이', '가', '은', '는', '을', '를', '에', '의', '도', '로'];
    let snowball = |algorithm| {
        Stemmer::create(algorithm)
            .stem(&word.to_lowercase().replace('ё', "е"))
            .into_owned()
            .into()
    };
    match word.chars().next().unwrap_or_default() {
        '\u{370}'..='\u{3ff}' => snowball(Algorithm::Greek),
        '\u{400}'..='\u{4ff}' => snowball(Algorithm::Russian),
        '\u{600}'..='\u{6ff}' => snowball(Algorithm::Arabic),
        // Japanese inflects in the hiragana after the ideographs.
        '\u{3400}'..='\u{9fff}' => word.trim_end_matches(is_hiragana).into(),
        // Korean stacks its endings behind a stem that mostly has two syllables.
        '\u{ac00}'..='\u{d7a3}' => {
            let mut syllables = word.char_indices().skip(1);
            match (syllables.next(), syllables.next()) {
                (Some((end, last)), None) if KOREAN_PARTICLES.contains(&last) => word[..end].into(),
                (_, Some((end, _))) => word[..end].into(),
                _ => word.into(),
            }
        }
        _ => word.into(),
    }
}

#[derive(PartialEq)]
enum CharClass {
    Word,
    Ideograph,
    /// Apart from other letters, since a particle follows a Latin name with no space.
    Hangul,
    Other,
}

#[inline]
fn class_at(text: &str, position: usize) -> Option<(CharClass, usize)> {
    let byte = *text.as_bytes().get(position)?;
    if byte.is_ascii() {
        let is_word = byte.is_ascii_alphanumeric() || byte == b'_';
        return Some((
            if is_word {
                CharClass::Word
            } else {
                CharClass::Other
            },
            1,
        ));
    }
    let character = text[position..].chars().next()?;
    let class = match character {
        '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' => {
            CharClass::Ideograph
        }
        '\u{ac00}'..='\u{d7a3}' => CharClass::Hangul,
        _ if character.is_alphanumeric() => CharClass::Word,
        _ => CharClass::Other,
    };
    Some((class, character.len_utf8()))
}

/// The words of an identifier in snake case or camel case. Digits stay with the word before them.
pub fn parts(identifier: &str) -> impl Iterator<Item = &str> {
    let bytes = identifier.as_bytes();
    let starts_word = move |at: usize| {
        bytes[at].is_ascii_uppercase()
            && (!bytes[at - 1].is_ascii_uppercase()
                || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
    };
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = (position..bytes.len()).find(|&at| bytes[at] != b'_')?;
        position = (start + 1..bytes.len())
            .find(|&at| bytes[at] == b'_' || starts_word(at))
            .unwrap_or(bytes.len());
        Some(&identifier[start..position])
    })
}

/// Turns identifiers into terms, and remembers stems because stemming is the slow part.
pub struct Analyzer {
    stemmer: Stemmer,
    stems: HashMap<Term, Term>,
}

impl Default for Analyzer {
    fn default() -> Self {
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            stems: HashMap::default(),
        }
    }
}

impl Analyzer {
    /// The term for `identifier` as a whole, which every text that holds it has.
    /// Numbers other than short decimal ones, such as error codes, have none.
    pub fn whole(&mut self, identifier: &str) -> Option<Term> {
        let is_number = identifier.starts_with(|c: char| c.is_ascii_digit());
        let is_code = || {
            (3..=5).contains(&identifier.len()) && identifier.bytes().all(|b| b.is_ascii_digit())
        };
        if identifier.len() > MAX_IDENTIFIER_BYTES || (is_number && !is_code()) {
            return None;
        }
        let mut words = parts(identifier);
        match (words.next()?, words.next()) {
            (only, None) => Some(self.stem(only)),
            _ => Some(Term::lowercase(identifier)),
        }
    }

    /// Calls `found` with the whole identifier's term and, if it has several words, with each one's.
    pub fn terms(&mut self, identifier: &str, mut found: impl FnMut(Term)) {
        let Some(whole) = self.whole(identifier) else {
            return;
        };
        found(whole);
        if parts(identifier).nth(1).is_some() {
            parts(identifier)
                .filter(|part| part.len() > 1)
                .for_each(|part| found(self.stem(part)));
        }
    }

    pub fn stem(&mut self, word: &str) -> Term {
        let plain = Term::lowercase(word);
        if !word.is_ascii() {
            return *self
                .stems
                .entry(plain)
                .or_insert_with(|| Term::lowercase(&foreign_stem(word)));
        }
        if word.len() <= 3 || !word.bytes().all(|b| b.is_ascii_alphabetic()) {
            return plain;
        }
        let stemmer = &self.stemmer;
        *self
            .stems
            .entry(plain)
            .or_insert_with(|| Term::from_bytes(stemmer.stem(&word.to_ascii_lowercase()).bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_into_their_words() {
        let split = |identifier| parts(identifier).collect::<Vec<_>>();
        assert_eq!(split("parseHTTPHeaders"), ["parse", "HTTP", "Headers"]);
        assert_eq!(split("__utf8_toÉtat"), ["utf8", "toÉtat"]);
        assert_eq!(split("ZSTD_c_level"), ["ZSTD", "c", "level"]);
    }

    #[test]
    fn words_are_found_in_any_script() {
        let words: Vec<_> = identifiers("a.b_c(ошибка) 错误x")
            .map(|(_, word)| word)
            .collect();
        assert_eq!(words, ["a", "b_c", "ошибка", "错误", "x"]);
    }

    #[test]
    fn spellings_of_one_name_share_a_term() {
        let mut analyzer = Analyzer::default();
        assert_eq!(analyzer.whole("line_total"), analyzer.whole("LineTotal"));
        assert_eq!(analyzer.whole("Parsing"), analyzer.whole("_parsed"));
        assert_ne!(analyzer.whole("line_total"), analyzer.whole("total_line"));
        assert_eq!(analyzer.whole("0xFF00"), None);
        for (one, other) in [
            ("корзина", "Корзины"),
            ("쿠폰", "쿠폰을"),
            ("값", "값이"),
            ("変える", "変え"),
        ] {
            assert_eq!(analyzer.whole(one), analyzer.whole(other), "{one}");
        }
    }
}
