//! Whether a value looks like a secret, whatever stands around it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::spelling;

/// How many bits of [`spelling::oddness`] make a value random where a name has announced one.
const ODD_BESIDE_A_NAME: i32 = 10;

/// As a program would make it.
pub fn is_random(value: &[u8]) -> bool {
    // Abbreviations make a name look odd, but a key has fewer underscores.
    let underscores = value.iter().filter(|&&byte| byte == b'_').count();
    let is_name = underscores >= 2 && !has_both_cases(value) && value.len() < 8 * (underscores + 1);
    !is_name && is_varied(value) && (is_hex(value) || spelling::oddness(value) >= ODD_BESIDE_A_NAME)
}

pub fn has_both_cases(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_lowercase) && value.iter().any(u8::is_ascii_uppercase)
}

/// Whether it has more kinds of character than a mask or a repeated pattern does.
pub fn is_varied(value: &[u8]) -> bool {
    let seen = value
        .iter()
        .fold(0_u128, |seen, byte| seen | 1 << (byte % 128));
    seen.count_ones() as usize >= (value.len() / 2).min(10)
}

/// With dashes or without, so a UUID is too. A decimal number is not.
pub fn is_hex(value: &[u8]) -> bool {
    value
        .iter()
        .all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
        && value.iter().any(u8::is_ascii_alphabetic)
}

/// As a person would choose it: letters and digits, but no name such as `user.hash2`.
pub fn is_chosen(value: &[u8]) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?x-u) ^ (?: [$@&*\#] [A-Za-z_]+ \d? | _ \w+ | \w+ _t | [A-Za-z]* _ [A-Za-z_]* \d{0,2} [A-Za-z_]* | [$@&*]? [A-Za-z_]\w* (?: (?: \. | -> ) [A-Za-z_]\w* )+ | [a-z_-]+ [=:] [\d.]+ ) :? $")
            .expect("tested")
    });
    value.iter().any(u8::is_ascii_alphabetic)
        && value.iter().any(u8::is_ascii_digit)
        && !NAME.is_match(value)
}

/// A word that speaks of a password, such as `newPassword2` or `<your-secret>`, or a mask for one.
pub fn is_placeholder(value: &[u8]) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?xi-u) ^ [a-z_.\x20-]* (?: pass (?: w | phrase | code ) | pwd | secret | token | credential ) [a-z_.\x20-]* \d? $
            # These must be words of their own, since `monkey` and `passion` are real passwords.
            | ^ (?: (?: [a-z_.\x20-]* [_.\x20-] )? (?: pass | key | cred ) | [a-z]+ (?-i: Pass | Key | Cred ) ) s?
                (?: (?-i: [A-Z_.\x20-] ) [a-z_.\x20-]* )? \d? $
            | ^ \w+ _ [a-z_]* (?: password | secret ) [a-z_]* $
            | ^ [^a-z0-9]* x* [^a-z0-9]* $ | ^ < .* > $ | ^ \[ .* \] $ | ^ \{ .* \} $ | ^ [$%] [a-z_]+ %? $",
        )
        .expect("tested")
    });
    PLACEHOLDER.is_match(value)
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
