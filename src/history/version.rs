//! One version of a file, as far as it says something, and how two versions differ.

use std::ops::Range;
use std::time::{Duration, Instant};

use git2::Oid;
use similar::{Algorithm, DiffTag};

use crate::repo::ancestors::Ancestors;

const DIFF_TIME: Duration = Duration::from_millis(500);

/// The lines that hold a word, with no whitespace and one kind of quotation mark.
#[derive(Default)]
pub struct Version {
    pub lines: Vec<String>,
    /// Where each stands in the file.
    pub numbers: Vec<u32>,
}

/// Places in `lines`.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Version {
    pub fn new(text: &str) -> Self {
        let numbered = (1..).zip(text.lines());
        let telling = numbered.filter(|(_, line)| line.contains(char::is_alphanumeric));
        let (numbers, lines) = telling
            .map(|(number, line)| (number, squeeze(line)))
            .unzip();
        Self { lines, numbers }
    }

    /// Empty where there is no blob, or it is no text.
    pub fn of(ancestors: Ancestors, blob: Option<Oid>) -> Self {
        (blob.and_then(|blob| ancestors.text(blob))).map_or_else(Self::default, |it| Self::new(&it))
    }

    pub fn hunks_to(&self, new: &Self) -> Vec<Hunk> {
        let deadline = Some(Instant::now() + DIFF_TIME);
        let operations = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            &self.lines,
            &new.lines,
            deadline,
        );
        let (mut hunks, mut ends) = (Vec::<Hunk>::new(), (0, 0));
        for operation in operations {
            let (tag, old, new) = operation.as_tag_tuple();
            let (old, new) = (ends.0..ends.0 + old.len(), ends.1..ends.1 + new.len());
            ends = (old.end, new.end);
            match hunks.last_mut() {
                _ if tag == DiffTag::Equal => {}
                Some(last) if last.old.end == old.start => (last.old.end, last.new.end) = ends,
                _ => hunks.push(Hunk { old, new }),
            }
        }
        hunks
    }

    /// Its lines that the other has nowhere.
    pub fn beyond<'a>(&'a self, other: &Self) -> foldhash::HashSet<&'a String> {
        let theirs: foldhash::HashSet<_> = other.lines.iter().collect();
        self.lines
            .iter()
            .filter(|line| !theirs.contains(line))
            .collect()
    }
}

fn squeeze(line: &str) -> String {
    let mut squeezed = String::with_capacity(line.len());
    let visible = line.chars().filter(|c| !c.is_whitespace());
    squeezed.extend(visible.map(|c| if c == '\'' { '"' } else { c }));
    squeezed
}

/// What a formatter leaves alone, though it breaks lines and adds brackets.
pub fn letters(lines: &[String]) -> String {
    let all = lines.iter().flat_map(|line| line.chars());
    all.filter(|c| !"()[]{},:;\\\"".contains(*c)).collect()
}

pub fn read_alike(one: &[String], other: &[String]) -> bool {
    letters(one) == letters(other)
}
