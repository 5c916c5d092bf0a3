//! What is worth keeping of an attached log.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;

use super::trace;
use crate::util::{text, tokens};

/// A log up to this size is kept whole, and a longer one is reduced to it.
const KEPT_TOKENS: usize = 2_000;
const MAX_LINE_CHARS: usize = 300;
const LAST_LINES: usize = 10;
const OVERLAP_BYTES: usize = 32 << 10;
const MAX_FRAME_LINES: usize = 60;
/// This many lines are kept around each frame, because the error and its causes stand there.
const TRACE_MARGIN: usize = 2;

/// Shortens a long log. Traces are kept before other errors, and later ones before earlier ones,
/// because people attach a log for what happened at its end.
pub fn reduce(log: &str) -> String {
    if tokens::estimate(log) <= KEPT_TOKENS {
        return log.into();
    }
    let lines = log.lines().count();
    format!(
        "[Reduced from {lines} lines to its traces and errors]\n{}",
        gist(log)
    )
}

/// Does the same to a log that is too long to hold, a block at a time.
pub struct Sieve {
    decoder: encoding_rs::Decoder,
    kept: String,
    /// The end of the last block, since a trace may go on in the next.
    rest: String,
}

impl Default for Sieve {
    fn default() -> Self {
        Self {
            decoder: encoding_rs::UTF_8.new_decoder(),
            kept: String::new(),
            rest: String::new(),
        }
    }
}

impl Sieve {
    pub fn take(mut self, block: &[u8]) -> Self {
        let mut log = std::mem::take(&mut self.rest);
        log.reserve(
            self.decoder
                .max_utf8_buffer_length(block.len())
                .unwrap_or_default(),
        );
        let _ = self.decoder.decode_to_string(block, &mut log, false);
        let rest = &log[log.ceil_char_boundary(log.len().saturating_sub(OVERLAP_BYTES))..];
        self.rest = rest
            .split_once('\n')
            .map_or(rest, |(_, lines)| lines)
            .into();
        self.kept += &gist(&text::plain(&log));
        self
    }

    /// It has a few kilobytes for each block, and so is yet to be reduced.
    pub fn finish(self) -> String {
        self.kept + &self.rest
    }
}

fn gist(log: &str) -> String {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i-u)error|exception|fatal|panic|fail|abort|segfault|signal \d|(?-i) [EF][ /]",
        )
        .expect("tested")
    });
    let lines: Vec<_> = log
        .lines()
        .map(|line| text::clip(line, MAX_LINE_CHARS))
        .collect();
    let traces = trace::find(log).into_iter().rev().map(|trace| {
        let frames = &trace.frame_lines;
        let ends = frames
            .iter()
            .take(MAX_FRAME_LINES / 2)
            .chain(frames.iter().rev().take(MAX_FRAME_LINES / 2));
        ends.flat_map(|&line| {
            line.saturating_sub(TRACE_MARGIN)..lines.len().min(line + TRACE_MARGIN + 1)
        })
        .collect()
    });
    let errors = (0..lines.len())
        .rev()
        .filter(|&line| ERROR.is_match(lines[line].as_bytes()));
    let mut kept = vec![false; lines.len()];
    kept[lines.len().saturating_sub(LAST_LINES)..].fill(true);
    let mut seen = HashSet::default();
    let mut spent = 0;
    for excerpt in traces.chain(errors.map(|line| vec![line])) {
        // A repeated crash differs only in its times and addresses, so only letters are compared.
        let inner = excerpt
            .get(TRACE_MARGIN..excerpt.len().saturating_sub(TRACE_MARGIN))
            .unwrap_or(&excerpt);
        let letters: String = inner
            .iter()
            .flat_map(|&line| lines[line].matches(char::is_alphabetic))
            .collect();
        if spent > KEPT_TOKENS {
            break;
        } else if seen.insert(letters) {
            for line in excerpt {
                spent += if std::mem::replace(&mut kept[line], true) {
                    0
                } else {
                    tokens::estimate(&lines[line])
                };
            }
        }
    }
    let mut reduced = String::new();
    for (index, line) in lines.iter().enumerate().filter(|&(index, _)| kept[index]) {
        reduced += if index > 0 && !kept[index - 1] {
            "…\n"
        } else {
            ""
        };
        reduced += &format!("{line}\n");
    }
    reduced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_keeps_each_trace_and_error_once() {
        let noise = "12:00:01 INFO served a request\n".repeat(2_000);
        let crash = "java.lang.IllegalStateException: empty\n\tat shop.Cart.total(Cart.java:12)\n";
        let log = [
            &*noise,
            "12:00:02 ERROR no tax table\n",
            &noise,
            crash,
            &noise,
            crash,
            &noise,
        ]
        .concat();
        let reduced = reduce(&log);
        assert!(
            reduced.contains("no tax table") && reduced.len() < 1_000,
            "{reduced}"
        );
        assert_eq!(trace::find(&reduced).len(), 1);
        assert_eq!(reduce(crash), crash);
    }
}
