//! Values that look random are secrets by themselves, unless they are plainly something else.

use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;

use super::pattern::pattern;
use super::runs::{self, SHORTEST, is_joint, is_symbol};
use super::{look, spelling};

/// Below this length, a value that stands where a name would is taken for one.
const SURELY_NO_NAME: usize = 20;
/// Anything longer is encoded data.
const LONGEST: usize = 160;
/// How many bits of [`spelling::oddness`] make a value random with no name to announce it.
const ODD_BY_ITSELF: i32 = 16;
/// The same for what may be a user's name or a word of another language.
const ODD_FOR_A_WORD: i32 = 45;
/// How many bytes on either side can say what a value is.
const REACH: usize = 120;

/// Where the secrets are, in order and without overlap.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for run in runs::find(text) {
        if is_generated_password(text, &run) {
            found.push(run);
            continue;
        }
        let mut start = run.start;
        for piece in text[run].split(|&byte| is_symbol(byte)) {
            if (SHORTEST..=LONGEST).contains(&piece.len()) {
                find_in_piece(text, start..start + piece.len(), &mut found);
            }
            start += piece.len() + 1;
        }
    }
    found
}

/// A whole string of both cases, with symbols among them.
fn is_generated_password(text: &[u8], run: &Range<usize>) -> bool {
    let value = &text[run.clone()];
    is_quoted(text, run)
        && value.len() <= LONGEST
        && value.iter().any(|&byte| is_symbol(byte) && byte != b'%')
        && look::has_both_cases(value)
        && is_odd(value)
        && !is_something_else(text, run, run.end)
}

/// A piece such as `hooks/12/…` has parts. A value is a stretch of them that holds no word and no
/// hexadecimal number.
fn find_in_piece(text: &[u8], piece: Range<usize>, found: &mut Vec<Range<usize>>) {
    if !may_hold_a_value(&text[piece.clone()]) {
        return;
    }
    let mut judge = |value: Range<usize>| {
        // Short parts of a path or a name add up to something odd too easily.
        let bytes = text.get(value.clone()).unwrap_or_default();
        let is_base64 = value == piece && !bytes.contains(&b'_');
        let is_long_enough = bytes.len() >= SURELY_NO_NAME || is_base64 || has_long_part(bytes);
        if is_long_enough && is_secret(text, &value) && !is_something_else(text, &piece, value.end)
        {
            let padding = text[value.end..]
                .iter()
                .take(2)
                .take_while(|&&byte| byte == b'=');
            let padding = padding.count();
            let is_padded = (value.len() + padding).is_multiple_of(4);
            found.push(value.start..value.end + if is_padded { padding } else { 0 });
        }
    };
    let (mut start, mut at) = (piece.start, piece.start);
    for part in text[piece.clone()].split(|&byte| is_joint(byte)) {
        // `git describe` puts a g before the commit.
        let is_hex = part.len() >= 7 && look::is_hex(part.strip_prefix(b"g").unwrap_or(part));
        let ends_host = at == piece.start && text[..at].ends_with(b".") && part.len() < 4;
        if is_hex || ends_host || is_word(part) || (part.is_empty() && at == start) {
            judge(start..at.saturating_sub(1));
            start = at + part.len() + 1;
        }
        if is_hex && look::is_hex(part) {
            judge(at..at + part.len());
        }
        at += part.len() + 1;
    }
    judge(start..piece.end);
}

/// Names in snake case and paths have short parts. Base64 may too, but it has digits and both cases.
fn may_hold_a_value(piece: &[u8]) -> bool {
    let parts = piece
        .split(|&byte| is_joint(byte))
        .filter(|part| !part.is_empty());
    has_long_part(piece)
        || (piece.iter().any(u8::is_ascii_digit)
            && look::has_both_cases(piece)
            && parts.count() <= 1 + piece.len() / 8)
}

