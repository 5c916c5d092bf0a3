//! Android's log, in which the lines of a crash are mixed with those of other processes.

use anyhow::{Context, Result};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::crash::{self, Crashes};
use super::header;
use super::pattern::pattern;
use super::wrapper;
use super::{Mappings, date, jvm, plain, tombstone};
use crate::triage::item::{Crash, Item};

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
    pid: &'a str,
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
pub(super) fn find(text: &str, mapping: Option<&Mappings>) -> Option<Crashes> {
    let mut crashes: Vec<LoggedCrash> = Vec::new();
    let mut open = HashMap::default();
    // The version that was last logged, by process id and by package.
    let mut versions: HashMap<&str, String> = HashMap::default();
    let mut last: Option<LogcatLine> = None;
    // The lines outside the crashes, with their rows, by process id and tag.
    let mut others = IndexMap::<_, Vec<(usize, &str)>>::new();
    for (row, line) in (1..).zip(text.lines()) {
        if line.starts_with("--------- ") {
            // The mark of another buffer may fall in the middle of a crash.
            continue;
        }
        // Android Studio prints the prefix only on a message's first line.
        last = LogcatLine::parse(line).or(last.map(|last| LogcatLine { text: line, ..last }));
        let Some(logged) = last else {
            others.entry(("", "")).or_default().push((row, line));
            continue;
        };
        if let Some(version) = header::version(logged.text) {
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
                pid: logged.pid,
                lines: Vec::new(),
                version,
            });
        }
        if let Some(&index) = open.get(&(logged.pid, logged.tag)) {
            let crash = &mut crashes[index];
            crash.lines.push(logged.text);
            let package = header::package(logged.text).or_else(|| tombstone::process(logged.text));
            if let Some(version) = package.and_then(|package| versions.get(package)) {
                crash.version.get_or_insert_with(|| version.clone());
            }
        } else {
            others
                .entry((logged.pid, logged.tag))
                .or_default()
                .push((row, logged.text));
        }
    }
    last?;
    let mut found: Crashes = crashes
        .iter()
        .map(|crash| (crash.row, crash.item(mapping)))
        .collect();
    let has_fatal = !found.is_empty();
    let fatal_pids: foldhash::HashSet<_> = open.keys().map(|(pid, _)| *pid).collect();
    let fatal_messages: foldhash::HashSet<_> = found
        .iter()
        .filter_map(|(_, item)| Some(item.as_ref().ok()?.crash.as_ref()?.message.clone()))
        .collect();
    for ((pid, _), lines) in others {
        // The system logs many exceptions that are no app's, and an app logs its own before it dies.
        let is_noise = |crash: &Crash| {
            has_fatal
                && (!jvm::has_own_frames(crash)
                    || (fatal_pids.contains(pid) && fatal_messages.contains(&crash.message)))
        };
        let text: Vec<_> = lines.iter().map(|(_, text)| *text).collect();
        for (line, item) in plain::find(&text.join("\n"), mapping) {
            let Ok(mut item) = item else { continue };
            if !item.crash.as_ref().is_some_and(is_noise) {
                item.version = item.version.or_else(|| versions.get(pid).cloned());
                found.push((lines.get(line - 1).map_or(0, |(row, _)| *row), Ok(item)));
            }
        }
    }
    found.sort_by_key(|(row, _)| *row);
    Some(found)
}

impl LoggedCrash<'_> {
    fn item(&self, mapping: Option<&Mappings>) -> Result<Item> {
        let lines = &self.lines;
        let frozen = lines[0]
            .strip_prefix("ANR in ")
            .and_then(|rest| rest.split([' ', ':']).next());
        let app = frozen.or_else(|| lines.iter().find_map(|line| header::package(line)));
        let item = if tombstone::starts(lines[0]) {
            tombstone::read(lines)?
        } else if frozen.is_some() {
            let reason = lines
                .iter()
                .find_map(|line| line.trim().strip_prefix("Reason: "));
            let reason = reason
                .and_then(|reason| reason.split(" (").next())
                .unwrap_or_default();
            crash::item(Crash {
                detail: Some(crash::freeze_detail(app, reason)),
                ..crash::new("ANR", reason, Vec::new())
            })
        } else if let Some(inner) = wrapper::first(lines, mapping) {
            crash::item(inner)
        } else {
            let chain = jvm::find(lines).into_iter().next();
            let chain = chain.context("the crash is cut off before its first frame")?;
            crash::item(jvm::crash(&chain.thrown, app, mapping))
        };
        // Most layouts print no year, and the current one would be a guess.
        let has_year = self.time.find('-') == Some(4);
        let stated = lines.iter().take(5).find_map(|line| header::version(line));
        Ok(Item {
            app: app.map(Into::into).or(item.app),
            stamp: (!has_year && !self.time.is_empty())
                .then(|| format!("{} {}", self.time, self.pid)),
            version: stated.or_else(|| self.version.clone()),
            date: item
                .date
                .or_else(|| date::certain(self.time).filter(|_| has_year)),
            ..item
        })
    }
}
