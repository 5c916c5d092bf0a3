//! Java and Kotlin crashes: where each starts and ends in a log, and which frames are the app's.
//! `report::trace` reads the frames.

use std::ops::Range;

use super::Mappings;
use super::crash::{self, CrashFrame, MAX_FRAMES, Owner};
use super::pattern::pattern;
use crate::report::trace::{JvmFrame, Thrown};
use crate::triage::item::Crash;

const LIBRARIES: &str = "java. javax. jakarta. jdk. sun. com.sun. android. androidx. com.android. \
    dalvik. libcore. kotlin. kotlinx. scala. groovy. okhttp3. okio. retrofit2. com.squareup. \
    io.reactivex. rx. dagger. com.google. com.bumptech. coil. coil3. io.ktor. io.netty. io.sentry. \
    io.flutter. com.facebook. org.apache. org.json. org.junit. org.springframework. org.hibernate. \
    org.koin. org.chromium. com.fasterxml. j$. _COROUTINE. com.bugsnag. com.crashlytics. \
    io.fabric. org.acra. com.microsoft.appcenter. net.hockeyapp. com.instabug. com.tencent.bugly. com.github.anrwatchdog. \
    org.postgresql. com.mysql. org.mariadb. oracle. com.microsoft.sqlserver. org.sqlite. org.h2. com.zaxxer. \
    com.mongodb. redis.clients. io.lettuce. org.jooq. org.mybatis. org.jetbrains.exposed. io.r2dbc. io.realm. \
    org.eclipse.jetty. org.glassfish. org.jboss. io.undertow. io.quarkus. io.micronaut. io.vertx. io.grpc. \
    reactor. feign. akka. software.amazon. com.amazonaws. com.azure.";
pub(super) const UNKNOWN: &str = "unknown";
/// How far above its first frame an exception with a long message may start.
const MESSAGE_LINES: usize = 30;

#[derive(Default)]
pub(super) struct Throwable {
    pub class: String,
    pub message: String,
    pub frames: Vec<JvmFrame>,
}

pub(super) struct Chain {
    pub lines: Range<usize>,
    /// The root cause last.
    pub thrown: Vec<Throwable>,
    /// Its name, where this is the stack of a thread in a dump and nothing was thrown.
    pub thread: Option<String>,
}

impl Chain {
    pub fn has_exception(&self) -> bool {
        self.thrown.len() > 1 || self.thrown[0].class != UNKNOWN
    }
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
        match (
            open,
            JvmFrame::parse(text),
            text.strip_prefix("Caused by: "),
        ) {
            (Some(chain), Some(frame), _) => {
                if let Some(last) = chain.thrown.last_mut().filter(|_| suppressed.is_none()) {
                    last.frames.push(frame);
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
            (Some(chain), None, None)
                if text.starts_with("at ") || text.starts_with("... ") || is_thread_note(text) =>
            {
                (chain.lines.end, is_in_message) = (index + 1, false);
            }
            (None, Some(frame), _) => {
                let thread = thread_name(&lines[previous_end..index]);
                let heading = heading(gap).filter(|_| thread.is_none());
                let (above, mut thrown) = heading.unwrap_or_else(|| (0, Throwable::new(UNKNOWN)));
                thrown.frames.push(frame);
                chains.push(Chain {
                    lines: index - above..index + 1,
                    thrown: vec![thrown],
                    thread,
                });
                (suppressed, is_in_message) = (None, false);
            }
            _ => {}
        }
    }
    chains
}

/// What a dump prints between a thread's name and its frames, or among them.
fn is_thread_note(line: &str) -> bool {
    let starts = [
        "| ",
        "native: ",
        "- locked ",
        "- waiting ",
        "- sleeping ",
        "- parking ",
        "java.lang.Thread.State: ",
    ];
    starts.iter().any(|start| line.starts_with(start))
        || (line.starts_with('#') && line.contains(" pc "))
}

/// The thread that the lines before a first frame name, if they do.
fn thread_name(lines: &[&str]) -> Option<String> {
    let mut above = lines
        .iter()
        .rev()
        .map(|line| line.trim())
        .skip_while(|line| is_thread_note(line));
    let title = above.next()?;
    let stated = pattern!(r#"^(?:"(.*)"(?: .*)?|(.+?) \([a-z_ ]+\):? ?(?:tid=.*)?|Thread[ :#]+(?:[0-9]+[ :-]*)?(.*?):?)$"#).captures(title);
    let name = match stated {
        Some(found) => found.iter().skip(1).flatten().next()?.as_str(),
        None => title
            .strip_suffix(':')
            .filter(|_| above.next().is_none_or(str::is_empty))?,
    };
    let is_thrown = !title.starts_with('"')
        && (name.contains(": ")
            || ["Exception", "Error"]
                .iter()
                .any(|word| name.ends_with(word)));
    (!is_thrown).then(|| name.into())
}

pub(super) fn has_own_frames(crash: &Crash) -> bool {
    let mut functions = crash
        .frames
        .iter()
        .filter_map(|frame| frame.function.as_deref());
    functions.any(|function| !LIBRARIES.split(' ').any(|root| function.starts_with(root)))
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
            frames: Vec::new(),
        }
    }
}

