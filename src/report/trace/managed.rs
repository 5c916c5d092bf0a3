//! The JVM and .NET, which both print `at qualified.name(…)`.

use super::format::{FrameMatch, TraceFormat};
use super::line::{leading_number, position};
use super::{Frame, JvmFrame};

pub(super) fn frame(text: &str) -> Option<FrameMatch> {
    let (name, rest) = after_at(text)?.split_once('(')?;
    let (inside, rest) = rest.split_once(')')?;
    let name = name.trim_end();
    if !name.contains('.') || name.replace(", ", ",").contains(' ') {
        return None;
    }
    // The method after a lambda's address is generated, so it is not in the source.
    let frame = match JvmFrame::from_call(name.split("/0x").next()?, inside) {
        // .NET has parameters between the parentheses, and never a line number.
        Some((jvm, _)) if jvm.line.is_some() => jvm.to_frame(),
        Some((jvm, true)) if !inside.contains(':') => jvm.to_frame(),
        _ => Ok(dotnet(name, rest)),
    };
    Some(FrameMatch::new(TraceFormat::Managed, frame))
}

/// `Cart.Tip () (at Assets/Cart.cs:31)`. Below a plain log message the name has a colon, and that is no crash.
pub(super) fn unity(text: &str) -> Option<FrameMatch> {
    let (call, place) = text.strip_suffix(')')?.rsplit_once(") (at ")?;
    let name = call.split_once(" (")?.0;
    if !name.contains('.') || name.contains([':', ' ']) {
        return None;
    }
    let frame = match position(place).filter(|place| !place.path.starts_with('<')) {
        Some(place) => Frame::new(place.path, name, Some(place.line)),
        None => Frame::new("", name, None),
    };
    Some(FrameMatch::new(TraceFormat::Managed, Ok(frame)))
}

fn after_at(text: &str) -> Option<&str> {
    // .NET translates the word.
    const WORDS: [&str; 8] = ["at ", "at\t", "bei ", "à ", "en ", "в ", "在 ", "場所 "];
    (WORDS.iter().find_map(|word| text.strip_prefix(word)))
        // Loggers of every kind put their own prefix before the JVM's tab.
        .or_else(|| Some(text.split_once("\tat ")?.1))
        .or_else(|| Some(text.split_once("   at ")?.1))
        // Crash reporters and thread dumps leave the word out.
        .or_else(|| (text.contains(".java:") || text.contains(".kt:")).then_some(text))
}

/// `rest` follows the parameters: ` in Cart.cs:line 3`, or Mono's ` [0x1] in Cart.cs:3`.
fn dotnet(name: &str, rest: &str) -> Frame {
    let place = rest
        .trim_start()
        .rsplit_once("] ")
        .map_or(rest, |(_, place)| place);
    let source = place.trim_start().split_once(' ').and_then(|(_, place)| {
        if let Some(place) = position(place) {
            return Some((place.path, place.line));
        }
        let (path, line) = place.rsplit_once(':')?;
        Some((path, leading_number(line.split_once(' ')?.1)?.0))
    });
    match source {
        Some((path, line)) if !path.starts_with('<') => Frame::new(path, name, Some(line)),
        _ => Frame::new("", name, None),
    }
}
