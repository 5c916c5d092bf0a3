//! Compiled programs: Go, Rust, debuggers, sanitizers and crash reports.

use super::format::{FrameMatch, TraceFormat};
use super::line::{
    CleanLine, Position, after_address, is_number, last_parentheses, leading_number, position,
    text_at,
};
use super::{Frame, Obscured, Thrown};

/// `shop.(*Cart).Total(0x1)` above `/src/cart.go:3 +0x1d`
pub(super) fn go(lines: &[CleanLine]) -> Option<FrameMatch> {
    let place = text_at(lines, 1);
    if !place.contains(".go:") {
        return None;
    }
    let place = position(place.split(" +0x").next()?.split(" fp=").next()?)?;
    let call = lines[0].text;
    let function = match call.strip_prefix("created by ") {
        Some(creator) => creator.split(' ').next()?,
        None => last_parentheses(call).map_or(call, |(function, _)| function),
    };
    let is_function =
        function == "panic" || (function.contains('.') && !function.contains([' ', ':']));
    let frame = Frame::new(place.path, function, Some(place.line));
    is_function.then(|| FrameMatch::new(TraceFormat::Go, Ok(frame)).spanning(2))
}

/// `panicked at src/cart.rs:3:7:` above the message, or before Rust 1.73
/// `panicked at 'message', src/cart.rs:3:7`.
pub(super) fn rust_panic(lines: &[CleanLine]) -> Option<FrameMatch> {
    let (_, rest) = lines[0].text.split_once("panicked at ")?;
    let (message, place, length) = match rest.strip_prefix('\'') {
        Some(quoted) => {
            // The message of a failed `assert_eq!` takes three lines.
            let (index, (_, place)) = lines
                .iter()
                .take(4)
                .enumerate()
                .find_map(|(index, line)| Some((index, line.text.rsplit_once("', ")?)))?;
            let message = quoted
                .rsplit_once("', ")
                .map_or(quoted, |(message, _)| message);
            (message, place, index + 1)
        }
        None => match rest.split_once(": ") {
            Some((place, message)) => (message, place, 1),
            None => (text_at(lines, 1), rest.trim_end_matches(':'), 1),
        },
    };
    let place = position(place)?;
    let found = FrameMatch::new(
        TraceFormat::Rust,
        Ok(Frame::new(place.path, "", Some(place.line))),
    );
    Some(
        found
            .spanning(length)
            .throwing(Some(Thrown::new("panic", message))),
    )
}

/// `3: shop::cart::total`, above `at src/cart.rs:3:7` where there is debug information.
pub(super) fn rust_backtrace(lines: &[CleanLine]) -> Option<FrameMatch> {
    let (number, rest) = leading_number(lines[0].text)?;
    let rest = rest.strip_prefix(": ")?.trim_start();
    let address = after_address(rest).and_then(|rest| rest.strip_prefix("- "));
    let function = address.unwrap_or(rest);
    let place = text_at(lines, 1).strip_prefix("at ").and_then(position);
    let is_path = function.contains("::") && (function.contains('<') || !function.contains(' '));
    let is_runtime = matches!(function, "rust_begin_unwind" | "main") || function.starts_with('_');
    let length = 1 + usize::from(place.is_some());
    let frame = if function == "<unknown>" {
        Err(Obscured::Unsymbolicated)
    } else if is_path || is_runtime || address.is_some() || place.is_some() {
        Ok(frame_at(function, place))
    } else {
        return None;
    };
    Some(
        FrameMatch::new(TraceFormat::Rust, frame)
            .spanning(length)
            .numbered(number),
    )
}

/// Drops the frame of the `panicked at` line if the backtrace repeats its place, because the
/// backtrace also names the function.
pub(super) fn drop_repeated_panic_site(frames: &mut Vec<Frame>) {
    let [
        Frame {
            path: Some(path),
            function: None,
            line,
        },
        rest @ ..,
    ] = frames.as_slice()
    else {
        return;
    };
    let is_same_file = |other: &str| other.ends_with(path);
    if rest
        .iter()
        .any(|frame| frame.line == *line && frame.path.as_deref().is_some_and(is_same_file))
    {
        frames.remove(0);
    }
}

