//! Gathers frames into stacks, and tells how each stack relates to the one before it.

use super::line::Line;
use super::{Frame, Obscured, Thrown, javascript, managed, native, python, scripting, thrown};

/// How far above a stack its error may stand, since messages run over several lines.
const MAX_HEADING_LINES: usize = 20;
/// Lines such as `... 12 more` and wrapped arguments interrupt a stack.
const MAX_INTERRUPTION: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Python,
    Pytest,
    /// The JVM and .NET.
    Managed,
    JavaScript,
    Go,
    Rust,
    Ruby,
    Php,
    Dart,
    /// Debuggers, sanitizers and crash reports.
    Native,
}

/// What a reader makes of the lines at one place.
pub(super) struct Entry {
    pub format: Format,
    pub frame: Result<Frame, Obscured>,
    pub lines: usize,
    /// Of a line that is both an error and its innermost frame.
    pub thrown: Option<Thrown>,
    pub is_outermost_first: bool,
    /// Whether the format numbers its frames, and this is the first.
    pub restarts: bool,
}

impl Entry {
    pub fn new(format: Format, frame: Result<Frame, Obscured>) -> Self {
        Self {
            format,
            frame,
            lines: 1,
            thrown: None,
            is_outermost_first: matches!(format, Format::Python | Format::Pytest),
            restarts: false,
        }
    }

    pub fn spanning(self, lines: usize) -> Self {
        Self { lines, ..self }
    }

    pub fn throwing(self, thrown: Option<Thrown>) -> Self {
        Self { thrown, ..self }
    }

    pub fn numbered(self, number: u32) -> Self {
        let restarts = number == 0;
        Self { restarts, ..self }
    }
}

/// What a stack is to the one before it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    Unrelated,
    Cause,
    /// An error raised in consequence, or another thread.
    Sequel,
    /// The thread that crashed.
    Crashed,
}

pub(super) struct Stack {
    pub link: Link,
    pub frames: Vec<Frame>,
    pub hidden: Vec<Obscured>,
    pub errors: Vec<Thrown>,
    pub frame_lines: Vec<usize>,
    format: Format,
    is_outermost_first: bool,
    is_uncaught_exception: bool,
    /// The index of the line after the last frame.
    end: usize,
}

pub(super) fn find(lines: &[Line]) -> Vec<Stack> {
    let mut stacks: Vec<Stack> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let gap = &lines[stacks.last().map_or(0, |stack| stack.end)..at];
        let Some(entry) = read(gap, &lines[at..]) else {
            at += 1;
            continue;
        };
        let link = stacks
            .last()
            .map_or(Some(Link::Unrelated), |last| last.link_to(gap, &entry));
        if let Some(link) = link {
            if let Some(last) = stacks.last_mut() {
                last.finish(gap);
            }
            stacks.push(Stack::start(link, gap, &entry));
        }
        if let Some(stack) = stacks.last_mut() {
            at = stack.push(at, gap, entry);
        }
    }
    if let Some(last) = stacks.last_mut() {
        last.finish(&lines[last.end..]);
    }
    stacks
}

/// `gap` holds the lines since the last frame. Stricter formats are tried first.
fn read(gap: &[Line], lines: &[Line]) -> Option<Entry> {
    let text = lines[0].text;
    python::traceback(lines)
        .or_else(|| python::ipython(lines))
        .or_else(|| python::pytest(gap, lines))
        .or_else(|| scripting::ruby(text))
        .or_else(|| scripting::php(text))
        .or_else(|| scripting::dart(text))
        .or_else(|| native::go(lines))
        .or_else(|| native::rust_panic(lines))
        .or_else(|| native::rust_backtrace(lines))
        .or_else(|| native::debugger(lines))
        .or_else(|| native::valgrind(text))
        .or_else(|| native::apple(text))
        .or_else(|| javascript::v8(text))
        .or_else(|| managed::frame(text))
        .or_else(|| javascript::firefox(text))
}

