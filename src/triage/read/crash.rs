//! Builds a `Crash` from the frames of any format. It picks the app's own frames, and names them
//! the same way in every log of one crash, so that the logs fall into one group.

use anyhow::Result;

use super::pattern::pattern;
use crate::report::trace::Frame;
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
    pub frame: Frame,
    pub owner: Owner,
    pub is_obscured: bool,
    /// Its line in `Crash::trace`. A native frame gets its number when the lines are joined.
    pub printed: String,
}

impl CrashFrame {
    /// A frame of any language that names its source.
    pub fn source(path: &str, function: &str, line: Option<u32>) -> Self {
        let is_library = pattern!(
            r"site-packages|dist-packages|node_modules|^node:|^internal/|^<frozen|/[Ll]ib/python|/Python\d+/Lib/|/vendor/|/gems/|/lib/ruby/|/rustc/|\.cargo/|/pkg/mod/|/go/src/(runtime|net|testing|reflect|sync)/|^dart:|^package:flutter/|^/usr/(lib|include)/"
        )
        .is_match(&path.replace('\\', "/"))
            || pattern!(r"^<?(System\.|Microsoft\.|runtime\.|std::|core::|alloc::|tokio::|__rust|rust_begin_unwind$|panic$)")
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
            owner: if is_library {
                Owner::Library
            } else {
                Owner::Unknown
            },
            is_obscured: is_script && is_minified,
            printed,
        }
    }

    /// A frame of compiled code. Without a `symbol`, its offset in `image` names it.
    pub fn native(
        image: &str,
        offset: u64,
        symbol: Option<&str>,
        place: Option<(&str, u32)>,
        is_own: bool,
    ) -> Self {
        let symbol = symbol.filter(|symbol| !symbol.is_empty() && *symbol != "<redacted>");
        let place = place.filter(|(path, _)| !path.contains("<compiler-generated>"));
        let (path, line) = place.map_or((String::new(), None), |(path, line)| {
            (tail(path), Some(line))
        });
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
            frame: frame(&path, &name, line),
            owner: if is_own && !is_main {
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

pub(super) fn heading(exception: &str, message: &str) -> String {
    match message {
        "" => exception.to_owned(),
        _ => format!("{exception}: {message}"),
    }
}

/// `calls` are innermost first.
pub(super) fn new(exception: &str, text: &str, calls: Vec<CrashFrame>) -> Crash {
    let exception = message(exception);
    let message = message(text);
    let mut trace = heading(&exception, &message);
    for (number, CrashFrame { printed, .. }) in calls.iter().take(MAX_FRAMES).enumerate() {
        trace += &match printed.starts_with(char::is_whitespace) {
            true => format!("\n{printed}"),
            false => format!("\n{number}  {printed}"),
        };
    }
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
        exception,
        message,
        is_obscured: own.iter().take(LIBRARY_FRAMES).any(|call| call.is_obscured),
        frames: own.into_iter().map(|call| call.frame).collect(),
        trace,
    }
}

pub(super) fn item(crash: Crash) -> Item {
    Item {
        crash: Some(crash),
        ..Item::default()
    }
}
