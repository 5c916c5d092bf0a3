//! Java and Kotlin traces. `report::trace` leaves out the obfuscated frames that grouping needs.

use std::ops::Range;

use super::Mapping;
use super::crash::{self, CrashFrame, MAX_FRAMES, Owner};
use super::pattern::pattern;
use crate::triage::item::Crash;

const LIBRARIES: &str = "java. javax. jakarta. jdk. sun. com.sun. android. androidx. com.android. \
    dalvik. libcore. kotlin. kotlinx. scala. groovy. okhttp3. okio. retrofit2. com.squareup. \
    io.reactivex. rx. dagger. com.google. com.bumptech. coil. coil3. io.ktor. io.netty. io.sentry. \
    io.flutter. com.facebook. org.apache. org.json. org.junit. org.springframework. org.hibernate. \
    org.koin. org.chromium. com.fasterxml. j$. _COROUTINE.";
/// How far above its first frame an exception with a long message may start.
const MESSAGE_LINES: usize = 30;

#[derive(Clone)]
pub(super) struct Site {
    pub class: String,
    pub method: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Whether a mapping vouches for the names, however short they are.
    pub is_restored: bool,
}

#[derive(Default)]
pub(super) struct Throwable {
    pub class: String,
    pub message: String,
    pub sites: Vec<Site>,
}

pub(super) struct Chain {
    pub lines: Range<usize>,
    /// The root cause last.
    pub thrown: Vec<Throwable>,
}

pub(super) fn find(lines: &[&str]) -> Vec<Chain> {
    let mut chains: Vec<Chain> = Vec::new();
    // The indentation of the `Suppressed:` whose frames are being passed over.
    let mut suppressed = None;
    let mut is_in_message = false;
    for (index, line) in lines.iter().enumerate() {
        let text = line.trim();
        let indent = line.len() - line.trim_start().len();
        let previous_end = chains.last().map_or(0, |chain| chain.lines.end);
        let gap = &lines[previous_end.max(index.saturating_sub(MESSAGE_LINES))..index];
        let is_near = gap.len() < MESSAGE_LINES;
        let is_adjacent = is_in_message || gap.iter().all(|line| line.trim().is_empty());
        let open = chains.last_mut().filter(|_| is_near && is_adjacent);
        match (open, Site::parse(text), text.strip_prefix("Caused by: ")) {
            (Some(chain), Some(site), _) => {
                if let Some(last) = chain.thrown.last_mut().filter(|_| suppressed.is_none()) {
                    last.sites.push(site);
                }
                (chain.lines.end, is_in_message) = (index + 1, false);
            }
            (Some(chain), None, Some(cause)) => {
                suppressed = suppressed.filter(|&depth| depth > 0 && indent >= depth);
                if suppressed.is_none() {
                    chain.thrown.push(Throwable::new(cause));
                }
                (chain.lines.end, is_in_message) = (index + 1, true);
            }
            (Some(chain), None, None) if text.starts_with("Suppressed: ") => {
                (chain.lines.end, suppressed) = (index + 1, Some(indent));
            }
            (Some(chain), None, None) if text.starts_with("at ") || text.starts_with("... ") => {
                (chain.lines.end, is_in_message) = (index + 1, false);
            }
            (None, Some(site), _) => {
                let (above, mut thrown) =
                    heading(gap).unwrap_or_else(|| (0, Throwable::new("unknown")));
                thrown.sites.push(site);
                chains.push(Chain {
                    lines: index - above..index + 1,
                    thrown: vec![thrown],
                });
                (suppressed, is_in_message) = (None, false);
            }
            _ => {}
        }
    }
    chains
}

/// The exception in the lines before a first frame, and how many lines up it is.
fn heading(lines: &[&str]) -> Option<(usize, Throwable)> {
    let patterns = [
        pattern!(
            r#"^\s*(?:Exception in thread ".*?" |Fatal Exception: |Caused by: |Exception )?((?:[a-zA-Z_][\w$]*\.)+[\w$]+(?::.*)?)$"#
        ),
        pattern!(r"((?:[\w$]+\.)*[\w$]*(?:Exception|Error)(?::.*)?)$"),
        pattern!(r"^\s*([\w$]{1,3}(?:: .*)?)$"),
    ];
    (1..).zip(lines.iter().rev()).find_map(|(above, line)| {
        // The looser patterns would also match noise further up.
        let patterns = &patterns[..if above == 1 { 3 } else { 1 }];
        let found = patterns
            .iter()
            .find_map(|pattern| pattern.captures(line.trim_end()))?;
        Some((above, Throwable::new(&found[1])))
    })
}

impl Throwable {
    fn new(text: &str) -> Self {
        let (class, message) = text.split_once(':').unwrap_or((text, ""));
        Self {
            class: class.trim().to_owned(),
            message: message.to_owned(),
            sites: Vec::new(),
        }
    }
}

