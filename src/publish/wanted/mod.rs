//! What should be on an issue. It is a pure function of the issue's history, the thread and how
//! things are now, and once the thread is as it says, it says the same again.

mod first;
mod reply;
mod scene;

use std::collections::BTreeMap;

use self::first::First;
use self::scene::{Scene, WantedComment};
use super::circumstances::{Circumstances, IssueNow};
use super::comment::{OurComment, Slot};
use super::fate::{self, Fate};
use super::history::{Content, History};
use super::status::Status;
use crate::config::Labels;
use crate::diagnosis::{Record, vulnerability};
use crate::store::Review;

pub struct Wanted {
    /// The first comment comes first, since a reply may say that it has been updated.
    pub comments: BTreeMap<Slot, WantedComment>,
    /// By the entry's id. An entry that is missing keeps the fate that it had.
    pub fates: BTreeMap<i64, Fate>,
    /// Whether our comment was dismissed or deleted, with no command since.
    pub is_silenced: bool,
    /// The entry whose result stands in the first comment, and whether that asks the reporter something.
    pub result: Option<i64>,
    pub is_asking: bool,
    /// For the outcome of that result.
    pub labels: Labels,
}

/// `thread` holds our comments, oldest first.
pub fn wanted(
    history: &History,
    thread: &[OurComment],
    issue: &IssueNow,
    now: &Circumstances,
) -> Wanted {
    let scene = Scene {
        history,
        thread,
        issue,
        now,
        phrases: now.phrases(),
    };
    let mut first = First::new(&scene);
    let mut comments = BTreeMap::new();
    // What one run has seen, the next may overlook. So a sign lasts until a maintainer publishes.
    let mut sign =
        (history.is_held || history.had_sign).then(|| "an earlier result is held".into());
    let labelled = vulnerability::in_labels(&issue.labels);
    let last_withdrawal = history.entries.iter().rposition(|entry| entry.withdraws);
    for (position, entry) in history.entries.iter().enumerate() {
        let is_withdrawn = entry.is_withdrawn || Some(position) < last_withdrawal;
        if entry.withdraws {
            first.clear_result();
        }
        if entry.review == Some(Review::Never) {
            continue;
        }
        let mut reply = None;
        if let Content::Status(status) = &entry.content {
            sign.take_if(|_| *status == Status::Published);
            let fate = fate::of_status(entry, status, scene.situation(entry));
            if entry.slot == Slot::First {
                first.add_status(entry, status, fate, is_withdrawn);
            } else {
                reply = reply::to_status(&scene, entry, status, &fate);
                first.fates.insert(entry.id, fate);
            }
        } else if let Some(basis) = entry.content.basis() {
            let is_released = entry.review == Some(Review::Released);
            sign = (fate::own_sign(entry).or(sign)).filter(|_| !is_released);
            let sign = labelled.as_ref().filter(|_| !is_released).or(sign.as_ref());
            let run = scene.judge(entry, basis, sign, first.has_comment(), is_withdrawn);
            if entry.slot != Slot::First {
                reply = reply::to_run(&scene, &run);
            }
            first.add_run(run, is_withdrawn);
        }
        comments.extend(reply.map(|reply| (entry.slot, reply)));
    }

    comments.insert(Slot::First, first.comment());
    let is_hold_over = history.is_held && !first.is_held_in_thread;
    for ours in thread {
        let kept = || reply::kept(&scene, ours, is_hold_over);
        comments.entry(ours.slot).or_insert_with(kept);
    }
    for (&slot, comment) in &mut comments {
        scene.fit_to_thread(slot, comment);
    }
    let shown = first.shown();
    let record = shown.and_then(|entry| entry.content.record());
    Wanted {
        labels: first.labels(),
        comments,
        is_silenced: first.is_silenced,
        result: shown.map(|entry| entry.id),
        is_asking: record.is_some_and(Record::is_asking),
        fates: first.fates,
    }
}
