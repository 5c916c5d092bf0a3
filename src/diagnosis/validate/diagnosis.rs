//! A draft of a diagnosis becomes one by passing these checks.

use serde::{Deserialize, Serialize};

use super::changes::{Change, make_patches, propose};
use super::past::Facts;
use super::quotes::{Citation, DraftError, check_each, cite, require_text};
use crate::diagnosis::draft::{Assessment, Draft, Level, ReportKind};
use crate::diagnosis::patch::Patch;
use crate::diagnosis::proof::{Origin, Proof, ProofStatus};
use crate::history::Landed;
use crate::report::follow_up::Rejection;

const MAX_ITEMS: usize = 10;

/// A draft whose every path, line and quote is true of the snapshot. It comes from [`validate`],
/// or is read back from a record that holds one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Checked")]
pub struct Diagnosis(Checked);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    #[serde(default)]
    pub kind: ReportKind,
    pub root_cause: String,
    /// Empty only if the bug is known already. Each quote is the file's own whole lines.
    pub affected_files: Vec<Citation>,
    #[serde(default)]
    pub same_mistake: Vec<Citation>,
    /// By a bisection, or by a commit that the explorer read and that touches the cited lines.
    #[serde(default)]
    pub introduced_in: Option<Landed>,
    #[serde(default)]
    pub fixed_in: Option<Landed>,
    #[serde(default)]
    pub duplicate_of: Option<u64>,
    /// Only a bug has any.
    pub proposed_changes: Vec<Change>,
    /// What the changes leave unmended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<String>,
    pub assessment: Assessment,
    /// In the cause.
    pub confidence: Level,
    /// Never above that in the cause. `None` where nothing sets the two apart.
    #[serde(default)]
    pub change_confidence: Option<Level>,
    /// Of all the changes that have code.
    #[serde(default)]
    pub patch: Option<Patch>,
    #[serde(default)]
    pub regression_test: Option<RegressionTest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub possible_vulnerability: bool,
    /// Why the confidence is lower than the explorer's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    #[serde(default)]
    pub proof: Option<Box<Proof>>,
    /// The two confidences before any proof, so that a later one starts from them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unproved: Option<(Level, Option<Level>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegressionTest {
    pub change: Change,
    pub patch: Patch,
}

/// In what a diagnosis differs from one that was rejected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Cause,
    Change,
    Nothing,
}

impl TryFrom<Checked> for Diagnosis {
    type Error = &'static str;

    fn try_from(mut stored: Checked) -> Result<Self, Self::Error> {
        if stored.affected_files.is_empty() && !stored.kind.is_known_already() {
            return Err("a diagnosis cites at least one place");
        }
        // The first format of the record did not say where in its range a quote starts.
        for citation in &mut stored.affected_files {
            citation.quote_line = citation.quote_line.max(citation.place.start_line);
        }
        Ok(Self(stored))
    }
}

impl std::ops::Deref for Diagnosis {
    type Target = Checked;

    fn deref(&self) -> &Checked {
        &self.0
    }
}

impl Diagnosis {
    pub fn lower_confidence(&mut self, doubts: Vec<String>) {
        let ceiling = ceiling(doubts.len());
        if ceiling < self.0.confidence {
            self.0.confidence = ceiling;
            self.0.change_confidence = self.0.change_confidence.map(|level| level.min(ceiling));
            self.0.doubts = doubts;
        }
    }

    /// A proof can lower the confidence, and never raises it: a model's own test is weak evidence.
    pub fn set_proof(&mut self, proof: Proof) {
        let own = &mut self.0;
        let (cause, change) = *own
            .unproved
            .get_or_insert((own.confidence, own.change_confidence));
        (own.confidence, own.change_confidence) = match proof.status {
            ProofStatus::NotReproduced => (
                cause.min(Level::Medium),
                change.map(|level| level.min(Level::Medium)),
            ),
            ProofStatus::Reproduced | ProofStatus::BreaksTests if own.patch.is_some() => {
                (cause, Some(Level::Low))
            }
            _ => (cause, change),
        };
        own.proof = Some(proof.into());
    }

