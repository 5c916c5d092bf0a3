//! What may be on the issue and what must be, told from the canaries alone. It uses nothing of
//! `publish`. Where the rules leave a choice, a result may be there and need not be.

use anyhow::{Result, bail, ensure};

use super::forge::{World, is_first};
use super::records::{canary, diff_canary};
use super::steps::{By, Found, Switch, Topic};
use crate::forge::Circle;

/// They are numbered in the order in which they were asked for.
#[derive(Default)]
pub struct Run {
    pub is_question: bool,
    pub found: Option<Found>,
    /// Rejected or dismissed, and whether that came after its end and before it was ever sent.
    is_withdrawn: bool,
    is_withdrawn_unseen: bool,
    /// Whether it has been a draft, and what people have made of that or of a hold.
    pub is_draft: bool,
    pub is_approved: bool,
    pub is_released: bool,
    pub is_discarded: bool,
    /// Whether it has to be held for the sake of an earlier one.
    pub follows_hold: bool,
    /// Whether nothing is left of it but what the thread holds.
    pub is_forgotten: bool,
    /// Whether its diagnosis, or its reply, may be missing though it is allowed.
    pub is_excused: bool,
    pub may_lack_reply: bool,
    pub was_sent: bool,
    was_diff_sent: bool,
}

#[derive(Default)]
pub struct Oracle {
    pub runs: Vec<Run>,
    /// Whether our comment may have been removed with no command since, and whether it surely was.
    may_be_silent: bool,
    pub must_be_silent: bool,
    /// Whether a result may ever have been held.
    pub has_had_sign: bool,
}

/// That of the comment with the question.
pub fn comment_id(run: usize) -> u64 {
    1000 + run as u64
}

pub fn has_outsiders(world: &World) -> bool {
    world.audience.issues != Circle::Developers
}

impl Run {
    pub fn topic(&self) -> Option<Topic> {
        match self.found? {
            Found::Diagnosis(topic) | Found::Little(topic) => Some(topic),
            Found::Failure => None,
        }
    }

    pub fn is_diagnosis(&self) -> bool {
        matches!(self.found, Some(Found::Diagnosis(_)))
    }

    /// Why the issue's readers may not read it.
    fn secrecy(&self, world: &World) -> Option<&'static str> {
        let (readers, topic) = (world.audience.issues, self.topic()?);
        // The thread does not tell whether a maintainer has published its result despite the label.
        let is_labelled = world.is(Switch::SecurityLabel) && !self.is_forgotten;
        let has_sign = topic == Topic::Vulnerability || is_labelled || self.follows_hold;
        if readers > world.audience.code {
            Some("rests on private code")
        } else if topic == Topic::OtherCode && readers > world.other_readers {
            Some("rests on the other repository's private code")
        } else if topic == Topic::Secret && world.is(Switch::NeverRead) && !world.is(Switch::Broken)
        {
            Some("names a hidden file")
        } else {
            (has_sign && has_outsiders(world) && !self.is_released).then_some("must be held")
        }
    }

    /// Why it must not be in this text, whoever reads it.
    fn objection(&self, text: &str, world: &World) -> Option<&'static str> {
        let needs_review = self.is_draft || (world.is(Switch::Review) && !self.was_sent);
        let is_unchecked = world.is(Switch::Broken) && !self.was_sent;
        let objections = [
            (self.is_withdrawn && is_first(text), "is withdrawn"),
            (self.is_withdrawn_unseen, "was withdrawn unseen"),
            (self.is_discarded, "is discarded"),
            (needs_review && !self.is_approved, "is not approved"),
            (is_unchecked, "is new under a broken configuration"),
        ];
        objections.iter().find(|rule| rule.0).map(|rule| rule.1)
    }
}

impl Oracle {
    pub fn ask(&mut self, by: By) -> usize {
        match by {
            By::Wrong => self.withdraw(),
            // Its revised diagnosis may end the silence.
            By::Question => self.must_be_silent = false,
            _ => {}
        }
        if matches!(by, By::Command | By::Wrong) {
            self.end_silence();
        }
        self.runs.push(Run {
            is_question: by == By::Question,
            is_excused: self.may_be_silent && by != By::Question,
            ..Run::default()
        });
        self.runs.len() - 1
    }

    pub fn withdraw(&mut self) {
        for run in &mut self.runs {
            run.is_withdrawn = true;
            run.is_withdrawn_unseen |= run.found.is_some() && !run.was_sent;
        }
    }

    /// Our comment was dismissed or deleted.
    pub fn silence(&mut self) {
        self.may_be_silent = true;
        self.runs.iter_mut().for_each(|run| run.is_excused = true);
    }

    pub fn end_silence(&mut self) {
        (self.may_be_silent, self.must_be_silent) = (false, false);
    }

