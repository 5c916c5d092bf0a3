//! Secrets with no mark of their own, which only a name near them gives away. No syntax is parsed,
//! so that a language or a format that we have never seen is covered too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::look;
use crate::util::text::WordList;

/// What stands in for a secret. It holds a telling word, which must not count as a name.
pub const WITHHELD: &str = "[secret withheld]";
/// How many bytes may lie between a name and the start of its value.
const REACH: usize = 80;
/// Only so much of a value is judged, which keeps the time linear in a text with no spaces.
const LONGEST: usize = 200;
/// Words that belong to the syntax, and so leave a value as the name's own.
static FILLERS: WordList = WordList::new(
    "b r u l is value val default str string optional char byte const static text cdata quot new \
     from some or equals",
);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameKind {
    /// Such as `key`, which mostly names something harmless.
    Vague,
    Token,
    /// People choose these, so they need not look random.
    Password,
}

struct Name {
    start: usize,
    /// The end of the whole identifier, as in `secret_key_base`.
    end: usize,
    kind: NameKind,
}

/// Where the secrets are, in order and without overlap. Each is ASCII and on one line.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let text = text.as_bytes();
    let names = names(text);
    let mut found: Vec<Range<usize>> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let done = found.last().map_or(0, |last| last.end);
        if name.start < done || text[name.start..].starts_with(&WITHHELD.as_bytes()[1..]) {
            continue;
        }
        if name.kind > NameKind::Vague {
            found.extend(value_before(text, done, name));
        }
        // The next name takes over, so that no stretch of text is walked twice.
        let limit = names.get(index + 1).map_or(text.len(), |next| next.start);
        let mut next = value_after(text, name.end..limit, name.kind, true);
        while let Some(value) = next {
            // A list of keys, or one key in several strings.
            next = value_after(text, value.end..limit, NameKind::Vague, false);
            found.push(value);
        }
    }
    found
}

fn names(text: &[u8]) -> Vec<Name> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i-u)secret|pass|pwd|token|credential|bearer|auth|key").expect("tested")
    });
    let mut names: Vec<Name> = Vec::new();
    for word in WORD.find_iter(text) {
        let start = word.start();
        let is_upper = text[word.end() - 1].is_ascii_uppercase();
        let is_same_word =
            |byte: u8| byte.is_ascii_alphabetic() && byte.is_ascii_uppercase() == is_upper;
        let end = word.end() + run(&text[word.end()..], 16, is_same_word);
        let Some(mut kind) = kind_of(&text[..start], &text[start..end]) else {
            continue;
        };
        let rest = &text[end..][..run(&text[end..], 40, |byte| is_word(byte) || byte == b'-')];
        let end = end + rest.len();
        // What follows `password_hasher` or the argument `password,` is seldom the password.
        let is_about = rest.iter().any(u8::is_ascii_alphabetic)
            || [&b","[..], b")", b"()", b"::"]
                .iter()
                .any(|next| text[end..].starts_with(next));
        if kind == NameKind::Password && is_about {
            kind = NameKind::Token;
        }
        match names.last_mut() {
            Some(last) if start < last.end => last.kind = last.kind.max(kind),
            _ => names.push(Name { start, end, kind }),
        }
    }
    names
}

fn kind_of(before: &[u8], word: &[u8]) -> Option<NameKind> {
    let joined = match before {
        [rest @ .., b'_' | b'-' | b' '] => rest,
        _ => before,
    };
    let follows = |stems: &[&str]| {
        stems.iter().any(|stem| {
            joined[joined.len().saturating_sub(stem.len())..].eq_ignore_ascii_case(stem.as_bytes())
        })
    };
    const GUARDED: &[&str] = &[
        "api",
        "access",
        "account",
        "private",
        "signing",
        "encryption",
        "master",
    ];
    const OPEN: &[&str] = &[
        "pub",
        "public",
        "publickey",
        "primary",
        "foreign",
        "cache",
        "gpg",
    ];
    Some(match &word.to_ascii_lowercase()[..] {
        b"key" | b"keys" | b"token" if follows(OPEN) => return None,
        b"password" | b"passwords" | b"passwd" | b"passphrase" | b"pwd" => NameKind::Password,
        b"secret" | b"secretkey" => NameKind::Password,
        b"pass" if before.ends_with(b"_") || follows(&["db", "store", "key"]) => NameKind::Password,
        b"key" | b"keys" if follows(&["secret"]) => NameKind::Password,
        b"token" | b"tokens" | b"secrets" | b"credential" | b"credentials" => NameKind::Token,
        b"bearer" | b"authorization" => NameKind::Token,
        b"key" | b"keys" if follows(GUARDED) => NameKind::Token,
        b"key" | b"keys" | b"auth" | b"pass" => NameKind::Vague,
        _ => return None,
    })
}

/// As in `value="…" name="password"` and `"…".equals(token)`.
fn value_before(text: &[u8], done: usize, name: &Name) -> Option<Range<usize>> {
    static BEFORE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?x-u) ["'] ( [!\#-&(-~]{12,} ) ["'] \x20* (?: [=!]==? \x20* \$? | \.equals\( | (?: name | key ) =["'] ) [\w.:]* $"#)
            .expect("tested")
    });
    let start = name.start.saturating_sub(LONGEST).max(done);
    let value = BEFORE.captures(&text[start..name.start])?.get(1)?;
    is_secret(value.as_bytes(), NameKind::Token, false)
        .then(|| start + value.start()..start + value.end())
}

