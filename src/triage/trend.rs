//! Whether a group is new, rising or back. Time is counted from the newest item and not from today,
//! so that an export gives the same answer whenever it is read.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Sorted;

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Fewer items than this show no trend.
pub const ENOUGH: usize = 3;
/// A week is compared with the mean of this many before it.
const EARLIER_WEEKS: i32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    New,
    Rising,
    /// In a later version, after it had gone.
    Back,
    #[default]
    Ongoing,
    /// Its issue is closed, and it has not come back.
    Closed,
}

impl Status {
    pub fn is_news(self) -> bool {
        matches!(self, Self::New | Self::Rising | Self::Back)
    }
}

/// Orders 1.10 after 1.9, and 2.3.0 after its betas.
pub fn version_order(version: &str) -> Vec<u64> {
    const STAGES: [&str; 6] = ["dev", "snapshot", "alpha", "beta", "pre", "rc"];
    const RELEASE_NUMBERS: usize = 6;
    let numbers = |text: &str| {
        Vec::from_iter(
            text.split(|c: char| !c.is_ascii_digit())
                .flat_map(str::parse::<u64>),
        )
    };
    let version = version.to_lowercase();
    let stage = (0..)
        .zip(STAGES)
        .find_map(|(rank, word)| Some((rank, version.split_once(word)?)));
    let (rank, (release, rest)) = stage.unwrap_or((STAGES.len() as u64, (&version, "")));
    let mut order = numbers(release);
    order.resize(RELEASE_NUMBERS.max(order.len()), 0);
    [order, vec![rank], numbers(rest)].concat()
}

/// What all the items together cover.
pub struct Period {
    pub newest: Option<Timestamp>,
    versions: BTreeSet<Vec<u64>>,
}

impl Period {
    pub fn new(items: &[Sorted]) -> Self {
        let versions: foldhash::HashSet<_> = items
            .iter()
            .filter_map(|sorted| sorted.item.version.as_deref())
            .collect();
        // One phone with a wrong clock must not make all the rest old.
        let limit = Timestamp::now() + SignedDuration::from_hours(24);
        Self {
            newest: items
                .iter()
                .filter_map(Sorted::time)
                .filter(|&time| time < limit)
                .max(),
            versions: versions.into_iter().map(version_order).collect(),
        }
    }

    /// `versions` are the members', oldest first.
    pub fn status(&self, members: &[&Sorted], versions: &[String]) -> Status {
        let age = |sorted: &&Sorted| Some(sorted.time()?.duration_until(self.newest?));
        let ages: Vec<_> = members.iter().filter_map(age).collect();
        let within = |weeks| ages.iter().filter(|&&age| age < WEEK * weeks).count();
        let this_week = within(1);
        let is_only_in_latest = matches!(versions, [only] if self.versions.len() > 1 && self.versions.last() == Some(&version_order(only)));
        let is_current = ages.is_empty() || this_week > 0;
        let is_new = if ages.is_empty() {
            is_only_in_latest
        } else {
            this_week == ages.len()
        };
        if is_new {
            Status::New
        } else if is_current && self.skips_a_version(members, versions) {
            Status::Back
        } else if this_week >= ENOUGH
            && this_week * EARLIER_WEEKS as usize >= 2 * (within(1 + EARLIER_WEEKS) - this_week)
        {
            Status::Rising
        } else {
            Status::Ongoing
        }
    }

    fn skips_a_version(&self, members: &[&Sorted], versions: &[String]) -> bool {
        let [.., before, last] = versions else {
            return false;
        };
        let earlier = members
            .iter()
            .filter(|sorted| sorted.item.version.as_ref() != Some(last))
            .count();
        earlier >= ENOUGH
            && self
                .versions
                .range(version_order(before)..version_order(last))
                .count()
                > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::item::{Item, Kind};

    #[test]
    fn a_release_comes_after_its_betas() {
        let versions = [
            "1.9",
            "1.10",
            "2.3.0-alpha.2",
            "2.3.0-beta1",
            "2.3.0-beta2",
            "2.3.0 RC1",
            "2.3.0",
            "2.3.0 (45)",
            "2.3.1",
        ];
        assert!(versions.map(version_order).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn a_group_is_new_rising_back_or_ongoing() {
        let item = |&(day, version): &(i64, &str)| Sorted {
            item: Item {
                date: Timestamp::from_second(day * 86_400).ok(),
                version: Some(version.into()),
                ..Item::default()
            },
            kind: Kind::Bug,
            confidence: 1.0,
            gist: None,
            seen_at: None,
        };
        let period = Period::new(&[(0, "1.8"), (20, "1.9"), (40, "1.10")].each_ref().map(item));
        let cases: [(&[(i64, &str)], _); 5] = [
            (&[(39, "1.10")], Status::New),
            (
                &[(20, "1.9"), (38, "1.9"), (39, "1.9"), (40, "1.9")],
                Status::Rising,
            ),
            (
                &[(0, "1.8"), (1, "1.8"), (2, "1.8"), (40, "1.10")],
                Status::Back,
            ),
            (
                &[(18, "1.9"), (25, "1.9"), (30, "1.9"), (40, "1.10")],
                Status::Ongoing,
            ),
            (&[(3, "1.8")], Status::Ongoing),
        ];
        for (events, status) in cases {
            let members: Vec<_> = events.iter().map(item).collect();
            let mut versions: Vec<_> = events.iter().map(|event| event.1.to_owned()).collect();
            versions.dedup();
            assert_eq!(
                period.status(&Vec::from_iter(&members), &versions),
                status,
                "{events:?}"
            );
        }
    }
}
