//! What all of an issue's comments are derived from, and the rules that hold for each of them.

use crate::publish::basis::Basis;
use crate::publish::circumstances::{Bar, Circumstances, IssueNow};
use crate::publish::comment::{self, OurComment, Posted, Slot};
use crate::publish::fate::{self, Fate, Situation};
use crate::publish::history::{Entry, History};
use crate::render::{self, Phrases, Venue};
use crate::store::Exposure;

pub struct Scene<'a> {
    pub history: &'a History,
    pub thread: &'a [OurComment],
    pub issue: &'a IssueNow,
    pub now: &'a Circumstances,
    pub phrases: Phrases,
}

#[derive(Default)]
pub struct WantedComment {
    /// With none, there should be no such comment.
    pub text: Option<String>,
    /// A forge shows a comment's earlier versions too. So one that has held what this audience may
    /// not read is deleted and written anew, never edited.
    pub is_tainted: bool,
    /// The entries whose content it has, and those of which it has only a notice.
    pub shows: Vec<i64>,
    pub mentions: Vec<i64>,
}

/// A result or an answer, judged by itself.
pub struct Run<'a> {
    pub entry: &'a Entry,
    pub basis: Basis,
    pub fate: Fate,
    /// Whether it has been sent, and this audience may not read it.
    pub taints: bool,
}

impl<'a> Scene<'a> {
    pub fn present(&self, slot: Slot) -> Option<&'a OurComment> {
        self.thread.iter().find(|ours| ours.slot == slot)
    }

    pub fn say(&self, english: &'static str) -> String {
        self.phrases.say(english).into()
    }

    pub fn situation(&self, entry: &Entry) -> Situation<'a> {
        // An answer that revises the diagnosis is in the first comment too.
        let is_there = self.present(entry.slot).is_some()
            || (entry.content.is_result() && self.present(Slot::First).is_some());
        Situation {
            issue: self.issue,
            now: self.now,
            sign: None,
            is_posted: entry.exposure == Exposure::InComment && is_there,
            has_comment: false,
        }
    }

    pub fn judge(
        &self,
        entry: &'a Entry,
        mut basis: Basis,
        sign: Option<&String>,
        has_comment: bool,
        is_withdrawn: bool,
    ) -> Run<'a> {
        basis.is_sensitive = sign.is_some();
        let situation = Situation {
            sign: sign.map(String::as_str),
            has_comment,
            ..self.situation(entry)
        };
        let is_sent = entry.exposure == Exposure::InComment;
        let fate = match fate::of_result(entry, &basis, situation) {
            _ if is_withdrawn && entry.slot == Slot::First => Fate::Withdrawn,
            // A reply that stands is left, and a question that was under way still gets its answer.
            fate @ Fate::Posted(_) if is_sent => fate,
            fate if entry.is_withdrawn || (is_withdrawn && fate.is_waiting()) => Fate::Withdrawn,
            fate => fate,
        };
        Run {
            taints: is_sent && fate::objection(&basis, situation.sign, self.now).is_some(),
            entry,
            basis,
            fate,
        }
    }

    /// With its markers, as it stands in this slot.
    pub fn rendered(&self, Run { entry, basis, .. }: &Run, slot: Slot) -> String {
        let record = entry.content.record();
        let text = match record.filter(|_| slot == Slot::First) {
            Some(record) => render::markdown(record, Venue::Issue),
            None => entry.content.to_markdown(),
        };
        // While nobody knows what the configuration allows, a change is shown only if it is there.
        let is_there = |ours: &OurComment| ours.text.contains(text.trim());
        let shows_changes = self.now.shows_changes(basis)
            && (self.now.bar(basis) != Some(Bar::Unknown) || self.thread.iter().any(is_there));
        let text = match record {
            _ if shows_changes || slot != Slot::First => text,
            Some(record) => render::markdown(&record.without_code(), Venue::Issue),
            None => comment::without_diffs(&text),
        };
        let posted = Posted {
            text,
            is_diagnosis: slot == Slot::First && entry.content.is_diagnosis(),
            basis: basis.clone(),
        };
        posted.marked()
    }

    /// Why what a comment holds must go, as far as the comment itself tells.
    pub fn objection_to(&self, ours: &OurComment) -> Option<Fate> {
        let basis = ours.result()?.basis;
        let sign = (basis.is_sensitive).then_some("an earlier run found signs of one");
        fate::objection(&basis, sign, self.now)
    }

    /// Takes into account which comment is there, and that a locked issue gets no new one.
    pub fn fit_to_thread(&self, slot: Slot, wanted: &mut WantedComment) {
        let present = self.present(slot);
        wanted.is_tainted |= present.is_some_and(|ours| {
            let is_unfit =
                wanted.text.as_ref() != Some(&ours.text) && self.objection_to(ours).is_some();
            is_unfit || self.history.doomed == Some(ours.id)
        });
        if self.issue.is_locked && (wanted.is_tainted || present.is_none()) {
            wanted.text = None;
        }
    }
}
