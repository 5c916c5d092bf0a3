//! Dumps of all threads, as an ANR or `jstack` gives them. A dump is one event: its main thread.

use super::crash::{self, Crashes};
use super::jvm::{self, Chain};
use super::mappings::Mappings;
use super::pattern::pattern;
use super::{date, header};
use crate::triage::item::Item;

/// `threads` are the stacks in `lines`, none of which has an exception.
pub(super) fn read(lines: &[&str], threads: Vec<Chain>, mapping: Option<&Mappings>) -> Crashes {
    let starts = starts(lines);
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let mut threads = threads.into_iter().peekable();
    let dumps = starts.iter().zip(ends).filter_map(|(&start, end)| {
        let own = std::iter::from_fn(|| threads.next_if(|thread| thread.lines.start < end));
        // Android lists other processes below the one that froze, each with a main thread.
        let main = own.min_by_key(|thread| thread.thread.as_deref() != Some("main"))?;
        Some((
            start + 1,
            Ok(item(&lines[start..end], start, main, mapping)),
        ))
    });
    dumps.collect()
}

/// A file holds another dump where its first program comes again as another process.
fn starts(lines: &[&str]) -> Vec<usize> {
    let mut starts = vec![0];
    let mut first = None;
    for (index, pair) in lines.windows(2).enumerate() {
        let Some(pid) = pair[0]
            .strip_prefix("----- pid ")
            .and_then(|rest| rest.split(' ').next())
        else {
            continue;
        };
        let (command, last_pid) = first.get_or_insert((pair[1], pid));
        if *command == pair[1] && *last_pid != pid {
            starts.push(index);
            *last_pid = pid;
        }
    }
    starts
}

fn item(lines: &[&str], start: usize, mut main: Chain, mapping: Option<&Mappings>) -> Item {
    let above = &lines[..main.lines.start.saturating_sub(start)];
    let field = |name| above.iter().find_map(|line| line.strip_prefix(name));
    let app = above.iter().find_map(|line| header::package(line));
    let is_jstack = lines
        .iter()
        .any(|line| line.contains("java.lang.Thread.State: "));
    main.thrown.truncate(1);
    main.thrown[0].class = if is_jstack { "Thread dump" } else { "ANR" }.into();
    main.thrown[0].message = field("Subject: ").unwrap_or_default().into();
    let mut crash = jvm::crash(&main.thrown, app, mapping);
    // All apps wait in the same frames of the platform.
    if !jvm::has_own_frames(&crash) {
        crash.detail = Some(crash::freeze_detail(app, &crash.message));
    }
    let time = field("----- pid ").and_then(|rest| {
        date::certain(
            pattern!(r" at (.*?) -----")
                .captures(rest)?
                .get(1)?
                .as_str(),
        )
    });
    let item = header::describe(crash::item(crash), above);
    Item {
        date: time.or(item.date),
        ..item
    }
}
