//! Sentry's events, as an SDK sends them and as its API returns them.

use anyhow::{Context, Result};
use serde_json::Value;

use super::crash::{self, CrashFrame, Owner};
use super::jvm::{self, Throwable};
use super::scripts::ScriptFrame;
use super::value::{list, scalar};
use super::wrapper;
use super::{Mappings, date};
use crate::report::trace::{JvmFrame, NativeFrame};
use crate::triage::item::{Crash, Item};

pub(super) fn is_event(value: &Value) -> bool {
    let has_id = value.get("event_id").or(value.get("eventID")).is_some();
    has_exception(value) || (has_id && value.get("platform").is_some())
}

pub(super) fn has_exception(event: &Value) -> bool {
    !values(event, "exception").is_empty()
}

/// The values of an interface such as `exception` or `threads`.
fn values<'a>(event: &'a Value, name: &str) -> &'a [Value] {
    let entry = list(&event["entries"])
        .iter()
        .find(|entry| entry["type"] == name);
    let interface = entry.map_or(&event[name], |entry| &entry["data"]);
    list(interface.get("values").unwrap_or(interface))
}

/// The first of `keys` that has text, since the API spells them in camel case.
fn text<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    let mut texts = keys.iter().filter_map(|key| value[key].as_str());
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

fn line(frame: &Value) -> Option<u32> {
    frame["lineno"]
        .as_u64()
        .or(frame["lineNo"].as_u64())?
        .try_into()
        .ok()
}

fn in_app(frame: &Value) -> Option<bool> {
    frame["in_app"].as_bool().or(frame["inApp"].as_bool())
}

pub(super) fn read(event: &Value, mapping: Option<&Mappings>) -> Result<Item> {
    // Exceptions are listed oldest first, so the root cause leads.
    let exceptions = &without_suppressed(values(event, "exception"));
    let root = exceptions
        .first()
        .context("the Sentry event has no exception; it is left out")?;
    let release = event["release"].get("version").unwrap_or(&event["release"]);
    let tagged = || {
        list(&event["tags"])
            .iter()
            .find(|tag| tag["key"] == "release")
            .and_then(|tag| scalar(&tag["value"]))
    };
    let release = scalar(release).or_else(tagged).unwrap_or_default();
    // A release is named like `com.example.shop@2.1.0+42`.
    let (package, version) = release.rsplit_once('@').unwrap_or(("", &release));
    let is_jvm_frame = |frame| JvmFrame::is_source_file(text(frame, &["filename"]));
    let is_jvm = matches!(text(event, &["platform"]), "java" | "android")
        || frames(event, root).any(is_jvm_frame);
    let printed = format!("{}: {}", text(root, &["type"]), text(root, &["value"]));
    let crash = if let Some(inner) = wrapper::first(&printed.lines().collect::<Vec<_>>(), mapping) {
        inner
    } else if is_jvm {
        jvm_crash(event, exceptions, package, mapping)
    } else {
        let calls = exceptions
            .iter()
            .flat_map(|exception| frames(event, exception));
        let kind = root["type"].as_str().unwrap_or("unknown");
        crash::new(
            kind,
            text(root, &["value"]),
            calls.map(|frame| call(event, frame, mapping)).collect(),
        )
    };
    let first = |keys: &[&str]| {
        keys.iter()
            .find_map(|key| event.get(key))
            .cloned()
            .unwrap_or_default()
    };
    let time = first(&["timestamp", "dateCreated", "datetime", "dateReceived"]);
    Ok(Item {
        id: first(&["event_id", "eventID", "id"]),
        app: Some(package)
            .filter(|package| !package.is_empty())
            .map(Into::into),
        version: version
            .split('+')
            .next()
            .filter(|version| !version.is_empty())
            .map(str::to_owned),
        date: scalar(&time).and_then(|time| date::certain(&time)),
        ..crash::item(crash)
    })
}

/// An exception that was suppressed on the way out is no cause, and nor is its own cause.
fn without_suppressed(exceptions: &[Value]) -> Vec<&Value> {
    let mut left_out = foldhash::HashSet::default();
    // The newest comes last, so from the end each parent is met before its children.
    let mut kept: Vec<_> = exceptions
        .iter()
        .rev()
        .filter(|exception| {
            let mechanism = &exception["mechanism"];
            let is_suppressed = mechanism["type"] == "suppressed"
                || text(mechanism, &["source"]).starts_with("suppressed")
                || text(exception, &["type"]).ends_with("DiagnosticCoroutineContextException")
                || mechanism["parent_id"]
                    .as_u64()
                    .is_some_and(|parent| left_out.contains(&parent));
            left_out.extend(mechanism["exception_id"].as_u64().filter(|_| is_suppressed));
            !is_suppressed
        })
        .collect();
    kept.reverse();
    if kept.is_empty() {
        exceptions.iter().collect()
    } else {
        kept
    }
}

