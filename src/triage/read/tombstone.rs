//! Android's report of a native crash, as a file of its own or within logcat.

use anyhow::{Context, Result};

use super::crash::{self, CrashFrame, Crashes};
use super::date;
use super::header;
use crate::report::trace::NativeFrame;
use crate::triage::item::Item;

pub(super) fn starts(line: &str) -> bool {
    line.trim_start().starts_with("*** *** ***")
}

/// `pid: 7, tid: 7, name: main  >>> com.example.shop <<<`
pub(super) fn process(line: &str) -> Option<&str> {
    line.split_once(">>> ")?.1.split([' ', ':']).next()
}

pub(super) fn find(text: &str) -> Crashes {
    // Further down, or with a prefix, the mark is part of a log that may hold other crashes.
    if !text
        .lines()
        .take(20)
        .any(|line| line.starts_with("*** *** ***"))
    {
        return Vec::new();
    }
    let lines: Vec<_> = text.lines().collect();
    let version = lines.iter().take(20).find_map(|line| header::version(line));
    let mut crashes = Vec::new();
    let mut row = 1;
    for report in lines.chunk_by(|_, next| !starts(next)) {
        if starts(report[0]) {
            crashes.push((
                row,
                read(report).map(|item| Item {
                    version: version.clone(),
                    ..item
                }),
            ));
        }
        row += report.len();
    }
    crashes
}

pub(super) fn read(lines: &[&str]) -> Result<Item> {
    let field = |name| lines.iter().find_map(|line| line.trim().strip_prefix(name));
    let signal = field("signal ").and_then(|signal| signal.split(['(', ')']).nth(1));
    let message = field("Abort message: ").or_else(|| field("Cause: "));
    // The first backtrace is the crashed thread's.
    let calls: Vec<_> = lines
        .iter()
        .skip_while(|line| line.trim() != "backtrace:")
        .skip(1)
        .skip_while(|line| !line.trim_start().starts_with('#'))
        .take_while(|line| line.trim_start().starts_with('#'))
        .filter_map(|line| call(line))
        .collect();
    // Play Console's copy of a tombstone leaves the signal out.
    let signal = signal.or((!calls.is_empty()).then_some("native crash"));
    let signal = signal.context("the native crash is cut off before its signal")?;
    let crash = crash::new(
        signal,
        message.unwrap_or_default().trim_matches('\''),
        calls,
    );
    Ok(Item {
        app: lines.iter().find_map(|line| process(line)).map(Into::into),
        date: field("Timestamp: ").and_then(date::certain),
        ..crash::item(crash)
    })
}

pub(super) fn call(line: &str) -> Option<CrashFrame> {
    let native = NativeFrame::from_tombstone(line)?;
    let path = &native.image;
    let is_own = path.starts_with("/data/") || !path.starts_with(['/', '[', '<']);
    // An anonymous mapping is named by its address.
    let image = if path.starts_with('<') {
        "anonymous"
    } else {
        path.rsplit(['/', '!']).next()?
    };
    let is_own = is_own && !["libc++_shared.so", "libc.so", "libart.so"].contains(&image);
    let image = image.to_owned();
    Some(CrashFrame::native(NativeFrame { image, ..native }, is_own))
}
