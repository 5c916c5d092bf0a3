//! A piece of a report's text, and how prominently it stands there.

/// Where in the report some text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    /// The title, or the maintainer's hint.
    Title,
    /// Inline code.
    Span,
    Prose,
    /// Pasted code, output or a log.
    Block,
}

#[derive(Debug, PartialEq)]
pub struct Passage {
    pub zone: Zone,
    pub text: String,
}
