//! The order of versions. Those of two apps are never compared.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::store::inbox::Tally;

const STAGES: [&str; 6] = ["dev", "snapshot", "alpha", "beta", "pre", "rc"];

/// Each app's versions, oldest first. Items that name no app have the empty name.
pub type ByApp = BTreeMap<String, Vec<String>>;

/// How far a group had come when it was closed. It is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    /// The latest version in which it had shown, by app.
    pub latest: BTreeMap<String, String>,
    pub closed_at: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub enum Return {
    In(String),
    /// It has no versions to go by, and has an item from after it was closed.
    Since(i64),
}

/// Orders 1.10 after 1.9, and 2.3.0 after its betas.
pub fn version_order(version: &str) -> Vec<u64> {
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

pub fn is_preview(version: &str) -> bool {
    let version = version.to_lowercase();
    STAGES.iter().any(|stage| version.contains(stage))
}

/// What a release has in common with its previews and its builds.
pub fn release(version: &str) -> Vec<u64> {
    version_order(version)[..3].into()
}

/// Oldest first, and each once.
pub fn in_order(versions: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut versions = Vec::from_iter(versions.into_iter().filter(|version| !version.is_empty()));
    versions.sort_by_cached_key(|version| (version_order(version), version.clone()));
    versions.dedup();
    versions
}

pub fn by_app(tallies: &[Tally]) -> ByApp {
    let mut all = ByApp::new();
    for tally in tallies {
        all.entry(tally.app.clone())
            .or_default()
            .push(tally.version.clone());
    }
    all.into_iter()
        .map(|(app, versions)| (app, in_order(versions)))
        .collect()
}

impl Known {
    pub fn add(&mut self, tallies: &[Tally]) {
        for (app, versions) in by_app(tallies) {
            let known = self.latest.remove(&app);
            self.latest.extend(
                in_order(versions.into_iter().chain(known))
                    .pop()
                    .map(|latest| (app, latest)),
            );
        }
    }

    pub fn return_in(&self, tallies: &[Tally]) -> Option<Return> {
        if self.latest.is_empty() {
            let is_later = |time: &i64| tallies.iter().any(|tally| tally.last_at > Some(*time));
            return self.closed_at.filter(is_later).map(Return::Since);
        }
        by_app(tallies).into_iter().find_map(|(app, mut versions)| {
            let (known, latest) = (self.latest.get(&app)?, versions.pop()?);
            (version_order(&latest) > version_order(known)).then_some(Return::In(latest))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
    fn a_return_is_judged_within_one_app() {
        let tally = |app: &str, version: &str| Tally {
            app: app.into(),
            version: version.into(),
            last_at: Some(20),
            ..Tally::default()
        };
        let mut known = Known {
            closed_at: Some(10),
            ..Known::default()
        };
        assert_eq!(
            known.return_in(&[tally("shop", "")]),
            Some(Return::Since(10))
        );
        known.add(&[tally("shop", "2.3.0-beta1"), tally("till", "9.0")]);
        let returns = [
            ("shop", "2.2.0"),
            ("shop", "2.3.0"),
            ("till", "3.0"),
            ("maps", "10.0"),
        ]
        .map(|(app, version)| known.return_in(&[tally(app, version)]));
        assert_eq!(
            returns,
            [None, Some(Return::In("2.3.0".into())), None, None]
        );
    }
}