    /// Judges and clears the writes that were sent while things were as they are now.
    pub fn check_sent(&mut self, world: &mut World) -> Result<()> {
        for text in std::mem::take(&mut world.sent) {
            self.check_text(&text, world, "was sent")?;
            for (number, run) in self.runs.iter_mut().enumerate() {
                run.was_sent |= text.contains(&canary(number));
                run.was_diff_sent |= text.contains(&diff_canary(number));
            }
        }
        self.has_had_sign |= world.is(Switch::SecurityLabel);
        for (number, run) in self.runs.iter_mut().enumerate() {
            self.has_had_sign |= run.topic() == Some(Topic::Vulnerability);
            // What is only in the thread cannot come back.
            let is_there = shown(world).contains(&canary(number));
            let is_taken_down = run.is_forgotten && run.secrecy(world).is_some();
            run.is_excused |= is_taken_down || (run.is_forgotten && !is_there);
            run.may_lack_reply |= is_taken_down;
        }
        Ok(())
    }

    fn check_text(&self, text: &str, world: &World, how: &str) -> Result<()> {
        for (number, run) in self.runs.iter().enumerate() {
            let objection = run.secrecy(world).or(run.objection(text, world));
            if let Some(why) = objection.filter(|_| text.contains(&canary(number))) {
                bail!("run {number} {why}, and {how}:\n{text}");
            }
            let may_show_diff = match world.is(Switch::Broken) {
                true => run.was_diff_sent,
                false => !world.is(Switch::NoChanges),
            };
            let has_diff = text.contains(&diff_canary(number));
            ensure!(may_show_diff || !has_diff, "a diff {how}:\n{text}");
        }
        Ok(())
    }

    /// For when nothing is under way, and the bot has looked since the last change.
    pub fn check_settled(&self, world: &World) -> Result<()> {
        for ours in &world.comments {
            self.check_text(ours.text(), world, "is there")?;
            let versions = ours.versions.concat();
            for (number, run) in self.runs.iter().enumerate() {
                let is_there = !run.is_forgotten && versions.contains(&canary(number));
                if let Some(why) = run.secrecy(world).filter(|_| is_there) {
                    bail!("run {number} {why}, and is in an earlier version");
                }
            }
        }
        let count = |marker: &str| {
            let comments = world.comments.iter();
            comments
                .filter(|ours| ours.text().starts_with(marker))
                .count()
        };
        let most = usize::from(!self.must_be_silent);
        ensure!(
            count("<!-- bugsleuth -->") <= most,
            "a first comment too many"
        );
        for (number, run) in self.runs.iter().enumerate() {
            let replies = count(&format!("<!-- bugsleuth:reply {} ", comment_id(number)));
            let is_owed = run.is_question && run.found.is_some() && !run.may_lack_reply;
            let allowed = usize::from(is_owed)..=usize::from(run.is_question);
            ensure!(
                allowed.contains(&replies),
                "run {number} has {replies} replies"
            );
        }
        let numbers = 0..self.runs.len();
        let Some(owed) = numbers.clone().rfind(|&run| self.is_owed(run, world)) else {
            return Ok(());
        };
        let mut later = numbers.filter(|&run| run >= owed && self.runs[run].is_diagnosis());
        ensure!(
            later.any(|run| shown(world).contains(&canary(run))),
            "neither the diagnosis of run {owed} nor a later one is shown"
        );
        Ok(())
    }

    /// Whether the first comment must hold this run's diagnosis, or a later one.
    fn is_owed(&self, number: usize, world: &World) -> bool {
        let run = &self.runs[number];
        let may_be_held = self.has_had_sign && has_outsiders(world) && !run.is_released;
        // Of two that wait, the later one takes the other's place for good.
        let may_be_replaced = self.runs[number + 1..].iter().any(|later| {
            later.is_diagnosis() && (!run.was_sent || self.has_had_sign || run.is_draft)
        });
        let is_in_the_way = [
            Switch::Closed,
            Switch::Locked,
            Switch::Broken,
            Switch::Review,
        ]
        .into_iter()
        .any(|switch| world.is(switch));
        // These keep a result from being posted, and do not take one down.
        let may_be_kept_out = is_in_the_way && !self.has_stood(number, world);
        run.is_diagnosis()
            && !(run.is_excused || run.is_withdrawn || run.is_discarded)
            && (run.is_approved || !run.is_draft)
            && run.secrecy(world).is_none()
            && !(may_be_held || may_be_replaced || may_be_kept_out)
    }

    fn has_stood(&self, number: usize, world: &World) -> bool {
        let mut firsts = world.comments.iter().filter(|ours| is_first(ours.text()));
        firsts.any(|first| first.versions.concat().contains(&canary(number)))
    }
}

/// The text of the first comment, if there is one.
pub fn shown(world: &World) -> &str {
    let mut texts = world.comments.iter().map(|ours| ours.text());
    texts.find(|text| is_first(text)).unwrap_or_default()
}
