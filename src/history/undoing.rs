//! Which commits a proposed change would undo, by its diff alone.

use git2::Oid;

use super::blame::{Reach, Touch, touches};
use super::version::{Version, letters, read_alike};
use crate::index::Codebase;
use crate::repo::snapshot::{FileId, Lines};

/// A shorter line, such as `else:`, comes back by chance.
const MIN_RESTORED_CHARS: usize = 8;
/// The same where only a part of what a commit took out comes back.
const MIN_PART_CHARS: usize = 30;
/// Code that moves may lose a keyword or a receiver on its way.
const MIN_KEPT_SHARE: f32 = 0.75;
/// How comments and imports start. They come and go with whatever code is near.
const ASIDES: [&str; 10] = [
    "#", "//", "/*", "*", "--", "\"\"\"", "import", "from", "use", "using",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Undoing {
    /// It puts back what was there before the commit.
    Reverses,
    /// It replaces or removes lines that the commit wrote.
    Rewrites,
}

/// All that a change adds and removes, in whichever file. What it only moves is in both.
#[derive(Default)]
pub struct WholeChange {
    added: String,
    removed: String,
}

impl WholeChange {
    pub fn add(&mut self, old: &str, new: &str) {
        let (old, new) = (Version::new(old), Version::new(new));
        for hunk in old.hunks_to(&new) {
            self.removed += &old.lines[hunk.old].concat();
            self.added += &new.lines[hunk.new].concat();
        }
    }

    /// Whether the words that a commit brought are written again, or else those that it dropped
    /// only come from elsewhere.
    fn keeps(&self, taken_out: &[String], put_in: &[String]) -> bool {
        let share = |lines: &[String], beyond: &[String], within: &str| {
            let (lines, beyond) = (lines.join(" "), beyond.concat());
            let words = lines.split(|c: char| !c.is_alphanumeric() && c != '_');
            let own: foldhash::HashSet<_> = words.filter(|word| !beyond.contains(word)).collect();
            let found = own.iter().filter(|word| within.contains(**word)).count();
            (!own.is_empty()).then(|| found as f32 / own.len() as f32)
        };
        let kept = share(put_in, taken_out, &self.added);
        kept.or_else(|| share(taken_out, put_in, &self.removed)) >= Some(MIN_KEPT_SHARE)
    }
}

/// Newest first, with each commit once. `old` is the file's text today, and `new` what it would become.
pub fn undone_by(
    codebase: &Codebase,
    file: FileId,
    old: &str,
    new: &str,
    whole: &WholeChange,
) -> Vec<(Oid, Undoing)> {
    let is_code = |text: &str| {
        let asides = text
            .lines()
            .map(|line| if is_aside(line) { "" } else { line });
        Version::new(&Vec::from_iter(asides).join("\n"))
    };
    let asides: foldhash::HashSet<_> = {
        let lines = old.lines().chain(new.lines()).filter(|line| is_aside(line));
        Version::new(&Vec::from_iter(lines).join("\n"))
            .lines
            .into_iter()
            .collect()
    };
    let (old, new) = (is_code(old), is_code(new));
    let hunks = old.hunks_to(&new);
    let Some(last) = old.numbers.len().checked_sub(1) else {
        return Vec::new();
    };
    let around = |at: &std::ops::Range<usize>| -> Lines {
        (
            old.numbers[at.start.saturating_sub(1)],
            old.numbers[at.end.min(last)],
        )
    };
    let ranges: Vec<_> = hunks.iter().map(|hunk| around(&hunk.old)).collect();
    let mut undone = indexmap::IndexMap::new();
    for touch in touches(codebase, file, &ranges, Reach::AllChanges) {
        for hunk in hunks.iter().filter(|_| !touch.is_edge) {
            let (removed, added) = (&old.lines[hunk.old.clone()], &new.lines[hunk.new.clone()]);
            let is_replaced = || old.numbers[hunk.old.clone()].contains(&touch.line);
            if is_reversed(&touch, removed, added, &asides, whole) {
                undone.insert(touch.commit, Undoing::Reverses);
            } else if touch.is_last && is_replaced() && !read_alike(removed, added) {
                undone.entry(touch.commit).or_insert(Undoing::Rewrites);
            }
        }
    }
    undone.into_iter().collect()
}

fn is_aside(line: &str) -> bool {
    let line = line.trim_start();
    ASIDES.iter().any(|start| {
        let is_word = start.starts_with(char::is_alphabetic) || ["*", "--"].contains(start);
        (line.strip_prefix(start)).is_some_and(|rest| !is_word || rest.starts_with(' '))
    })
}

fn is_reversed(
    touch: &Touch,
    removed: &[String],
    added: &[String],
    asides: &foldhash::HashSet<String>,
    whole: &WholeChange,
) -> bool {
    let code = |lines: &[String]| -> Vec<String> {
        // Of an old comment that is gone by now, only the squeezed line is left to judge.
        let is_comment = |line: &String| {
            ["#", "//", "/*"]
                .iter()
                .any(|start| line.starts_with(start))
        };
        (lines
            .iter()
            .filter(|line| !asides.contains(*line) && !is_comment(line))
            .cloned())
        .collect()
    };
    let (taken_out, put_in) = (code(&touch.removed), code(&touch.added));
    let restores = taken_out
        .iter()
        .all(|line| added.contains(line) && !removed.contains(line))
        && taken_out.concat().len() >= MIN_RESTORED_CHARS
        && (put_in.is_empty() || put_in.iter().any(|line| removed.contains(line)));
    let deletes = taken_out.is_empty()
        && added.is_empty()
        && put_in.iter().all(|line| removed.contains(line));
    let mirrors = read_alike(&taken_out, added) && read_alike(&put_in, removed);
    let part = letters(added);
    let restores_a_part = part.len() >= MIN_PART_CHARS
        && letters(&taken_out).contains(&part)
        && !letters(&put_in).contains(&part);
    !read_alike(&taken_out, &put_in)
        && !whole.keeps(&taken_out, &put_in)
        && (restores || restores_a_part || deletes || mirrors)
}
