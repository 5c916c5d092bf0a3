//! Hides from the C and C++ grammars what only the preprocessor understands.
//!
//! One unexpanded macro in a class's head can lose every method in it. Bytes are replaced in
//! place, so positions in the result are positions in the source.

mod tokens;

use tokens::{Token, blank, is_builtin_type, starts_declaration};

/// Tokens that are looked through for the bracket that closes another.
const MAX_BRACKETED: usize = 200;

pub(super) fn mask(text: &str) -> Vec<u8> {
    let mut masked = text.as_bytes().to_vec();
    let tokens = tokens::read(text, &mut masked);
    let mut previous = ";";
    let mut rest = tokens.as_slice();
    while let [token, after @ ..] = rest {
        if previous != "::" && token.is_name() {
            if tokens::is_name(previous)
                && let Some(close) = wrapped_parameters_end(rest)
            {
                blank(&mut masked, token.start..after[0].end());
                blank(&mut masked, close.start..close.end());
                rest = &after[1..];
                continue;
            }
            if let Some(length) = annotation_length(previous, rest) {
                blank(&mut masked, token.start..rest[length - 1].end());
                rest = &rest[length..];
                continue;
            }
            if starts_statement(previous) && token.starts_line && is_capitals(token.text) {
                name_by_first_argument(after, &mut masked);
            }
        }
        previous = token.text;
        rest = after;
    }
    masked
}

/// The last bracket of a macro that wraps a function's parameters, as in `int total OF((int a))`.
fn wrapped_parameters_end<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    let is_wrapper = !tokens[0].text.bytes().any(|byte| byte.is_ascii_lowercase());
    let outer = bracketed_length(&tokens[1..], "(", ")").filter(|_| is_wrapper)?;
    let inner = bracketed_length(&tokens[2..], "(", ")")?;
    (inner + 2 == outer).then(|| &tokens[outer])
}

/// The number of tokens to hide, where the first is a macro that the code reads well without.
fn annotation_length(previous: &str, tokens: &[Token]) -> Option<usize> {
    let word = &tokens[0];
    let is_macro = looks_like_macro(word.text);
    if text_at(tokens, 1) != "(" {
        if is_macro && starts_statement(previous) && text_at(tokens, 1) == ":" {
            return Some(2);
        }
        return is_bare_annotation(previous, tokens).then_some(1);
    }
    if !is_macro {
        return None;
    }
    let length = 1 + bracketed_length(&tokens[1..], "(", ")")?;
    let is_annotation = match tokens.get(length) {
        _ if word.text.starts_with("__attribute") => true,
        None => true,
        // At the start of a line it stands for a function's head, as `TEST(cart, total) {` does.
        Some(next) if next.text == "{" => {
            follows_parameters(previous)
                || (starts_statement(previous) && !word.starts_line && word.text.contains('_'))
        }
        Some(next) if next.is_name() => {
            let is_return_type = !next.follows_line_break && text_at(tokens, length + 1) == "(";
            !is_return_type
        }
        Some(next) => {
            starts_declaration(next.text) || (next.text == "}" && starts_statement(previous))
        }
    };
    is_annotation.then_some(length)
}

/// A declaration has room for one type and one name, so a further word is a macro.
fn is_bare_annotation(previous: &str, tokens: &[Token]) -> bool {
    let is_macro = looks_like_macro(tokens[0].text);
    let Some(next) = tokens.get(1) else {
        return is_macro;
    };
    // A unit, as in `128 KB`.
    let follows_number = previous.starts_with(|c: char| c.is_ascii_digit());
    if wrapped_parameters_end(&tokens[1..]).is_some() && !is_macro {
        return false;
    }
    if starts_declaration(next.text) || follows_number || is_constructor(&tokens[1..]) {
        return true;
    }
    let ends_line = is_macro && starts_statement(previous) && next.follows_line_break;
    if ends_line
        && (is_capitals(next.text) || matches!(next.text, "}" | "public" | "protected" | "private"))
    {
        return true;
    }
    if !next.is_name() && next.text != "operator" {
        return match next.text {
            "{" => is_macro && (starts_statement(previous) || follows_parameters(previous)),
            "*" => is_builtin_type(previous) || (is_macro && follows_name(previous, tokens)),
            "const" => {
                previous == "*" || (starts_statement(previous) && declares_name(&tokens[2..]))
            }
            "~" | "[" => {
                starts_statement(previous) && (next.text == "~" || text_at(tokens, 2) == "[")
            }
            _ => false,
        };
    }
    if matches!(previous, "class" | "struct") && matches!(text_at(tokens, 2), "{" | ":" | "final") {
        return true;
    }
    if is_builtin_type(previous) || previous == "*" || follows_name(previous, tokens) {
        return !looks_like_macro(next.text) || is_macro;
    }
    let is_next_the_macro = !is_macro && looks_like_macro(next.text) && next.text.contains('_');
    !is_next_the_macro
        && !matches!(previous, "struct" | "union" | "enum")
        && declares_name(&tokens[1..])
}

