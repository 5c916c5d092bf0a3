//! One frame of compiled code, as Apple's crash reports and Android's tombstones give it.

use super::line::{is_number, leading_number, position};
use super::{Frame, Obscured};

/// Unlike a `Frame` it keeps the binary and the offset, by which triage groups frames that have
/// no symbol.
#[derive(Default)]
pub struct NativeFrame {
    /// The name or the path of the program or library.
    pub image: String,
    /// From the start of the image, or in Apple's text from whatever stands before the `+`.
    pub offset: u64,
    /// As printed, with any parameters. It is empty where the frame has none.
    pub symbol: String,
    /// The file and the line.
    pub source: Option<(String, u32)>,
}

impl NativeFrame {
    /// Reads `3  Shop  0x0001 Cart.total() + 24 (Cart.swift:3)`.
    pub fn from_apple(text: &str) -> Option<Self> {
        let (_, rest) = leading_number(text)?;
        let rest = rest.strip_prefix(char::is_whitespace)?.trim_start();
        let (image, rest) = rest.match_indices("0x").find_map(|(at, _)| {
            let image = rest[..at].strip_suffix(char::is_whitespace)?;
            Some((image.trim_end(), after_hex(&rest[at + 2..])?.1))
        })?;
        let rest = rest.trim_end_matches(" [inlined]");
        let (call, source) = match split_source(rest) {
            Some((call, path, line)) => (call, Some((path.to_owned(), line))),
            None => (rest, None),
        };
        let (symbol, offset) = match call.rsplit_once(" + ") {
            Some((symbol, offset)) if is_number(offset) => (symbol, offset.parse().unwrap_or(0)),
            _ => (call, 0),
        };
        Some(Self {
            image: image.to_owned(),
            offset,
            symbol: symbol.to_owned(),
            source,
        })
    }

    /// Reads `#01 pc 0001a2b4  /data/app/…/libshop.so (Cart::total()+36) (BuildId: …)`.
    pub fn from_tombstone(text: &str) -> Option<Self> {
        let text = without_file_notes(text.split_once("pc ")?.1);
        let (offset, rest) = after_hex(text.trim_start_matches("0x").trim_end())?;
        let (image, symbol) = rest
            .strip_suffix(')')
            .and_then(|rest| rest.split_once(" ("))
            .unwrap_or((rest, ""));
        let symbol = match symbol.rsplit_once('+') {
            Some((name, offset)) if is_number(offset) => name,
            _ => symbol,
        };
        (!image.is_empty()).then(|| Self {
            image: image.to_owned(),
            offset,
            symbol: symbol.to_owned(),
            source: None,
        })
    }

    /// The frame to look for in the repository, unless it has only an address.
    pub fn to_frame(&self) -> Result<Frame, Obscured> {
        // Older Swift gives each closure's own signature: `closure #1 () -> () in Cart.total()`.
        let symbol = self.symbol.rsplit(") in ").next().unwrap_or_default();
        let function = without_arguments(symbol);
        match &self.source {
            Some((path, line)) if !path.contains("<compiler-generated>") => {
                // If the path itself ends in a number, that is the line, and a column followed.
                let (path, line) = position(path).map_or((&**path, *line), |at| (at.path, at.line));
                Ok(Frame::new(path, function, Some(line)))
            }
            _ if symbol == self.image => symbol_in(&self.image, ""),
            _ => symbol_in(&self.image, function),
        }
    }
}

/// The first word as a hexadecimal number, and the words after it.
fn after_hex(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((u64::from_str_radix(digits, 16).ok()?, rest.trim_start()))
}

/// Splits `call (path:line)` into its three parts.
fn split_source(text: &str) -> Option<(&str, &str, u32)> {
    let (call, source) = text.strip_suffix(')')?.rsplit_once(" (")?;
    let (path, line) = source.rsplit_once(':')?;
    (!path.contains(['(', ')'])).then_some((call, path, line.parse().ok()?))
}

/// A tombstone puts notes on the file in parentheses, where they could be taken for the symbol.
fn without_file_notes(text: &str) -> String {
    const NOTES: [&str; 3] = ["BuildId: ", "offset ", "deleted"];
    let mut pieces = text.split(" (");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(')') {
            Some((_, rest)) if NOTES.iter().any(|note| piece.starts_with(note)) => kept += rest,
            _ => kept.extend([" (", piece]),
        }
    }
    kept
}

/// A frame without source, in the binary that `image` names.
pub(super) fn symbol_in(image: &str, symbol: &str) -> Result<Frame, Obscured> {
    const SYSTEM: [&str; 6] = [
        "libc.so",
        "libc-",
        "libpthread",
        "libsystem",
        "/system/",
        "/apex/",
    ];
    let is_nameless = symbol.is_empty()
        || ["0x", "??", "<redacted>", "___lldb"]
            .iter()
            .any(|start| symbol.starts_with(start));
    if SYSTEM.iter().any(|library| image.contains(library)) {
        // These lack symbols on most machines, and their names are never the repository's.
        Ok(Frame::default())
    } else if is_nameless {
        Err(Obscured::Unsymbolicated)
    } else {
        Ok(Frame::new("", symbol, None))
    }
}

/// Cuts at the parameter list, which is the first parenthesis outside a template's arguments.
pub(super) fn without_arguments(call: &str) -> &str {
    let is_operator = |before: &str| before.ends_with("operator") || before.ends_with("operator<");
    let mut depth = 0_usize;
    for (at, byte) in call.bytes().enumerate() {
        match byte {
            b'<' | b'[' if is_operator(&call[..at]) => {}
            b'<' | b'[' => depth += 1,
            b'>' | b']' => depth = depth.saturating_sub(1),
            b'(' if depth == 0 && !call[at..].starts_with("(anonymous") => {
                return call[..at].trim_end();
            }
            _ => {}
        }
    }
    call
}
