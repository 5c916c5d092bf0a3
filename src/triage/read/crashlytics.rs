//! The stack trace that Crashlytics exports: a header, what crashed, and then all other threads.

use anyhow::{Context, Result};

use super::crash::{self, CrashFrame, Crashes};
use super::mappings::Mappings;
use super::pattern::pattern;
use super::{apple, date, header, plain, tombstone, wrapper};
use crate::report::trace::NativeFrame;
use crate::triage::item::{Crash, Item};

fn starts(line: &str) -> bool {
    line.starts_with("# Crashlytics")
}

pub(super) fn find(text: &str, mapping: Option<&Mappings>) -> Crashes {
    let first = text.trim_start().lines().next().unwrap_or_default();
    // The console's own view, when it is copied, has no header.
    if !starts(first)
        && !first.starts_with("Crashed: ")
        && !pattern!(r"^Fatal Exception: [^.:]+$").is_match(first.trim_end())
    {
        return Vec::new();
    }
    let lines: Vec<_> = text.lines().collect();
    let mut row = 1;
    let mut crashes = Vec::new();
    for export in lines.chunk_by(|_, next| !starts(next)) {
        if export.iter().any(|line| !line.trim().is_empty()) {
            crashes.push((row, read(export, mapping)));
        }
        row += export.len();
    }
    crashes
}

fn read(lines: &[&str], mapping: Option<&Mappings>) -> Result<Item> {
    let field = |name| {
        Some(
            lines
                .iter()
                .take(20)
                .find_map(|line| line.strip_prefix("# ")?.strip_prefix(name))?
                .trim(),
        )
    };
    let app = lines.iter().take(20).find_map(|line| header::package(line));
    let crash = wrapper::first(lines, mapping)
        .or_else(|| native(lines, app))
        .or_else(|| {
            let (_, first) = plain::find(&lines.join("\n"), mapping).into_iter().next()?;
            first.ok()?.crash
        });
    Ok(Item {
        app: app.map(Into::into),
        version: field("Version:").and_then(apple::version),
        date: field("Date:").and_then(|date| date::certain(date.split(" (").next()?)),
        ..crash::item(crash.context("the export holds no stack trace")?)
    })
}

/// A crash on one of Apple's systems, or in Android's native code.
fn native(lines: &[&str], app: Option<&str>) -> Option<Crash> {
    let title = pattern!(
        r"^(?:(?:Fatal Exception|Non-fatal(?: Exception)?): (\S+)|(?:#[0-9]+\. )?Crashed: .*?(SIG[A-Z]+)?(?: +0x.*)?)\s*$"
    );
    let (start, found) = lines
        .iter()
        .enumerate()
        .find_map(|(index, line)| Some((index, title.captures(line)?)))?;
    let stack: Vec<_> = lines[start + 1..]
        .iter()
        .copied()
        .take_while(|line| !line.trim().is_empty())
        .collect();
    let frames = || {
        lines
            .iter()
            .filter_map(|line| NativeFrame::from_apple(line.trim()))
    };
    // The export lists no images. The app's is the one with `main`, and any that has sources.
    let program = frames()
        .find(|frame| frame.symbol == "main" || frame.symbol.ends_with("$main()"))
        .map(|frame| frame.image);
    let with_sources: foldhash::HashSet<_> = frames()
        .filter(|frame| frame.source.is_some())
        .map(|frame| frame.image)
        .collect();
    let is_own = |image: &str| {
        program.as_deref() == Some(image)
            || (with_sources.contains(image) && !image.ends_with(".dylib"))
            || app
                .and_then(|app| app.rsplit('.').next())
                .is_some_and(|name| name.eq_ignore_ascii_case(image))
    };
    let calls: Vec<CrashFrame> = stack
        .iter()
        .filter_map(|line| tombstone::call(line).or_else(|| apple::call(line.trim(), is_own)))
        .collect();
    let note = stack
        .first()
        .filter(|line| line.starts_with("EXC_") || line.starts_with("SIG"));
    let exception = found
        .get(1)
        .or(found.get(2))
        .map(|name| name.as_str())
        .or_else(|| note?.split(' ').next());
    (!calls.is_empty()).then(|| crash::new(exception.unwrap_or("native crash"), "", calls))
}
