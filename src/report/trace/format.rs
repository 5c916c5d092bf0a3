//! The formats of traces, and what the reader of each one returns.

use super::{Frame, Obscured, Thrown};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TraceFormat {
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

/// A frame that a reader has recognised, with what is needed to place it in a stack.
pub(super) struct FrameMatch {
    pub format: TraceFormat,
    pub frame: Result<Frame, Obscured>,
    /// How many lines of the text it takes up.
    pub lines: usize,
    /// Some formats print the error on the same line as its innermost frame.
    pub thrown: Option<Thrown>,
    pub is_outermost_first: bool,
    /// Whether the format numbers its frames, and this is the first.
    pub restarts: bool,
}

impl FrameMatch {
    pub fn new(format: TraceFormat, frame: Result<Frame, Obscured>) -> Self {
        Self {
            format,
            frame,
            lines: 1,
            thrown: None,
            is_outermost_first: matches!(format, TraceFormat::Python | TraceFormat::Pytest),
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
