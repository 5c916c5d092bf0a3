//! V8, Firefox and Safari.

use super::format::{FrameMatch, TraceFormat};
use super::line::{Position, last_parentheses, position};
use super::{Frame, Obscured};

/// No one writes lines this long, so such a column means minified code.
const MINIFIED_COLUMN: u32 = 400;
/// A smaller column is enough where the frame is on line 1 and has a one-letter name.
const NARROW_COLUMN: u32 = 80;

/// `at Cart.total (cart.js:3:7)` or `at cart.js:3:7`
pub(super) fn v8(text: &str) -> Option<FrameMatch> {
    // Node opens the error's own properties on the last frame's line.
    let call = text.strip_prefix("at ")?.trim_end_matches([' ', '{', ',']);
    let call = call.strip_prefix("async ").unwrap_or(call);
    let (function, place) = last_parentheses(call).unwrap_or(("", call));
    if matches!(place, "<anonymous>" | "native") || place.starts_with("index ") {
        return Some(FrameMatch::new(
            TraceFormat::JavaScript,
            Ok(Frame::default()),
        ));
    }
    let place = position(place)?;
    let is_script = place.column.is_some() || place.path.ends_with(".js");
    let is_prose = function.is_empty() && place.path.contains(' ') && !place.path.contains('\\');
    (is_script && !is_prose)
        .then(|| frame_match(function.split(" [as ").next().unwrap_or(""), &place))
}

/// `total@cart.js:3:7`, or `total @ cart.js:3` as Chrome's console copies it.
pub(super) fn firefox(text: &str) -> Option<FrameMatch> {
    let (function, place) = text.split_once('@')?;
    let function = function.rsplit('*').next()?.trim_end();
    let place = position(place.trim_start())?;
    let is_name = !function.contains(' ') || function.ends_with(" code");
    let is_script = [".js", ".mjs", ".ts", ".vue"]
        .iter()
        .any(|end| place.path.contains(end))
        || (place.path.contains("://") && place.column.is_some());
    (is_name && is_script && !place.path.contains(' ')).then(|| frame_match(function, &place))
}

fn frame_match(function: &str, place: &Position) -> FrameMatch {
    let has_one_letter_name = function.split(['.', ' ']).any(|name| name.len() == 1);
    let is_minified = place.path.contains(".min.")
        || (has_one_letter_name
            && place.line == 1
            && place.column.is_none_or(|column| column > NARROW_COLUMN))
        || place.column.is_some_and(|column| column >= MINIFIED_COLUMN);
    let frame = if is_minified {
        Err(Obscured::Obfuscated)
    } else {
        Ok(Frame::new(place.path, function, Some(place.line)))
    };
    FrameMatch::new(TraceFormat::JavaScript, frame)
}
