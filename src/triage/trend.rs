//! Whether a group is new, rising or back. Time is counted from the newest item and not from today,
//! so that an export gives the same answer whenever it is read.

use serde::{Deserialize, Serialize};

use super::versions::{self, ByApp, is_preview, release};
use crate::store::DAY_MS;
use crate::store::inbox::{Figures, Tally};

const WEEK: i64 = 7;
/// Fewer items than this show no trend.
pub const ENOUGH: usize = 3;
/// A week is compared with the mean of this many before it.
const EARLIER_WEEKS: i64 = 4;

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
    /// By a person, and it has not come back.
    Resolved,
    Ignored,
}

impl Status {
    pub fn is_news(self) -> bool {
        matches!(self, Self::New | Self::Rising | Self::Back)
    }

    /// Whether nothing more is to be done about it.
    pub fn is_set_aside(self) -> bool {
        matches!(self, Self::Closed | Self::Resolved | Self::Ignored)
    }
}

/// What all the items together cover. It is stored, so fields added later need a default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Period {
    pub newest: Option<i64>,
    pub versions: ByApp,
}

impl Period {
    pub fn new(tallies: &[Tally]) -> Self {
        Self {
            newest: tallies.iter().filter_map(|tally| tally.last_at).max(),
            versions: versions::by_app(tallies),
        }
    }

    pub fn last_day(&self) -> i64 {
        self.newest.unwrap_or(0) / DAY_MS
    }

    /// The first that a trend depends on.
    pub fn first_day(&self) -> i64 {
        self.last_day() + 1 - WEEK * (1 + EARLIER_WEEKS)
    }

    /// Whether it gives every group the same trend.
    pub fn is_like(&self, other: &Self) -> bool {
        self.last_day() == other.last_day() && self.versions == other.versions
    }

    pub fn trend(&self, figures: &Figures) -> Status {
        let since = |day: i64| {
            figures
                .by_day
                .range(day..)
                .map(|(_, items)| items)
                .sum::<usize>()
        };
        let week_start = self.last_day() + 1 - WEEK;
        let (this_week, before) = (
            since(week_start),
            since(self.first_day()) - since(week_start),
        );
        let (is_new, is_current) = match figures.first_at() {
            Some(first) => (first / DAY_MS >= week_start, this_week > 0),
            None => (self.new_in(figures).is_some(), true),
        };
        if is_new {
            Status::New
        } else if is_current && self.skips_a_release(figures) {
            Status::Back
        } else if this_week >= ENOUGH && this_week * EARLIER_WEEKS as usize >= 2 * before {
            Status::Rising
        } else {
            Status::Ongoing
        }
    }

    /// The version in which it first showed, if that is of its app's latest release or a later preview,
    /// and the app has had an earlier one.
    pub fn new_in(&self, figures: &Figures) -> Option<String> {
        let firsts = versions::by_app(&figures.tallies)
            .into_iter()
            .filter_map(|(app, own)| {
                let (all, first) = (self.versions.get(&app)?, own.into_iter().next()?);
                let is_superseded = all
                    .iter()
                    .any(|other| !is_preview(other) && release(other) > release(&first));
                Some((!is_superseded && release(all.first()?) < release(&first)).then_some(first))
            });
        firsts.collect::<Option<Vec<_>>>()?.into_iter().next()
    }

    /// Few people run a preview, so a group that is missing from one has not gone.
    fn skips_a_release(&self, figures: &Figures) -> bool {
        versions::by_app(&figures.tallies).iter().any(|(app, own)| {
            let ([.., before, last], Some(all)) = (&own[..], self.versions.get(app)) else {
                return false;
            };
            let earlier = figures
                .tallies
                .iter()
                .filter(|tally| tally.app == *app && tally.version != *last);
            let is_between =
                |other: &String| release(before) < release(other) && release(other) < release(last);
            earlier.map(|tally| tally.items).sum::<usize>() >= ENOUGH
                && all
                    .iter()
                    .any(|other| !is_preview(other) && is_between(other))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::item::{Item, Kind};
    use crate::triage::sorted::{Sorted, figures_of};

    /// Each event is a day, and an app with its version.
    fn figures(events: &[(i64, &str)]) -> Figures {
        let sorted = |&(day, release): &(i64, &str)| {
            let (app, version) = release.split_once('@').unwrap_or(("shop", release));
            let item = Item {
                date: jiff::Timestamp::from_second((19_000 + day) * 86_400).ok(),
                app: Some(app.into()),
                version: Some(version.into()),
                ..Item::default()
            };
            Sorted::new(item, Kind::Bug, 1.0)
        };
        figures_of(&Vec::from_iter(events.iter().map(sorted)))
    }

    #[test]
    fn a_group_is_new_rising_back_or_ongoing() {
        let all = [
            (0, "1.8"),
            (20, "1.9"),
            (30, "1.10-rc1"),
            (40, "1.10"),
            (5, "till@1.8"),
            (6, "till@1.9.5"),
            (7, "till@1.10"),
        ];
        let period = Period::new(&figures(&all).tallies);
        let cases: [(&[(i64, &str)], _); 7] = [
            (&[(39, "1.10")], Status::New),
            (
                &[(39, "1.10"), (-19_000, "1.10"), (90_000, "1.10")],
                Status::New,
            ),
            (
                &[(20, "1.9"), (38, "1.9"), (39, "1.9"), (40, "1.9")],
                Status::Rising,
            ),
            (
                &[(0, "1.8"), (1, "1.8"), (2, "1.8"), (40, "1.10")],
                Status::Back,
            ),
            (
                &[(0, "1.8"), (1, "1.8"), (2, "1.8"), (40, "till@1.10")],
                Status::Ongoing,
            ),
            (
                &[(18, "1.9"), (25, "1.9"), (30, "1.9"), (40, "1.10")],
                Status::Ongoing,
            ),
            (&[(3, "1.8")], Status::Ongoing),
        ];
        for (events, status) in cases {
            assert_eq!(period.trend(&figures(events)), status, "{events:?}");
        }
    }

    #[test]
    fn the_latest_release_is_each_apps_own() {
        let all = [
            "2.2.0",
            "2.3.0-beta1",
            "2.3.0",
            "2.4.0-beta1",
            "till@8.0",
            "till@9.0",
            "maps@1.0",
        ];
        let period = Period::new(&figures(&all.map(|version| (0, version))).tallies);
        let is_new = all.map(|version| period.new_in(&figures(&[(0, version)])).is_some());
        assert_eq!(is_new, [false, true, true, true, false, true, false]);
        assert_eq!(period.new_in(&figures(&[(0, "2.2.0"), (1, "2.3.0")])), None);
    }
}
