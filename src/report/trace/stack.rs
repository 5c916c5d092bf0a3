//! Gathers frames into stacks, and tells how each stack relates to the one before it.

use super::format::{FrameMatch, TraceFormat};
use super::line::CleanLine;
use super::{Frame, Obscured, Thrown, javascript, managed, native, python, scripting, thrown};

/// How far above a stack its error may stand, since messages run over several lines.
const MAX_HEADING_LINES: usize = 20;
/// How many other lines, such as `... 12 more` or wrapped arguments, may stand within a stack.
const MAX_INTERRUPTION: usize = 4;

/// How a stack relates to the one before it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Unrelated,
    Cause,
    /// An error raised in consequence, or another thread.
    Secondary,
    /// The thread that crashed.
    Crashed,
}

pub(super) struct Stack {
    pub relation: Relation,
    pub frames: Vec<Frame>,
    pub hidden: Vec<Obscured>,
    pub errors: Vec<Thrown>,
    pub frame_lines: Vec<usize>,
    format: TraceFormat,
    is_outermost_first: bool,
    is_uncaught_exception: bool,
    /// The index of the line after the last frame.
    end: usize,
}

pub(super) fn find(lines: &[CleanLine]) -> Vec<Stack> {
    let mut stacks: Vec<Stack> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let gap = &lines[stacks.last().map_or(0, |stack| stack.end)..at];
        let Some(found) = read(gap, &lines[at..]) else {
            at += 1;
            continue;
        };
        let relation = stacks.last().map_or(Some(Relation::Unrelated), |last| {
            last.relation_to(gap, &found)
        });
        if let Some(relation) = relation {
            if let Some(last) = stacks.last_mut() {
                last.finish(gap);
            }
            stacks.push(Stack::start(relation, gap, &found));
        }
        if let Some(stack) = stacks.last_mut() {
            at = stack.push(at, gap, found);
        }
    }
    if let Some(last) = stacks.last_mut() {
        last.finish(&lines[last.end..]);
    }
    stacks
}

/// `gap` holds the lines since the last frame. Stricter formats are tried first.
fn read(gap: &[CleanLine], lines: &[CleanLine]) -> Option<FrameMatch> {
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
        .or_else(|| managed::unity(text))
        .or_else(|| javascript::v8(text))
        .or_else(|| managed::frame(text))
        .or_else(|| javascript::firefox(text))
}

impl Stack {
    fn start(relation: Relation, gap: &[CleanLine], first: &FrameMatch) -> Self {
        let errors = match first.format {
            TraceFormat::Python | TraceFormat::Pytest => Vec::new(),
            _ if first.thrown.is_some() => Vec::new(),
            // A crash report lists the process and the machine between its error and its threads.
            TraceFormat::Native => thrown::above(last(gap, 3 * MAX_HEADING_LINES)),
            _ => thrown::above(last(gap, MAX_HEADING_LINES)),
        };
        Self {
            relation,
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

    /// Returns the index of the line after the frame.
    fn push(&mut self, at: usize, gap: &[CleanLine], found: FrameMatch) -> usize {
        self.end = at + found.lines;
        match found.frame {
            Ok(frame) => self.frames.push(frame),
            Err(obscured) => self.hidden.push(obscured),
        }
        if self.format == TraceFormat::Pytest {
            self.errors.extend(python::pytest_error(gap));
        }
        match found.thrown {
            Some(thrown) => self.errors.push(thrown),
            None => self.frame_lines.extend(at..self.end),
        }
        self.end
    }

    fn finish(&mut self, below: &[CleanLine]) {
        let below = &below[..below.len().min(MAX_INTERRUPTION)];
        match self.format {
            TraceFormat::Python => self.errors.extend(python::error(below)),
            TraceFormat::Pytest => self.errors.extend(python::pytest_error(below)),
            TraceFormat::Php => scripting::pair_php_callers(&mut self.frames),
            TraceFormat::Rust => native::drop_repeated_panic_site(&mut self.frames),
            _ => {}
        }
        if self.is_outermost_first {
            self.frames.reverse();
        }
    }

    /// How the stack that `next` starts relates to this one, or `None` if `next` continues this one.
    fn relation_to(&self, gap: &[CleanLine], next: &FrameMatch) -> Option<Relation> {
        if next.format != self.format {
            return Some(Relation::Unrelated);
        }
        let reach = match self.format {
            TraceFormat::Pytest => python::MAX_LISTING_LINES,
            _ => MAX_HEADING_LINES,
        };
        if gap.len() > reach {
            return Some(Relation::Unrelated);
        }
        match gap.iter().rev().find_map(|line| announced(line.text)) {
            // After an uncaught exception, the thread that crashed shows only the abort.
            Some(Relation::Crashed) if self.is_uncaught_exception => {
                return Some(Relation::Secondary);
            }
            Some(relation) => return Some(relation),
            None => {}
        }
        if next.thrown.is_some() && !self.is_outermost_first {
            return Some(match self.format {
                TraceFormat::Ruby if gap.is_empty() => Relation::Cause,
                // Laravel closes its JSON after each error.
                TraceFormat::Php if gap.len() <= 1 && gap.iter().all(|line| line.text != "\"}") => {
                    Relation::Secondary
                }
                _ => Relation::Unrelated,
            });
        }
        let has_only_a_heading = self.frame_lines.is_empty();
        let is_broken = match self.format {
            TraceFormat::Pytest => gap.iter().any(|line| line.text.starts_with("___")),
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
        is_broken.then_some(Relation::Unrelated)
    }
}

/// The relation that a line such as `Caused by:` announces for the stack below it.
fn announced(text: &str) -> Option<Relation> {
    let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    // In a group of exceptions, the first member is the cause, and the others stand beside it.
    if starts(&["Caused by", "[cause]", "[errors]", "+-+---"]) {
        Some(Relation::Cause)
    } else if starts(&["Crashed:", "#0. Crashed:"])
        || (text.starts_with("Thread ") && text.contains(" Crashed"))
    {
        Some(Relation::Crashed)
    } else if text.contains(" by thread T")
        || starts(&[
            "During handling of the above",
            "The above exception was",
            "Suppressed: ",
            "+---------------- ",
            "goroutine ",
            "Thread ",
        ])
    {
        Some(Relation::Secondary)
    } else {
        None
    }
}

fn last<'a, 'text>(lines: &'a [CleanLine<'text>], count: usize) -> &'a [CleanLine<'text>] {
    &lines[lines.len().saturating_sub(count)..]
}
