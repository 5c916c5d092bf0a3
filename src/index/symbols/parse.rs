//! Parsing within a budget of work and memory. The budget counts steps, not time, so that a file
//! gives the same outline on every machine.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Range, Tree};

use super::language::Grammar;
use super::memory;

/// The lexer is fed this much at a time, so that we notice when it reads the same text again and
/// again, as it does when every line opens a comment that never closes.
const CHUNK_BYTES: usize = 1024;
/// tree-sitter reports progress after every hundred operations.
const STEPS_PER_REPORT: usize = 100;
const STEPS_PER_CHUNK: usize = 20;
const STEPS_PER_BYTE: usize = 8;
const MIN_STEPS: usize = 50_000;
const MAX_STEPS: usize = 3_000_000;
/// Ordinary source runs out of steps first, having asked for about 100 MiB.
const MAX_BYTES: usize = 160 << 20;

/// The work that all parses of one file may do together, on the thread that made the budget.
pub(super) struct ParseBudget {
    steps: Cell<usize>,
    allocated_before: usize,
}

impl ParseBudget {
    pub fn for_text(text: &str) -> Self {
        let steps = text.len().saturating_mul(STEPS_PER_BYTE);
        Self {
            steps: Cell::new(steps.clamp(MIN_STEPS, MAX_STEPS)),
            allocated_before: memory::allocated(),
        }
    }

    fn spend(&self, steps: usize) -> ControlFlow<()> {
        self.steps.set(self.steps.get().saturating_sub(steps));
        let bytes = memory::allocated().wrapping_sub(self.allocated_before);
        if self.steps.get() == 0 || bytes > MAX_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// Parses one part of the text, or all of it. Gives nothing once the budget is spent.
pub(super) fn parse(
    grammar: &Grammar,
    text: &[u8],
    part: Option<Range>,
    budget: &ParseBudget,
) -> Option<Tree> {
    let mut read = |offset: usize, _| {
        let _ = budget.spend(STEPS_PER_CHUNK);
        let rest = text.get(offset..).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let mut on_progress = |_: &ParseState| budget.spend(STEPS_PER_REPORT);
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&(grammar.load)()).ok()?;
        parser.set_included_ranges(part.as_slice()).ok()?;
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        let tree = parser.parse_with_options(&mut read, None, Some(options));
        // An abandoned parse would otherwise hold its memory until this thread parses again.
        parser.reset();
        tree
    })
}

pub(super) fn count_errors(grammar: &Grammar, text: &str) -> Option<usize> {
    let tree = parse(grammar, text.as_bytes(), None, &ParseBudget::for_text(text))?;
    let mut count = 0;
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let before = pending.len();
        pending.extend(
            node.children(&mut node.walk())
                .filter(|child| child.has_error()),
        );
        // A missing token can be hidden, and then only its parent shows the error.
        count += usize::from(node.is_error() || (node.has_error() && pending.len() == before));
    }
    Some(count)
}
