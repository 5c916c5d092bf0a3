//! The line that names an error and gives its message.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::line::CleanLine;

/// An error as a trace names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thrown {
    pub kind: String,
    pub message: String,
}

impl Thrown {
    pub(super) fn new(kind: &str, message: &str) -> Self {
        Self {
            kind: kind.trim().to_owned(),
            message: message.trim().to_owned(),
        }
    }
}

impl fmt::Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.message.as_str() {
            "" => f.write_str(&self.kind),
            message => write!(f, "{}: {message}", self.kind),
        }
    }
}

/// The error nearest to the end of `lines`, with those that wrap it, innermost first.
pub(super) fn above(lines: &[CleanLine]) -> Vec<Thrown> {
    let mut errors = Vec::new();
    for line in lines.iter().rev() {
        let before = errors.len();
        // .NET puts an arrow before each inner exception, on the same line or on the next.
        errors.extend(line.text.rsplit("---> ").filter_map(on));
        if errors.len() > before && !line.text.starts_with("---> ") {
            break;
        }
    }
    errors
}

pub(super) fn on(text: &str) -> Option<Thrown> {
    crash(text)
        .or_else(|| laravel(text))
        .or_else(|| rails(text))
        .or_else(|| exception(text))
}

/// `[object] (Kind(code: 0): message`, within JSON.
fn laravel(text: &str) -> Option<Thrown> {
    let (kind, rest) = text.split_once("[object] (")?.1.split_once("(code: ")?;
    Some(Thrown::new(
        &kind.replace("\\\\", "\\"),
        rest.split_once("): ")?.1,
    ))
}

/// `Kind (message):`, perhaps after a request's tags.
fn rails(text: &str) -> Option<Thrown> {
    let (before, message) = text.strip_suffix("):")?.split_once(" (")?;
    let (tags, kind) = before.rsplit_once(' ').unwrap_or(("]", before));
    let is_kind = is_error_name(kind) || (kind.contains("::") && is_type_name(kind));
    (is_kind && tags.trim_end().ends_with([']', ':'])).then(|| Thrown::new(kind, message))
}

fn crash(text: &str) -> Option<Thrown> {
    let after = |start| text.strip_prefix(start);
    if let Some(message) = after("panic: ") {
        return Some(Thrown::new(
            "panic",
            message.trim_end_matches("[recovered]"),
        ));
    }
    if let Some(message) = after("fatal error: ").or_else(|| after("Fatal error: ")) {
        return exception(message).or_else(|| Some(Thrown::new("fatal error", message)));
    }
    if let Some(kind) = after("Exception Type:").or_else(|| after("Program received signal ")) {
        let kind = kind.trim_start();
        let (kind, message) = kind.split_once([' ', ',']).unwrap_or((kind, ""));
        return Some(Thrown::new(kind, message));
    }
    if let Some((_, rest)) = text.split_once("uncaught exception '") {
        let (kind, message) = rest.split_once("', reason: ")?;
        return Some(Thrown::new(kind, message.trim_matches('\'')));
    }
    let finding = after("ERROR: ").or_else(|| after("WARNING: "))?;
    let (tool, message) = finding.split_once(": ")?;
    let message = message.split(" on ").next()?;
    tool.ends_with("Sanitizer")
        .then(|| Thrown::new(tool, message))
}

/// `Kind: message` after whatever a logger put first, or a kind that ends the line.
fn exception(text: &str) -> Option<Thrown> {
    let mut offset = 0;
    let mut generic = None;
    for piece in text.split_inclusive(' ') {
        offset += piece.len();
        let word = piece.trim_end();
        let kind = word.trim_end_matches(':').trim_start_matches(['[', '(']);
        if !is_error_name(kind) {
            continue;
        }
        let rest = &text[offset..];
        let message = if word.ends_with(':') {
            Some(rest)
        } else if rest.starts_with(['[', '(']) {
            // A code, as in Node's `TypeError [ERR_X]: ` and .NET's `IOException (0x80): `.
            rest.split_once(": ")
                .and_then(|(code, rest)| (!code.contains(' ')).then_some(rest))
        } else {
            (rest.is_empty() && (kind.contains('.') || word == text)).then_some("")
        };
        match message {
            // `Unhandled Exception: ` is often only a label for the real kind.
            Some(message) if matches!(kind, "Error" | "Exception") => {
                generic = generic.or(Some((kind, message)));
            }
            Some(message) => return Some(Thrown::new(kind, message)),
            None => {}
        }
    }
    generic.map(|(kind, message)| Thrown::new(kind, message))
}

fn is_error_name(word: &str) -> bool {
    ["Error", "Exception", "Throwable", "Failure"]
        .iter()
        .any(|end| word.ends_with(end))
        && is_type_name(word)
}

pub(super) fn is_type_name(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_uppercase())
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._$\\:".contains(c))
}
