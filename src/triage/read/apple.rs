//! Apple's crash reports: the JSON of `.ips`, and the text of `.crash`.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::crash::{self, CrashFrame, Crashes};
use super::date;
use super::pattern::pattern;
use super::value::{list, scalar};
use crate::report::trace::NativeFrame;
use crate::triage::item::Item;

/// `None` unless the first line is the header of an `.ips` file.
pub(super) fn ips(text: &str) -> Option<Result<Item>> {
    let (header, body) = text.trim_start().split_once('\n')?;
    let header: Value =
        serde_json::from_str(Some(header).filter(|line| line.contains("\"bug_type\""))?).ok()?;
    // A record of JSON Lines may have a field of that name too.
    header
        .get("os_version")
        .or(header.get("incident_id"))
        .or(header.get("app_name"))?;
    let item = match reports(body).into_iter().next() {
        // Before iOS 15 the body was text.
        Some((_, item)) => item,
        None => ips_body(&header, body),
    };
    Some(item.map(|item| {
        Item {
            id: header.get("incident_id").cloned().unwrap_or(item.id),
            version: scalar(&header["app_version"]).or(item.version),
            date: item
                .date
                .or_else(|| date::certain(header["timestamp"].as_str()?)),
            ..item
        }
    }))
}

fn ips_body(header: &Value, body: &str) -> Result<Item> {
    if scalar(&header["bug_type"]).as_deref() != Some("309") {
        bail!("the report's `bug_type` is not 309, so it is not of a crash");
    }
    let body: Value = serde_json::from_str(body)
        .map_err(|error| anyhow::anyhow!("the report is not valid JSON: {error}"))?;
    let exception = body["exception"]["type"]
        .as_str()
        .context("the report names no exception")?;
    let threads = list(&body["threads"]);
    let crashed = threads
        .iter()
        .find(|thread| thread["triggered"] == true)
        .or_else(|| threads.get(body["faultingThread"].as_u64()? as usize));
    // With an uncaught exception, the crashed thread shows only the call of `abort`.
    let frames = match list(&body["lastExceptionBacktrace"]) {
        [] => crashed.map_or(&[][..], |thread| list(&thread["frames"])),
        frames => frames,
    };
    let calls = frames.iter().map(|frame| {
        let index = frame["imageIndex"].as_u64();
        let image = index.map_or(&Value::Null, |index| &body["usedImages"][index as usize]);
        let name = image["name"].as_str().unwrap_or("???");
        let line = frame["sourceLine"]
            .as_u64()
            .and_then(|line| line.try_into().ok());
        let native = NativeFrame {
            image: name.to_owned(),
            offset: frame["imageOffset"].as_u64().unwrap_or_default(),
            symbol: frame["symbol"].as_str().unwrap_or_default().to_owned(),
            source: frame["sourceFile"].as_str().map(str::to_owned).zip(line),
        };
        let is_own = body["procName"] == name || image["path"].as_str().is_some_and(is_bundled);
        CrashFrame::native(native, is_own)
    });
    let note = body["asi"]
        .as_object()
        .and_then(|notes| notes.values().next()?[0].as_str());
    let message = body["exceptionReason"]["composed_message"]
        .as_str()
        .or(note)
        .or(body["exception"]["subtype"].as_str());
    Ok(Item {
        id: body["incident"].clone(),
        version: scalar(&body["bundleInfo"]["CFBundleShortVersionString"]),
        date: body["captureTime"].as_str().and_then(date::certain),
        ..crash::item(crash::new(
            exception,
            message.unwrap_or_default(),
            calls.collect(),
        ))
    })
}

fn is_bundled(path: &str) -> bool {
    path.contains(".app/")
        && !["/libswift", "/Xcode", "/RuntimeRoot/"]
            .iter()
            .any(|part| path.contains(part))
}

