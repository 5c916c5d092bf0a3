//! The first comment: which result stands in it, which waits, and what its status lines say.

use std::collections::BTreeMap;

use super::scene::{Run, Scene, WantedComment};
use crate::config::Labels;
use crate::publish::beside::{self, Beside};
use crate::publish::comment::{self, OurComment, Posted, Slot};
use crate::publish::fate::{self, Fate};
use crate::publish::history::{Asker, Entry};
use crate::publish::proposal::Proposal;
use crate::publish::status::{self, Status};
use crate::store::{Exposure, Review};

const REMOVED: Fate = Fate::Silent("our comment was removed");

/// One line of the status, with the entry that it is about.
type Line = (i64, String);

/// The entries so far, as the first comment would have them.
pub struct First<'a> {
    scene: &'a Scene<'a>,
    pub fates: BTreeMap<i64, Fate>,
    pub is_silenced: bool,
    pub is_held_in_thread: bool,
    /// The thread's own result, which stands where the history has none of its rank.
    kept: Option<Posted>,
    result: Option<Run<'a>>,
    is_unconfirmed: bool,
    /// The last run that was posted, whether or not it has replaced the result.
    latest: Option<&'a Entry>,
    /// The result that `/diagnose publish` would post.
    waiting: Option<&'a Entry>,
    tells_of_waiting: bool,
    run_line: Option<Line>,
    command_line: Option<Line>,
    is_tainted: bool,
    is_removed: bool,
    /// The thread's own, until the history has a later pull request.
    beside: Beside,
}

