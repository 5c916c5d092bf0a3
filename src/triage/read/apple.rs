//! Apple's crash reports: the JSON of `.ips`, and the text of `.crash`.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::crash::{self, CrashFrame, Crashes};
use super::date;
use super::mappings::Mappings;
use super::pattern::pattern;
use super::value::{list, scalar};
use super::wrapper;
use crate::report::trace::NativeFrame;
use crate::triage::item::Item;

/// `None` unless the first line is the header of an `.ips` file.
pub(super) fn ips(text: &str, mapping: Option<&Mappings>) -> Option<Result<Item>> {
    let (header, body) = text.trim_start().split_once('\n')?;
    let header: Value =
        serde_json::from_str(Some(header).filter(|line| line.contains("\"bug_type\""))?).ok()?;
    // A record of JSON Lines may have a field of that name too.
    header
        .get("os_version")
        .or(header.get("incident_id"))
        .or(header.get("app_name"))?;
    let item = match reports(body, mapping).into_iter().next() {
        // Before iOS 15 the body was text.
        Some((_, item)) => item,
        None => ips_body(&header, body, mapping),
    };
    Some(item.map(|item| {
        Item {
            id: header.get("incident_id").cloned().unwrap_or(item.id),
            app: scalar(&header["bundleID"]).or(item.app),
            version: scalar(&header["app_version"]).or(item.version),
            date: item
                .date
                .or_else(|| date::certain(header["timestamp"].as_str()?)),
            ..item
        }
    }))
}

fn ips_body(header: &Value, body: &str, mapping: Option<&Mappings>) -> Result<Item> {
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
    let call = |frame: &Value| {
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
    };
    let others = threads
        .iter()
        .map(|thread| list(&thread["frames"]).iter().map(call).collect());
    let calls = faulty_stack(frames.iter().map(call).collect(), others);
    let note = body["asi"]
        .as_object()
        .and_then(|notes| notes.values().next()?[0].as_str());
    let message = body["exceptionReason"]["composed_message"]
        .as_str()
        .or(note)
        .or(body["exception"]["subtype"].as_str())
        .unwrap_or_default();
    let inner = wrapper::first(&message.lines().collect::<Vec<_>>(), mapping);
    Ok(Item {
        id: body["incident"].clone(),
        app: scalar(&body["bundleInfo"]["CFBundleIdentifier"]),
        version: scalar(&body["bundleInfo"]["CFBundleShortVersionString"]),
        date: body["captureTime"].as_str().and_then(date::certain),
        ..crash::item(inner.unwrap_or_else(|| crash::new(exception, message, calls)))
    })
}

/// The crashed thread's stack, unless that is a crash reporter's handler. The thread that threw
/// stands in for it then, or failing that the first one in the app's code.
fn faulty_stack(
    crashed: Vec<CrashFrame>,
    threads: impl Iterator<Item = Vec<CrashFrame>>,
) -> Vec<CrashFrame> {
    let has_own =
        |calls: &Vec<CrashFrame>| calls.iter().any(|call| call.owner == crash::Owner::App);
    let has = |calls: &[CrashFrame], test: fn(&str) -> bool| {
        calls
            .iter()
            .filter_map(|call| call.frame.function.as_deref())
            .any(test)
    };
    if has_own(&crashed) || !has(&crashed, crash::is_reporter) {
        return crashed;
    }
    let throws = |name: &str| {
        ["abort", "_throw", "_sigtramp", "assertionFailure"]
            .iter()
            .any(|part| name.contains(part))
    };
    threads
        .filter(has_own)
        .min_by_key(|calls| !has(calls, throws))
        .unwrap_or(crashed)
}

fn is_bundled(path: &str) -> bool {
    path.contains(".app/")
        && !["/libswift", "/Xcode", "/RuntimeRoot/"]
            .iter()
            .any(|part| path.contains(part))
}

pub(super) fn reports(text: &str, mapping: Option<&Mappings>) -> Crashes {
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
        .map(|ends| (ends[0] + 1, report(&lines[ends[0]..ends[1]], mapping)))
        .collect()
}

fn report(lines: &[&str], mapping: Option<&Mappings>) -> Result<Item> {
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
    let stack = |frames: &mut dyn Iterator<Item = &str>| -> Vec<_> {
        let calls = frames.flat_map(|line| match line.strip_prefix('(') {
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
    let mut calls = stack(&mut section(|line| {
        line == "Last Exception Backtrace:" || line.starts_with("Application Specific Backtrace")
    }));
    if calls.is_empty() {
        let crashed = stack(&mut section(|line| {
            line.starts_with("Thread ") && line.contains(" Crashed:")
        }));
        let threads = lines.split(|line| line.trim().is_empty()).filter(|block| {
            block
                .first()
                .is_some_and(|line| line.starts_with("Thread "))
        });
        calls = faulty_stack(
            crashed,
            threads.map(|block| stack(&mut block.iter().map(|line| line.trim()))),
        );
    }
    let message = field("Exception Reason:")
        .or_else(|| section(|line| line == "Application Specific Information:").next())
        .or_else(|| field("Exception Subtype:"));
    Ok(Item {
        id: field("Incident Identifier:")
            .filter(|id| !id.is_empty())
            .into(),
        app: field("Identifier:").map(Into::into),
        version: field("Version:").and_then(version),
        date: field("Date/Time:").and_then(date::certain),
        ..crash::item(
            wrapper::first(lines, mapping)
                .unwrap_or_else(|| crash::new(exception, message.unwrap_or_default(), calls)),
        )
    })
}

/// `2.1 (42)`, which older systems print as `42 (2.1)`.
pub(super) fn version(text: &str) -> Option<String> {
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

pub(super) fn call(line: &str, is_own: impl Fn(&str) -> bool) -> Option<CrashFrame> {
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