/// An exception's frames, innermost first. Native SDKs put the frames with the crashed thread.
fn frames<'a>(event: &'a Value, exception: &'a Value) -> impl Iterator<Item = &'a Value> {
    let crashed = values(event, "threads")
        .iter()
        .filter(|thread| thread["crashed"] == true);
    let mut stacks = ([exception].into_iter().chain(crashed).chain([event]))
        .map(|holder| list(&holder["stacktrace"]["frames"]));
    stacks
        .find(|frames| !frames.is_empty())
        .unwrap_or_default()
        .iter()
        .rev()
}

fn jvm_crash(
    event: &Value,
    exceptions: &[&Value],
    release: &str,
    mapping: Option<&Mappings>,
) -> Crash {
    let jvm_frame = |frame| {
        JvmFrame::new(
            text(frame, &["module"]),
            text(frame, &["function"]),
            text(frame, &["filename"]),
            line(frame),
        )
    };
    let throwable = |exception| Throwable {
        class: match (text(exception, &["module"]), text(exception, &["type"])) {
            (module, class) if module.is_empty() || class.contains('.') => class.to_owned(),
            (module, class) => format!("{module}.{class}"),
        },
        message: text(exception, &["value"]).to_owned(),
        frames: frames(event, exception).map(jvm_frame).collect(),
    };
    let thrown: Vec<_> = exceptions.iter().rev().copied().map(throwable).collect();
    // `in_app` is used only to learn the app's package. Logcat has no such flag, and a crash must
    // get the same frames from both.
    let own = exceptions
        .iter()
        .flat_map(|exception| frames(event, exception))
        .filter(|frame| in_app(frame) == Some(true))
        .filter_map(|frame| Some(text(frame, &["module"]).rsplit_once('.')?.0))
        .find(|package| package.contains('.'));
    jvm::crash(
        &thrown,
        own.or(release.contains('.').then_some(release)),
        mapping,
    )
}

fn call(event: &Value, frame: &Value, mapping: Option<&Mappings>) -> CrashFrame {
    let address = |value, keys| u64::from_str_radix(text(value, keys).strip_prefix("0x")?, 16).ok();
    let function = text(frame, &["function", "symbol"]);
    let path = text(frame, &["filename", "abs_path", "absPath", "module"]);
    if let Some(at) = address(frame, &["instruction_addr", "instructionAddr"]) {
        let package = text(frame, &["package"]);
        let entry = list(&event["entries"])
            .iter()
            .find(|entry| entry["type"] == "debugmeta");
        let images =
            list(&entry.map_or(&event["debug_meta"], |entry| &entry["data"])["images"]).iter();
        let starts = images
            .chain([frame])
            .filter_map(|image| address(image, &["image_addr", "imageAddr"]));
        let start = starts
            .filter(|&start| start <= at)
            .max()
            .unwrap_or_default();
        let image = package
            .rsplit(['/', '\\'])
            .next()
            .filter(|name| !name.is_empty());
        let is_own =
            in_app(frame).unwrap_or(package.contains(".app/") || package.starts_with("/data/"));
        let native = NativeFrame {
            image: image.unwrap_or("???").to_owned(),
            offset: at - start,
            symbol: function.to_owned(),
            source: line(frame).map(|line| (path.to_owned(), line)),
        };
        return CrashFrame::native(native, is_own);
    }
    let minified = ScriptFrame {
        function,
        script: path,
        line: line(frame).unwrap_or_default(),
        column: frame["colno"]
            .as_u64()
            .or(frame["colNo"].as_u64())
            .unwrap_or_default() as u32,
    };
    // What an SDK says of a bundle's frame does not hold for the library that is bundled there.
    if let Some(original) = mapping.and_then(|mapping| mapping.scripts.resolve(&minified)) {
        return CrashFrame::source(&original.path, &original.function, Some(original.line));
    }
    let mut call = CrashFrame::source(path, function, line(frame));
    match in_app(frame) {
        Some(true) => call.owner = Owner::App,
        Some(false) => call.owner = Owner::Library,
        None => {}
    }
    call
}
