//! What of a project's past is worth a model's first look at one report.

use foldhash::HashSet;
use git2::Oid;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::blame::{Reach, touches};
use super::commit::NamedCommit;
use super::dependencies::{self, Moved};
use super::issue::{EarlierIssue, Ending};
use super::release::Shipped;
use super::words::Words;
use crate::index::Codebase;
use crate::index::terms::identifiers;
use crate::locate::Suspects;
use crate::repo::ancestors::Ancestors;
use crate::repo::fix;
use crate::repo::releases::{Release, Releases};
use crate::repo::snapshot::{FileId, Lines};
use crate::report::Report;

const BLAMED_SECTIONS: usize = 3;
/// Of a long function, this many lines to each side of the likeliest one.
const BLAMED_LINES: u32 = 20;
const COMMITS_OF_A_SECTION: usize = 2;
const RECENT_COMMITS: usize = 5;
const SIMILAR_COMMITS: usize = 2;
const MIN_LIKENESS: f32 = 0.15;
const COMMITS_IN_RANGE: usize = 6;
/// Each may have to be looked for in two releases' files.
const TRIED_IN_RANGE: usize = 120;
/// A commit counts half once this many have come after it.
const HALF_LIFE: f32 = 100.0;

#[derive(Default)]
pub struct Past {
    pub gap: Option<Gap>,
    /// For the likeliest lines.
    pub last_changes: Vec<(FileId, Lines, Vec<NamedCommit>)>,
    /// On the likeliest files.
    pub recent: Vec<NamedCommit>,
    /// Whose messages read like the report.
    pub similar: Vec<NamedCommit>,
    /// Which say that they close this very issue.
    pub attempts: Vec<NamedCommit>,
    pub regression: Option<Regression>,
    /// The reported release, with its commit.
    pub reported: Option<(String, Oid)>,
    /// Those of the named commits that it does not have.
    pub after_reported: HashSet<String>,
    /// The nearest first, and then those that the report or a commit refers to.
    pub issues: Vec<EarlierIssue>,
    /// How many of them are there for being near. `None` where the tracker was not searched.
    pub near_issues: Option<usize>,
}

/// Why less is known than could be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    NoHistory,
    Shallow,
}

pub struct Regression {
    pub good: String,
    /// With none, the range ends today.
    pub bad: Option<String>,
    /// Those that touch the suspects, the likeliest first.
    pub commits: Vec<NamedCommit>,
    /// Those that the report names come first, and then the direct ones.
    pub dependencies: Vec<Moved>,
}

/// A commit that is no merge, and what speaks for it. Each figure is from 0 to 1.
struct Candidate {
    id: Oid,
    suspicion: f32,
    freshness: f32,
    likeness: f32,
}

impl Gap {
    pub fn of(codebase: &Codebase) -> Option<Self> {
        match codebase.ancestors() {
            None => Some(Self::NoHistory),
            Some(ancestors) => ancestors.is_shallow().then_some(Self::Shallow),
        }
    }
}

