//! Items that are about the same thing, and how much that matters now.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::item::Kind;
use super::sorted::Entry;
use super::standing::{LinkState, Standing, Verdict};
use super::summary::{GroupNote, Summary};
use super::trend::{self, Period, Status};
use super::versions::{self, Return};
use crate::diagnosis::Record;
use crate::publish::Content;
use crate::store::inbox::{Figures, GroupId};

/// When groups are ordered, a crash counts this many times, because it costs a user more.
const CRASH_WEIGHT: usize = 2;
/// A group's fingerprints are cut to the smallest so many, which fit into an issue with the rest.
pub const MAX_PRINTS: usize = 1_000;
pub const UNSORTED_EXAMPLES: usize = 20;

pub struct Group {
    pub id: GroupId,
    /// Its id in the output. That of a crash is the same on every machine.
    pub name: String,
    pub standing: Standing,
    pub summary: Summary,
    pub figures: Figures,
    trend: Status,
    /// The version in which it first showed, if that is the latest.
    pub new_in: Option<String>,
    /// Loaded only for filing.
    pub prints: Vec<u64>,
    pub diagnosis: Option<Content>,
    pub progress: DiagnosisProgress,
    /// Whether any of its diagnoses has taken it for a vulnerability.
    pub is_sensitive: bool,
    /// What this poll has found in the code.
    pub record: Option<Record>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum DiagnosisProgress {
    #[default]
    NotAsked,
    UnderWay,
    Ended,
}

/// What is known of all items. It is stored, so fields added later need a default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub items: usize,
    pub groups: usize,
    pub ignored: usize,
    pub unsorted: usize,
    pub unsorted_examples: Vec<String>,
    pub period: Period,
}

/// All that a poll shows. An item that has been merged is in its head's group.
pub struct Listing<'a> {
    pub entries: &'a [Entry],
    /// The worst first.
    pub groups: &'a [Group],
    pub problems: &'a [String],
}

pub fn order(groups: &mut [Group]) {
    groups.sort_by_cached_key(|group| {
        (
            Reverse((group.urgency(), group.figures.last_at())),
            group.id,
        )
    });
}

impl Group {
    pub fn new(
        id: GroupId,
        name: String,
        standing: Standing,
        summary: Summary,
        figures: Figures,
        period: &Period,
    ) -> Self {
        Self {
            trend: period.trend(&figures),
            new_in: period.new_in(&figures),
            diagnosis: standing.old_text.as_deref().map(Content::from_old_text),
            is_sensitive: standing.is_sensitive,
            id,
            name,
            standing,
            summary,
            figures,
            prints: Vec::new(),
            progress: DiagnosisProgress::NotAsked,
            record: None,
        }
    }

    pub fn kind(&self) -> Kind {
        self.standing.kind.unwrap_or(self.summary.kind)
    }

    pub fn count(&self) -> usize {
        self.figures.count()
    }

    /// Of all its apps, oldest first.
    pub fn versions(&self) -> Vec<String> {
        versions::in_order(
            self.figures
                .tallies
                .iter()
                .map(|tally| tally.version.clone()),
        )
    }

    pub fn issue(&self) -> Option<u64> {
        let link = self
            .standing
            .link()
            .filter(|link| link.state != LinkState::Deleted);
        link.map(|link| link.number)
    }

    pub fn status(&self) -> Status {
        let state = self.standing.link().map(|link| link.state);
        match (&self.standing.verdict, state) {
            (Some(Verdict::Ignored), _) => Status::Ignored,
            _ if self.return_after_closing().is_some() => Status::Back,
            (Some(Verdict::Resolved(_)), _) => Status::Resolved,
            (None, Some(LinkState::Back)) => Status::Back,
            (None, Some(LinkState::Fixed | LinkState::Declined)) => Status::Closed,
            (None, Some(LinkState::Open | LinkState::Deleted) | None) => self.trend,
        }
    }

    fn return_after_closing(&self) -> Option<Return> {
        let known = match (&self.standing.verdict, self.standing.link()) {
            (Some(Verdict::Resolved(known)), _) => known,
            (_, Some(link)) if link.state == LinkState::Fixed => &link.known,
            _ => return None,
        };
        known.return_in(&self.figures.tallies)
    }

    /// Whether it is something to locate and to file.
    pub fn is_defect(&self) -> bool {
        self.kind() <= Kind::Bug && self.summary.note != Some(GroupNote::NoSubject)
    }

    /// Whether it is news. A complaint or two are no news, since people word the same thing in many ways.
    fn is_urgent(&self) -> bool {
        self.is_defect()
            && self.status().is_news()
            && (self.summary.crash.is_some() || self.count() >= trend::ENOUGH)
    }

    /// News comes first, then the other defects, the closed ones, the rest and the ignored, each by their size.
    pub fn urgency(&self) -> i64 {
        let tier = match self.status() {
            Status::Ignored => -1,
            _ if !self.is_defect() => 0,
            Status::Closed | Status::Resolved => 1,
            _ => 2 + i64::from(self.is_urgent()),
        };
        let weight = if self.kind() == Kind::Crash {
            CRASH_WEIGHT
        } else {
            1
        };
        (tier << 32) + (self.count() * weight) as i64
    }

    /// Whether it deserves work, at this rank, where only the worst `limit` groups get any. News and
    /// crashes do at any rank, so that groups which are dealt with cannot crowd them out.
    pub fn is_due(&self, rank: usize, limit: usize) -> bool {
        self.is_defect()
            && !self.status().is_set_aside()
            && (rank < limit || self.summary.crash.is_some() || self.is_urgent())
    }

    /// Whether no diagnosis has been paid for or asked for.
    pub fn lacks_a_diagnosis(&self) -> bool {
        self.diagnosis.is_none() && self.progress == DiagnosisProgress::NotAsked
    }
}
