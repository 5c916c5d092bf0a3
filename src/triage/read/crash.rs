//! Builds a `Crash` from the frames of any format. It picks the app's own frames, and names them
//! the same way in every log of one crash, so that the logs fall into one group.

use anyhow::Result;

use super::pattern::pattern;
use crate::report::trace::{Frame, NativeFrame, Obscured, Thrown, Trace};
use crate::triage::item::{Crash, Item};
use crate::util::text::{clip, one_line};

/// How many frames are kept of a crash that never reaches the app's code, to tell it from others.
const LIBRARY_FRAMES: usize = 5;
/// A stack overflow prints thousands of frames, and the first ones say it all.
pub(super) const MAX_FRAMES: usize = 64;

/// Each crash of a log, or why it cannot be read, with the line at which it starts.
pub(super) type Crashes = Vec<(usize, Result<Item>)>;

/// Ordered by how surely a frame is the app's.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Owner {
    Library,
    Unknown,
    App,
}

pub(super) struct CrashFrame {
    /// The form that crashes are grouped by.
    pub frame: Frame,
    /// The form that the locator gets, with more of the path and the name as it was printed.
    pub for_locator: Result<Frame, Obscured>,
    pub owner: Owner,
    pub is_obscured: bool,
    /// Its line in `Crash::trace`. A native frame gets its number when the lines are joined.
    pub printed: String,
}

impl CrashFrame {
    /// A frame of any language that names its source.
    pub fn source(path: &str, function: &str, line: Option<u32>) -> Self {
        let is_library = pattern!(
            r"site-packages|dist-packages|node_modules|^node:|^internal/|^<frozen|/[Ll]ib/python|/Python\d+/Lib/|/vendor/|/gems/|/lib/ruby/|/rustc/|\.cargo/|/pkg/mod/|/go/src/(runtime|net|testing|reflect|sync)/|^dart:|^package:flutter/|^/usr/(lib|include)/|^vendor/|^[\w-]+ \([0-9][^)]*\) |^Library/PackageCache/|^<anonymous>$"
        )
        .is_match(&path.replace('\\', "/"))
            || pattern!(r"^<?(System\.|Microsoft\.|Unity(Engine|Editor)\.|Npgsql\.|runtime\.|std::|core::|alloc::|tokio::|__rust|rust_begin_unwind$|panic$)")
                .is_match(function);
        let path = tail(path);
        let function = one_line(function);
        let printed = match (line, function.as_str()) {
            (Some(line), "") => format!("    at {path}:{line}:1"),
            (Some(line), _) if !path.is_empty() => format!("    at {function} ({path}:{line}:1)"),
            _ if path.is_empty() => format!("    at {function}()"),
            _ => format!("    at {function} ({path})"),
        };
        let is_script = path.ends_with(".js") || path.ends_with("bundle");
        let name = function.rsplit('.').next().unwrap_or_default();
        let is_minified = path.ends_with(".min.js") || (line == Some(1) && name.len() <= 2);
        Self {
            frame: frame(&path, &function, line),
            for_locator: if path.contains(".min.") {
                Err(Obscured::Obfuscated)
            } else {
                Ok(Frame::new(&path, &function, line))
            },
            owner: if is_library {
                Owner::Library
            } else {
                Owner::Unknown
            },
            is_obscured: is_script && is_minified,
            printed,
        }
    }

    pub fn from_frame(frame: &Frame) -> Option<Self> {
        let [path, function] =
            [&frame.path, &frame.function].map(|part| part.as_deref().unwrap_or_default());
        (frame.path.is_some() || frame.function.is_some())
            .then(|| Self::source(path, function, frame.line))
    }

    /// A frame of compiled code. If it has no symbol, its offset in the image names it.
    pub fn native(mut native: NativeFrame, is_own: bool) -> Self {
        native.source = native
            .source
            .filter(|(path, _)| !path.contains("<compiler-generated>"))
            .map(|(path, line)| (tail(&path), line));
        let image = &native.image;
        let offset = native.offset;
        let symbol = Some(&*native.symbol).filter(|symbol| !matches!(*symbol, "" | "<redacted>"));
        let path = native.source.as_ref().map_or("", |(path, _)| path);
        let line = native.source.as_ref().map(|(_, line)| *line);
        let source = line
            .map(|line| format!(" ({path}:{line})"))
            .unwrap_or_default();
        let name = match symbol {
            Some(symbol) => pattern!(r"([\w>=])\(.*").replace(symbol, "$1").into_owned(),
            None => format!("{image}+{offset:#x}"),
        };
        // Every stack ends in `main`, so as an app frame it would group unrelated crashes.
        let is_main = name == "main" || name.ends_with("$main");
        Self {
            frame: frame(path, &name, line),
            for_locator: native.to_frame(),
            owner: if is_own && !is_main && !is_reporter(&name) && !is_reporter(image) {
                Owner::App
            } else {
                Owner::Library
            },
            is_obscured: symbol.is_none(),
            printed: one_line(&match symbol {
                Some(symbol) => format!("{image} {offset:#018x} {symbol} + 0{source}"),
                None => format!("{image} {offset:#018x} {image} + {offset}"),
            }),
        }
    }
}

