//! The JVM and .NET, which both print `at qualified.name(…)`.

use super::format::{FrameMatch, TraceFormat};
use super::line::{leading_number, position};
use super::{Frame, Obscured};

pub(super) fn frame(text: &str) -> Option<FrameMatch> {
    let (name, rest) = after_at(text)?.split_once('(')?;
    let (inside, rest) = rest.split_once(')')?;
    let name = name.trim_end();
    if !name.contains('.') || name.replace(", ", ",").contains(' ') {
        return None;
    }
    let frame = match jvm_source(inside) {
        Some((file, line)) => jvm(name, file, line),
        None => Ok(dotnet(name, rest)),
    };
    Some(FrameMatch::new(TraceFormat::Managed, frame))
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

/// The file, which is empty where it was stripped, and the line.
fn jvm_source(inside: &str) -> Option<(&str, Option<u32>)> {
    let (file, line) = match inside.rsplit_once(':') {
        Some((file, line)) => (file, Some(line.parse().ok()?)),
        None => (inside, None),
    };
    let is_file = [".java", ".kt", ".kts", ".scala", ".groovy", ".clj"]
        .iter()
        .any(|extension| file.ends_with(extension));
    if is_file {
        return Some((file, line));
    }
    let is_stripped = matches!(file, "Native Method" | "Unknown Source" | "SourceFile");
    (is_stripped || line.is_some()).then_some(("", line))
}

fn jvm(name: &str, file: &str, line: Option<u32>) -> Result<Frame, Obscured> {
    // A class loader and a module may come first, and a lambda's address in the middle.
    let name = name
        .split("/0x")
        .next()
        .and_then(|name| name.rsplit('/').next())
        .unwrap_or(name);
    let mut segments = name.rsplit('.');
    let method = segments.next().unwrap_or_default();
    let class = segments.next().and_then(|class| class.split('$').next());
    let is_renamed = |class: &str| match class.len() {
        1 | 2 => true,
        3 => class.starts_with(|c: char| c.is_ascii_lowercase()),
        _ => method.len() == 1,
    };
    if file.is_empty() && class.is_some_and(is_renamed) {
        return Err(Obscured::Obfuscated);
    }
    Ok(Frame::new(file, name, line))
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
