//! Context that saves a maintainer a lookup.

use serde::{Deserialize, Serialize};

use super::validate::Citation;
use crate::history::{self, Gap, LastChange};
use crate::index::Codebase;
use crate::locate::Suspects;
use crate::repo::owners;
use crate::repo::releases::{LineMap, Release};
use crate::repo::snapshot::Lines;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Remarks {
    pub possibly_fixed: Option<PossiblyFixed>,
    pub last_change: Option<LastChange>,
    pub owners: Vec<String>,
    /// The number of an issue whose diagnosis cites the same lines.
    pub earlier_issue: Option<u64>,
    /// Where no model was asked, an issue that is worded much like this one.
    pub similar_issue: Option<u64>,
    pub gap: Option<Gap>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PossiblyFixed {
    pub tag: String,
    /// Absent where the history cannot tell, as when lines were only removed.
    pub commit: Option<String>,
    /// Whether it is the trace's line that changed, rather than the cited ones.
    pub is_in_trace: bool,
}

impl Remarks {
    /// Those that the repository can tell. Blocks.
    pub fn gather(
        citation: Option<&Citation>,
        suspects: &Suspects,
        codebase: &Codebase,
        reported: Option<&Release>,
    ) -> Self {
        let today = codebase.snapshot();
        let cited = citation.and_then(|citation| {
            let last = citation.quote_line + citation.place.quote.lines().skip(1).count() as u32;
            Some((
                today.find(&citation.place.path)?,
                (citation.quote_line, last),
            ))
        });
        let blame = |(file, lines): (usize, Lines)| history::last_change(codebase, file, lines);
        let last_change = cited.and_then(blame);
        let possibly_fixed = reported.and_then(|release| {
            let place = cited.or(suspects.from_releases.changed_frame)?;
            let line_map = LineMap::since(release, today, place.0)?;
            let is_changed = cited.is_none() || line_map.touches(place.1);
            let has_new_line = (place.1.0..=place.1.1).any(|line| line_map.touches((line, line)));
            let change = || {
                last_change
                    .clone()
                    .or_else(|| blame(place))
                    .filter(|change| !change.is_boundary)
            };
            is_changed.then(|| PossiblyFixed {
                tag: release.tag.clone(),
                commit: has_new_line
                    .then(change)
                    .flatten()
                    .map(|change| change.named.commit),
                is_in_trace: cited.is_none(),
            })
        });
        Self {
            last_change: last_change.filter(|_| {
                possibly_fixed
                    .as_ref()
                    .is_none_or(|fixed| fixed.commit.is_none())
            }),
            possibly_fixed,
            owners: cited
                .filter(|&(file, _)| !today.is_added(file))
                .map_or_else(Vec::new, |(file, _)| {
                    owners::for_path(today, today.path(file))
                }),
            gap: Gap::of(codebase),
            ..Self::default()
        }
    }
}
