//! The stack traces in a report, as people paste them.
//!
//! Each format has a reader that recognises one frame. Neighbouring frames make a stack, and
//! stacks that a line such as `Caused by:` ties together make a trace. The readers use no regular
//! expressions, because compiling one for each format would cost more than reading the report.

mod format;
mod frame;
mod javascript;
mod line;
mod managed;
mod native;
mod python;
mod scripting;
mod stack;
#[cfg(test)]
mod tests;
mod thrown;

pub use self::frame::{Frame, Obscured};
use self::line::CleanLine;
use self::stack::{Relation, Stack};
pub use self::thrown::Thrown;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Innermost first, and in a chain of causes the root cause's first.
    pub frames: Vec<Frame>,
    /// The root cause first.
    pub errors: Vec<Thrown>,
    /// Indexes into the text's lines, of frames and of the source that they echo. A line that
    /// also holds an error's message is not among them.
    pub frame_lines: Vec<usize>,
    pub obscured: Option<Obscured>,
}

pub fn find(text: &str) -> Vec<Trace> {
    let lines: Vec<_> = text.lines().map(CleanLine::new).collect();
    let mut chains: Vec<Vec<Stack>> = Vec::new();
    for stack in stack::find(&lines) {
        match chains.last_mut() {
            Some(chain) if stack.relation != Relation::Unrelated => chain.push(stack),
            _ => chains.push(vec![stack]),
        }
    }
    chains.into_iter().map(join).collect()
}

fn join(chain: Vec<Stack>) -> Trace {
    let mut ordered: Vec<_> = (0_isize..).zip(chain).collect();
    ordered.sort_by_key(|(position, stack)| match stack.relation {
        Relation::Crashed => (0, *position),
        Relation::Cause => (1, -position),
        Relation::Secondary | Relation::Unrelated => (2, *position),
    });
    let mut trace = Trace::default();
    let mut hidden = Vec::new();
    for (_, stack) in ordered {
        trace.frames.extend(stack.frames);
        trace.errors.extend(stack.errors);
        trace.frame_lines.extend(stack.frame_lines);
        hidden.extend(stack.hidden);
    }
    trace.errors.dedup();
    trace.frame_lines.sort_unstable();
    // One stripped library among many readable frames does not make a trace unreadable.
    let readable = trace
        .frames
        .iter()
        .filter(|frame| frame.is_readable_app_code());
    if hidden.len() * 2 > readable.count() {
        trace.obscured = hidden.first().copied();
    }
    trace
}
