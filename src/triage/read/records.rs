//! The crash in a JSON record of any vendor or logger. They name the same few things in many ways,
//! so one reader goes by the names: a list of frames, or a text that is a trace.

use serde_json::Value;

use super::crash::{self, CrashFrame, MAX_FRAMES, Owner};
use super::jvm::{self, Throwable};
use super::value::scalar;
use super::{Mappings, date, plain};
use crate::report::trace::{JvmFrame, NativeFrame, Thrown};
use crate::triage::item::{Crash, Item};

const MAX_DEPTH: usize = 6;
/// Any other list of objects holds records of their own.
const PARTS: &str = "exceptions errors tracechain causes threads callstacks";
const FUNCTION: &str = "function functionname method methodname symbol func";
const FILE: &str = "file filename filepath abspath sourcefile source";
const LINE: &str = "line lineno linenumber";
const IMAGE: &str = "binaryname library image imagename";
const OFFSET: &str = "offsetintobinarytextsegment offset";
const KIND: &str =
    "errorclass exceptionclass exceptiontype errortype class classname type kind name signal";
const MESSAGE: &str = "exceptionmessage errormessage message msg value reason subtitle";
const SIGNALS: [(&str, &str); 5] = [
    ("4", "SIGILL"),
    ("5", "SIGTRAP"),
    ("6", "SIGABRT"),
    ("9", "SIGKILL"),
    ("11", "SIGSEGV"),
];

fn plain_name(key: &str) -> String {
    key.to_ascii_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// The first of these names that the object has, in any spelling.
fn field<'a>(object: &'a Value, names: &str) -> Option<&'a Value> {
    let fields = object
        .as_object()?
        .iter()
        .filter(|(_, value)| !value.is_null());
    let ranked = fields.filter_map(|(key, value)| {
        let key = plain_name(key);
        Some((names.split(' ').position(|name| name == key)?, value))
    });
    Some(ranked.min_by_key(|(rank, _)| *rank)?.1)
}

fn text(object: &Value, names: &str) -> Option<String> {
    scalar(field(object, names)?)
}

/// The same, in the object or else in those within it, the nearest first.
fn text_within(record: &Value, names: &str) -> Option<String> {
    let mut level = vec![record];
    for _ in 0..3 {
        if let Some(found) = level.iter().find_map(|object| text(object, names)) {
            return Some(found);
        }
        level = level
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|it| it.values())
            .collect();
    }
    None
}

fn is_frame(value: &Value) -> bool {
    let has = |names| text(value, names).is_some();
    (has(FILE) && (has(LINE) || has(FUNCTION))) || (has(IMAGE) && (has(OFFSET) || has(FUNCTION)))
}

/// Each list of frames and each text of several lines, with the object that holds it.
fn gather<'a>(holder: &'a Value, depth: usize, found: &mut Vec<(&'a Value, &'a Value)>) {
    for (key, value) in holder
        .as_object()
        .filter(|_| depth > 0)
        .into_iter()
        .flatten()
    {
        match value {
            Value::String(text) if text.contains('\n') => found.push((holder, value)),
            Value::Array(parts) if PARTS.split(' ').any(|name| name == plain_name(key)) => {
                parts.iter().for_each(|part| gather(part, depth - 1, found));
            }
            Value::Array(list) if list.iter().take(5).any(|it| is_frame(it) || it.is_string()) => {
                found.push((holder, value));
            }
            _ => gather(value, depth - 1, found),
        }
    }
}

/// Whether a logger wrote it, and no person.
pub(super) fn is_log_line(record: &Value) -> bool {
    let level = text(record, "level levelname loglevel severity lvl").unwrap_or_default();
    let is_level = |word: &str| level.to_lowercase().starts_with(word);
    let has_level = level.parse::<u16>().is_ok_and(|level| level % 10 == 0)
        || "trace debug info notice warn err crit fatal http verbose"
            .split(' ')
            .any(is_level);
    has_level
        && field(
            record,
            "title subject summary description body rating stars",
        )
        .is_none()
}

