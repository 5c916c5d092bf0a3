//! Android's report of a native crash, as a file of its own or within logcat.

use anyhow::{Context, Result};

use super::crash::{self, CrashFrame, Crashes};
use super::pattern::pattern;
use super::{date, plain};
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
    let version = lines.iter().take(20).find_map(|line| plain::version(line));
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
        date: field("Timestamp: ").and_then(date::certain),
        ..crash::item(crash)
    })
}

/// `#01 pc 0001a2b4  /data/app/…/libshop.so (Cart::total()+36) (BuildId: …)`
fn call(line: &str) -> Option<CrashFrame> {
    let line = pattern!(r" \((?:BuildId: |offset |deleted)[^)]*\)").replace_all(line, "");
    let found = pattern!(r"pc (?:0x)?([0-9a-f]+) +(.+?)(?: \((.*?)(?:\+[0-9]+)?\))?\s*$")
        .captures(&line)?;
    let path = &found[2];
    let is_own = path.starts_with("/data/") || !path.starts_with(['/', '[', '<']);
    // An anonymous mapping is named by its address.
    let image = if path.starts_with('<') {
        "anonymous"
    } else {
        path.rsplit(['/', '!']).next()?
    };
    let is_own = is_own && image != "libc++_shared.so";
    let offset = u64::from_str_radix(&found[1], 16).ok()?;
    Some(CrashFrame::native(
        image,
        offset,
        found.get(3).map(|symbol| symbol.as_str()),
        None,
        is_own,
    ))
}