fn has_long_part(piece: &[u8]) -> bool {
    piece
        .split(|&byte| is_joint(byte))
        .any(|part| part.len() >= SHORTEST)
}

fn is_word(part: &[u8]) -> bool {
    match part.len() {
        0..3 => false,
        3..SHORTEST if part.iter().all(u8::is_ascii_lowercase) => true,
        _ => spelling::oddness(part) < 0,
    }
}

fn is_secret(text: &[u8], range: &Range<usize>) -> bool {
    let value = &text[range.clone()];
    let digits = value.strip_prefix(b"0x").unwrap_or(value);
    if !look::is_hex(digits) {
        return may_hold_a_value(value) && is_odd(value);
    }
    !digits.contains(&b'-')
        && look::is_varied(digits)
        && stands_like_a_key(text, range, digits.len())
}

/// Commits, checksums and ids are hexadecimal too, so such a value is judged by where it stands.
fn stands_like_a_key(text: &[u8], range: &Range<usize>, digits: usize) -> bool {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:[?&][\w-]+=|://|[A-Z] ?= ?["']?)$"#));
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\w\((?:[^()]*, *)?b?["']$"#));
    static IN_AN_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"://\S+/$"));
    static OTHER_USE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (?i: hash | sha-?\d | md5 | hex | checksum | digest | commit | checkout | uuid | avatar | assert | expect )
            # These are also parts of `consumer`, `registry` and `Github`.
            | (?: \b | _ ) (?i: sha | sum | git | gist | guid ) [^a-z] | [a-z] (?: Sum | Gist )",
        )
    });
    let before = &text[range.start.saturating_sub(REACH)..range.start];
    let line = &before[memchr::memrchr(b'\n', before).unwrap_or(0)..];
    // These are no lengths of a commit or a SHA.
    let is_set = matches!(digits, 20..40 | 48) && SETTING.is_match(line);
    let is_given = (digits >= 32 && is_quoted(text, range) && ARGUMENT.is_match(line))
        || (digits == 32 && IN_AN_ADDRESS.is_match(line));
    is_set || (is_given && !OTHER_USE.is_match(line))
}

fn is_odd(value: &[u8]) -> bool {
    let starts_number = |pair: &&[u8]| pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
    let is_mixed =
        look::has_both_cases(value) || value.windows(2).filter(starts_number).count() > 2;
    let least = if is_mixed {
        ODD_BY_ITSELF
    } else {
        ODD_FOR_A_WORD
    };
    spelling::oddness(value) >= least.max(value.len() as i32) && look::is_varied(value)
}

/// `range` is the piece that holds the value.
fn is_something_else(text: &[u8], range: &Range<usize>, value_end: usize) -> bool {
    static BEFORE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) (?:
            # A label says that it is a checksum, an id or a version.
              (?: (?i: hash | sha-?\d* | md5 | sum | digest | integrity | commit | fingerprint | etag | [ug]uid | gist
                     | public_?key \w* | boundary | \b h1 | (?: \b | _ | request | trace ) id )
                | [a-z]I[dD] ) s? (?: [\x20"'\\:=<>(\[\]] | &quot; )+ (?: [\w.]+ \( ["'] )?
            | (?i: version ) :\x20 [\w.-]*
            # It is a member, a generated class, or a part of a path on a disk.
            | \\ | :: | -> | (?: url\( | href=" ) \# | \$Lambda\$ [\w$]*
            | (?: \s | ^ | ["'(=] ) (?: ~ | /(?: var | tmp | private | data | nix | home | Users | usr | opt ) ) / [^\s?]*
            # It is data, a fraction, or the end of a terminal's escape sequence.
            | base64, | 0[xX] [[:xdigit:]]+ \. | \x1b \[ [\d;]* ) $"#,
        )
    });
    static ITSELF: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x)
            # A mangled name, a checksum, a request's id, a ULID, a path on a disk, a permanent link.
              ^ (?: _+[ZR] | sha\d+- | req_ | /? 0 [0-9A-HJKMNP-TV-Z]{25} $ )
            | ^ /(?: var | tmp | private | data | nix | home | Users | usr | opt )/ | perma?link/ | channel/UC
            # A number, a duration, the path of a drawing.
            | ^ -? 0[xX] [[:xdigit:]_]{1,63} [uUlL]* $ | ^ -? P [\dYMWDTHS]+ $ | ^ (?i: [\dmlhvcsqtaze-]+ ) $
            # Base64 of an image or an archive.
            | ^ (?: iVBORw | R0lGOD | /9j/ | H4sI | UEsDB )",
        )
    });
    // It is called, or it names a file or a host.
    static AFTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:\(|::|(?:\.[\w-]+)*\.[a-z][a-z0-9]{0,4}\b)"));
    static SESSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)sess\w*[.-]?id\W*$"));
    let before = &text[range.start.saturating_sub(REACH)..range.start];
    let after = &text[range.end..text.len().min(range.end + REACH)];
    (BEFORE.is_match(before) && !SESSION.is_match(before))
        || ITSELF.is_match(&text[range.clone()])
        || (AFTER.is_match(after) && !text[value_end..range.end].contains(&b'/'))
        || is_name_in_code(before, &text[range.clone()], after)
        || is_in_a_block(text, range)
        || is_encoded_prose(&text[range.clone()])
}

