//! Tells the items that the built-in classifier cannot read, since it knows only English.

use unicode_normalization::UnicodeNormalization;
use whatlang::{Detector, Lang};

use super::item::Item;
use crate::util::text::{self, WordList};

const SURE: f64 = 0.9;
const LIKELY: f64 = 0.4;
const MIN_DETECTED_WORDS: usize = 5;
const LATIN: [Lang; 7] = [
    Lang::Por,
    Lang::Spa,
    Lang::Ita,
    Lang::Fra,
    Lang::Deu,
    Lang::Nld,
    Lang::Ind,
];
static ENGLISH: WordList = WordList::new(
    "the and it this that with for not you my when but have very to can cant doesn please good great nice love \
    best bad work works working fix fails",
);
static FOREIGN: WordList = WordList::new(
    "der das und nicht ist ich beim mehr el la los las que una por se muy le les est pas je ne du não uma com è che non di \
     het een niet nie się bir çok tidak bisa yang",
);

/// Whether its words are surely not English. A store gives the language of the reviewer's phone,
/// and many write English on any phone.
pub fn is_unreadable(item: &Item) -> bool {
    is_foreign(item, SURE)
}

/// Less will do for one among items that are mostly foreign.
pub fn is_unreadable_among_others(item: &Item) -> bool {
    is_foreign(item, LIKELY)
}

fn is_foreign(item: &Item, confidence: f64) -> bool {
    let text = format!(
        "{} {}",
        text::clip(&item.title, 200),
        text::clip(&item.text, 500)
    )
    .to_lowercase();
    // macOS may save an accent apart from its letter.
    let text: String = if text.is_ascii() {
        text
    } else {
        text.nfc().collect()
    };
    let letters = text.chars().filter(|c| c.is_alphabetic());
    let (all, odd) = letters.fold((0, 0), |(all, odd), letter| {
        (all + 1, odd + usize::from(!letter.is_ascii()))
    });
    let count = |list: &WordList| {
        text.split(|c: char| !c.is_alphabetic())
            .filter(|word| list.contains(word))
            .count()
    };
    let foreign = count(&FOREIGN);
    let has_sign = states_other_language(item)
        || odd * 40 > all
        || foreign >= 2
        || (count(&ENGLISH) == 0 && reads_as_foreign(&text, confidence));
    all > 0 && (odd * 3 > all || (has_sign && count(&ENGLISH) < foreign.max(1)))
}

/// In a few words the detector cannot tell which language it is, but it can that it is not English.
fn reads_as_foreign(text: &str, confidence: f64) -> bool {
    let is_prose = text
        .chars()
        .all(|c| c.is_alphabetic() || " \n.,!?'-".contains(c));
    let is_long_enough = text.split_whitespace().count() >= MIN_DETECTED_WORDS;
    let beats_english = |&language: &Lang| {
        let found = Detector::with_allowlist(vec![Lang::Eng, language]).detect(text);
        found.is_some_and(|found| found.lang() == language && found.confidence() >= confidence)
    };
    is_prose && is_long_enough && LATIN.iter().any(beats_english)
}

fn states_other_language(item: &Item) -> bool {
    item.language
        .as_ref()
        .is_some_and(|language| !language.to_lowercase().starts_with("en"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accent_counts_however_it_is_saved() {
        let text = "Très déçu, écran gelé";
        for text in [text.to_string(), text.nfd().collect()] {
            assert!(is_unreadable(&Item {
                text,
                ..Item::default()
            }));
        }
    }
}
