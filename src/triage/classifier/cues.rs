//! Families of words. A rare member gains from what the training data shows about the common ones.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::words::is_mark;
use crate::util::text::WordList;

const FAMILIES: [(&str, &str); 10] = [
    (
        "FAULT",
        "bug bugs buggy glitch glitches glitchy error errors broken broke breaks fail fails \
         failed failing failure issue issues problem problems wrong incorrect incorrectly \
         regression unexpected unexpectedly exception corrupt corrupted leak invalid flaky",
    ),
    (
        "SYMPTOM",
        "stuck blank disappear disappears disappeared disappearing vanished lost stops stopped \
         slow lag lags laggy lagging unusable reinstall reinstalled reinstalling restart \
         keeps anymore drains flickers duplicated",
    ),
    ("FIX", "fix fixes fixing solve resolve repair"),
    (
        "CANNOT",
        "cant cannot wont doesnt unable couldnt isnt didnt not",
    ),
    (
        "WISH",
        "wish hope hoping suggest suggestion suggestions request proposal propose prefer \
         lacks lacking missing needs should would could",
    ),
    (
        "ADD",
        "add adding allow option options ability feature enable provide implement introduce \
         expose improve improvement enhancement customize configurable bring",
    ),
    (
        "PRAISE",
        "love loves loved great awesome amazing excellent best perfect fantastic wonderful \
         good nice cool fun useful helpful handy easy brilliant superb recommend addictive",
    ),
    (
        "USE",
        "open opens load loads loading sync syncing login log connect download upload send \
         save play start launch work working install",
    ),
    (
        "ASK",
        "how why what where question anyone anybody someone help",
    ),
    (
        "UPDATE",
        "update updated updates upgrade upgraded latest since",
    ),
];

static OPENERS: WordList = WordList::new(
    "how why what whats where when which who is are can could does do will anyone any",
);

/// The name of the family that `word` is in. The names are upper-case and tokens are not, so
/// the two never share a hash.
pub fn family(word: &str) -> Option<&'static str> {
    static BY_WORD: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        FAMILIES
            .into_iter()
            .flat_map(|(name, words)| words.split_whitespace().map(move |word| (word, name)))
            .collect()
    });
    BY_WORD.get(word).copied()
}

/// Whether a sentence is worded as a question, which "Best app ever?" is not.
pub fn asks(tokens: &[&str]) -> bool {
    let mut clauses = tokens.split_inclusive(|token| is_mark(token));
    clauses.any(|clause| match clause {
        ["how", "do" | "can", "i", ..] | ["is", "there", "a" | "any", ..] => true,
        ["what", "more" | "else" | "not", ..] | ["whats", "not", ..] => false,
        [first, _, _, .., "?"] => OPENERS.contains(first),
        _ => false,
    })
}