/// Whether the compiler generated the method. Such frames differ between builds of the same code.
fn is_synthetic(frame: &JvmFrame) -> bool {
    ["$$ExternalSynthetic", "$$InternalSynthetic", "$$Lambda"]
        .iter()
        .any(|mark| frame.class.contains(mark))
        || ["$r8$", "access$", "-$$Nest$"]
            .iter()
            .any(|mark| frame.method.starts_with(mark))
}

/// `is_restored` says that a mapping gave the names, so they are real however short they are.
fn crash_frame(frame: &JvmFrame, is_restored: bool, package: Option<&str>) -> CrashFrame {
    let is_short = frame.method.len() <= if frame.file.is_some() { 1 } else { 2 };
    let is_obscured = !is_restored && (is_short || is_renamed(&frame.class, frame.file.is_none()));
    let is_under = |root: &str| {
        frame
            .class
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
        .any(|root| frame.class.starts_with(root))
    {
        Owner::Library
    } else if organisation.is_some_and(is_under) || (is_obscured && package.is_some()) {
        Owner::App
    } else {
        Owner::Unknown
    };
    let function = frame.function();
    let line = frame
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    let file = frame.file.as_deref();
    CrashFrame {
        frame: crash::frame(file.unwrap_or_default(), &function, frame.line),
        for_locator: frame.to_frame(),
        owner,
        is_obscured,
        printed: format!(
            "\tat {function}({}{line})",
            file.unwrap_or("Unknown Source")
        ),
    }
}

/// Whether a shrinker seems to have named the class. Unlike `JvmFrame::to_frame` it also looks at
/// inner classes, because a wrong "no" here would merge unrelated crashes of different builds.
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
    mapping: Option<&Mappings>,
) -> Crash {
    let restored = |class| mapping.and_then(|mapping| mapping.jvm.class(class));
    let causes = thrown.iter().rev().map(|throwable| {
        let class = restored(&throwable.class).unwrap_or(&throwable.class);
        let error = Thrown {
            kind: class.to_owned(),
            message: crash::message(&throwable.message),
        };
        (error, crash_frames(throwable, package, mapping))
    });
    let mut causes: Vec<_> = causes.collect();
    if causes.len() > 1 {
        disown_thrower(&mut causes);
    }
    let mut crash = crash::from_causes(causes);
    crash.is_obscured |= thrown
        .last()
        .is_some_and(|root| restored(&root.class).is_none() && is_renamed(&root.class, true));
    crash
}

/// No list knows every library. Where an organisation's code has thrown an exception of its own,
/// which was wrapped on its way to another's code that may be the app's, the first is a library.
fn disown_thrower(causes: &mut [(Thrown, Vec<CrashFrame>)]) {
    let kind = &causes[0].0.kind;
    let Some(thrower) = kind
        .match_indices('.')
        .nth(1)
        .map(|(at, _)| kind[..=at].to_owned())
    else {
        return;
    };
    let is_throwers = |call: &CrashFrame| {
        (call.frame.function.as_ref()).is_some_and(|name| name.starts_with(&thrower))
    };
    let calls = causes.iter_mut().flat_map(|(_, calls)| calls);
    let mut unknown: Vec<_> = calls.filter(|call| call.owner == Owner::Unknown).collect();
    let own = unknown.iter().take_while(|call| is_throwers(call)).count();
    if own < unknown.len() && !unknown[own..].iter().any(|call| is_throwers(call)) {
        unknown[..own]
            .iter_mut()
            .for_each(|call| call.owner = Owner::Library);
    }
}

/// The frames under their original names, without those that the compiler generated.
fn crash_frames(
    throwable: &Throwable,
    package: Option<&str>,
    mapping: Option<&Mappings>,
) -> Vec<CrashFrame> {
    let retrace = |frame: &JvmFrame| {
        mapping
            .and_then(|mapping| mapping.jvm.retrace(frame))
            .unwrap_or_else(|| vec![(frame.clone(), false)])
    };
    throwable
        .frames
        .iter()
        .flat_map(retrace)
        .filter(|(frame, _)| !is_synthetic(frame))
        .take(4 * MAX_FRAMES)
        .map(|(frame, is_restored)| crash_frame(&frame, is_restored, package))
        .collect()
}
