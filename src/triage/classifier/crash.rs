//! Whether words tell of a crash or a freeze. The training data has no such label, so rules do.

use super::words::is_mark;
use crate::util::text::WordList;

/// How many words before a mention can deny it, as in "never had a single crash".
const REACH: usize = 4;

static DENIALS: WordList = WordList::new(
    "no not never without zero doesnt dont didnt hasnt havent wont isnt rarely hardly nor \
     fixed fixing solved resolved",
);
/// Only these may stand between a denial and its crash: "cant log in it crashes" denies nothing.
static FILLERS: WordList = WordList::new(
    "a an the any all one single more longer ever once had has have seen experienced get got \
     that those of or bugs bug lag lags glitches ads issues problems app random annoying \
     constant startup seem to crash crashes crashing freeze freezes freezing",
);
static FAILED_FIXES: WordList =
    WordList::new("not never havent hasnt didnt arent isnt about try be get");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mention {
    Stated,
    /// The text says that the app does not crash, or no longer does.
    Denied,
}

pub fn is_stated(tokens: &[&str]) -> bool {
    (0..tokens.len()).any(|at| mention(tokens, at) == Some(Mention::Stated))
}

/// What the phrase that starts at `at` says of a crash, if it speaks of one.
pub fn mention(tokens: &[&str], at: usize) -> Option<Mention> {
    let (before, rest) = tokens.split_at(at);
    let after = &rest[phrase_length(before, rest)?..];
    if is_denied(before) || is_over(after) {
        Some(Mention::Denied)
    } else {
        Some(Mention::Stated)
    }
}

/// How many words at the start of `rest` tell of a crash or a freeze, if any do.
pub fn phrase_length(before: &[&str], rest: &[&str]) -> Option<usize> {
    let word = |at: usize| rest.get(at).copied().unwrap_or_default();
    let previous = before.last().copied().unwrap_or_default();
    match (word(0), word(1)) {
        ("crash", "course" | "reporter" | "reporting")
        | ("hang" | "hanging" | "hangs", "out" | "of" | "with")
        | ("freeze" | "frozen" | "freezing", "graph" | "model" | "layers" | "lockfile") => None,
        ("freeze", _) if matches!(previous, "pip" | "object" | "feature" | "code") => None,
        ("crash" | "crashes" | "crashed" | "crashing" | "crashs" | "crashy", _)
        | ("freeze" | "freezes" | "freezing" | "freezed" | "froze" | "frozen", _)
        | ("hang" | "hangs" | "hanging" | "hanged" | "unresponsive" | "anr" | "anrs", _)
        | ("segfault" | "segfaults" | "segfaulted" | "sigsegv" | "sigabrt", _)
        | ("panics" | "panicked" | "deadlock" | "deadlocks", _) => Some(1),
        ("force" | "forced", "close" | "closes" | "closed" | "closing" | "quits" | "stops")
        | ("keeps" | "keep" | "kept", "closing" | "stopping" | "quitting" | "restarting")
        | ("closes" | "quits" | "exits" | "closed" | "quit", "itself" | "unexpectedly")
        | ("closes" | "quits", "immediately" | "randomly" | "suddenly" | "instantly")
        | ("app" | "just" | "randomly" | "suddenly", "closes" | "quits")
        | ("not" | "stops" | "stopped", "responding")
        | ("shuts", "down" | "itself")
        | ("locks" | "locked", "up")
        | ("segmentation", "fault")
        | ("core", "dumped") => Some(2),
        ("has", "stopped") if word(2).is_empty() || is_mark(word(2)) => Some(2),
        ("closes", "by" | "on") if matches!(word(2), "itself" | "its" | "launch" | "me") => Some(3),
        _ => None,
    }
}

fn is_denied(before: &[&str]) -> bool {
    if matches!(before, [.., "used", "to"] | [.., "it", "stopped"]) {
        return true;
    }
    for (at, &word) in before.iter().enumerate().rev().take(REACH) {
        if DENIALS.contains(word) {
            let is_fix = matches!(word, "fixed" | "fixing" | "solved" | "resolved");
            let has_failed = at > 0 && FAILED_FIXES.contains(before[at - 1]);
            return !(is_fix && has_failed);
        }
        if !FILLERS.contains(word) {
            break;
        }
    }
    false
}

fn is_over(after: &[&str]) -> bool {
    let is_filler = |word: &&&str| {
        matches!(
            **word,
            "is" | "are" | "was" | "were" | "has" | "have" | "been" | "now"
        ) || matches!(**word, "issue" | "issues" | "bug" | "problem" | "finally")
    };
    let next = after.iter().take(REACH + 1).find(|word| !is_filler(word));
    next.is_some_and(|&word| matches!(word, "fixed" | "gone" | "resolved" | "solved" | "free"))
}

#[cfg(test)]
mod tests {
    use super::super::words::{normalize, split};
    use super::*;

    #[test]
    fn crashes_and_freezes_are_stated() {
        for text in [
            "It force-closes",
            "keeps closing",
            "App not responding",
            "Won't open it crashes",
            "No, crashes",
            "You still haven't fixed the crash",
            "The crash is not fixed",
            "Used to crash, now it freezes",
        ] {
            assert!(is_stated(&split(&normalize(text))), "{text}");
        }
    }

    #[test]
    fn denied_past_and_figurative_ones_are_not() {
        for text in [
            "No crashes or freezes",
            "never crashes",
            "Doesn't crash",
            "Thanks, you fixed the crash",
            "The crashing has been fixed",
            "It used to crash",
            "Once you get the hang of it",
            "Output of pip freeze",
        ] {
            assert!(!is_stated(&split(&normalize(text))), "{text}");
        }
    }
}
