//! Stack traces of any language, in a file that has no other structure.

use super::crash::{self, CrashFrame, Crashes};
use super::pattern::pattern;
use super::{Mapping, date, jvm};
use crate::report::trace;
use crate::triage::item::Item;

/// How far above a trace its version, process and time are looked for.
const HEADER_LINES: usize = 20;

pub(super) fn find(text: &str, mapping: Option<&Mapping>) -> Crashes {
    let lines: Vec<_> = text.lines().collect();
    let mut rest = lines.clone();
    let mut crashes = Vec::new();
    let mut previous_end = 0;
    let mut ends = Vec::new();
    for chain in jvm::find(&lines) {
        let header = header(&lines, previous_end, chain.lines.start);
        let package = header.iter().rev().find_map(|line| package(line));
        let crash = jvm::crash(&chain.thrown, package, mapping);
        crashes.push((
            chain.lines.start + 1,
            Ok(with_header(crash::item(crash), header)),
        ));
        previous_end = chain.lines.end;
        ends.push(previous_end);
        rest[chain.lines].fill("");
    }
    previous_end = 0;
    for trace in trace::find(&rest.join("\n")) {
        let start = trace.frame_lines.first().copied().unwrap_or(previous_end);
        // What stands above an earlier JVM trace describes that one.
        let earlier = &ends[..ends.partition_point(|&end| end <= start)];
        previous_end = previous_end.max(earlier.last().copied().unwrap_or_default());
        let calls = trace
            .frames
            .iter()
            .filter(|frame| frame.path.is_some() || frame.function.is_some())
            .map(|frame| {
                let [path, function] =
                    [&frame.path, &frame.function].map(|part| part.as_deref().unwrap_or_default());
                CrashFrame::source(path, function, frame.line)
            });
        let (exception, message) = trace
            .errors
            .first()
            .map_or(("unknown", ""), |error| (&error.kind, &error.message));
        let mut crash = crash::new(exception, message, calls.collect());
        crash.is_obscured |= trace.obscured.is_some();
        crashes.push((
            start + 1,
            Ok(with_header(
                crash::item(crash),
                header(&lines, previous_end, start),
            )),
        ));
        previous_end = trace
            .frame_lines
            .last()
            .map_or(previous_end, |last| last + 1);
    }
    crashes.sort_by_key(|(line, _)| *line);
    crashes
}

/// The lines above the trace at `start`. Those before `previous_end` belong to an earlier trace.
fn header<'a>(lines: &'a [&'a str], previous_end: usize, start: usize) -> &'a [&'a str] {
    lines
        .get(previous_end.max(start.saturating_sub(HEADER_LINES))..start)
        .unwrap_or_default()
}

/// Adds the version and the time that the lines above a trace give.
fn with_header(item: Item, header: &[&str]) -> Item {
    let time =
        pattern!(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:]{8}(?:[.,][0-9]+)?(?:Z| ?[+-][0-9:]{4,5})?");
    let bare_version = pattern!(r"^[#\s]*Version: ([0-9][\w.+-]*)");
    let lines = || header.iter().rev();
    Item {
        version: lines().find_map(|line| {
            version(line).or_else(|| Some(bare_version.captures(line)?[1].to_owned()))
        }),
        date: lines().find_map(|line| date::certain(time.find(line)?.as_str())),
        ..item
    }
}

/// `Process: com.example.shop:sync, PID: 7`
pub(super) fn package(line: &str) -> Option<&str> {
    let found =
        pattern!(r"^[#\s]*(?:Process|Package|Application): (\w+(?:\.\w+)+)").captures(line)?;
    Some(found.get(1)?.as_str())
}

/// The app's version. A bare `version` is more often a library's or the system's.
pub(super) fn version(line: &str) -> Option<String> {
    let found = pattern!(
        r#"(?:(?i-u:version[ _]?name|app[ _]?version)["'=: ]+v?|^Package: \S+ v[0-9]+ \()([0-9][0-9A-Za-z.+-]*)"#
    )
    .captures(line)?;
    Some(found[1].trim_end_matches('.').to_owned())
}
