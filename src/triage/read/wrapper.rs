//! Errors of a second runtime, which the host reports inside an exception of its own. The host's
//! frames are the same for all of them, so the crash is the inner error.

use std::ops::Range;

use super::crash::{self, CrashFrame};
use super::mappings::Mappings;
use super::scripts::ScriptFrame;
use crate::report::trace::{self, JvmFrame};
use crate::triage::item::Crash;

/// What stands before the inner error: React Native on Android and iOS, and .NET on Android.
const MARKS: [&str; 5] = [
    "JavascriptException: ",
    "Unhandled JS Exception: ",
    "jni.CppException: ",
    "NativeScriptException: ",
    "JavaProxyThrowable: ",
];
/// React lists its components between the message and the frames.
const MAX_LINES: usize = 400;

fn inner_error(line: &str) -> Option<&str> {
    let ends = MARKS
        .iter()
        .filter_map(|mark| Some(line.rfind(mark)? + mark.len()));
    Some(&line[ends.max()?..])
}

/// Each with its lines, which take in the host's frames.
pub(super) fn find(lines: &[&str], mapping: Option<&Mappings>) -> Vec<(Range<usize>, Crash)> {
    let mut found = Vec::new();
    let mut next = 0;
    for (start, line) in lines.iter().enumerate() {
        let Some(error) = Some(line)
            .filter(|line| start >= next && line.contains(": "))
            .and_then(|line| inner_error(line))
        else {
            continue;
        };
        let is_host_frame = |line: &&&str| JvmFrame::parse(line.trim()).is_some();
        let below = &lines[start + 1..];
        let inner = below
            .iter()
            .take(MAX_LINES)
            .take_while(|line| !is_host_frame(line) && inner_error(line).is_none())
            .count();
        next = start + 1 + inner + below[inner..].iter().take_while(is_host_frame).count();
        found.push((start..next, inner_crash(error, &below[..inner], mapping)));
    }
    found
}

/// For a format that has told one crash from the next already.
pub(super) fn first(lines: &[&str], mapping: Option<&Mappings>) -> Option<Crash> {
    find(lines, mapping)
        .into_iter()
        .next()
        .map(|(_, crash)| crash)
}

fn inner_crash(error: &str, below: &[&str], mapping: Option<&Mappings>) -> Crash {
    let error = [", js engine:", ", stack:"]
        .iter()
        .fold(error, |error, end| error.split(end).next().unwrap_or(error));
    let (kind, message) = error
        .split_once(": ")
        .filter(|(kind, _)| !kind.contains(' '))
        .unwrap_or(("Error", error));
    let stack = below
        .iter()
        .rposition(|line| line.trim_end().ends_with("stack:"))
        .map_or(below, |at| &below[at + 1..]);
    let scripts = mapping.map(|mapping| &mapping.scripts);
    let mut calls: Vec<_> = stack
        .iter()
        .filter_map(|line| ScriptFrame::parse(line))
        .map(|frame| frame.to_crash_frame(scripts))
        .collect();
    if calls.is_empty() {
        let traces = trace::find(&stack.join("\n"));
        calls.extend(
            traces
                .iter()
                .take(1)
                .flat_map(|trace| &trace.frames)
                .filter_map(CrashFrame::from_frame),
        );
    }
    let mut crash = crash::new(kind, message, calls);
    if crash.frames.is_empty() {
        crash.detail = Some(crash::without_numbers(&crash.message));
    }
    crash
}
