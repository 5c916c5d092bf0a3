//! Secrets that a name near them gives away, so that they need less of a look. No syntax is parsed,
//! so that a language or a format that we have never seen is covered too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::look;
use super::pattern::pattern;
use crate::util::text::WordList;

/// What stands in for a secret. It holds a telling word, which must not count as a name.
pub const WITHHELD: &str = "[secret withheld]";
/// How many bytes may lie between a name and the start of its value.
const REACH: usize = 80;
/// Only so much of a value is judged, which keeps the time linear in a text with no spaces.
const LONGEST: usize = 200;
/// Anything shorter is more often a keyword or a type than a password.
const SHORTEST: usize = 6;
/// Words that belong to the syntax, and so leave a value as the name's own.
static FILLERS: WordList = WordList::new(
    "b r u u8 l is value val default str string optional char byte const static text cdata quot new \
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

/// How surely a value belongs to a name.
#[derive(Clone, Copy)]
enum Tie {
    Near,
    /// Only syntax lies between them.
    Own,
    /// The name is set to this very text, which cannot be a variable.
    Setting,
}

struct Name {
    start: usize,
    /// The end of the whole identifier, as in `secret_key_base`.
    end: usize,
    kind: NameKind,
}

/// Where the secrets are, in order and without overlap. Each is on one line.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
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
    // The search is several times faster on small letters alone, and with the short words apart.
    static WORDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            "secret|pass|token|credential|bearer|auth|login|salt|cookie|kennwort|senha",
            r#"key|psk|pw[d =:"'>]"#,
        ]
        .map(pattern)
    });
    let small = text.to_ascii_lowercase();
    let mut words: Vec<_> = WORDS
        .iter()
        .flat_map(|words| words.find_iter(&small))
        .collect();
    words.sort_by_key(|word| word.start());
    let mut names: Vec<Name> = Vec::new();
    for word in words {
        let start = word.start();
        let end = start
            + run(word.as_bytes(), usize::MAX, |byte| {
                byte.is_ascii_alphabetic()
            });
        let is_upper = text[end - 1].is_ascii_uppercase();
        let is_same_word =
            |byte: u8| byte.is_ascii_alphabetic() && byte.is_ascii_uppercase() == is_upper;
        let end = end + run(&text[end..], 16, is_same_word);
        let Some(mut kind) = kind_of(&text[..start], &text[start..end], &text[end..]) else {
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

fn kind_of(before: &[u8], word: &[u8], after: &[u8]) -> Option<NameKind> {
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
    let starts_word = before.last().is_none_or(|last| {
        !last.is_ascii_alphabetic() || (last.is_ascii_lowercase() && word[0].is_ascii_uppercase())
    });
    // A short word turns up in prose and in encoded data too, so it counts only where it is set.
    let is_set = match &after[run(after, REACH, |byte| byte == b' ')..] {
        [b'=' | b':', next, ..] => !b"\r\n=:".contains(next),
        _ => after
            .first()
            .is_some_and(|&byte| is_quote(byte) || byte == b'>'),
    };
    Some(match &word.to_ascii_lowercase()[..] {
        b"key" | b"keys" | b"token" if follows(OPEN) => return None,
        b"password" | b"passwords" | b"passwd" | b"passphrase" | b"pwd" => NameKind::Password,
        b"passwort" | b"kennwort" | b"senha" | b"passcode" => NameKind::Password,
        b"pw" | b"psk" | b"pass" | b"passe" if starts_word && is_set => NameKind::Password,
        b"secret" | b"secretkey" => NameKind::Password,
        b"pass" if before.ends_with(b"_") || follows(&["db", "store", "key", "require"]) => {
            NameKind::Password
        }
        b"key" | b"keys" if follows(&["secret"]) => NameKind::Password,
        b"token" | b"tokens" | b"secrets" | b"credential" | b"credentials" => NameKind::Token,
        b"bearer" | b"authorization" | b"salt" | b"cookie" => NameKind::Token,
        b"key" | b"keys" if follows(GUARDED) => NameKind::Token,
        b"key" | b"keys" | b"auth" | b"login" | b"pass" => NameKind::Vague,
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
    is_secret(value.as_bytes(), NameKind::Token, Tie::Near)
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
            let may_be_phrase =
                kind == NameKind::Password && is_own && sets_string(&text[within.start..at]);
            quoted(text, at, may_be_phrase).map(|value| (value, true))
        } else {
            None
        };
        let is_start = is_opening || b" \t\n=:>,;([".contains(&previous);
        let value =
            value.or_else(|| is_start.then(|| (bare(text, at, is_own && is_assigned), false)));
        if let Some((value, is_quoted)) = value {
            let bytes = &text[value.clone()];
            let tie = if !is_own {
                Tie::Near
            } else if kind == NameKind::Password
                && is_setting(text, within.start, &value, is_quoted)
            {
                Tie::Setting
            } else if is_quoted || is_assigned || &text[within.start..at] == b" " {
                Tie::Own
            } else {
                Tie::Near
            };
            if is_secret(bytes, kind, tie) && (is_quoted || !look::is_code(bytes)) {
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

/// As in `password = "…"`, `setPassword("…")`, `DB_PASSWORD=…`, `DB_PASSWORD: …` and `<password>…</password>`.
fn is_setting(text: &[u8], name_end: usize, value: &Range<usize>, is_quoted: bool) -> bool {
    let (name, between) = (&text[..name_end], &text[name_end..value.start]);
    if is_quoted {
        let is_sole_argument =
            matches!(between, [b'(', _]) && text.get(value.end + 1) == Some(&b')');
        return sets_string(between) || is_sole_argument;
    }
    let is_variable = name.last().is_some_and(u8::is_ascii_uppercase);
    let ends_line = matches!(text.get(value.end), None | Some(b'\r' | b'\n'));
    let closes_tag = is_opening_tag(name) && text[value.end..].starts_with(b"</");
    let is_word = text[value.clone()].iter().all(u8::is_ascii_alphanumeric);
    is_word
        && ((between == b"=" && (is_variable || ends_line))
            || (between == b": " && is_variable && ends_line)
            || (between == b">" && closes_tag))
}

/// Not the end of an attribute, as in `<label for=password>Choose</label>`.
fn is_opening_tag(to_name_end: &[u8]) -> bool {
    let mut before = to_name_end.iter().rev().take(REACH);
    before.find(|&&byte| !is_word(byte) && !b".:-".contains(&byte)) == Some(&b'<')
}

fn sets_string(between: &[u8]) -> bool {
    static SETS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:\\?["']\]?)? *(?:=|:|=>|:=) *\\?["']$"#));
    SETS.is_match(between)
}

fn is_secret(value: &[u8], kind: NameKind, tie: Tie) -> bool {
    let is_random = |least: usize| value.len() >= least && look::is_random(value);
    let has_the_look = match (kind, tie) {
        (_, Tie::Near) | (NameKind::Vague, _) => is_random(16),
        (NameKind::Token, _) => is_random(12),
        (NameKind::Password, tie) => {
            let is_text = matches!(tie, Tie::Setting) || look::is_chosen(value);
            is_random(12) || (value.len() >= SHORTEST && is_text && !look::is_placeholder(value))
        }
    };
    has_the_look && !look::is_reference(value)
}

/// The whole of a string whose opening quote is just before `start`. Only a phrase has spaces, and
/// one that starts with a capital is taken for a label or a message.
fn quoted(text: &[u8], start: usize, may_be_phrase: bool) -> Option<Range<usize>> {
    let is_phrase = may_be_phrase && text[start].is_ascii_lowercase();
    let quote = text[start - 1];
    let length = run(&text[start..], LONGEST, |byte| {
        (byte.is_ascii_graphic() || !byte.is_ascii() || (is_phrase && byte == b' '))
            && byte != quote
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
        (byte.is_ascii_graphic() || (is_assigned && !byte.is_ascii()))
            && !is_quote(byte)
            && byte != b'\\'
    })];
    let is_wrapper = whole.starts_with(b"![CDATA[")
        || whole.starts_with(b"[CDATA[")
        || whole.starts_with(b"CDATA[");
    if whole.len() < SHORTEST || is_wrapper || look::is_code(whole) {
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