fn follows_name(previous: &str, tokens: &[Token]) -> bool {
    tokens::is_name(previous) && !tokens[0].starts_line
}

/// Whether the tokens begin with a type and then a name, as `std::vector<int> &items` does.
fn declares_name(tokens: &[Token]) -> bool {
    let mut rest = after_path(tokens).unwrap_or_default().iter();
    let name = rest.find(|token| !matches!(token.text, "*" | "&" | "const"));
    name.is_some_and(|name| name.is_name() || name.text == "operator" || is_builtin_type(name.text))
}

/// Only a list of initialisers tells a constructor from a function, as in `Cart() : size(0)`.
fn is_constructor(tokens: &[Token]) -> bool {
    let rest = after_path(tokens).unwrap_or_default();
    bracketed_length(rest, "(", ")").is_some_and(|length| {
        let is_noexcept = text_at(rest, length) == "noexcept";
        text_at(rest, length + usize::from(is_noexcept)) == ":"
    })
}

/// What follows a name such as `shop::Cart<T>::Line`.
fn after_path<'t, 'a>(mut tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    loop {
        let (_, rest) = tokens.split_first().filter(|(first, _)| first.is_word())?;
        let rest = &rest[bracketed_length(rest, "<", ">").unwrap_or(0)..];
        if text_at(rest, 0) != "::" {
            return Some(rest);
        }
        tokens = &rest[1..];
    }
}

/// Makes `SYSCALL_DEFINE1(close, int, fd) {` read as `SYSCALL_DEFINE1 close(        ) {`.
fn name_by_first_argument(tokens: &[Token], masked: &mut [u8]) {
    let Some(length) = bracketed_length(tokens, "(", ")") else {
        return;
    };
    if let ([open, arguments @ .., close], "{") = (&tokens[..length], text_at(tokens, length)) {
        match arguments {
            [name, comma, ..] if name.is_name() && comma.text == "," => {
                blank(masked, comma.start..close.start);
                masked[open.start] = b' ';
                masked[comma.start] = b'(';
            }
            // This reads as a type and a name in parentheses.
            [name] if name.is_name() => {}
            _ => blank(masked, open.end()..close.start),
        }
    }
}

/// The number of tokens from an opening bracket to its partner, both included.
fn bracketed_length(tokens: &[Token], open: &str, close: &str) -> Option<usize> {
    if text_at(tokens, 0) != open {
        return None;
    }
    let mut depth = 0;
    let mut inside = tokens
        .iter()
        .take(MAX_BRACKETED)
        .take_while(|token| token.text != ";");
    let last = inside.position(|token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth == 0
    });
    Some(last? + 1)
}

fn text_at<'a>(tokens: &[Token<'a>], position: usize) -> &'a str {
    tokens.get(position).map_or("", |token| token.text)
}

fn looks_like_macro(word: &str) -> bool {
    word.starts_with("__") || is_capitals(word)
}

fn is_capitals(word: &str) -> bool {
    word.len() > 2 && !word.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn starts_statement(previous: &str) -> bool {
    matches!(previous, ";" | "{" | "}")
}

fn follows_parameters(previous: &str) -> bool {
    matches!(previous, ")" | "const" | "noexcept" | "override")
}
