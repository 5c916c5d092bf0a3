//! Whether a value looks like a secret, whatever stands around it.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// For each letter from a to z, those that often follow it in English and in identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeijlorsuy",
    "acehiklortuy",
    "adeilorsuy",
    "abcdefgilmnpqrstvwxy",
    "aefilortuy",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "aeosu",
    "aeis",
    "adefilostuy",
    "abeilmopsu",
    "acdefgiklnostuvy",
    "abcdfgiklmnoprstuvw",
    "aehiloprstuy",
    "u",
    "acdegikmnorstuvy",
    "acehiklopstuwy",
    "acehilmoprstuy",
    "abcdefgilmnprst",
    "aeio",
    "aehinors",
    "aceipt",
    "elmnpst",
    "aeio",
];

/// As a program would make it: little of it reads as words, and its kinds of character alternate.
/// Entropy alone cannot tell a short key from a long identifier.
pub fn is_random(value: &[u8]) -> bool {
    let count = |class: fn(&u8) -> bool| value.iter().filter(|byte| class(byte)).count();
    let words = value.chunk_by(|a, b| {
        a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !starts_word(*a, *b)
    });
    let readable: usize = words
        .filter(|word| word.len() >= 3)
        .filter(|word| word.windows(2).filter(|pair| is_odd(pair)).count() <= word.len() / 7)
        .map(<[u8]>::len)
        .sum();
    let odd = value.windows(2).filter(|pair| is_odd(pair)).count();
    let numbers = value.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    // Abbreviations make a name look odd too, but a name seldom holds several numbers.
    let least_odd = match numbers.filter(|run| run[0].is_ascii_digit()).count() {
        0 => value.len() / 2,
        1 => value.len() / 3,
        _ => value.len() / 6,
    };
    count(u8::is_ascii_alphabetic) >= 2
        && 2 * readable <= count(u8::is_ascii_alphanumeric)
        && odd >= least_odd.max(4)
}

fn starts_word(a: u8, b: u8) -> bool {
    a.is_ascii_lowercase() && b.is_ascii_uppercase()
}

/// Whether two neighbours would seldom meet inside a word or a number.
fn is_odd(pair: &[u8]) -> bool {
    let (a, b) = (pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase());
    match (a, b) {
        (b'a'..=b'z', b'a'..=b'z') => {
            starts_word(pair[0], pair[1])
                || !FOLLOWERS[usize::from(a - b'a')].as_bytes().contains(&b)
        }
        (b'a'..=b'z', b'0'..=b'9') | (b'0'..=b'9', b'a'..=b'z') => true,
        _ => a.is_ascii_alphanumeric() && b"!@#$%^&*".contains(&b),
    }
}

/// As a person would choose it: letters and digits, but no name such as `new_password2`.
pub fn is_chosen(value: &[u8]) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?x-u) ^ [$@&*\#]? (?: [A-Za-z_]+ \d{0,2} [A-Za-z_]* | [A-Za-z_]\w* (?: (?: \. | -> ) [A-Za-z_]\w* )+ ) :? $")
            .expect("tested")
    });
    value.iter().any(u8::is_ascii_alphabetic)
        && value.iter().any(u8::is_ascii_digit)
        && !NAME.is_match(value)
}

/// An address, a file, a place in a trace, a template or a pattern: it points to something else.
pub fn is_reference(value: &[u8]) -> bool {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?x-u) :// | ^ // [\w-]+ [.:] | \w::\w | ^ \.{1,2} / | ^ /[A-Za-z][a-z]{2,}\d?/ | ^ 0x [[:xdigit:]]{1,16} \b
            | \. [a-z]{1,4} (?: :\d+ )+ | ^ [\w/.-]+ \. [a-z]{2,4} $
            | [$\#] \{ [\w.:-]+ (?: \} | $ ) | ^ [%{]? \{ [\w.]+ \}* $ | ^ \$\( [\w.-]+ \)? $ | %\( \w+ \)
            | [aA0] - [zZfF9] (?: \] | [aA0]- ) | \\ [dswxu] .* \\ [dswxu] | ^ sha \d+ [-:]",
        )
        .expect("tested")
    });
    REFERENCE.is_match(value)
}

/// A call or a subscript, which computes a value when it stands outside quotes.
pub fn is_code(value: &[u8]) -> bool {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?x-u) ^ [&*$@!(\[\]]* [A-Za-z_] (?: [\w.] | -> )* !? [(\[{] (?: [\w.,:=&*$(\[>-]* (?: [)\]}] | $ ) ) | \w < \w+ >")
            .expect("tested")
    });
    CODE.is_match(value)
}
