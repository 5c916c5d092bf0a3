//! The parts of a report that say something about the bug.

use std::sync::LazyLock;

use regex::Regex;

/// `text` without the lines that an issue template put there, and without addresses.
pub fn without_boilerplate(text: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)^(#{1,6} .*|\*\*[^*\n]+\*\*:?|[-*] \[[ xX]\] .*|_No response_)$|https?://\S+",
        )
        .unwrap()
    });
    NOISE.replace_all(text, "").into_owned()
}

/// Words that any report may use, whatever it is about.
pub fn is_stop_word(word: &str) -> bool {
    const WORDS: &str = "a about after all also am an and any are as at be because been before \
        being bug but by can could did do does doesn don for from had has have hi how i if in into \
        is isn issue it its just like me my no not of on only or other our please problem s same \
        see seems should so some such t than thanks that the their them then there these they this \
        to too us use used using very was we were what when where which while why will with would \
        you your";
    WORDS.split(' ').any(|stop| stop.eq_ignore_ascii_case(word))
}