pub(super) fn reports(text: &str) -> Crashes {
    if !text.contains("Exception Type:")
        || !pattern!(r"(?m)^Exception Type:\s+(?:EXC_|SIG|0)").is_match(text)
    {
        return Vec::new();
    }
    let lines: Vec<_> = text.lines().collect();
    let mut starts = vec![0];
    let mut has_exception = false;
    for (index, line) in lines.iter().enumerate() {
        has_exception |= line.starts_with("Exception Type:");
        if has_exception
            && (line.starts_with("Incident Identifier:") || line.starts_with("Process:"))
        {
            starts.push(index);
            has_exception = false;
        }
    }
    starts.push(lines.len());
    starts
        .windows(2)
        .map(|ends| (ends[0] + 1, report(&lines[ends[0]..ends[1]])))
        .collect()
}

fn report(lines: &[&str]) -> Result<Item> {
    let field = |name| {
        Some(
            lines
                .iter()
                .find_map(|line| line.strip_prefix(name))?
                .trim(),
        )
    };
    let section = |is_title: fn(&str) -> bool| {
        let rest = lines
            .iter()
            .map(|line| line.trim())
            .skip_while(move |line| !is_title(line));
        rest.skip(1).take_while(|line| !line.is_empty())
    };
    let exception = field("Exception Type:").and_then(|kind| kind.split(' ').next());
    let exception = exception.context("the report is cut off before its exception")?;
    let process = field("Process:").and_then(|process| process.split(" [").next());
    let images: Vec<_> = section(|line| line == "Binary Images:")
        .filter_map(Image::parse)
        .collect();
    let is_own = |name: &str| {
        process == Some(name)
            || images
                .iter()
                .any(|image| image.is_bundled && image.name == name)
    };
    let stack = |is_title| -> Vec<_> {
        let calls = section(is_title).flat_map(|line| match line.strip_prefix('(') {
            // An unsymbolicated exception's backtrace is one line of addresses.
            Some(addresses) => addresses
                .split([' ', ')'])
                .filter_map(hex)
                .filter_map(|address| {
                    let image = images
                        .iter()
                        .find(|image| (image.start..=image.end).contains(&address))?;
                    let native = NativeFrame {
                        image: image.name.to_owned(),
                        offset: address - image.start,
                        ..NativeFrame::default()
                    };
                    Some(CrashFrame::native(native, is_own(image.name)))
                })
                .collect(),
            None => Vec::from_iter(call(line, is_own)),
        });
        calls.collect()
    };
    let mut calls = stack(|line| {
        line == "Last Exception Backtrace:" || line.starts_with("Application Specific Backtrace")
    });
    if calls.is_empty() {
        calls = stack(|line| line.starts_with("Thread ") && line.contains(" Crashed:"));
    }
    let message = field("Exception Reason:")
        .or_else(|| section(|line| line == "Application Specific Information:").next())
        .or_else(|| field("Exception Subtype:"));
    Ok(Item {
        id: field("Incident Identifier:")
            .filter(|id| !id.is_empty())
            .into(),
        version: field("Version:").and_then(version),
        date: field("Date/Time:").and_then(date::certain),
        ..crash::item(crash::new(exception, message.unwrap_or_default(), calls))
    })
}

/// `2.1 (42)`, which older systems print as `42 (2.1)`.
fn version(text: &str) -> Option<String> {
    let mut parts = text
        .split([' ', '(', ')'])
        .filter(|part| !part.is_empty() && *part != "???");
    parts
        .clone()
        .find(|part| part.contains('.'))
        .or_else(|| parts.next())
        .map(str::to_owned)
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

fn call(line: &str, is_own: impl Fn(&str) -> bool) -> Option<CrashFrame> {
    let mut native = NativeFrame::from_apple(line).filter(|native| !native.symbol.is_empty())?;
    // Without symbols, the image's name or its address stands where the symbol would.
    if native.symbol == native.image || native.symbol.starts_with("0x") {
        native.symbol.clear();
    }
    let is_own = is_own(&native.image);
    Some(CrashFrame::native(native, is_own))
}

struct Image<'a> {
    name: &'a str,
    start: u64,
    end: u64,
    is_bundled: bool,
}

impl<'a> Image<'a> {
    /// `0x1000 - 0x1fff Shop arm64 <uuid> /path/Shop.app/Shop`
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace();
        Some(Self {
            start: hex(words.next()?)?,
            end: hex(words.nth(1)?)?,
            name: line.rsplit('/').next()?,
            is_bundled: is_bundled(line),
        })
    }
}