impl Past {
    /// All but the issues. Blocks.
    pub fn gather(
        codebase: &Codebase,
        report: &Report,
        suspects: &Suspects,
        releases: &Releases,
    ) -> Self {
        let mut past = Self {
            gap: Gap::of(codebase),
            ..Self::default()
        };
        let Some(ancestors) = codebase.ancestors() else {
            return past;
        };
        let (blamed, mut candidates) = rayon::join(
            || last_changes(codebase, suspects),
            || candidates(codebase, report, suspects),
        );
        let mut named = IndexSet::new();
        let mut name = |ids: &mut dyn Iterator<Item = Oid>, count| -> Vec<_> {
            let new = ids.filter(|&id| named.insert(id)).take(count);
            new.filter_map(|id| NamedCommit::new(ancestors, id))
                .collect()
        };
        let is_blamed = |id| blamed.iter().any(|(.., commits)| commits.contains(&id));
        if let Some(good) = &releases.last_good {
            let bad = releases.reported.as_ref();
            let ends = [commit_of(good), bad.map_or(Some(ancestors.tip), commit_of)];
            if let [Some(from), Some(to)] = ends {
                let mut within = within(ancestors, &candidates, [from, to]);
                let weight = |it: &Candidate| {
                    it.suspicion * (0.1 + it.likeness) + f32::from(is_blamed(it.id))
                };
                within.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
                past.regression = Some(Regression {
                    good: good.tag.clone(),
                    bad: bad.map(|release| release.tag.clone()),
                    commits: name(&mut within.iter().map(|it| it.id), COMMITS_IN_RANGE),
                    dependencies: moved(codebase, report, [from, to], [Some(good), bad]),
                });
            }
        }
        for (file, lines, commits) in &blamed {
            let newest = commits.iter().copied().take(COMMITS_OF_A_SECTION);
            let commits = Vec::from_iter(newest.flat_map(|id| {
                name(&mut [id].into_iter(), 1)
                    .pop()
                    .or(NamedCommit::new(ancestors, id))
            }));
            let is_told = (past.last_changes.iter()).any(|it| it.0 == *file && it.2 == commits);
            if !commits.is_empty() && !is_told {
                past.last_changes.push((*file, *lines, commits));
            }
        }
        let mut best = |weight: fn(&Candidate) -> f32, count| {
            candidates.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
            let weighty = candidates.iter().filter(|it| weight(it) > 0.0);
            name(&mut weighty.map(|it| it.id), count)
        };
        past.recent = best(
            |it| it.suspicion * it.freshness.powi(2) * (0.05 + it.likeness),
            RECENT_COMMITS,
        );
        past.recent
            .sort_by_key(|commit| std::cmp::Reverse(commit.date));
        past.similar = best(
            |it| f32::from(it.likeness >= MIN_LIKENESS) * it.likeness * (0.3 + it.freshness),
            SIMILAR_COMMITS,
        );
        past.reported =
            (releases.reported.as_ref()).and_then(|it| Some((it.tag.clone(), commit_of(it)?)));
        past.note_later(ancestors, named);
        past
    }

    fn note_later(&mut self, ancestors: Ancestors, commits: impl IntoIterator<Item = Oid>) {
        if let Some(shipped) =
            (self.reported.as_ref()).and_then(|(_, id)| Shipped::at(ancestors, *id))
        {
            let later = commits.into_iter().filter(|&id| !shipped.has(id));
            self.after_reported.extend(later.map(|id| id.to_string()));
        }
    }

    /// `own` is the report's number, if the numbers in commits' messages are of its tracker. Blocks.
    pub fn add_issues(
        &mut self,
        codebase: &Codebase,
        mut issues: Vec<EarlierIssue>,
        own: Option<u64>,
    ) {
        if let Some(ancestors) = codebase.ancestors() {
            let closing = |number: u64| {
                let closes = fix::closes(number);
                let commits = codebase
                    .history()
                    .commits
                    .iter()
                    .map(|it| &ancestors.all()[it.place]);
                commits.filter(move |it| own.is_some() && closes.is_match(&it.message))
            };
            for issue in issues
                .iter_mut()
                .filter(|issue| issue.ending == Ending::Closed)
            {
                // Only a commit of files that may be read is named.
                let is_open = |id: &Oid| {
                    (codebase.history().commits.iter())
                        .any(|it| ancestors.all()[it.place].id() == *id)
                };
                let told = (issue.closed_by.as_ref()).and_then(|hash| hash.parse().ok());
                let fix = told
                    .filter(is_open)
                    .or_else(|| Some(closing(issue.number).next()?.id()));
                issue.fix = fix.and_then(|id| NamedCommit::new(ancestors, id));
            }
            let attempts = own.into_iter().flat_map(closing).take(SIMILAR_COMMITS);
            self.attempts = attempts
                .filter_map(|it| NamedCommit::new(ancestors, it.id()))
                .collect();
            let fixes = issues
                .iter()
                .flat_map(|issue| &issue.fix)
                .chain(&self.attempts);
            self.note_later(
                ancestors,
                Vec::from_iter(fixes.flat_map(|it| it.commit.parse())),
            );
        }
        self.issues = issues;
    }

    pub fn issue(&self, number: u64) -> Option<&EarlierIssue> {
        self.issues.iter().find(|issue| issue.number == number)
    }
}