    /// `first_bad` is the commit that a bisection has found, which outweighs the explorer's word.
    pub fn set_origin(&mut self, origin: Origin, first_bad: Option<Landed>) {
        if first_bad.is_some() {
            self.0.introduced_in = first_bad;
        }
        if let Some(proof) = &mut self.0.proof {
            proof.origin = Some(origin);
        }
    }

    /// For adding the releases that have them.
    pub fn commits_mut(&mut self) -> impl Iterator<Item = &mut Landed> {
        self.0.introduced_in.iter_mut().chain(&mut self.0.fixed_in)
    }

    pub fn citations(&self) -> impl Iterator<Item = &Citation> {
        self.affected_files.iter().chain(&self.same_mistake)
    }

    pub fn has_run_its_test(&self) -> bool {
        (self.proof.iter()).any(|proof| proof.status != ProofStatus::NotRun)
    }

    /// The proposed ones, and then the test.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        let test = self.regression_test.iter().map(|test| &test.change);
        self.proposed_changes.iter().chain(test)
    }

    /// `None` where it is not known which lines were rejected.
    pub fn differs_from(&self, rejection: &Rejection) -> Option<Difference> {
        let (place, cause) = (rejection.place.as_ref()?, self.affected_files.first()?);
        // Of a comment with no record, only the link to its lines is left.
        let has_the_lines = match &*place.quote {
            "" => place.lines.0 <= cause.place.end_line && cause.place.start_line <= place.lines.1,
            quote => cause.shares_a_line_with(quote),
        };
        let rejected = rejection.cause.as_deref().unwrap_or_default();
        let is_new = |line: &str| {
            line.starts_with(['+', '-']) && !rejected.lines().any(|earlier| earlier == line)
        };
        Some(if place.path != cause.place.path || !has_the_lines {
            Difference::Cause
        } else if self
            .patch
            .iter()
            .any(|patch| patch.text.lines().any(is_new))
        {
            Difference::Change
        } else {
            Difference::Nothing
        })
    }

    /// Leaves the changes in words, for a repository that wants no code proposed.
    pub fn omit_code(&mut self) {
        self.0
            .proposed_changes
            .iter_mut()
            .for_each(Change::keep_only_words);
        self.0.patch = None;
        self.0.regression_test = None;
        self.0.proof = None;
    }

    /// Whether there is a patch that leaves some of the changes to be made by hand.
    pub fn has_partial_patch(&self) -> bool {
        self.patch.is_some()
            && self
                .proposed_changes
                .iter()
                .any(|change| !change.is_in_patch)
    }

    /// The changes and then the test.
    pub fn whole_patch(&self) -> Option<Patch> {
        let test = self.regression_test.as_ref().map(|test| &test.patch);
        self.patch
            .iter()
            .chain(test)
            .cloned()
            .reduce(|first, second| Patch {
                text: first.text + &second.text,
                is_altered: first.is_altered || second.is_altered,
            })
    }
}

/// One doubt rules out high confidence, and two rule out medium.
fn ceiling(doubts: usize) -> Level {
    [Level::High, Level::Medium, Level::Low][doubts.min(2)]
}