pub(super) fn crash_in(record: &Value, mapping: Option<&Mappings>) -> Option<Item> {
    let mut found = Vec::new();
    gather(record, MAX_DEPTH, &mut found);
    if found.is_empty() {
        return None;
    }
    let in_app = |names| field(record, "app application").and_then(|app| text(app, names));
    // Logstash's `@version` and GELF's `version` are those of their formats.
    let is_apps_version = record
        .get("@version")
        .or(record.get("short_message"))
        .is_none();
    let app = in_app("id").or_else(|| {
        text_within(
            record,
            "bundleorpackage bundleidentifier bundleid packagename",
        )
    });
    let (stacks, texts): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|(_, value)| value[0].is_object());
    let crash = from_frames(record, &stacks, app.as_deref(), mapping).or_else(|| {
        texts
            .iter()
            .find_map(|(holder, value)| from_text(holder, value, mapping))
    })?;
    let time = text_within(
        record,
        "eventtime eventtimestamp occurredon timestamp time receivedat datetime date createdat ts asctime",
    );
    Some(Item {
        id: text(record, "eventid uuid id")
            .map(Value::from)
            .unwrap_or_default(),
        version: in_app("version").or_else(|| {
            text_within(
                record,
                "displayversion appversion codeversion versionname release",
            )
            .or_else(|| text(record, "version").filter(|_| is_apps_version))
        }),
        date: time.and_then(|time| date::certain(&time)),
        app: app.or_else(|| text(record, "appid app appname application")),
        ..crash::item(crash)
    })
}

/// Some loggers keep the error's name and message beside the frames, and not above them.
fn from_text(holder: &Value, value: &Value, mapping: Option<&Mappings>) -> Option<Crash> {
    let trace = match value {
        Value::Array(lines) => Vec::from_iter(lines.iter().filter_map(Value::as_str)).join("\n"),
        _ => scalar(value)?,
    };
    let read = |text: &str| {
        plain::find(text, mapping)
            .into_iter()
            .find_map(|(_, item)| item.ok()?.crash)
    };
    let mut crash = read(&crate::util::text::plain(&trace))?;
    if let Some(error) = error_of(holder).filter(|_| crash.exception == jvm::UNKNOWN) {
        crash.trace = crash.trace.replacen(jvm::UNKNOWN, &error.to_string(), 1);
        (crash.exception, crash.message) = (error.kind.clone(), error.message.clone());
        crash
            .parsed
            .iter_mut()
            .for_each(|trace| trace.errors = vec![error.clone()]);
    }
    Some(crash)
}

fn error_of(holder: &Value) -> Option<Thrown> {
    let error = field(holder, "exception")
        .filter(|it| it.is_object())
        .unwrap_or(holder);
    Some(Thrown {
        kind: crash::message(&text(error, KIND)?),
        message: crash::message(&text(error, MESSAGE).unwrap_or_default()),
    })
}

