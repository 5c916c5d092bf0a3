//! The stack traces in a report, as people paste them.
//!
//! Each format has a reader that recognises one frame. Neighbouring frames make a stack, and
//! stacks that a line such as `Caused by:` ties together make a trace. The readers use no regular
//! expressions, because compiling one for each format would cost more than reading the report.
//!
//! Triage reads crash logs with the same readers, through `find`, `JvmFrame` and `NativeFrame`.
//! Its group ids are made from their frames, so reading a known format differently changes them.

mod format;
mod frame;
mod javascript;
mod jvm;
mod line;
mod managed;
mod native;
mod native_frame;
mod python;
mod scripting;
mod stack;
#[cfg(test)]
mod tests;
mod thrown;

use serde::{Deserialize, Serialize};

pub use self::frame::{Frame, Obscured};
pub use self::jvm::JvmFrame;
use self::line::CleanLine;
pub use self::native_frame::NativeFrame;
use self::stack::{Relation, Stack};
pub use self::thrown::Thrown;

/// Triage stores traces in its state, so a field that is added later needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// Innermost first, and in a chain of causes the root cause's first.
    pub frames: Vec<Frame>,
    /// The root cause first.
    pub errors: Vec<Thrown>,
    /// Indexes into the text's lines, of frames and of the source that they echo. A line that
    /// also holds an error's message is not among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub frame_lines: Vec<usize>,
    pub obscured: Option<Obscured>,
}

impl Trace {
    /// Leaves out the frames that are obscured or empty, and notes if too few remain.
    pub fn new(errors: Vec<Thrown>, all_frames: Vec<Result<Frame, Obscured>>) -> Self {
        let hidden: Vec<_> = all_frames
            .iter()
            .filter_map(|frame| frame.as_ref().err().copied())
            .collect();
        let mut frames: Vec<_> = all_frames.into_iter().flatten().collect();
        frames.retain(|frame| *frame != Frame::default());
        // One stripped library among many readable frames does not make a trace unreadable.
        let readable = frames.iter().filter(|frame| frame.is_readable_app_code());
        let is_obscured = hidden.len() * 2 > readable.count();
        Self {
            frames,
            errors,
            frame_lines: Vec::new(),
            obscured: hidden.first().copied().filter(|_| is_obscured),
        }
    }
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
    let mut frames = Vec::new();
    let mut errors = Vec::new();
    let mut frame_lines = Vec::new();
    for (_, stack) in ordered {
        frames.extend(stack.frames.into_iter().map(Ok));
        frames.extend(stack.hidden.into_iter().map(Err));
        errors.extend(stack.errors);
        frame_lines.extend(stack.frame_lines);
    }
    errors.dedup();
    frame_lines.sort_unstable();
    Trace {
        frame_lines,
        ..Trace::new(errors, frames)
    }
}
