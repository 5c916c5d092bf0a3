//! Ruby, PHP and Dart.

use super::format::{FrameMatch, TraceFormat};
use super::line::{is_number, last_parentheses, leading_number, position};
use super::{Frame, Obscured, Thrown, thrown};

/// `from cart.rb:3:in 'total'`, which on the first line goes on with `: message (Kind)`.
pub(super) fn ruby(text: &str) -> Option<FrameMatch> {
    let (place, rest) = text.split_once(":in ")?;
    // On a terminal, Ruby 2.5 to 2.7 number the frames and print the innermost last.
    let numbered = place
        .split_once(": from ")
        .filter(|(number, _)| is_number(number));
    let place = numbered.map_or(place.trim_start_matches("from "), |(_, place)| place);
    // Rails tags each line with its request.
    let untagged = place
        .strip_prefix('[')
        .and_then(|place| place.rsplit_once("] "));
    let place = position(untagged.map_or(place, |(_, place)| place.trim_start()))?;
    let rest = rest.strip_prefix(['`', '\'']).unwrap_or(rest);
    let (function, rest) = rest.split_once('\'')?;
    let thrown = rest.strip_prefix(": ").map(|error| {
        let (message, kind) = last_parentheses(error).unwrap_or((error, "Error"));
        Thrown::new(kind, message)
    });
    let frame = Frame::new(place.path, function, Some(place.line));
    Some(FrameMatch {
        is_outermost_first: numbered.is_some(),
        ..FrameMatch::new(TraceFormat::Ruby, Ok(frame)).throwing(thrown)
    })
}

/// `#0 Cart.php(3): Cart->total()`, below `Kind: message in Cart.php:9`.
pub(super) fn php(text: &str) -> Option<FrameMatch> {
    let Some((number, rest)) = text.strip_prefix('#').and_then(leading_number) else {
        return php_error(text);
    };
    let rest = rest.trim_start();
    let frame = if rest == "{main}" {
        Frame::default()
    } else if let Some(call) = rest.strip_prefix("[internal function]: ") {
        Frame::new("", call.split('(').next()?, None)
    } else {
        let (place, call) = rest.split_once("): ")?;
        let (path, line) = place.rsplit_once('(')?;
        // A log may hold the trace as JSON does, with each backslash doubled.
        let function = call.split('(').next()?.replace("\\\\", "\\");
        Frame::new(path, &function, Some(line.parse().ok()?))
    };
    Some(FrameMatch::new(TraceFormat::Php, Ok(frame)).numbered(number))
}

fn php_error(text: &str) -> Option<FrameMatch> {
    if !text.contains(".php:") {
        return None;
    }
    let text = text
        .trim_end_matches("Stack trace:")
        .trim_end_matches([')', ' ']);
    let (error, place) = [" in ", " at "].iter().find_map(|word| {
        let (error, place) = text.rsplit_once(word)?;
        Some((
            error,
            position(place).filter(|place| !place.path.contains(' '))?,
        ))
    })?;
    let frame = Frame::new(place.path, "", Some(place.line));
    Some(FrameMatch::new(TraceFormat::Php, Ok(frame)).throwing(Some(thrown::on(error)?)))
}

/// PHP prints each place with the function that it calls. The function that holds the place is on
/// the next line, so every name moves up by one frame.
pub(super) fn pair_php_callers(frames: &mut Vec<Frame>) {
    if frames.first().is_some_and(|frame| frame.function.is_some()) {
        frames.insert(0, Frame::default());
    }
    let mut caller = None;
    for frame in frames.iter_mut().rev() {
        std::mem::swap(&mut frame.function, &mut caller);
    }
}

/// `#0 Cart.total (package:shop/cart.dart:3:7)` or `package:shop/cart.dart 3:7  Cart.total`
pub(super) fn dart(text: &str) -> Option<FrameMatch> {
    let Some((number, rest)) = text.strip_prefix('#').and_then(leading_number) else {
        let (path, rest) = text
            .split_once(".dart ")
            .filter(|(path, _)| !path.contains(' '))?;
        let (line, rest) = leading_number(rest.trim_start())?;
        let (_, function) = leading_number(rest.strip_prefix(':')?)?;
        let frame = Frame::new(&format!("{path}.dart"), function, Some(line));
        return Some(FrameMatch::new(TraceFormat::Dart, Ok(frame)));
    };
    let frame = if rest.trim_start().starts_with("abs ") {
        Err(Obscured::Unsymbolicated)
    } else {
        let (function, place) =
            last_parentheses(rest).filter(|(_, place)| place.contains(".dart"))?;
        Ok(match position(place) {
            Some(place) => Frame::new(place.path, function, Some(place.line)),
            None => Frame::new(place, function, None),
        })
    };
    Some(FrameMatch::new(TraceFormat::Dart, frame).numbered(number))
}