/// The first secret that starts in `within`. A value is the name's own while only punctuation and
/// fillers have come between, and only then may it be on the next line.
fn value_after(
    text: &[u8],
    within: Range<usize>,
    kind: NameKind,
    may_stray: bool,
) -> Option<Range<usize>> {
    let mut may_stray = may_stray && kind > NameKind::Vague;
    let (mut is_own, mut is_assigned, mut line_breaks) = (true, false, 0);
    let mut at = within.start;
    // The name is a part of a path.
    if text.get(at) == Some(&b'/') {
        return None;
    }
    while at <= within.end.min(within.start + REACH) && at < text.len() {
        let (previous, byte) = (text[at - 1], text[at]);
        let is_opening = is_quote(previous)
            && text[within.start..at]
                .iter()
                .any(|&byte| !is_quote(byte) && byte != b'\\');
        let value = if is_opening {
            quoted(text, at).map(|value| (value, true))
        } else {
            None
        };
        let is_start = is_opening || b" \t\n=:>,;([".contains(&previous);
        let value =
            value.or_else(|| is_start.then(|| (bare(text, at, is_own && is_assigned), false)));
        if let Some((value, is_quoted)) = value {
            let bytes = &text[value.clone()];
            let is_literal = is_quoted || is_assigned;
            if is_secret(bytes, kind, is_own && is_literal) && (is_quoted || !look::is_code(bytes))
            {
                let is_cut = value.len() == LONGEST;
                let more = if is_cut {
                    run(&text[value.end..], usize::MAX, is_token)
                } else {
                    0
                };
                return Some(value.start..value.end + more);
            }
        }
        let word = &text[at..][..run(&text[at..], REACH, is_word)];
        if !word.is_empty() {
            is_own &= FILLERS.contains(&String::from_utf8_lossy(word).to_ascii_lowercase());
        } else if byte == b'\n' {
            line_breaks += 1;
            (may_stray, is_assigned) = (false, false);
            // With no sign after it and no indented line below, a name ends a sentence or is a
            // chance part of encoded data.
            let has_sign = text[within.start..at]
                .iter()
                .any(|byte| b"=:>(,\"'\\".contains(byte));
            let is_indented = matches!(text.get(at + 1), Some(b' ' | b'\t'));
            if line_breaks > 1 || !(has_sign || is_indented) {
                return None;
            }
        } else {
            is_assigned |= b"=:>".contains(&byte) && previous != b'-';
        }
        if !is_own && !may_stray {
            return None;
        }
        at += word.len().max(1);
    }
    None
}

fn is_secret(value: &[u8], kind: NameKind, is_own: bool) -> bool {
    let has_the_look = match (kind, is_own) {
        (NameKind::Password, true) => {
            value.len() >= 8
                && (look::is_chosen(value) || value.len() >= 12 && look::is_random(value))
        }
        // A short name such as `pbkdf2_sha256` looks as random as a short token.
        (NameKind::Token, true) if !value.contains(&b'_') => {
            value.len() >= 12 && look::is_random(value)
        }
        _ => value.len() >= 16 && look::is_random(value),
    };
    has_the_look && !look::is_reference(value)
}

/// The whole of a string with no spaces, whose opening quote is just before `start`.
fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    let quote = text[start - 1];
    let length = run(&text[start..], LONGEST, |byte| {
        byte.is_ascii_graphic() && byte != quote
    });
    let content = &text[start..start + length];
    let escapes = content
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'\\')
        .count();
    // What starts like this lies between two strings.
    let is_between = content
        .first()
        .is_some_and(|byte| b",:;)]}>".contains(byte))
        && text[start - 2].is_ascii_alphanumeric();
    (text.get(start + length) == Some(&quote) && !is_between)
        .then(|| start..start + length - escapes)
}

/// A value outside quotes. Only one that is assigned may hold any punctuation.
fn bare(text: &[u8], start: usize, is_assigned: bool) -> Range<usize> {
    static NEXT_FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)[&;,][A-Za-z_]{2,}[=;:]|</|\]\]>|[,;:.)\]}]+$").expect("tested")
    });
    let rest = &text[start..];
    // These are the rest of an operator, the rest of a path in code, and a checksum of Go's.
    if rest.first().is_some_and(|byte| b"<=>:".contains(byte))
        || text[..start].ends_with(b"::")
        || text[..start].ends_with(b" h1:")
    {
        return start..start;
    }
    let whole = &rest[..run(rest, LONGEST, |byte| {
        byte.is_ascii_graphic() && !is_quote(byte) && byte != b'\\'
    })];
    let is_wrapper = whole.starts_with(b"![CDATA[")
        || whole.starts_with(b"[CDATA[")
        || whole.starts_with(b"CDATA[");
    if whole.len() < 8 || is_wrapper || look::is_code(whole) {
        return start..start;
    }
    let length = match whole.len() {
        LONGEST => LONGEST,
        all => NEXT_FIELD.find(whole).map_or(all, |next| next.start()),
    };
    let is_plain = whole[..length].iter().all(|&byte| is_token(byte));
    let is_value = is_plain || (is_assigned && length < LONGEST);
    start..start + if is_value { length } else { 0 }
}

fn run(text: &[u8], limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .take(limit)
        .take_while(|&&byte| belongs(byte))
        .count()
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_token(byte: u8) -> bool {
    is_word(byte) || b"+/=.~-".contains(&byte)
}
