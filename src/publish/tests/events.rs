//! The triggers that a history's steps stand for.

use std::time::Duration;

use super::forge::{Fake, ISSUE};
use super::steps::{By, Order};
use crate::publish::Pace;
use crate::trigger::{Cause, Command, CommandForm, Trigger};

/// The history itself says when late writes land, and when the later look comes.
pub const PACE: Pace = Pace {
    write_interval: Duration::ZERO,
    recheck_after: Duration::ZERO,
};

pub fn asking(forge: &Fake, by: By, comment: u64) -> Trigger {
    let (cause, words) = match by {
        By::Stranger | By::Label => (Cause::Labeled, ""),
        By::Backlog => (Cause::Backlog, ""),
        By::Command => (Cause::Command, "diagnose"),
        By::Wrong => (Cause::Command, "wrong"),
        By::Question => (Cause::Question, "ask Why?"),
    };
    trigger(forge, cause, words, comment)
}

pub fn ordering(forge: &Fake, order: Order) -> Trigger {
    trigger(forge, Cause::Command, &format!("{order:?}"), 1)
}

fn trigger(forge: &Fake, cause: Cause, words: &str, comment: u64) -> Trigger {
    Trigger {
        delivery: None,
        repository: forge.reference(),
        issue: ISSUE,
        cause,
        labels: Vec::new(),
        login_to_check: None,
        comment: cause.is_command().then_some(comment),
        command: cause.is_command().then(|| Command {
            form: CommandForm::Bugsleuth,
            text: words.into(),
        }),
        sender: None,
        by_reporter: false,
        labelled_at: None,
    }
}