fn from_frames(
    record: &Value,
    stacks: &[(&Value, &Value)],
    app: Option<&str>,
    mapping: Option<&Mappings>,
) -> Option<Crash> {
    let is_thread = |holder: &Value| {
        field(
            holder,
            "crashed threadattributed errorreportingthread threadid state",
        )
        .is_some()
    };
    // The error that was caught comes first, and its causes follow.
    let mut causes: Vec<_> = (stacks.iter().filter(|(holder, _)| !is_thread(holder)))
        .filter_map(|(holder, frames)| Some((error_of(holder)?, innermost_first(holder, frames))))
        .collect();
    if causes.is_empty() {
        let has_crashed = |holder: &Value| {
            field(holder, "crashed threadattributed errorreportingthread")
                == Some(&Value::Bool(true))
        };
        let (holder, frames) = stacks
            .iter()
            .find(|(holder, _)| has_crashed(holder))
            .or(stacks.first())?;
        let kind = text(holder, "signal")
            .or_else(|| text_within(record, "signal"))
            .map(|signal| {
                let name = SIGNALS.iter().find(|(number, _)| *number == signal);
                name.map_or(signal, |(_, name)| (*name).into())
            });
        let error = kind
            .map(|kind| Thrown {
                kind,
                message: String::new(),
            })
            .or_else(|| error_of(record));
        let unknown = || Thrown {
            kind: jvm::UNKNOWN.into(),
            message: String::new(),
        };
        causes.push((
            error.unwrap_or_else(unknown),
            innermost_first(holder, frames),
        ));
    }
    let is_jvm =
        |frame: &&Value| text(frame, FILE).is_some_and(|file| JvmFrame::is_source_file(&file));
    if causes.iter().any(|(_, frames)| frames.iter().any(is_jvm)) {
        let throwable = |(error, frames): (Thrown, Vec<&Value>)| Throwable {
            class: error.kind,
            message: error.message,
            frames: frames.into_iter().map(jvm_frame).collect(),
        };
        return Some(jvm::crash(
            &Vec::from_iter(causes.into_iter().map(throwable)),
            app,
            mapping,
        ));
    }
    let calls =
        |(error, frames): (Thrown, Vec<&Value>)| (error, frames.into_iter().map(call).collect());
    Some(crash::from_causes(
        causes.into_iter().rev().map(calls).collect(),
    ))
}

fn innermost_first<'a>(holder: &Value, frames: &'a Value) -> Vec<&'a Value> {
    // MetricKit puts each caller within the frame that it has called.
    let with_callers =
        |frame| std::iter::successors(Some(frame), |it: &&Value| field(it, "subframes")?.get(0));
    let mut frames: Vec<_> = frames
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(with_callers)
        .collect();
    // Rollbar, which has the error in an object beside the frames, lists the last call last.
    if field(holder, "exception").is_some_and(Value::is_object) {
        frames.reverse();
    }
    frames.truncate(4 * MAX_FRAMES);
    frames
}

fn line(frame: &Value) -> Option<u32> {
    text(frame, LINE)?.parse().ok()
}

/// With its class, where that stands apart.
fn function(frame: &Value) -> String {
    let parts = [
        text(frame, "classname class declaringclass"),
        text(frame, FUNCTION),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(".")
}

fn jvm_frame(frame: &Value) -> JvmFrame {
    let function = function(frame);
    let name = function.split('(').next().unwrap_or_default();
    let (class, method) = name.rsplit_once('.').unwrap_or(("", name));
    JvmFrame::new(
        class,
        method,
        &text(frame, FILE).unwrap_or_default(),
        line(frame),
    )
}

fn call(frame: &Value) -> CrashFrame {
    let stated = field(frame, "inproject inapp").and_then(Value::as_bool);
    let is_own = stated.or(text(frame, "owner").map(|owner| owner == "DEVELOPER"));
    let (file, function) = (text(frame, FILE), function(frame));
    if let Some(image) = text(frame, IMAGE) {
        let is_own = is_own.unwrap_or_else(|| !is_system_image(&image));
        let native = NativeFrame {
            image,
            offset: text(frame, OFFSET)
                .and_then(|offset| offset.parse().ok())
                .unwrap_or(0),
            symbol: function,
            source: file.zip(line(frame)),
        };
        return CrashFrame::native(native, is_own);
    }
    let mut call = CrashFrame::source(&file.unwrap_or_default(), &function, line(frame));
    call.owner = is_own.map_or(
        call.owner,
        |is_own| if is_own { Owner::App } else { Owner::Library },
    );
    call
}

/// With no path to go by, Apple's are known by how they are named.
fn is_system_image(name: &str) -> bool {
    super::pattern::pattern!(r"^(?:lib|dyld|Core[A-Z]|UIKit|AppKit|Swift|Foundation$|CFNetwork|QuartzCore|GraphicsServices|FrontBoard|AttributeGraph|WebKit|WebCore|Combine$)").is_match(name)
}