/// A constant such as `FORMAT_R16G16B16A16_UINT`, a member, or what is assigned to.
fn is_name_in_code(before: &[u8], value: &[u8], after: &[u8]) -> bool {
    let is_constant = value.contains(&b'_') && !value.iter().any(u8::is_ascii_lowercase);
    let is_member = matches!(before, [.., b'a'..=b'z', b'.']);
    let is_name = value
        .iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name
        && (is_constant || after.starts_with(b" = ") || (is_member && value.len() < SURELY_NO_NAME))
}

fn is_encoded_prose(value: &[u8]) -> bool {
    let whole_groups = &value[..value.len() / 4 * 4];
    BASE64_STANDARD.decode(whole_groups).is_ok_and(|bytes| {
        bytes.contains(&b' ')
            && bytes
                .iter()
                .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
    })
}

/// Encoded data that is wrapped has lines of one great width, and may end in a shorter one.
fn is_in_a_block(text: &[u8], range: &Range<usize>) -> bool {
    static BASE64: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\W*(?:b\W)?[\w+/]{60,}(?:\\[rn]|\W)*$"));
    // Ascii85 uses nearly every sign, and an address or a list of keys only a few.
    let is_ascii85 = |line: &[u8]| {
        let signs = line.iter().filter(|byte| byte.is_ascii_punctuation());
        let kinds = signs
            .fold(0_u128, |seen, byte| seen | 1 << byte)
            .count_ones();
        (60..=REACH).contains(&line.len()) && kinds >= 12 && !line.contains(&b' ')
    };
    let is_data = |line: Option<&[u8]>| line.is_some_and(|line| BASE64.is_match(line));
    let is_line_end = |byte: &u8| *byte == b'\n';
    let mut above = text[range.start.saturating_sub(2 * REACH)..range.start].rsplit(is_line_end);
    let mut below = text[range.end..text.len().min(range.end + 2 * REACH)].split(is_line_end);
    let starts_line = above.next().is_some_and(|start| {
        start
            .iter()
            .filter(|byte| byte.is_ascii_alphanumeric())
            .count()
            <= 1
    });
    let (above, below) = (above.next(), below.nth(1));
    (starts_line && is_data(above))
        || (range.len() >= 60 && is_data(below))
        || [above, below]
            .iter()
            .all(|line| line.is_some_and(is_ascii85))
}

fn is_quoted(text: &[u8], range: &Range<usize>) -> bool {
    let before = text[..range.start].last();
    matches!(before, Some(b'"' | b'\'')) && before == text.get(range.end)
}