/// The `#3 …` lines of gdb, lldb, sanitizers and Android's tombstones.
pub(super) fn debugger(lines: &[CleanLine]) -> Option<FrameMatch> {
    let text = lines[0]
        .text
        .trim_start_matches("* ")
        .trim_start_matches("frame ");
    let (number, rest) = leading_number(text.strip_prefix('#')?)?;
    let rest = rest
        .trim_start_matches(':')
        .strip_prefix([' ', '\t'])?
        .trim_start();
    let rest = rest.split(" (BuildId: ").next()?.trim_end_matches(" [opt]");
    let numbered = |frame| FrameMatch::new(TraceFormat::Native, frame).numbered(number);
    if let Some(rest) = rest.strip_prefix("pc ") {
        let (image, symbol) = last_parentheses(rest).unwrap_or((rest, ""));
        let symbol = if symbol.starts_with("offset ") {
            ""
        } else {
            symbol
        };
        return Some(numbered(symbol_in(
            image,
            symbol.rsplit_once('+').map_or(symbol, |(name, _)| name),
        )));
    }
    // Xcode shows no address for the system's frames.
    let addressed = after_address(rest).or_else(|| rest.strip_prefix("(null) "));
    let call = addressed.map_or(rest, |call| call.trim_start_matches("in "));
    let call = match call.split_once('`') {
        Some((image, call)) if !image.contains(' ') => call,
        _ => call,
    };
    let wrapped = text_at(lines, 1).strip_prefix("at ").and_then(position);
    let length = 1 + usize::from(wrapped.is_some());
    let source = call
        .rsplit_once(' ')
        .and_then(|(call, place)| Some((call, position(place)?)));
    let (call, place) = match source {
        Some((call, place)) => (call.trim_end_matches(" at"), Some(place)),
        None => (call, wrapped),
    };
    // A line such as `#12 fixed this (see above)` refers to an issue and is no frame.
    let function = without_arguments(call);
    let is_prose = function.contains(' ') && !function.contains("::");
    let is_call = !is_prose && (place.is_some() || call.contains("()") || call.contains('='));
    if addressed.is_none() && !is_call {
        return None;
    }
    let frame = match place {
        Some(_) => Ok(frame_at(function, place)),
        None => symbol_in(call, function),
    };
    Some(numbered(frame).spanning(length))
}

/// `by 0x4005: total (cart.c:3)`
pub(super) fn valgrind(text: &str) -> Option<FrameMatch> {
    let rest = text
        .strip_prefix("at ")
        .or_else(|| text.strip_prefix("by "))?;
    let (call, place) = last_parentheses(after_address(rest)?.strip_prefix(": ")?)?;
    let frame = match position(place) {
        Some(place) => Ok(frame_at(without_arguments(call), Some(place))),
        None => symbol_in(place, without_arguments(call)),
    };
    Some(FrameMatch::new(TraceFormat::Native, frame).numbered(u32::from(text.starts_with("by "))))
}

/// `3  Shop  0x0001 Cart.total() + 24 (Cart.swift:3)`
pub(super) fn apple(text: &str) -> Option<FrameMatch> {
    let (number, rest) = leading_number(text)?;
    let (image, rest) = rest
        .strip_prefix([' ', '\t'])?
        .split_at(rest.find("0x")?.checked_sub(1)?);
    let image = image.trim();
    let symbol = after_address(rest)?;
    let address_length = rest.len() - symbol.len();
    if image.is_empty() || image.split_whitespace().count() > 3 || address_length < 8 {
        return None;
    }
    let symbol = symbol.trim_end_matches(" [inlined]");
    let (symbol, place) = match last_parentheses(symbol) {
        Some((symbol, place)) if position(place).is_some() => (symbol, position(place)),
        _ => (symbol, None),
    };
    let symbol = match symbol.rsplit_once(" + ") {
        Some((symbol, offset)) if is_number(offset) => symbol,
        _ => symbol,
    };
    // Older Swift gives each closure's own signature: `closure #1 () -> () in Cart.total()`.
    let symbol = symbol.rsplit(") in ").next()?;
    let place = place.filter(|place| !place.path.contains("<compiler-generated>"));
    let frame = match place {
        Some(_) => Ok(frame_at(without_arguments(symbol), place)),
        None if symbol == image => symbol_in(image, ""),
        None => symbol_in(image, without_arguments(symbol)),
    };
    Some(FrameMatch::new(TraceFormat::Native, frame).numbered(number))
}

fn frame_at(function: &str, place: Option<Position>) -> Frame {
    match place {
        Some(place) => Frame::new(place.path, function, Some(place.line)),
        None => Frame::new("", function, None),
    }
}

/// A frame without source, in the binary that `image` names.
fn symbol_in(image: &str, symbol: &str) -> Result<Frame, Obscured> {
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
fn without_arguments(call: &str) -> &str {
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
