//! One line without what pasting and logging put around it, and the pieces that formats share.

/// Template-heavy C++ frames reach a few thousand bytes; longer lines are data.
const MAX_BYTES: usize = 8_000;

#[derive(Clone, Copy)]
pub(super) struct CleanLine<'a> {
    /// The number of bytes before `text`.
    pub indent: usize,
    pub text: &'a str,
}

impl<'a> CleanLine<'a> {
    pub fn new(raw: &'a str) -> Self {
        let raw = raw[..raw.floor_char_boundary(MAX_BYTES)].trim_end();
        let unquote = |text: &'a str| text.trim_start_matches([' ', '\t', '>', '|']);
        let mut text = unquote(raw);
        text = unquote(after_log_prefix(text).unwrap_or(text));
        // RSpec prints traces as comments, and so do people below their example code.
        text = text.strip_prefix("# ").map_or(text, unquote);
        Self {
            indent: raw.len() - text.len(),
            text: text.trim_matches('`'),
        }
    }
}

fn after_log_prefix(text: &str) -> Option<&str> {
    after_bracketed_level(text)
        .or_else(|| after_process_id(text))
        .or_else(|| after_logcat_tag(text))
}

/// Maven's `[ERROR]`.
fn after_bracketed_level(text: &str) -> Option<&str> {
    let (level, rest) = text.strip_prefix('[')?.split_once(']')?;
    let is_level = |known: &&str| level.eq_ignore_ascii_case(known);
    (["error", "warn", "warning", "info"].iter().any(is_level)).then_some(rest)
}

/// The `==1234==` of sanitizers and Valgrind.
fn after_process_id(text: &str) -> Option<&str> {
    let (id, rest) = text.strip_prefix("==")?.split_once("==")?;
    is_number(id).then_some(rest)
}

/// `E/Tag( 12): `, and `E Tag: ` or Android Studio's `Tag app E  ` after a time.
fn after_logcat_tag(text: &str) -> Option<&str> {
    const MAX_PREFIX_BYTES: usize = 160;
    let head = &text[..text.floor_char_boundary(MAX_PREFIX_BYTES)];
    let is_timed = head.starts_with(|c: char| c.is_ascii_digit());
    let bytes = head.as_bytes();
    let level = (0..if is_timed { bytes.len() } else { 1 }).find(|&at| {
        let follows = bytes.get(at + 1);
        (follows == Some(&b'/') || (at > 0 && follows == Some(&b' ')))
            && b"VDIWEFA".contains(&bytes[at])
            && (at == 0 || (bytes[at - 1] == b' ' && head[..at].contains('.')))
    })?;
    let rest = &text[level + 2..];
    if rest.starts_with(' ') {
        return Some(rest);
    }
    Some(rest.split_once(':')?.1)
}

/// The text of a line, which is empty past the last one.
pub(super) fn text_at<'a>(lines: &[CleanLine<'a>], index: usize) -> &'a str {
    lines.get(index).map_or("", |line| line.text)
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn leading_number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// What follows a leading `0x1f`.
pub(super) fn after_address(text: &str) -> Option<&str> {
    let digits = text.strip_prefix("0x")?;
    Some(
        digits
            .trim_start_matches(|c: char| c.is_ascii_hexdigit())
            .trim_start(),
    )
}

/// `path:line` or `path:line:column`.
pub(super) struct Position<'a> {
    pub path: &'a str,
    pub line: u32,
    pub column: Option<u32>,
}

pub(super) fn position(text: &str) -> Option<Position<'_>> {
    fn split(text: &str) -> Option<(&str, u32)> {
        let (before, number) = text.rsplit_once(':')?;
        Some((before, number.parse().ok()?))
    }
    let (before, last) = split(text)?;
    let (path, line, column) = match split(before) {
        Some((path, line)) => (path, line, Some(last)),
        None => (before, last, None),
    };
    path.contains(|c: char| c.is_alphabetic())
        .then_some(Position { path, line, column })
}

/// Splits `before(inside)` at the parenthesis that the last one closes.
pub(super) fn last_parentheses(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_suffix(')')?;
    let mut depth = 0_usize;
    for (at, byte) in text.bytes().enumerate().rev() {
        match byte {
            b')' => depth += 1,
            b'(' if depth == 0 => return Some((text[..at].trim_end(), &text[at + 1..])),
            b'(' => depth -= 1,
            _ => {}
        }
    }
    None
}
