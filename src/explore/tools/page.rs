//! A tool's answer. All code reaches the explorer through here, so the lines that count as shown
//! are exactly those that fitted.

use crate::explore::Shown;
use crate::util::{text, tokens};

const MAX_LINE_CHARS: usize = 400;

pub struct Page {
    text: String,
    shown: Shown,
    tokens_left: usize,
}

impl Page {
    pub fn new(budget: usize) -> Self {
        Self {
            text: String::new(),
            shown: Shown::default(),
            tokens_left: budget,
        }
    }

    /// Adds a line if there is room, and says whether there was. Once full, a page stays full.
    pub fn line(&mut self, line: &str) -> bool {
        let left = self.tokens_left.checked_sub(tokens::estimate(line) + 1);
        self.tokens_left = left.unwrap_or(0);
        if left.is_some() {
            self.note(line);
        }
        left.is_some()
    }

    /// Adds a short remark even to a full page, such as what was cut.
    pub fn note(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    /// Adds one numbered line. One that is too long is cut, and then does not count as shown.
    pub fn code_line(&mut self, path: &str, number: u32, line: &str) -> bool {
        let line = line.trim_end();
        let clipped = text::clip(line, MAX_LINE_CHARS);
        let is_whole = clipped == line;
        let fits = self.line(&format!(
            "{number}: {clipped}{}",
            if is_whole { "" } else { " [line cut]" }
        ));
        if fits && is_whole {
            self.shown.add(path, number, number);
        }
        fits
    }

    /// Adds the lines `first..=last` of `text`, and returns the first one that did not fit.
    pub fn code(&mut self, path: &str, text: &str, first: u32, last: u32) -> Option<u32> {
        let mut empty_lines = 0;
        for (number, line) in (1..=last).zip(text.lines()).skip(first as usize - 1) {
            empty_lines = if line.trim().is_empty() {
                empty_lines + 1
            } else {
                0
            };
            // An empty line needs no number, and a notebook has hundreds in a row.
            let fits = match empty_lines {
                0 => self.code_line(path, number, line),
                1 | 2 => self.line(""),
                _ => true,
            };
            if !fits {
                return Some(number);
            }
            if empty_lines > 0 {
                self.shown.add(path, number, number);
            }
        }
        None
    }

    pub fn tokens_left(&self) -> usize {
        self.tokens_left
    }

    /// What [`Self::code`] takes for this line.
    pub fn size_of(number: u32, line: &str) -> usize {
        match line.trim_end() {
            "" => 1,
            line => {
                tokens::estimate(&format!("{number}: {}", text::clip(line, MAX_LINE_CHARS))) + 1
            }
        }
    }

    /// For all that is added from now on.
    pub fn limit_to(&mut self, tokens: usize) {
        self.tokens_left = tokens;
    }

    /// Lets the page run over its budget.
    pub fn allow_more(&mut self, tokens: usize) {
        self.tokens_left += tokens;
    }

    /// For a line of a commit or an issue, which is no code to quote.
    pub fn mark_shown(&mut self, path: &str, line: u32) {
        self.shown.add(path, line, line);
    }

    pub fn finish(mut self) -> (String, Shown) {
        self.text.truncate(self.text.trim_end().len());
        (self.text, self.shown)
    }
}
