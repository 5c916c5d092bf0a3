//! Compiled programs: Go, Rust, debuggers, sanitizers and crash reports.

use super::format::{FrameMatch, TraceFormat};
use super::line::{
    CleanLine, Position, after_address, last_parentheses, leading_number, position, text_at,
};
use super::native_frame::{NativeFrame, symbol_in, without_arguments};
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
    if rest.starts_with("pc ") {
        let frame = NativeFrame::from_tombstone(rest).unwrap_or_default();
        // Triage's ids for a bare backtrace are made from these names, so they stay as released:
        // with their parameters, and with `deleted` for a nameless frame in a deleted file.
        let is_deleted = frame.symbol.is_empty() && rest.ends_with("(deleted)");
        let symbol = if is_deleted { "deleted" } else { &frame.symbol };
        return Some(numbered(symbol_in(&frame.image, symbol)));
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

/// A line of an Apple crash report.
pub(super) fn apple(text: &str) -> Option<FrameMatch> {
    let (number, _) = leading_number(text)?;
    let frame = NativeFrame::from_apple(text)?;
    // A report also holds prose such as `2 items cost 0x10`.
    let address = &text[text.find("0x")?..];
    let address_length = address.len() - after_address(address)?.len();
    if frame.image.split_whitespace().count() > 3 || address_length < 8 {
        return None;
    }
    Some(FrameMatch::new(TraceFormat::Native, frame.to_frame()).numbered(number))
}

fn frame_at(function: &str, place: Option<Position>) -> Frame {
    match place {
        Some(place) => Frame::new(place.path, function, Some(place.line)),
        None => Frame::new("", function, None),
    }
}
