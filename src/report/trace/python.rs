//! Python's tracebacks, and the forms that IPython and pytest give them.

use super::format::{FrameMatch, TraceFormat};
use super::line::{CleanLine, is_number, leading_number, position, text_at};
use super::{Frame, Thrown, thrown};

/// pytest lists each function down to the failing line.
pub(super) const MAX_LISTING_LINES: usize = 150;

/// `File "cart.py", line 3, in total`
pub(super) fn traceback(lines: &[CleanLine]) -> Option<FrameMatch> {
    let (path, rest) = lines[0]
        .text
        .strip_prefix("File \"")?
        .split_once("\", line ")?;
    let (line, rest) = leading_number(rest)?;
    let function = rest.split_once("in ").map_or("", |(_, name)| name);
    let function = function.split(' ').next()?;
    let found = FrameMatch::new(
        TraceFormat::Python,
        Ok(Frame::new(path, function, Some(line))),
    );
    Some(FrameMatch {
        // Only the fault handler leaves the comma out, and it prints the latest call first.
        is_outermost_first: !rest.starts_with(" in "),
        ..found.spanning(1 + echoed(lines))
    })
}

/// The number of source lines below the frame that `lines` starts with.
fn echoed(lines: &[CleanLine]) -> usize {
    let is_source = |line: &CleanLine| !line.text.is_empty() && !line.text.starts_with("File \"");
    let indented = lines[1..]
        .iter()
        .take_while(|line| is_source(line) && line.indent > lines[0].indent)
        .count();
    // Outside a code block, pasting loses the indentation.
    let is_flattened = || {
        let after = text_at(lines, 2);
        lines
            .get(1)
            .is_some_and(|line| is_source(line) && raised(line.text).is_none())
            && (after.starts_with("File \"") || raised(after).is_some())
    };
    if indented == 0 && is_flattened() {
        1
    } else {
        indented
    }
}

/// `cart.py in total(self)` or `File cart.py:3, in Cart.total(self)`, above numbered source.
pub(super) fn ipython(lines: &[CleanLine]) -> Option<FrameMatch> {
    let text = lines[0].text;
    let mut frame = if text.starts_with("Cell In") || text.starts_with("Input In [") {
        Frame::default()
    } else {
        let (place, call) = text.split_once(" in ")?;
        let function = call.split('(').next().filter(|name| !name.contains(' '))?;
        match place.strip_prefix("File ") {
            Some(place) => {
                let place = position(place.strip_suffix(',')?)?;
                Frame::new(place.path, function, Some(place.line))
            }
            None if place.starts_with("<ipython-input") => Frame::default(),
            None => {
                let path = place
                    .strip_suffix(".pyc")
                    .map(|stem| format!("{stem}.py"))
                    .unwrap_or_else(|| place.to_owned());
                let is_call = call.ends_with(')') || function == "<module>";
                (is_call && (path.ends_with(".py") || path.ends_with(".pyx")))
                    .then(|| Frame::new(&path, function, None))?
            }
        }
    };
    let mut length = 1;
    for (index, line) in lines.iter().enumerate().skip(1) {
        let source = line.text.trim_start_matches(['-', '>', ' ']);
        let number = source.split(' ').next().filter(|word| is_number(word));
        if number.is_none() && source != "(...)" && !line.text.is_empty() {
            break;
        }
        if line.text.starts_with('-') && frame.path.is_some() {
            frame.line = frame.line.or_else(|| number?.parse().ok());
        }
        if !line.text.is_empty() {
            length = index + 1;
        }
    }
    Some(FrameMatch::new(TraceFormat::Python, Ok(frame)).spanning(length))
}

/// `cart.py:3: in total` above its source, or `cart.py:3: KeyError` below a listing.
pub(super) fn pytest(above: &[CleanLine], lines: &[CleanLine]) -> Option<FrameMatch> {
    let text = lines[0].text;
    let (stem, rest) = text
        .split_once(".py:")
        .filter(|(stem, _)| !stem.contains(' '))?;
    let (line, rest) = leading_number(rest)?;
    let rest = rest.strip_prefix(':')?.trim_start();
    let (function, length) = match rest.strip_prefix("in ") {
        Some(function) => (function, 1 + echoed(lines)),
        None if rest.is_empty() || thrown::is_type_name(rest) => (listed_function(above), 1),
        None => return None,
    };
    let frame = Frame::new(&format!("{stem}.py"), function, Some(line));
    Some(FrameMatch::new(TraceFormat::Pytest, Ok(frame)).spanning(length))
}

fn listed_function<'a>(above: &[CleanLine<'a>]) -> &'a str {
    let listing = above
        .iter()
        .rev()
        .take(MAX_LISTING_LINES)
        .take_while(|line| !line.text.starts_with("_ _ _") && !line.text.starts_with("___"));
    let names = listing.filter_map(|line| {
        let definition = line.text.trim_start_matches("async ");
        definition.strip_prefix("def ")?.split('(').next()
    });
    names.last().unwrap_or_default()
}

pub(super) fn pytest_error(lines: &[CleanLine]) -> Option<Thrown> {
    let marked = lines
        .iter()
        .find_map(|line| line.text.strip_prefix("E  "))?;
    let marked = marked.trim_start();
    raised(marked).or_else(|| Some(Thrown::new("AssertionError", marked)))
}

/// The error that closes a traceback.
pub(super) fn error(below: &[CleanLine]) -> Option<Thrown> {
    raised(below.iter().find(|line| !line.text.is_empty())?.text)
}

/// Any class can be raised, whatever its name ends in.
fn raised(text: &str) -> Option<Thrown> {
    let (kind, message) = text
        .split_once(": ")
        .unwrap_or((text.trim_end_matches(':'), ""));
    thrown::is_type_name(kind).then(|| Thrown::new(kind, message))
}
