//! What the releases that a report names add to the evidence.

use foldhash::HashMap;

use super::frames::Located;
use crate::repo::releases::{LineMap, Releases};
use crate::repo::snapshot::{FileId, Lines, Snapshot};

const FOLLOWED_FRAMES: usize = 12;
const LISTED_FILES: usize = 15;
/// An assumption, not a measurement: how often a regression is mended in a file that changed with it.
const FIX_IN_CHANGED_FILE: f32 = 0.8;
const MAX_BOOST: f32 = 3.0;

#[derive(Clone, Debug, Default)]
pub struct ReleaseEvidence {
    /// Sentences for the explorer's briefing, one for each line.
    pub facts: Vec<String>,
    /// What stands in place of the trace's innermost line, if that has changed since the release.
    pub changed_frame: Option<(FileId, Lines)>,
    /// The files that changed between the good release and the bad one, sorted.
    pub(super) changed: Vec<FileId>,
    pub(super) reason: String,
    /// What such a change adds to a file's score. The fewer files changed, the more it adds.
    pub(super) boost: f32,
}

impl ReleaseEvidence {
    /// Also moves each frame to today's number of its line.
    pub(super) fn gather(releases: &Releases, today: &Snapshot, frames: &mut [Located]) -> Self {
        let mut evidence = Self {
            changed: releases.changed_files(today),
            ..Self::default()
        };
        if let Some(release) = &releases.reported {
            let tag = &release.tag;
            let mut line_maps = HashMap::default();
            evidence.facts.push(format!(
                "The report is about {tag}. You read later code, which may have changed."
            ));
            for frame in frames.iter_mut().take(FOLLOWED_FRAMES) {
                let line_map = line_maps
                    .entry(frame.file)
                    .or_insert_with(|| LineMap::since(release, today, frame.file));
                let Some((old, new)) = frame
                    .line
                    .and_then(|old| Some((old, line_map.as_ref()?.follow(old)?)))
                else {
                    continue;
                };
                let place = format!("{}:{old} of {tag}", today.path(frame.file));
                match new {
                    Ok(new) if new == old => {}
                    Ok(new) => evidence.facts.push(format!("{place} is now line {new}.")),
                    Err(lines) => {
                        evidence.facts.push(format!(
                            "{place} has since been changed; see line {}.",
                            lines.0
                        ));
                        evidence.changed_frame = evidence
                            .changed_frame
                            .or((frame.rank == 0).then_some((frame.file, lines)));
                    }
                }
                frame.line = Some(new.unwrap_or_else(|lines| lines.0));
            }
        }
        if let Some(good) = releases
            .last_good
            .as_ref()
            .filter(|_| !evidence.changed.is_empty())
        {
            let bad = releases
                .reported
                .as_ref()
                .map_or("today", |release| &release.tag);
            let share = evidence.changed.len() as f32 / today.files().len() as f32;
            let odds = |chance: f32| chance / (1.0 - chance);
            evidence.boost = (odds(FIX_IN_CHANGED_FILE) / odds(share))
                .ln()
                .clamp(0.0, MAX_BOOST);
            evidence.reason = format!("changed between {} and {bad}", good.tag);
            if evidence.changed.len() <= LISTED_FILES {
                let paths: Vec<_> = evidence
                    .changed
                    .iter()
                    .map(|&file| today.path(file))
                    .collect();
                evidence.facts.push(format!(
                    "It worked before. These files {}: {}",
                    evidence.reason,
                    paths.join(", ")
                ));
            }
        }
        evidence
    }

    pub(super) fn has_changed(&self, file: FileId) -> bool {
        self.changed.binary_search(&file).is_ok()
    }
}
