//! Which earlier complaint says the same as a new one.
//!
//! A wrong merge hides a bug, while a wrong split costs one click. So two complaints are the same
//! only if they share most of their telling words. The words' weights are fixed, so that a pair gets
//! the same answer in an inbox of any size.

mod subject;
#[cfg(test)]
mod tests;
mod wording;
mod words;

use std::collections::VecDeque;

use foldhash::HashMap;

pub use self::subject::Subject;
use self::wording::Wording;
use crate::index::terms::Term;

/// The least cosine of complaints that are the same. It is just above that of one ordinary word
/// with two, as in "Photo is broken" and "Printing a photo fails".
const SAME: f32 = 0.72;
/// The least cosine with one of a group's anchors, so that a group cannot drift step by step.
const ANCHORED: f32 = 0.6;
/// The least cosine that is worth a model's look. About a third of the new groups reach it.
const DOUBTFUL: f32 = 0.499;
/// A complaint is compared with this many others for each of its words, which keeps the work linear.
const LATEST_PER_TERM: usize = 16;
const ANCHORS_PER_GROUP: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    Same(i64),
    /// Not sure enough to join this group, and worth a model's look.
    Doubtful(i64),
    Unlike,
}

/// A wording, with what came with it when it was last learned.
struct Known {
    wording: Wording,
    crashes: bool,
    group: i64,
    turn: usize,
}

/// The complaints so far, each with its group.
#[derive(Default)]
pub struct Complaints {
    known: Vec<Known>,
    by_wording: HashMap<Wording, usize>,
    by_term: HashMap<Term, VecDeque<usize>>,
    /// A group's first wording, and those unlike it that a person or a model put there.
    anchors: HashMap<i64, Vec<usize>>,
    /// The complaint that says only that the app crashes.
    bare_crash: Option<usize>,
    turns: usize,
}

impl Complaints {
    pub fn learn(&mut self, subject: &Subject, group: i64) {
        let wording = &subject.wording;
        if wording.is_empty() && !subject.crashes {
            return;
        }
        self.turns += 1;
        let known = Known {
            wording: *wording,
            crashes: subject.crashes,
            group,
            turn: self.turns,
        };
        let at = match self.by_wording.get(wording) {
            Some(&at) => {
                self.known[at] = known;
                at
            }
            None => self.add(known),
        };
        if !wording.is_empty() && !self.is_anchored(wording, group) {
            let anchors = self.anchors.entry(group).or_default();
            if anchors.len() < ANCHORS_PER_GROUP {
                anchors.push(at);
            }
        }
    }

    /// A subject with no words is unlike any other. If such subjects were learned, a crash with few
    /// words can be doubtful of their group, but is never the same.
    pub fn nearest(&self, subject: &Subject) -> Likeness {
        let wording = &subject.wording;
        if wording.is_empty() {
            return Likeness::Unlike;
        }
        if let Some(&at) = self.by_wording.get(wording) {
            return Likeness::Same(self.known[at].group);
        }
        let (mut same, mut doubtful) = (Best::at_least(SAME), Best::at_least(DOUBTFUL));
        for known in self.candidates(wording) {
            let overlap = wording.overlap(&known.wording);
            same.offer(overlap.cosine(), known);
            // One person says "crashes" where the next says "fails", so this only ranks the doubts.
            let with_crash = overlap.with_word(subject.crashes, known.crashes);
            doubtful.offer(with_crash.cosine(), known);
        }
        match (same.group, doubtful.group) {
            (Some(group), _) if self.is_anchored(wording, group) => Likeness::Same(group),
            (Some(group), _) | (None, Some(group)) => Likeness::Doubtful(group),
            (None, None) => Likeness::Unlike,
        }
    }

    fn add(&mut self, known: Known) -> usize {
        let (at, wording) = (self.known.len(), known.wording);
        self.known.push(known);
        self.by_wording.insert(wording, at);
        if wording.is_empty() {
            self.bare_crash = Some(at);
        }
        for term in wording.terms() {
            let latest = self.by_term.entry(term).or_default();
            if latest.len() == LATEST_PER_TERM {
                latest.pop_front();
            }
            latest.push_back(at);
        }
        at
    }

    /// A common word has too many complaints to look through, so the old ones that matter most, the
    /// shorter forms of this one, are looked up directly.
    fn candidates(&self, wording: &Wording) -> impl Iterator<Item = &Known> {
        let latest = wording.terms().filter_map(|term| self.by_term.get(&term));
        let shorter = wording
            .shorter_forms()
            .filter_map(|form| self.by_wording.get(&form));
        let all = latest.flatten().chain(shorter).chain(&self.bare_crash);
        all.map(|&at| &self.known[at])
    }

    fn is_anchored(&self, wording: &Wording, group: i64) -> bool {
        let mut anchors = self.anchors.get(&group).into_iter().flatten();
        anchors.any(|&at| wording.overlap(&self.known[at].wording).cosine() >= ANCHORED)
    }
}

/// The group of the likest complaint that reaches a cosine. Of equals, the one learned last wins.
struct Best {
    rank: (f32, usize),
    group: Option<i64>,
}

impl Best {
    fn at_least(least: f32) -> Self {
        Self {
            rank: (least, 0),
            group: None,
        }
    }

    fn offer(&mut self, cosine: f32, known: &Known) {
        if (cosine, known.turn) > self.rank {
            (self.rank, self.group) = ((cosine, known.turn), Some(known.group));
        }
    }
}