/// The errors are written for the structurer, which gets a chance to mend them.
pub fn validate(mut draft: Draft, facts: Facts) -> Result<Diagnosis, Vec<DraftError>> {
    let Facts {
        codebase, shown, ..
    } = facts;
    let snapshot = codebase.snapshot();
    let kind = draft.kind.unwrap_or_default();
    let mut errors = Vec::new();
    errors.extend(
        require_text("root_cause", &draft.root_cause)
            .err()
            .map(DraftError::Other),
    );
    let mut affected_files = check_each(
        "affected_files",
        draft.affected_files,
        usize::from(!kind.is_known_already())..=MAX_ITEMS,
        &mut errors,
        DraftError::Citation,
        |place| cite(place, snapshot, shown),
    );
    let (fixed_in, duplicate_of) = known_from(kind, draft.commit.as_deref(), draft.issue, facts)
        .map_err(|error| errors.push(DraftError::Citation(error)))
        .unwrap_or_default();
    let (mut proposed_changes, mut same_mistake) = (Vec::new(), Vec::new());
    if kind == ReportKind::Bug {
        same_mistake = check_each(
            "same_mistake",
            draft.same_mistake,
            0..=MAX_ITEMS,
            &mut errors,
            DraftError::Other,
            |place| cite(place, snapshot, shown),
        );
        errors.extend(
            require_text("assessment.rationale", &draft.assessment.rationale)
                .err()
                .map(DraftError::Other),
        );
        proposed_changes = check_each(
            "proposed_changes",
            draft.proposed_changes,
            1..=MAX_ITEMS,
            &mut errors,
            DraftError::Other,
            |change| propose(change, &affected_files, snapshot, shown),
        );
        let mut updates = check_each(
            "updated_tests",
            draft.updated_tests,
            0..=MAX_ITEMS,
            &mut errors,
            DraftError::Other,
            |change| propose(change, &[], snapshot, shown),
        );
        updates
            .iter_mut()
            .for_each(|change| change.updates_a_test = true);
        proposed_changes.extend(updates);
    } else {
        draft.regression_test = None;
        draft.limits = None;
        draft.change_confidence = None;
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut seen = std::collections::HashSet::new();
    for citations in [&mut affected_files, &mut same_mistake] {
        citations.retain(|Citation { place, .. }| {
            seen.insert((place.path.clone(), place.start_line, place.end_line))
        });
    }
    let guess = draft.commit.filter(|_| kind == ReportKind::Bug);
    let introduced_in = guess.and_then(|hash| facts.culprit(&hash, &affected_files));

    let mut test = draft
        .regression_test
        .and_then(|test| propose(test, &[], snapshot, shown).ok());
    let (patch, test_patch) = make_patches(&mut proposed_changes, test.as_mut(), codebase);
    let undone = proposed_changes.iter().flat_map(|change| &change.undoes);
    let risk = draft.assessment.risk;
    draft.assessment.risk = undone
        .map(|commit| commit.raise(risk))
        .fold(risk, Level::max);
    let claimed = draft
        .change_confidence
        .map(|level| level.min(draft.confidence));
    let is_warned_of = proposed_changes
        .iter()
        .any(|change| !change.warnings.is_empty());
    let lowered = match claimed.unwrap_or(draft.confidence) {
        Level::High => Level::Medium,
        Level::Medium | Level::Low => Level::Low,
    };
    let has_words = |text: &String| text.contains(char::is_alphanumeric);
    Ok(Diagnosis(Checked {
        kind,
        root_cause: draft.root_cause,
        affected_files,
        same_mistake,
        introduced_in,
        fixed_in,
        duplicate_of,
        proposed_changes,
        assessment: draft.assessment,
        confidence: draft.confidence,
        change_confidence: if is_warned_of { Some(lowered) } else { claimed },
        patch,
        regression_test: test
            .zip(test_patch)
            .map(|(change, patch)| RegressionTest { change, patch }),
        caveat: draft.caveat.filter(has_words),
        limits: draft.limits.filter(has_words),
        possible_vulnerability: draft.possible_vulnerability == Some(true),
        doubts: Vec::new(),
        proof: None,
        unproved: None,
    }))
}

/// The fix and the earlier issue. Of the two, the kind needs one, and the other is kept if it holds.
fn known_from(
    kind: ReportKind,
    commit: Option<&str>,
    issue: Option<u64>,
    facts: Facts,
) -> Result<(Option<Landed>, Option<u64>), String> {
    Ok(match kind {
        ReportKind::AlreadyFixed => (
            Some(facts.fix(commit)?),
            facts.issue(issue).ok().map(|it| it.number),
        ),
        ReportKind::Duplicate => {
            let earlier = facts.issue(issue)?;
            let fix = earlier.fix.as_ref().map(|fix| &*fix.commit);
            (facts.fix(fix).ok(), Some(earlier.number))
        }
        _ => (None, None),
    })
}
