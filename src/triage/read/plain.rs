//! Stack traces of any language, in a file that has no other structure.

use super::crash::{self, CrashFrame, Crashes};
use super::mappings::Mappings;
use super::{header, jvm, threads, wrapper};
use crate::report::trace::{self, Trace};
use crate::triage::item::Crash;

/// How far above a trace its version, process and time are looked for.
const HEADER_LINES: usize = 20;

pub(super) fn find(text: &str, mapping: Option<&Mappings>) -> Crashes {
    let lines: Vec<_> = text.lines().collect();
    // Each reader blanks the lines that it has used.
    let mut rest = lines.clone();
    let mut found = wrapper::find(&lines, mapping);
    found
        .iter()
        .for_each(|(used, _)| rest[used.clone()].fill(""));

    let chains = jvm::find(&rest);
    let has_exception = !found.is_empty() || chains.iter().any(jvm::Chain::has_exception);
    let is_dump = chains.iter().any(|chain| chain.thread.is_some());
    if is_dump && !has_exception {
        return threads::read(&lines, chains, mapping);
    }
    let mut previous_end = 0;
    for chain in chains {
        // The threads that are listed beside an exception did not crash.
        if chain.has_exception() || !has_exception {
            let package = above(&lines, previous_end, chain.lines.start)
                .iter()
                .rev()
                .find_map(|line| header::package(line));
            found.push((
                chain.lines.clone(),
                jvm::crash(&chain.thrown, package, mapping),
            ));
        }
        previous_end = chain.lines.end;
        rest[chain.lines].fill("");
    }

    // Nor did their native frames.
    let rest = if is_dump {
        String::new()
    } else {
        rest.join("\n")
    };
    let restored = mapping.map(|mapping| mapping.scripts.restore(&rest));
    let mut end = 0;
    for trace in trace::find(restored.as_deref().unwrap_or(&rest)) {
        let start = trace.frame_lines.first().copied().unwrap_or(end);
        end = trace.frame_lines.last().map_or(end, |last| last + 1);
        found.push((start..end, from_trace(&trace)));
    }

    found.sort_by_key(|(used, _)| used.start);
    previous_end = 0;
    let described = found.into_iter().map(|(used, crash)| {
        let item = header::describe(crash::item(crash), above(&lines, previous_end, used.start));
        previous_end = used.end;
        (used.start + 1, Ok(item))
    });
    described.collect()
}

fn from_trace(trace: &Trace) -> Crash {
    let calls = trace.frames.iter().filter_map(CrashFrame::from_frame);
    let (exception, message) = trace
        .errors
        .first()
        .map_or(("unknown", ""), |error| (&error.kind, &error.message));
    let mut crash = crash::new(exception, message, calls.collect());
    crash.is_obscured |= trace.obscured.is_some();
    crash
}

/// The lines above the trace at `start`. Those before `previous_end` belong to an earlier trace.
fn above<'a>(lines: &'a [&'a str], previous_end: usize, start: usize) -> &'a [&'a str] {
    lines
        .get(previous_end.max(start.saturating_sub(HEADER_LINES))..start)
        .unwrap_or_default()
}