impl<'a> First<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (history, present) = (scene.history, scene.present(Slot::First));
        let is_removed = history.has_spoken && present.is_none();
        let is_accounted_for = |kept: &Posted| {
            history.entries.iter().any(|entry| {
                entry.content.is_result()
                    && entry.exposure != Exposure::Never
                    && entry.content.is_diagnosis() >= kept.is_diagnosis
            })
        };
        let fit = present.filter(|present| scene.objection_to(present).is_none());
        let kept = (fit.and_then(|fit| fit.result())).filter(|kept| !is_accounted_for(kept));
        Self {
            scene,
            fates: BTreeMap::new(),
            is_silenced: is_removed,
            is_held_in_thread: history.is_held,
            is_unconfirmed: kept.is_some()
                && fit.is_some_and(|fit| fit.status_says(status::UNCONFIRMED)),
            kept,
            result: None,
            latest: None,
            waiting: None,
            tells_of_waiting: false,
            run_line: None,
            command_line: None,
            is_tainted: false,
            is_removed,
            beside: present.map(OurComment::beside).unwrap_or_default(),
        }
    }

    pub fn clear_result(&mut self) {
        (self.kept, self.result, self.latest) = (None, None, None);
        self.is_unconfirmed = false;
    }

    fn has_diagnosis(&self) -> bool {
        self.kept.as_ref().is_some_and(|kept| kept.is_diagnosis)
            || (self.result.as_ref()).is_some_and(|result| result.entry.content.is_diagnosis())
    }

    fn has_result(&self) -> bool {
        self.kept.is_some() || self.result.is_some()
    }

    pub fn has_comment(&self) -> bool {
        self.has_result() || self.run_line.is_some() || self.tells_of_waiting
    }

    pub fn shown(&self) -> Option<&'a Entry> {
        Some(self.result.as_ref().filter(|_| !self.is_silenced)?.entry)
    }

    /// A command ends a silence that came before it.
    fn may_speak(&mut self, entry: &Entry) -> bool {
        self.is_silenced &= self.is_removed || !fate::is_commanded(entry);
        !self.is_silenced
    }

    pub fn add_status(&mut self, entry: &Entry, status: &Status, fate: Fate, is_withdrawn: bool) {
        if is_withdrawn {
            return;
        }
        self.is_silenced |= *status == Status::Dismissed;
        self.command_line = None;
        if !status.wants_a_comment() {
            return;
        }
        let fate = if self.may_speak(entry) { fate } else { REMOVED };
        if let Status::Proposed { number, digest, .. } = status {
            self.beside.pull = Some((*number, digest.clone()));
        }
        let scene = self.scene;
        // Where there was no comment, a rejection has nothing to withdraw.
        let is_needless = *status == Status::Rejected && scene.present(Slot::First).is_none();
        let line = status.line(&scene.history.notes, &scene.phrases);
        if let Some(line) = line.filter(|_| matches!(fate, Fate::Posted(_)) && !is_needless) {
            *match status.is_of_a_run() {
                true => &mut self.run_line,
                false => &mut self.command_line,
            } = Some((entry.id, line));
        }
        self.fates.insert(entry.id, fate);
    }

    pub fn add_run(&mut self, run: Run<'a>, is_withdrawn: bool) {
        let (entry, is_posted) = (run.entry, matches!(run.fate, Fate::Posted(_)));
        self.is_tainted |= run.taints && entry.content.is_result();
        self.fates.insert(entry.id, run.fate.clone());
        // Doubt that a question has raised is not worth a comment of its own.
        let revises = is_posted
            && entry.content.is_result()
            && (entry.content.is_diagnosis() || self.has_result());
        if is_withdrawn || (entry.slot != Slot::First && !revises) {
            return;
        }
        match self.may_speak(entry) {
            _ if run.fate.is_waiting() => self.add_waiting(entry),
            true if is_posted => self.post(run),
            true => self.explain(entry, &run.fate),
            false if entry.slot == Slot::First => drop(self.fates.insert(entry.id, REMOVED)),
            false => {}
        }
    }

    /// A notice is for someone who waits. For a result that was taken down, nobody does.
    fn can_tell(&self, entry: &Entry, asker: Asker) -> bool {
        entry.asker == asker
            && entry.exposure == Exposure::Never
            && fate::obstacle(entry, self.scene.issue).is_none()
            && !self.is_silenced
    }

    fn add_waiting(&mut self, entry: &'a Entry) {
        // The notice outlasts the result that it was written for, if another has taken its place.
        let present = self.scene.present(Slot::First);
        self.tells_of_waiting |= present.is_some_and(|first| first.status_says(status::HELD))
            || self.can_tell(entry, Asker::Command)
            || (self.can_tell(entry, Asker::Maintainer)
                && !fate::needs_review(entry, self.scene.now));
        if self.tells_of_waiting {
            (self.run_line, self.command_line) = (None, None);
        }
        if let Some(earlier) = self.waiting.filter(|earlier| outranks(earlier, entry)) {
            self.supersede(entry, earlier);
        } else if let Some(earlier) = self.waiting.replace(entry) {
            self.supersede(earlier, entry);
        }
    }

    /// Says why there is no result.
    fn explain(&mut self, entry: &Entry, fate: &Fate) {
        let (scene, is_commanded) = (self.scene, self.can_tell(entry, Asker::Command));
        let line = match fate {
            Fate::PrivateCode if scene.history.tells_of_private_code && !scene.issue.is_locked => {
                let sentences = [status::PRIVATE, status::PRIVATE_EVERYWHERE];
                sentences.map(|english| scene.say(english)).join(" ")
            }
            Fate::PrivateCode if is_commanded => scene.say(status::PRIVATE),
            Fate::Outdated if is_commanded || fate::is_let_out(entry) => {
                scene.say(status::SETTINGS)
            }
            _ => return,
        };
        (self.run_line, self.command_line) = (Some((entry.id, line)), None);
    }

    /// Only a diagnosis replaces a diagnosis, and suspects that a cap has left replace nothing.
    fn post(&mut self, run: Run<'a>) {
        let entry = run.entry;
        let cap = entry.content.record().and_then(|record| record.cap());
        if let Some(earlier) = self.waiting.take_if(|earlier| !outranks(earlier, entry)) {
            self.supersede(earlier, entry);
            self.tells_of_waiting = false;
        }
        self.is_held_in_thread = false;
        self.command_line = None;
        self.run_line = cap
            .filter(|_| entry.asker != Asker::Stranger)
            .map(|scope| (entry.id, status::capped(scope, &self.scene.phrases)));
        self.latest = Some(entry);
        if cap.is_some() && self.has_result() {
            return;
        }
        self.is_unconfirmed = self.has_diagnosis() && !entry.content.is_diagnosis();
        if !self.is_unconfirmed {
            self.kept = None;
            if let Some(earlier) = self.result.replace(run)
                && earlier.entry.exposure == Exposure::Never
            {
                self.supersede(earlier.entry, entry);
            }
        }
    }

    fn supersede(&mut self, entry: &Entry, by: &Entry) {
        if entry.slot == Slot::First {
            self.fates.insert(entry.id, Fate::Superseded(by.id));
        }
    }

    /// With no database, a notice is all that remembers a hold. One in a reply will do.
    fn remembers_hold(&self) -> bool {
        let scene = self.scene;
        let has_notice = |ours: &OurComment| ours.status_says(status::HELD);
        let is_reply = |ours: &OurComment| {
            let gets_notice = matches!(scene.objection_to(ours), Some(Fate::Held(_)));
            ours.slot != Slot::First && (has_notice(ours) || gets_notice)
        };
        self.is_held_in_thread
            && (scene.present(Slot::First).is_some_and(has_notice)
                || (scene.now.audience.has_outsiders() && !scene.thread.iter().any(is_reply)))
    }

    /// A closed issue keeps those that it has, and so does any while the configuration has a mistake.
    pub fn labels(&self) -> Labels {
        let (scene, present) = (self.scene, &self.beside.labels);
        if self.is_silenced || !self.has_result() {
            return Labels::new();
        }
        let Some(mapped) = scene.now.labels.as_ref().filter(|_| !scene.issue.is_closed) else {
            return present.clone();
        };
        let record = self.shown().and_then(|entry| entry.content.record());
        let outcomes = record.map_or_else(|| present.keys().copied().collect(), beside::outcomes);
        let with_label = |outcome| Some((outcome, mapped.get(&outcome)?.clone()));
        outcomes.into_iter().filter_map(with_label).collect()
    }

    /// The marker, and the line on the pull request.
    fn beside_lines(&self, result: Option<&str>) -> impl Iterator<Item = String> {
        let pull = self.beside.pull.clone();
        let line = pull.as_ref().map(|(number, digest)| {
            let is_current =
                result.is_some_and(|text| Proposal::in_result(text).digest() == *digest);
            status::pull_request(*number, is_current, &self.scene.phrases)
        });
        let labels = self.labels();
        Beside { pull, labels }.marker().into_iter().chain(line)
    }

    pub fn comment(&self) -> WantedComment {
        let scene = self.scene;
        let mut first = WantedComment {
            is_tainted: self.is_tainted,
            ..WantedComment::default()
        };
        if self.is_silenced {
            let notice = self.remembers_hold().then(|| scene.say(status::HELD));
            first.text = comment::compose(Slot::First, None, notice.as_slice());
            return first;
        }
        let line = self.command_line.as_ref().or(self.run_line.as_ref());
        let lines = [
            self.is_unconfirmed.then(|| scene.say(status::UNCONFIRMED)),
            (self.latest.filter(|latest| latest.follows_reporter))
                .map(|_| scene.say(status::FOLLOWS_REPORTER)),
            (self.tells_of_waiting || self.remembers_hold()).then(|| scene.say(status::HELD)),
            line.map(|(_, line)| line.clone()),
        ];
        let mut lines: Vec<_> = lines.into_iter().flatten().collect();
        let has_a_say = |entry: &Entry| {
            entry.review != Some(Review::Never)
                && (entry.slot == Slot::First || entry.content.is_result())
        };
        let present = scene.present(Slot::First);
        if let Some(present) = present.filter(|present| {
            !present.status().is_empty() && !scene.history.entries.iter().any(has_a_say)
        }) {
            lines = vec![present.status().into()];
        }
        let kept = self.kept.as_ref().zip(present).map(|(kept, present)| {
            match scene.now.shows_changes(&kept.basis) {
                true => present.marked_result().into(),
                false => comment::without_diffs(present.marked_result()),
            }
        });
        let result = (self.result.as_ref()).map(|result| scene.rendered(result, Slot::First));
        let result = result.or(kept);
        if result.is_some() || !lines.is_empty() {
            lines.extend(self.beside_lines(result.as_deref()));
        }
        first.text = comment::compose(Slot::First, result.as_deref(), &lines);
        let results = self.shown().into_iter().chain(self.latest);
        first.shows = results.map(|entry| entry.id).collect();
        let waiting = self.waiting.filter(|_| self.tells_of_waiting);
        first.mentions.extend(waiting.map(|entry| entry.id));
        if let Some(&(id, _)) = line {
            match self.fates.get(&id) {
                Some(Fate::Posted(_)) => first.shows.push(id),
                _ => first.mentions.push(id),
            }
        }
        first
    }
}

/// As in the comment, a diagnosis outlasts a later run that found none.
fn outranks(earlier: &Entry, later: &Entry) -> bool {
    earlier.content.is_diagnosis() && !later.content.is_diagnosis()
}
