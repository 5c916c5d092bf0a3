//! What should be on an issue. It is a pure function of the issue's history, the thread and how
//! things are now, and once the thread is as it says, it says the same again.

use std::collections::BTreeMap;

use super::basis::Basis;
use super::circumstances::{Bar, Circumstances, IssueNow};
use super::comment::{self, OurComment, Posted, Slot};
use super::fate::{self, Fate, Situation};
use super::history::{Asker, Content, Entry, History};
use super::status::{self, Status};
use crate::diagnosis::vulnerability;
use crate::render::{self, Phrases, Venue};
use crate::store::{Exposure, Review};

#[derive(Default)]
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

/// `thread` holds our comments, oldest first.
pub fn wanted(
    history: &History,
    thread: &[OurComment],
    issue: &IssueNow,
    now: &Circumstances,
) -> Wanted {
    let mut fold = Fold::new(history, thread, issue, now);
    let last_withdrawal = history.entries.iter().rposition(|entry| entry.withdraws);
    for (position, entry) in history.entries.iter().enumerate() {
        fold.add(
            entry,
            entry.is_withdrawn || Some(position) < last_withdrawal,
        );
    }
    fold.finish()
}

/// A result, with what is needed to judge and to show it.
struct Candidate<'a> {
    entry: &'a Entry,
    basis: Basis,
}

/// One line of the status, with the entry that it is about.
type Line = (i64, String);

/// The entries so far, as the first comment would have them.
struct Fold<'a> {
    history: &'a History,
    thread: &'a [OurComment],
    issue: &'a IssueNow,
    now: &'a Circumstances,
    phrases: Phrases,
    wanted: Wanted,
    /// What one run has seen, the next may overlook. So a sign lasts until a maintainer publishes.
    sign: Option<String>,
    /// The thread's own result, which stands where the history has none of its rank.
    kept: Option<Posted>,
    result: Option<Candidate<'a>>,
    is_unconfirmed: bool,
    /// The last run that was posted, whether or not it has replaced the result.
    latest: Option<&'a Entry>,
    /// The result that `/diagnose publish` would post.
    waiting: Option<&'a Entry>,
    tells_of_waiting: bool,
    is_held_in_thread: bool,
    run_line: Option<Line>,
    command_line: Option<Line>,
    is_tainted: bool,
    is_removed: bool,
}

impl<'a> Fold<'a> {
    fn new(
        history: &'a History,
        thread: &'a [OurComment],
        issue: &'a IssueNow,
        now: &'a Circumstances,
    ) -> Self {
        let first = thread.iter().find(|ours| ours.slot == Slot::First);
        let is_removed = history.has_spoken && first.is_none();
        let mut fold = Self {
            history,
            thread,
            issue,
            now,
            phrases: now.phrases(),
            wanted: Wanted {
                is_silenced: is_removed,
                ..Wanted::default()
            },
            sign: history.is_held.then(|| "an earlier result is held".into()),
            kept: first.and_then(OurComment::result),
            result: None,
            is_unconfirmed: first.is_some_and(|first| first.status_says(status::UNCONFIRMED)),
            latest: None,
            waiting: None,
            tells_of_waiting: false,
            is_held_in_thread: history.is_held,
            run_line: None,
            command_line: None,
            is_tainted: false,
            is_removed,
        };
        let is_accounted_for = |kept: &Posted| {
            let mut results = history
                .entries
                .iter()
                .filter(|entry| entry.content.is_result());
            now.bar(&kept.basis) != Some(Bar::Unknown)
                && results.any(|entry| {
                    entry.exposure != Exposure::Never
                        && entry.content.is_diagnosis() >= kept.is_diagnosis
                })
        };
        let is_unfit = |kept: &Posted| objection_to(kept, now).is_some();
        if (fold.kept.as_ref()).is_some_and(|kept| is_accounted_for(kept) || is_unfit(kept)) {
            fold.clear_result();
        }
        fold
    }