impl Site {
    fn parse(text: &str) -> Option<Self> {
        let call = text
            .strip_prefix("at ")
            .or_else(|| Some(text.split_once("\tat ")?.1))?;
        let (name, source) = call.split_once('(')?;
        let source = source.split_once(')')?.0;
        let (file, line) = match source.rsplit_once(':') {
            Some((file, line)) => (file, line.parse().ok()),
            None => (source, None),
        };
        let is_stripped = matches!(
            file,
            "Native Method" | "Native method" | "Unknown Source" | "SourceFile"
        ) || (line.is_some()
            && (!file.contains(['.', ':', '/']) || file.contains("@@")));
        // A class loader and a module may come first, and a lambda's address in the middle.
        let (class, method) = name.trim_end().rsplit_once('.')?;
        let class = class.split("/0x").next()?.rsplit('/').next()?;
        let site = Self::new(class, method, file, line);
        (!class.contains(' ') && (is_stripped || site.file.is_some())).then_some(site)
    }

    pub fn new(class: &str, method: &str, file: &str, line: Option<u32>) -> Self {
        let endings = [".java", ".kt", ".kts", ".scala", ".groovy", ".clj"];
        let is_source = endings.iter().any(|ending| file.ends_with(ending));
        let file = is_source.then(|| file.to_owned());
        Self {
            class: class.to_owned(),
            method: method.to_owned(),
            file,
            line,
            is_restored: false,
        }
    }

    /// Whether the compiler generated the method. Such frames differ between builds of the same code.
    fn is_synthetic(&self) -> bool {
        ["$$ExternalSynthetic", "$$InternalSynthetic", "$$Lambda"]
            .iter()
            .any(|mark| self.class.contains(mark))
            || ["$r8$", "access$", "-$$Nest$"]
                .iter()
                .any(|mark| self.method.starts_with(mark))
    }

    fn call(&self, package: Option<&str>) -> CrashFrame {
        let is_short = self.method.len() <= if self.file.is_some() { 1 } else { 2 };
        let is_obscured =
            !self.is_restored && (is_short || is_renamed(&self.class, self.file.is_none()));
        let is_under = |root: &str| {
            self.class
                .strip_prefix(root)
                .is_some_and(|rest| rest.starts_with('.'))
        };
        // A build's package often differs from its code's by a suffix or a module's name.
        let organisation =
            package.and_then(|package| Some(&package[..package.match_indices('.').nth(1)?.0]));
        let owner = if package.is_some_and(is_under) {
            Owner::App
        } else if LIBRARIES
            .split(' ')
            .any(|root| self.class.starts_with(root))
        {
            Owner::Library
        } else if organisation.is_some_and(is_under) || (is_obscured && package.is_some()) {
            Owner::App
        } else {
            Owner::Unknown
        };
        let function = format!("{}.{}", self.class, self.method);
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let file = self.file.as_deref();
        CrashFrame {
            frame: crash::frame(file.unwrap_or_default(), &function, self.line),
            owner,
            is_obscured,
            printed: format!(
                "\tat {function}({}{line})",
                file.unwrap_or("Unknown Source")
            ),
        }
    }
}

fn is_renamed(class: &str, is_stripped: bool) -> bool {
    let name = class.rsplit('.').next().unwrap_or(class);
    name.split('$').enumerate().any(|(depth, part)| {
        let is_lowercase = part.starts_with(|c: char| c.is_ascii_lowercase());
        match part.len() {
            1 | 2 => is_lowercase || (is_stripped && depth == 0),
            3 => is_lowercase && depth == 0,
            _ => false,
        }
    })
}

/// `thrown` ends with the root cause. `package` names the app, and so tells which frames are its own.
pub(super) fn crash(
    thrown: &[Throwable],
    package: Option<&str>,
    mapping: Option<&Mapping>,
) -> Crash {
    let mut sections = Vec::new();
    let mut stacks = Vec::new();
    let mut root = ("", "", false);
    for Throwable {
        class,
        message,
        sites,
    } in thrown
    {
        let restored = mapping.and_then(|mapping| mapping.class(class));
        root = (
            restored.unwrap_or(class),
            message,
            restored.is_none() && is_renamed(class, true),
        );
        let retrace = |site: &Site| {
            mapping
                .and_then(|mapping| mapping.retrace(site))
                .unwrap_or_else(|| vec![site.clone()])
        };
        let calls: Vec<_> = sites
            .iter()
            .flat_map(retrace)
            .filter(|site| !site.is_synthetic())
            .take(4 * MAX_FRAMES)
            .map(|site| site.call(package))
            .collect();
        let mut lines = vec![crash::heading(root.0, &crash::message(message))];
        lines.extend(
            calls
                .iter()
                .take(MAX_FRAMES)
                .map(|call| call.printed.clone()),
        );
        sections.push(lines.join("\n"));
        stacks.push(calls);
    }
    let (exception, message, is_obscured) = root;
    let mut crash = crash::new(
        exception,
        message,
        stacks.into_iter().rev().flatten().collect(),
    );
    crash.is_obscured |= is_obscured;
    crash.trace = sections.join("\nCaused by: ");
    crash
}
