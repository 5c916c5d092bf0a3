//! Splits C or C++ into tokens, and handles its preprocessor directives on the way.

use std::ops::Range;

/// Closing a branch reads all of it, so each level of nesting could cost a pass over the file.
const MAX_NESTED_CONDITIONS: usize = 32;

pub(super) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    /// Stands in the first column.
    pub starts_line: bool,
    pub follows_line_break: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        is_word(self.text)
    }

    pub fn is_name(&self) -> bool {
        is_name(self.text)
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// A word that is no keyword.
#[rustfmt::skip]
pub(super) fn is_name(text: &str) -> bool {
    is_word(text) && !starts_declaration(text) && !matches!(
        text,
        "const" | "volatile" | "restrict" | "register" | "mutable" | "operator" | "else"
            | "do" | "case" | "goto" | "new" | "delete" | "throw" | "try" | "sizeof" | "noexcept"
            | "override" | "final" | "public" | "protected" | "private" | "and" | "or" | "not"
            | "concept" | "requires" | "decltype" | "consteval" | "constinit" | "thread_local"
            | "co_await" | "co_return" | "co_yield" | "export" | "asm" | "__asm__"
    )
}

#[rustfmt::skip]
pub(super) fn is_builtin_type(word: &str) -> bool {
    matches!(
        word,
        "void" | "bool" | "char" | "short" | "int" | "long" | "float" | "double" | "signed"
            | "unsigned" | "auto"
    )
}

/// Keywords that never follow the name of a type, and so show the word before to be a macro.
#[rustfmt::skip]
pub(super) fn starts_declaration(word: &str) -> bool {
    is_builtin_type(word) || matches!(
        word,
        "static" | "inline" | "extern" | "constexpr" | "explicit" | "virtual" | "friend"
            | "typedef" | "struct" | "union" | "enum" | "template" | "typename" | "namespace"
            | "class" | "using" | "return" | "if" | "for" | "while" | "switch"
    )
}

pub(super) fn blank(masked: &mut [u8], bytes: Range<usize>) {
    for byte in masked[bytes].iter_mut().filter(|byte| **byte != b'\n') {
        *byte = b' ';
    }
}

/// One branch of an `#if`.
struct Branch {
    first_token: usize,
    start: usize,
    is_hidden: bool,
    /// An earlier branch was only part of a construct, which a second would garble.
    hides_later: bool,
}

/// The tokens outside comments and directives. Conditions are blanked in `masked`, so that their
/// branches follow one another; a branch that cannot follow the one before is blanked too.
pub(super) fn read<'a>(text: &'a str, masked: &mut [u8]) -> Vec<Token<'a>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::with_capacity(text.len() / 8);
    let mut branches = Vec::new();
    let mut start = 0;
    let mut follows_line_break = true;
    while let Some(&byte) = bytes.get(start) {
        let rest = &text[start..];
        let length = if byte.is_ascii_whitespace() {
            follows_line_break |= byte == b'\n';
            1
        } else if let Some(length) = comment_length(rest) {
            length
        } else if byte == b'#' && follows_line_break {
            let length = directive_length(rest);
            apply_directive(
                text,
                start..start + length,
                &mut branches,
                &mut tokens,
                masked,
            );
            length
        } else {
            let length = token_length(rest);
            tokens.push(Token {
                text: &rest[..length],
                start,
                starts_line: start == 0 || bytes[start - 1] == b'\n',
                follows_line_break: std::mem::take(&mut follows_line_break),
            });
            length
        };
        start += length;
    }
    tokens
}

fn apply_directive(
    text: &str,
    directive: Range<usize>,
    branches: &mut Vec<Branch>,
    tokens: &mut Vec<Token>,
    masked: &mut [u8],
) {
    let words = text[directive.start + 1..directive.end].trim_start();
    let condition = words.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let name = &words[..words.len() - condition.len()];
    let is_between_statements = tokens
        .last()
        .is_none_or(|last| !matches!(last.text, "," | "("));
    let mut hides_later = false;
    match name {
        "include" if is_between_statements => return,
        "define" if is_between_statements => return flatten_macro(&mut masked[directive]),
        "else" | "elif" | "elifdef" | "elifndef" | "endif" => {
            if let Some(ended) = branches.pop()
                && branches.len() < MAX_NESTED_CONDITIONS
            {
                if ended.is_hidden {
                    blank(masked, ended.start..directive.start);
                    tokens.truncate(ended.first_token);
                }
                hides_later = ended.hides_later
                    || (name != "endif" && !is_complete(&tokens[ended.first_token..]));
            }
        }
        _ => {}
    }
    if name.starts_with("if") || name.starts_with("el") {
        branches.push(Branch {
            first_token: tokens.len(),
            start: directive.end,
            is_hidden: hides_later || condition.split_whitespace().next() == Some("0"),
            hides_later,
        });
    }
    blank(masked, directive);
}

/// The grammars end a macro at its first comment, and take the rest of it for code.
fn flatten_macro(definition: &mut [u8]) {
    for position in 0..definition.len() {
        if definition[position] == b'/' {
            definition[position] = b' ';
        } else if definition[position] == b'\n' && !definition[..position].ends_with(b"\\\r") {
            // The line ended inside a comment, unless it ended in a backslash already.
            match definition[position - 1] {
                b'\n' => return blank(definition, position..definition.len()),
                _ => definition[position - 1] = b'\\',
            }
        }
    }
}

fn is_complete(tokens: &[Token]) -> bool {
    let count = |bracket| tokens.iter().filter(|token| token.text == bracket).count();
    tokens
        .last()
        .is_none_or(|last| matches!(last.text, ";" | "}"))
        && count("{") == count("}")
}

fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let inside = text.strip_prefix("/*")?;
    Some(inside.find("*/").map_or(text.len(), |end| end + 4))
}

fn directive_length(text: &str) -> usize {
    let mut end = 0;
    while end < text.len() && !text[end..].starts_with('\n') {
        let rest = &text[end..];
        let continuation = ["\\\n", "\\\r\n"]
            .into_iter()
            .find(|it| rest.starts_with(it));
        end += continuation
            .map(str::len)
            .or_else(|| comment_length(rest))
            .unwrap_or_else(|| token_length(rest));
    }
    end
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    match bytes {
        [b'"' | b'\'', ..] => quoted_length(bytes),
        [b':', b':', ..] => 2,
        // An apostrophe in a number separates its digits.
        [b'0'..=b'9', ..] => bytes
            .iter()
            .take_while(|b| is_in_word(b) || **b == b'\'')
            .count(),
        _ => {
            let length = bytes.iter().take_while(|b| is_in_word(b)).count().max(1);
            let is_raw = bytes[length - 1] == b'R' && bytes.get(length) == Some(&b'"');
            length
                + if is_raw {
                    raw_length(&text[length..])
                } else {
                    0
                }
        }
    }
}

/// A quotation that is left open ends with its line.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut position = 1;
    while let Some(&byte) = bytes.get(position).filter(|&&byte| byte != b'\n') {
        if byte == bytes[0] {
            return position + 1;
        }
        position += 1 + usize::from(byte == b'\\');
    }
    position.min(bytes.len())
}

/// The length of `"tag(..)tag"`, or 0 where the text does not open one.
fn raw_length(text: &str) -> usize {
    const MAX_TAG: usize = 16;
    let Some(open) = text.bytes().take(MAX_TAG + 2).position(|byte| byte == b'(') else {
        return 0;
    };
    let close = format!("){}\"", &text[1..open]);
    text.find(&close)
        .map_or(text.len(), |end| end + close.len())
}