    fn present(&self, slot: Slot) -> Option<&'a OurComment> {
        self.thread.iter().find(|ours| ours.slot == slot)
    }

    fn clear_result(&mut self) {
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

    fn situation(&self, entry: &Entry, sign: Option<&'a str>) -> Situation<'a> {
        Situation {
            issue: self.issue,
            now: self.now,
            sign,
            is_posted: entry.exposure == Exposure::InComment && self.present(entry.slot).is_some(),
            has_comment: self.has_result() || self.run_line.is_some() || self.tells_of_waiting,
        }
    }

    fn add(&mut self, entry: &'a Entry, is_withdrawn: bool) {
        if entry.withdraws {
            self.clear_result();
        }
        match &entry.content {
            _ if entry.review == Some(Review::Never) => {}
            Content::Status(status) => self.add_status(entry, status, is_withdrawn),
            Content::Run(record) => self.add_run(entry, Basis::of_record(record), is_withdrawn),
            Content::Text(posted) => self.add_run(entry, posted.basis.clone(), is_withdrawn),
        }
    }

    /// Whether the entry may speak in the first comment. A command ends a silence that came before it.
    fn may_speak(&mut self, entry: &Entry) -> bool {
        let is_asked_for = entry.asker == Asker::Command || fate::is_let_out(entry);
        self.wanted.is_silenced &= self.is_removed || !is_asked_for;
        !self.wanted.is_silenced
    }

    fn add_status(&mut self, entry: &'a Entry, status: &Status, is_withdrawn: bool) {
        let fate = fate::of_status(entry, status, self.situation(entry, None));
        let is_posted = matches!(fate, Fate::Posted(_));
        if entry.slot != Slot::First {
            if let Some(text) = status.reply(&self.phrases).filter(|_| is_posted) {
                self.set_reply(entry, None, Some(text), false);
            }
            self.wanted.fates.insert(entry.id, fate);
            return;
        }
        match status {
            Status::Published => self.sign = None,
            Status::Dismissed => self.wanted.is_silenced |= !is_withdrawn,
            _ => {}
        }
        if is_withdrawn {
            return;
        }
        self.command_line = None;
        if !status.wants_a_comment() {
            return;
        }
        if !self.may_speak(entry) {
            self.wanted.fates.insert(entry.id, REMOVED);
            return;
        }
        // Where there was no comment, a rejection has nothing to withdraw.
        let is_needless = *status == Status::Rejected && self.present(Slot::First).is_none();
        let line = status.line(&self.history.notes, &self.phrases);
        if let Some(line) = line.filter(|_| is_posted && !is_needless) {
            *match status.is_of_a_run() {
                true => &mut self.run_line,
                false => &mut self.command_line,
            } = Some((entry.id, line));
        }
        self.wanted.fates.insert(entry.id, fate);
    }

    fn add_run(&mut self, entry: &'a Entry, mut basis: Basis, is_withdrawn: bool) {
        let is_released = entry.review == Some(Review::Released);
        self.sign = (fate::own_sign(entry).or(self.sign.take())).filter(|_| !is_released);
        let labelled = vulnerability::in_labels(&self.issue.labels).filter(|_| !is_released);
        let sign = labelled.or(self.sign.clone());
        basis.is_sensitive = sign.is_some();
        let situation = Situation {
            sign: sign.as_deref(),
            ..self.situation(entry, None)
        };
        let is_tainted = entry.exposure == Exposure::InComment
            && fate::objection(&basis, situation.sign, self.now).is_some();
        self.is_tainted |= is_tainted && entry.content.is_result();
        // While nobody knows what may be shown, the thread keeps what it has.
        let is_frozen =
            situation.is_posted && !is_tainted && self.now.bar(&basis) == Some(Bar::Unknown);
        if is_frozen {
            return;
        }
        let mut fate = fate::of_result(entry, &basis, situation);
        let candidate = Candidate { entry, basis };
        if entry.slot != Slot::First {
            if is_withdrawn && fate.is_waiting() {
                fate = Fate::Withdrawn;
            }
            self.add_reply(&candidate, &fate, is_tainted);
            // Doubt that a question has raised is not worth a comment of its own.
            let revises = entry.content.is_diagnosis() || self.has_result();
            let is_result = entry.content.is_result() && revises && !is_withdrawn;
            if matches!(fate, Fate::Posted(_)) && is_result && self.may_speak(entry) {
                self.post(candidate);
            }
        } else if is_withdrawn {
            fate = Fate::Withdrawn;
        } else if !self.may_speak(entry) && !fate.is_waiting() {
            fate = REMOVED;
        } else {
            fate = self.add_result(candidate, fate);
        }
        self.wanted.fates.insert(entry.id, fate);
    }

    fn add_result(&mut self, candidate: Candidate<'a>, fate: Fate) -> Fate {
        let entry = candidate.entry;
        // A notice is for someone who waits. For a result that was taken down, nobody does.
        let can_tell = entry.exposure == Exposure::Never
            && fate::obstacle(entry, self.issue).is_none()
            && !self.wanted.is_silenced;
        let is_commanded = entry.asker == Asker::Command && can_tell;
        let say = |english| self.phrases.say(english).to_owned();
        let line = match fate {
            Fate::Posted(_) => {
                self.post(candidate);
                return fate;
            }
            Fate::Held(_) | Fate::Draft => {
                let is_labelled = entry.asker == Asker::Maintainer && can_tell;
                self.tells_of_waiting |=
                    is_commanded || (is_labelled && !fate::needs_review(entry, self.now));
                if self.tells_of_waiting {
                    (self.run_line, self.command_line) = (None, None);
                }
                if let Some(earlier) = self.waiting.filter(|earlier| outranks(earlier, entry)) {
                    return Fate::Superseded(earlier.id);
                }
                if let Some(earlier) = self.waiting.replace(entry) {
                    self.supersede(earlier, entry);
                }
                return fate;
            }
            Fate::PrivateCode if self.history.tells_of_private_code && !self.issue.is_locked => {
                format!(
                    "{} {}",
                    say(status::PRIVATE),
                    say(status::PRIVATE_EVERYWHERE)
                )
            }
            Fate::PrivateCode if is_commanded => say(status::PRIVATE),
            Fate::Outdated if is_commanded || entry.review == Some(Review::Released) => {
                say(status::SETTINGS)
            }
            _ => return fate,
        };
        (self.run_line, self.command_line) = (Some((entry.id, line)), None);
        fate
    }

    /// Only a diagnosis replaces a diagnosis, and suspects that a cap has left replace nothing.
    fn post(&mut self, candidate: Candidate<'a>) {
        let entry = candidate.entry;
        let cap = entry.content.record().and_then(|record| record.cap());
        if let Some(earlier) = self.waiting.take_if(|earlier| !outranks(earlier, entry)) {
            self.supersede(earlier, entry);
            self.tells_of_waiting = false;
        }
        self.is_held_in_thread = false;
        self.command_line = None;
        self.run_line = cap
            .filter(|_| entry.asker != Asker::Stranger)
            .map(|scope| (entry.id, status::capped(scope, &self.phrases)));
        self.latest = Some(entry);
        if cap.is_some() && self.has_result() {
            return;
        }
        self.is_unconfirmed = self.has_diagnosis() && !entry.content.is_diagnosis();
        if !self.is_unconfirmed {
            self.kept = None;
            if let Some(earlier) = self.result.replace(candidate)
                && earlier.entry.exposure == Exposure::Never
            {
                self.supersede(earlier.entry, entry);
            }
        }
    }

    fn supersede(&mut self, earlier: &Entry, later: &Entry) {
        if earlier.slot == Slot::First {
            let fate = Fate::Superseded(later.id);
            self.wanted.fates.insert(earlier.id, fate);
        }
    }

    /// A question always gets its reply, if only to say why there is no answer.
    fn add_reply(&mut self, candidate: &Candidate, fate: &Fate, is_tainted: bool) {
        let answer =
            matches!(fate, Fate::Posted(_)).then(|| self.rendered(candidate, candidate.entry.slot));
        let notice = notice_for(fate).map(|notice| self.phrases.say(notice).into());
        if answer.is_some() || notice.is_some() {
            self.set_reply(candidate.entry, answer, notice, is_tainted);
        }
    }

    fn set_reply(
        &mut self,
        entry: &Entry,
        answer: Option<Posted>,
        notice: Option<String>,
        is_tainted: bool,
    ) {
        // A reply that someone has deleted stays away.
        if entry.is_written && self.present(entry.slot).is_none() {
            return;
        }
        let mut reply = WantedComment {
            text: comment::compose(entry.slot, answer.as_ref(), notice.as_slice()),
            is_tainted,
            ..WantedComment::default()
        };
        match answer {
            Some(_) => reply.shows.push(entry.id),
            None => reply.mentions.push(entry.id),
        }
        self.wanted.comments.insert(entry.slot, reply);
    }

    fn rendered(&self, Candidate { entry, basis }: &Candidate, slot: Slot) -> Posted {
        let Some(record) = entry.content.record() else {
            return self.as_allowed(Posted {
                text: entry.content.to_markdown(),
                is_diagnosis: entry.content.is_diagnosis(),
                basis: basis.clone(),
            });
        };
        let text = match slot {
            Slot::ReplyTo(_) => render::reply(record),
            Slot::First if self.now.shows_changes(basis) => render::markdown(record, Venue::Issue),
            Slot::First => render::markdown(&record.without_code(), Venue::Issue),
        };
        Posted {
            text,
            is_diagnosis: slot == Slot::First && entry.content.is_diagnosis(),
            basis: basis.clone(),
        }
    }

    fn as_allowed(&self, posted: Posted) -> Posted {
        match self.now.shows_changes(&posted.basis) {
            true => posted,
            false => posted.without_diffs(),
        }
    }

    fn first_comment(&self) -> WantedComment {
        let say = |english| self.phrases.say(english).to_owned();
        let mut first = WantedComment {
            is_tainted: self.is_tainted,
            ..WantedComment::default()
        };
        if self.wanted.is_silenced {
            // With no database, the notice is all that remembers the hold.
            let notice = self.is_held_in_thread.then(|| say(status::HELD));
            first.text = comment::compose(Slot::First, None, notice.as_slice());
            return first;
        }
        let line = self.command_line.as_ref().or(self.run_line.as_ref());
        let lines = [
            self.is_unconfirmed.then(|| say(status::UNCONFIRMED)),
            (self.latest.filter(|latest| latest.follows_reporter))
                .map(|_| say(status::FOLLOWS_REPORTER)),
            (self.tells_of_waiting || self.is_held_in_thread).then(|| say(status::HELD)),
            line.map(|(_, line)| line.clone()),
        ];
        let mut lines: Vec<_> = lines.into_iter().flatten().collect();
        let has_a_say = |entry: &Entry| {
            entry.review != Some(Review::Never)
                && (entry.slot == Slot::First || entry.content.is_result())
        };
        if let Some(present) = self.present(Slot::First).filter(|present| {
            !present.status().is_empty() && !self.history.entries.iter().any(has_a_say)
        }) {
            lines = vec![present.status().into()];
        }
        let result = match &self.result {
            Some(result) => Some(self.rendered(result, Slot::First)),
            None => self.kept.clone().map(|kept| self.as_allowed(kept)),
        };
        first.text = comment::compose(Slot::First, result.as_ref(), &lines);
        let results = self.result.iter().map(|result| result.entry);
        first.shows = results.chain(self.latest).map(|entry| entry.id).collect();
        let waiting = self.waiting.filter(|_| self.tells_of_waiting);
        first.mentions.extend(waiting.map(|entry| entry.id));
        if let Some(&(id, _)) = line {
            match self.wanted.fates.get(&id) {
                Some(Fate::Posted(_)) => first.shows.push(id),
                _ => first.mentions.push(id),
            }
        }
        first
    }

    /// A reply for which no entry is left stays as it is, if it may.
    fn kept_reply(&self, reply: &OurComment) -> WantedComment {
        let is_given_up = self.history.is_held && !self.is_held_in_thread;
        let fate = (reply
            .result()
            .and_then(|answer| objection_to(&answer, self.now)))
        .or((is_given_up && reply.status_says(status::HELD)).then_some(Fate::Withdrawn));
        let notice = fate.as_ref().and_then(notice_for);
        WantedComment {
            text: match notice {
                Some(notice) => {
                    comment::compose(reply.slot, None, &[self.phrases.say(notice).into()])
                }
                None => Some(reply.text.clone()),
            },
            ..WantedComment::default()
        }
    }

    fn finish(mut self) -> Wanted {
        self.wanted
            .comments
            .insert(Slot::First, self.first_comment());
        for ours in self.thread {
            if !self.wanted.comments.contains_key(&ours.slot) {
                self.wanted
                    .comments
                    .insert(ours.slot, self.kept_reply(ours));
            }
            let is_oldest = self
                .present(ours.slot)
                .is_some_and(|oldest| oldest.id == ours.id);
            let is_unfit =
                (ours.result()).is_some_and(|there| objection_to(&there, self.now).is_some());
            let wanted = self.wanted.comments.entry(ours.slot).or_default();
            wanted.is_tainted |= is_oldest && is_unfit && wanted.text.as_ref() != Some(&ours.text);
        }
        let shown = self.result.filter(|_| !self.wanted.is_silenced);
        let record = shown
            .as_ref()
            .and_then(|shown| shown.entry.content.record());
        self.wanted.is_asking = record.is_some_and(|record| record.is_asking());
        self.wanted.result = shown.map(|shown| shown.entry.id);
        self.wanted
    }
}

const REMOVED: Fate = Fate::Silent("our comment was removed");

/// As in the comment, a diagnosis outlasts a later run that found none.
fn outranks(earlier: &Entry, later: &Entry) -> bool {
    earlier.content.is_diagnosis() && !later.content.is_diagnosis()
}

fn objection_to(posted: &Posted, now: &Circumstances) -> Option<Fate> {
    let sign = posted
        .basis
        .is_sensitive
        .then_some("an earlier run found signs of one");
    fate::objection(&posted.basis, sign, now)
}

fn notice_for(fate: &Fate) -> Option<&'static str> {
    match fate {
        Fate::Held(_) | Fate::Draft => Some(status::HELD),
        Fate::PrivateCode => Some(status::PRIVATE),
        Fate::Outdated => Some(status::SETTINGS),
        Fate::Withdrawn | Fate::Discarded => Some(status::WITHDRAWN),
        _ => None,
    }
}