impl Stack {
    fn start(link: Link, gap: &[Line], first: &Entry) -> Self {
        let errors = match first.format {
            Format::Python | Format::Pytest => Vec::new(),
            _ if first.thrown.is_some() => Vec::new(),
            // A crash report lists the process and the machine between its error and its threads.
            Format::Native => thrown::above(last(gap, 3 * MAX_HEADING_LINES)),
            _ => thrown::above(last(gap, MAX_HEADING_LINES)),
        };
        Self {
            link,
            frames: Vec::new(),
            hidden: Vec::new(),
            errors,
            frame_lines: Vec::new(),
            format: first.format,
            is_outermost_first: first.is_outermost_first,
            is_uncaught_exception: gap
                .last()
                .is_some_and(|line| line.text.starts_with("Last Exception Backtrace")),
            end: 0,
        }
    }

    /// Returns the index of the line after the entry.
    fn push(&mut self, at: usize, gap: &[Line], entry: Entry) -> usize {
        self.end = at + entry.lines;
        match entry.frame {
            Ok(frame) => self.frames.push(frame),
            Err(obscured) => self.hidden.push(obscured),
        }
        if self.format == Format::Pytest {
            self.errors.extend(python::pytest_error(gap));
        }
        match entry.thrown {
            Some(thrown) => self.errors.push(thrown),
            None => self.frame_lines.extend(at..self.end),
        }
        self.end
    }

    fn finish(&mut self, below: &[Line]) {
        let below = &below[..below.len().min(MAX_INTERRUPTION)];
        match self.format {
            Format::Python => self.errors.extend(python::error(below)),
            Format::Pytest => self.errors.extend(python::pytest_error(below)),
            Format::Php => scripting::pair_php_callers(&mut self.frames),
            Format::Rust => native::drop_repeated_panic_site(&mut self.frames),
            _ => {}
        }
        self.frames.retain(|frame| *frame != Frame::default());
        if self.is_outermost_first {
            self.frames.reverse();
        }
    }

    /// `None` where `next` belongs to this very stack.
    fn link_to(&self, gap: &[Line], next: &Entry) -> Option<Link> {
        if next.format != self.format {
            return Some(Link::Unrelated);
        }
        let reach = match self.format {
            Format::Pytest => python::MAX_LISTING_LINES,
            _ => MAX_HEADING_LINES,
        };
        if gap.len() > reach {
            return Some(Link::Unrelated);
        }
        match gap.iter().rev().find_map(|line| announced(line.text)) {
            // After an uncaught exception, the thread that crashed shows only the abort.
            Some(Link::Crashed) if self.is_uncaught_exception => return Some(Link::Sequel),
            Some(link) => return Some(link),
            None => {}
        }
        if next.thrown.is_some() && !self.is_outermost_first {
            return Some(match self.format {
                Format::Ruby if gap.is_empty() => Link::Cause,
                Format::Php if gap.len() <= 1 => Link::Sequel,
                _ => Link::Unrelated,
            });
        }
        let has_only_a_heading = self.frame_lines.is_empty();
        let is_broken = match self.format {
            Format::Pytest => gap.iter().any(|line| line.text.starts_with("___")),
            _ if has_only_a_heading => false,
            _ => {
                let mut filled = gap.iter().filter(|line| !line.text.is_empty());
                next.restarts
                    || filled.clone().count() > MAX_INTERRUPTION
                    || filled.any(|line| {
                        line.text.starts_with("Traceback") || thrown::on(line.text).is_some()
                    })
            }
        };
        is_broken.then_some(Link::Unrelated)
    }
}

fn announced(text: &str) -> Option<Link> {
    let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if starts(&["Caused by", "[cause]"]) {
        Some(Link::Cause)
    } else if starts(&["Crashed:", "#0. Crashed:"])
        || (text.starts_with("Thread ") && text.contains(" Crashed"))
    {
        Some(Link::Crashed)
    } else if text.contains(" by thread T")
        || starts(&[
            "During handling of the above",
            "The above exception was",
            "Suppressed: ",
            "goroutine ",
            "Thread ",
        ])
    {
        Some(Link::Sequel)
    } else {
        None
    }
}

fn last<'a, 'text>(lines: &'a [Line<'text>], count: usize) -> &'a [Line<'text>] {
    &lines[lines.len().saturating_sub(count)..]
}