/// Whether a symbol or an image is a crash reporter's. One that is linked into the app would
/// otherwise count as the app's code, and it is on top of every crash.
pub(super) fn is_reporter(name: &str) -> bool {
    pattern!(r"^(?:[-+]\[|_+|lib)?(?:FIRCLS|CLS[A-Z]|[cC]rashlytics|KSCrash|ks(?:crash|cm|mach)|SentryCrash|sentrycrash|sentry(?:-android)?\.so|PLCrash|plcrash|[bB]ugsnag|BSG|bsg_|MSAC|google_breakpad|crashpad|CPPExceptionTerminate|handleExceptions$|uncaught_exception_handler|handleUncaughtException|RCTFatal|RCTExceptionsManager)").is_match(name)
}

/// What differs between two occurrences of one error is mostly numbers.
pub(super) fn without_numbers(text: &str) -> String {
    clip(&pattern!("[0-9]+").replace_all(text, "N"), 80).into()
}

/// What tells freezes apart that show none of an app's code.
pub(super) fn freeze_detail(app: Option<&str>, reason: &str) -> String {
    let reason = without_numbers(reason.split(['(', '{']).next().unwrap_or_default().trim());
    let parts = app
        .into_iter()
        .chain(Some(&*reason).filter(|reason| !reason.is_empty()));
    parts.collect::<Vec<_>>().join(": ")
}

/// A frame for grouping, without what differs between builds: counters, hashes, and the folders
/// above the file.
pub(super) fn frame(path: &str, function: &str, line: Option<u32>) -> Frame {
    let counters = pattern!(
        r"(?:\$_?|-)[0-9]+|::h[0-9a-f]{16}$| #[0-9]+|specialized |\.(?:cold|isra|part|llvm)\.[0-9]+|(_block_invoke|\.func|[bd]__|DisplayClass)[0-9_.]*[0-9]"
    );
    let file = crate::util::text::file_name(path);
    let file = pattern!(r"[.-][0-9a-f]{6,}(\.(?:chunk\.|min\.)?m?js)$").replace(file, "$1");
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    Frame {
        path: given(&file),
        function: given(&counters.replace_all(function, "$1")),
        line: line.filter(|&line| line > 0),
    }
}

/// The end of a path, below any folder that names a user or an installation.
fn tail(path: &str) -> String {
    let path = path
        .split('?')
        .next()
        .unwrap_or_default()
        .replace('\\', "/");
    let private = pattern!(r"^.*(?:/(?:home|Users)/[^/]+|[0-9A-Fa-f-]{32,}|://[^/]*)/");
    let path = private.replace(&path, "");
    let start = path.rmatch_indices('/').nth(3).map_or(0, |(at, _)| at + 1);
    one_line(&path[start..])
}

/// One line, without the long identifiers that may name a device or a user.
pub(super) fn message(text: &str) -> String {
    let ids = pattern!(r"(?i-u)\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{15,})\b");
    clip(&one_line(&ids.replace_all(text, "<id>")), 500).into_owned()
}

/// `calls` are innermost first.
pub(super) fn new(exception: &str, text: &str, calls: Vec<CrashFrame>) -> Crash {
    let error = Thrown {
        kind: message(exception),
        message: message(text),
    };
    from_causes(vec![(error, calls)])
}

/// Builds a crash from each error with its frames, the root cause first. There must be one.
pub(super) fn from_causes(causes: Vec<(Thrown, Vec<CrashFrame>)>) -> Crash {
    // The text ends with the root cause, as the JVM prints it.
    let printed: Vec<_> = causes.iter().rev().map(print).collect();
    let (errors, stacks): (Vec<_>, Vec<_>) = causes.into_iter().unzip();
    let shown = stacks
        .iter()
        .flat_map(|calls| calls.iter().take(MAX_FRAMES));
    let parsed = Trace::new(errors, shown.map(|call| call.for_locator.clone()).collect());
    let calls: Vec<_> = stacks.into_iter().flatten().collect();
    let best = calls.iter().map(|call| call.owner).max();
    let count = if best == Some(Owner::Library) {
        LIBRARY_FRAMES
    } else {
        MAX_FRAMES
    };
    let own: Vec<_> = calls
        .into_iter()
        .filter(|call| Some(call.owner) == best)
        .take(count)
        .collect();
    Crash {
        exception: message(&parsed.errors[0].kind),
        message: parsed.errors[0].message.clone(),
        is_obscured: own.iter().take(LIBRARY_FRAMES).any(|call| call.is_obscured),
        frames: own.into_iter().map(|call| call.frame).collect(),
        trace: printed.join("\nCaused by: "),
        parsed: Some(parsed),
        detail: None,
    }
}

fn print((error, calls): &(Thrown, Vec<CrashFrame>)) -> String {
    let mut text = error.to_string();
    for (number, CrashFrame { printed, .. }) in calls.iter().take(MAX_FRAMES).enumerate() {
        text += &if printed.starts_with(char::is_whitespace) {
            format!("\n{printed}")
        } else {
            format!("\n{number}  {printed}")
        };
    }
    text
}

pub(super) fn item(crash: Crash) -> Item {
    Item {
        crash: Some(crash),
        ..Item::default()
    }
}