fn commit_of(release: &Release) -> Option<Oid> {
    release.snapshot.commit()?.parse().ok()
}

/// For each of the likeliest sections, its commits with the newest first.
fn last_changes(codebase: &Codebase, suspects: &Suspects) -> Vec<(FileId, Lines, IndexSet<Oid>)> {
    let mut by_file = IndexMap::<_, Vec<Lines>>::new();
    for section in suspects
        .sections
        .iter()
        .take(BLAMED_SECTIONS)
        .filter(|_| !suspects.vague)
    {
        let (focus, (first, last)) = (section.focus_line, section.lines);
        let lines = (
            first.max(focus.saturating_sub(BLAMED_LINES)),
            last.min(focus + BLAMED_LINES),
        );
        by_file.entry(section.file).or_default().push(lines);
    }
    let blame = |(file, ranges): (FileId, Vec<Lines>)| {
        let found = touches(codebase, file, &ranges, Reach::LastChanges);
        let of_range = |(first, last): Lines| {
            let inside = found
                .iter()
                .filter(|it| !it.is_edge && (first..=last).contains(&it.line));
            (
                file,
                (first, last),
                inside.map(|touch| touch.commit).collect(),
            )
        };
        Vec::from_iter(ranges.iter().copied().map(of_range))
    };
    Vec::from_iter(by_file)
        .into_par_iter()
        .flat_map_iter(blame)
        .collect()
}

/// Newest first.
fn candidates(codebase: &Codebase, report: &Report, suspects: &Suspects) -> Vec<Candidate> {
    let history = codebase.history();
    let texts: Vec<_> = history
        .commits
        .iter()
        .map(|it| Words::of_terms(&it.terms))
        .collect();
    let likeness = Words::of_report(report).likeness_to(texts.iter());
    let suspicion = |file: &FileId| {
        let rank = suspects
            .files
            .iter()
            .position(|it| it.file == *file && !it.reasons.is_empty());
        rank.filter(|_| !suspects.vague)
            .map_or(0.0, |rank| 1.0 / (1.0 + rank as f32 / 2.0))
    };
    let candidates = history
        .commits
        .iter()
        .zip(likeness)
        .filter_map(|(indexed, likeness)| {
            let commit = &history.log.commits[indexed.place];
            commit.parents().nth(1).is_none().then(|| Candidate {
                id: commit.id(),
                suspicion: indexed.files.iter().map(suspicion).fold(0.0, f32::max),
                freshness: HALF_LIFE / (HALF_LIFE + indexed.place as f32),
                likeness,
            })
        });
    candidates.collect()
}

/// The commits on the likelier suspects that the second release has and the first has not.
fn within<'a>(
    ancestors: Ancestors,
    candidates: &'a [Candidate],
    ends: [Oid; 2],
) -> Vec<&'a Candidate> {
    let [Some(good), Some(bad)] = ends.map(|release| Shipped::at(ancestors, release)) else {
        return Vec::new();
    };
    let released = candidates
        .iter()
        .filter(|it| it.suspicion > 0.2 && bad.has(it.id));
    released
        .take(TRIED_IN_RANGE)
        .filter(|it| !good.has(it.id))
        .collect()
}

fn moved(
    codebase: &Codebase,
    report: &Report,
    ends: [Oid; 2],
    releases: [Option<&Release>; 2],
) -> Vec<Moved> {
    let mut moved = dependencies::moved(codebase, ends);
    // A lock file lists the project's own packages too.
    let is_tag = |release: Option<&Release>, version: &str| {
        release.is_none_or(|it| it.tag.ends_with(version))
    };
    moved.retain(|it| !is_tag(releases[0], &it.from) || !is_tag(releases[1], &it.to));
    let text = [&*report.title, &report.body, &report.logs]
        .join("\n")
        .to_lowercase();
    let words: HashSet<_> = identifiers(&text).map(|(_, word)| word).collect();
    moved.sort_by_cached_key(|it| {
        let name = it
            .name
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        (
            !identifiers(&name).all(|(_, word)| words.contains(word)),
            !it.is_direct,
        )
    });
    moved
}
