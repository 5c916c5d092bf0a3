//! Android's log, in which the lines of a crash are mixed with those of other processes.

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::crash::{self, Crashes};
use super::pattern::pattern;
use super::{Mapping, date, jvm, plain, tombstone};
use crate::triage::item::Item;

#[derive(Clone, Copy)]
struct LogcatLine<'a> {
    time: &'a str,
    pid: &'a str,
    tag: &'a str,
    text: &'a str,
}

/// The lines that one process logged about one crash.
struct LoggedCrash<'a> {
    row: usize,
    time: &'a str,
    lines: Vec<&'a str>,
    version: Option<String>,
}

impl<'a> LogcatLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let time =
            pattern!(r"^(?:[0-9]{4}-)?[0-9]{2}-[0-9]{2} [0-9:]{8}\.[0-9]+(?: [+-][0-9]{4})?");
        let time = time.find(line).map_or("", |time| time.as_str());
        let rest = line[time.len()..].trim_start_matches([' ', ':']);
        let layouts = [
            // threadtime, with or without a user id
            pattern!(r"^(?:[0-9a-z_]+ +)?(?<pid>[0-9]+) +[0-9]+ [VDIWEFA] (?<tag>[^:]*): ?"),
            // brief and time
            pattern!(r"^[VDIWEFA]/(?<tag>[^:(]*)(?:\( *(?<pid>[0-9]+)\))?: ?"),
            // Android Studio, before and after 2022
            pattern!(r"^(?<pid>[0-9]+)-[0-9]+/[^ ]+ [VDIWEFA]/(?<tag>[^:]*): ?"),
            pattern!(r"^(?<pid>[0-9]+)-[0-9]+ +(?<tag>[^ ]+) +[^ ]+ +[VDIWEFA](?:  ?|$)"),
        ];
        let found = layouts.iter().find_map(|layout| layout.captures(rest))?;
        let part = |name| found.name(name).map_or("", |part| part.as_str().trim());
        Some(Self {
            time,
            pid: part("pid"),
            tag: part("tag"),
            text: &rest[found[0].len()..],
        })
    }

    fn starts_crash(&self) -> bool {
        match self.tag {
            "AndroidRuntime" => self.text.contains("FATAL EXCEPTION"),
            "ActivityManager" => self.text.starts_with("ANR in "),
            _ => tombstone::starts(self.text),
        }
    }
}

/// Returns `None` if `text` is not a logcat dump.
pub(super) fn find(text: &str, mapping: Option<&Mapping>) -> Option<Crashes> {
    let mut crashes: Vec<LoggedCrash> = Vec::new();
    let mut open = HashMap::default();
    // The version that was last logged, by process id and by package.
    let mut versions: HashMap<&str, String> = HashMap::default();
    let mut last: Option<LogcatLine> = None;
    let mut messages = String::new();
    for (row, line) in (1..).zip(text.lines()) {
        if line.starts_with("--------- ") {
            // The mark of another buffer may fall in the middle of a crash.
            messages.push('\n');
            continue;
        }
        // Android Studio prints the prefix only on a message's first line.
        last = LogcatLine::parse(line).or(last.map(|last| LogcatLine { text: line, ..last }));
        messages.extend([last.map_or(line, |logged| logged.text), "\n"]);
        let Some(logged) = last else { continue };
        if let Some(version) = plain::version(logged.text) {
            let packages =
                pattern!(r"[a-z][0-9a-z_]*(?:\.[a-z][0-9A-Za-z_]*)+").find_iter(logged.text);
            for key in packages.map(|package| package.as_str()).chain([logged.pid]) {
                versions.insert(key, version.clone());
            }
        }
        // The log's ring buffer may have lost the line that starts a crash.
        let lacks_first_line = logged.tag == "AndroidRuntime"
            && logged.text.starts_with("Process: ")
            && !open.contains_key(&(logged.pid, logged.tag));
        if logged.starts_crash() || lacks_first_line {
            open.insert((logged.pid, logged.tag), crashes.len());
            let version = versions.get(logged.pid).cloned();
            crashes.push(LoggedCrash {
                row,
                time: logged.time,
                lines: Vec::new(),
                version,
            });
        }
        if let Some(&index) = open.get(&(logged.pid, logged.tag)) {
            let crash = &mut crashes[index];
            crash.lines.push(logged.text);
            let package = plain::package(logged.text).or_else(|| tombstone::process(logged.text));
            if let Some(version) = package.and_then(|package| versions.get(package)) {
                crash.version.get_or_insert_with(|| version.clone());
            }
        }
    }
    last?;
    if crashes.is_empty() {
        return Some(plain::find(&messages, mapping));
    }
    Some(
        crashes
            .iter()
            .map(|crash| (crash.row, crash.item(mapping)))
            .collect(),
    )
}

impl LoggedCrash<'_> {
    fn item(&self, mapping: Option<&Mapping>) -> Result<Item> {
        let lines = &self.lines;
        let item = if tombstone::starts(lines[0]) {
            tombstone::read(lines)?
        } else if lines[0].starts_with("ANR in ") {
            let reason = lines
                .iter()
                .find_map(|line| line.trim().strip_prefix("Reason: "));
            let reason = reason.and_then(|reason| reason.split(" (").next());
            crash::item(crash::new("ANR", reason.unwrap_or_default(), Vec::new()))
        } else {
            let chain = jvm::find(lines).into_iter().next();
            let chain = chain.context("the crash is cut off before its first frame")?;
            let package = lines.iter().find_map(|line| plain::package(line));
            crash::item(jvm::crash(&chain.thrown, package, mapping))
        };
        // Most layouts print no year, and the current one would be a guess.
        let has_year = self.time.find('-') == Some(4);
        let stated = lines.iter().take(5).find_map(|line| plain::version(line));
        Ok(Item {
            version: stated.or_else(|| self.version.clone()),
            date: item
                .date
                .or_else(|| date::certain(self.time).filter(|_| has_year)),
            ..item
        })
    }
}
