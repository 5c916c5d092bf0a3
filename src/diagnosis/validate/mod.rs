//! Checks a draft against the snapshot, with no model. Only this file can make a [`Diagnosis`].

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::draft::{AffectedFile, Assessment, Draft, Level, ProposedChange};
use super::edit;
use super::matching::{Source, Span};
use crate::explore::Shown;
use crate::index::symbols::adds_syntax_errors;
use crate::repo::snapshot::{Snapshot, tidy_path};
use crate::util::text;

const MAX_ITEMS: usize = 10;
/// A range may reach this many lines beyond its quote before it is narrowed.
const MAX_RANGE_SLACK: u32 = 10;

/// A draft whose every path, line and quote is true of the snapshot. It comes from [`validate`],
/// or is read back from a record that holds one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "Checked")]
pub struct Diagnosis(Checked);

#[derive(Debug, Serialize, Deserialize)]
pub struct Checked {
    pub root_cause: String,
    /// Never empty. Each quote is the file's own whole lines.
    pub affected_files: Vec<Citation>,
    pub proposed_changes: Vec<Change>,
    pub assessment: Assessment,
    pub confidence: Level,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub possible_vulnerability: bool,
    /// Why the confidence is lower than the explorer's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Citation {
    #[serde(flatten)]
    pub place: AffectedFile,
    /// The line on which the quote starts.
    #[serde(default)]
    pub quote_line: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    #[serde(flatten)]
    pub proposal: ProposedChange,
    pub diff: Option<String>,
    /// The bytes that it replaces.
    #[serde(skip)]
    replaced: Range<usize>,
}

impl Change {
    fn in_words(proposal: ProposedChange) -> Self {
        Self {
            proposal: ProposedChange {
                before: None,
                after: None,
                ..proposal
            },
            diff: None,
            replaced: 0..0,
        }
    }

    /// Code that would break the file's syntax is withheld.
    fn from_edit(
        proposal: ProposedChange,
        old: &str,
        new: Option<String>,
        replaced: Range<usize>,
    ) -> Self {
        match new {
            Some(new) if adds_syntax_errors(&proposal.path, old, &new) => Self::in_words(proposal),
            _ => Self {
                diff: new.and_then(|new| edit::diff(old, &new)),
                proposal,
                replaced,
            },
        }
    }
}

impl TryFrom<Checked> for Diagnosis {
    type Error = &'static str;

    fn try_from(mut stored: Checked) -> Result<Self, Self::Error> {
        if stored.affected_files.is_empty() {
            return Err("a diagnosis cites at least one place");
        }
        // The first format of the record did not say where in its range a quote starts.
        for citation in &mut stored.affected_files {
            citation.quote_line = citation.quote_line.max(citation.place.start_line);
        }
        Ok(Self(stored))
    }
}

/// A check that a draft has failed, in words for the structurer.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DraftError {
    /// An entry of `affected_files` is not true of the code.
    #[error("{0}")]
    Citation(String),
    #[error("{0}")]
    Other(String),
}

impl std::ops::Deref for Diagnosis {
    type Target = Checked;

    fn deref(&self) -> &Checked {
        &self.0
    }
}

impl Diagnosis {
    /// One doubt rules out high confidence, and two rule out medium.
    pub fn lower_confidence(&mut self, doubts: Vec<String>) {
        let ceiling = [Level::High, Level::Medium, Level::Low][doubts.len().min(2)];
        if ceiling < self.0.confidence {
            self.0.confidence = ceiling;
            self.0.doubts = doubts;
        }
    }
}

/// The errors are written for the structurer, which gets a chance to mend them. `shown` is absent
/// where we did not see the investigation.
pub fn validate(
    draft: Draft,
    snapshot: &Snapshot,
    shown: Option<&Shown>,
) -> Result<Diagnosis, Vec<DraftError>> {
    let mut errors = Vec::new();
    errors.extend(
        require_text("root_cause", &draft.root_cause)
            .err()
            .map(DraftError::Other),
    );
    errors.extend(
        require_text("assessment.rationale", &draft.assessment.rationale)
            .err()
            .map(DraftError::Other),
    );
    let mut affected_files = check_each(
        "affected_files",
        draft.affected_files,
        &mut errors,
        DraftError::Citation,
        |place| cite(place, snapshot, shown),
    );
    let mut proposed_changes = check_each(
        "proposed_changes",
        draft.proposed_changes,
        &mut errors,
        DraftError::Other,
        |change| propose(change, snapshot, shown),
    );
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut seen = std::collections::HashSet::new();
    affected_files.retain(|Citation { place, .. }| {
        seen.insert((place.path.clone(), place.start_line, place.end_line))
    });
    withdraw_overlapping(&mut proposed_changes);
    let Draft {
        root_cause,
        assessment,
        confidence,
        caveat,
        ..
    } = draft;
    Ok(Diagnosis(Checked {
        root_cause,
        affected_files,
        proposed_changes,
        assessment,
        confidence,
        caveat: caveat.filter(|caveat| caveat.contains(char::is_alphanumeric)),
        possible_vulnerability: draft.possible_vulnerability == Some(true),
        doubts: Vec::new(),
    }))
}

fn check_each<T, U>(
    field: &str,
    items: Vec<T>,
    errors: &mut Vec<DraftError>,
    as_error: fn(String) -> DraftError,
    check: impl Fn(T) -> Result<U, String>,
) -> Vec<U> {
    if !(1..=MAX_ITEMS).contains(&items.len()) {
        errors.push(DraftError::Other(format!(
            "{field} must have between 1 and {MAX_ITEMS} entries."
        )));
        return Vec::new();
    }
    let checked = items
        .into_iter()
        .map(check)
        .enumerate()
        .filter_map(|(index, result)| {
            result
                .map_err(|error| errors.push(as_error(format!("{field}[{index}]: {error}"))))
                .ok()
        });
    checked.collect()
}

fn cite(
    mut place: AffectedFile,
    snapshot: &Snapshot,
    shown: Option<&Shown>,
) -> Result<Citation, String> {
    require_text("reason", &place.reason)?;
    require_text("quote", &place.quote)?;
    place.path = tidy_path(&place.path);
    let AffectedFile {
        path,
        start_line,
        end_line,
        quote,
        ..
    } = &place;
    let first = *start_line;
    let last = *end_line;
    let source = open(snapshot, path)?;
    if first < 1 || first > last || last > source.line_count() {
        return Err(format!(
            "{first}-{last} is no range in {path}, which has lines 1-{}.",
            source.line_count()
        ));
    }
    let in_range = source
        .find_from(first, quote)
        .take_while(|span| span.last_line <= last);
    // In a wide range, the copy that was read is the one that is meant.
    let in_range = in_range
        .take(100)
        .min_by_key(|span| require_shown(&source, span, path, shown).is_err());
    let span = match in_range.clone() {
        Some(span) => span,
        None => find_once(&source, quote).map_err(|count| {
            format!("the quote is not at lines {first}-{last} of {path}, and stands {count} in that file.")
        })?,
    };
    require_shown(&source, &span, path, shown)?;
    if in_range.is_none() || (last - first) - (span.last_line - span.first_line) > MAX_RANGE_SLACK {
        (place.start_line, place.end_line) = (span.first_line, span.last_line);
    }
    place.quote = source
        .lines(span.first_line, span.last_line)
        .lines()
        .collect::<Vec<_>>()
        .join("\n");
    Ok(Citation {
        place,
        quote_line: span.first_line,
    })
}

fn propose(
    mut proposal: ProposedChange,
    snapshot: &Snapshot,
    shown: Option<&Shown>,
) -> Result<Change, String> {
    require_text("description", &proposal.description)?;
    proposal.before.take_if(|before| before.trim().is_empty());
    proposal.new_file.take_if(|is_new| !*is_new);
    if proposal.new_file.is_some() {
        return propose_new_file(proposal, snapshot);
    }
    proposal.path = tidy_path(&proposal.path);
    let path = &proposal.path;
    let source = open(snapshot, path)?;
    let Some(before) = &proposal.before else {
        return Ok(Change::from_edit(proposal, &source.text, None, 0..0));
    };
    let span = find_once(&source, before).map_err(|count| {
        format!("`before` must stand exactly once in {path}, but stands {count}.")
    })?;
    require_shown(&source, &span, path, shown)?;
    let edited = proposal
        .after
        .as_ref()
        .map(|after| edit::apply(&source, &span, before, after));
    Ok(Change::from_edit(
        proposal,
        &source.text,
        edited,
        span.bytes,
    ))
}

fn propose_new_file(mut proposal: ProposedChange, snapshot: &Snapshot) -> Result<Change, String> {
    let is_absolute =
        proposal.path.trim().starts_with(['/', '~']) || proposal.path.contains(['\\', ':']);
    proposal.path = tidy_path(&proposal.path);
    let path = &proposal.path;
    let escapes = path
        .split('/')
        .any(|name| name == ".." || name.eq_ignore_ascii_case(".git"));
    if is_absolute
        || escapes
        || path.is_empty()
        || path.len() > 300
        || path.contains(char::is_control)
    {
        return Err("a new file needs a plain path inside the repository.".into());
    }
    let is_file = |end: usize| snapshot.find(&path[..end]).is_some();
    let is_below_file = path.match_indices('/').any(|(slash, _)| is_file(slash));
    if is_file(path.len()) || is_below_file || !snapshot.below(path).is_empty() {
        return Err(format!("{path} is marked as new, but that path is taken."));
    }
    if proposal.before.is_some() {
        return Err("a new file has no `before`.".into());
    }
    let content = proposal.after.clone();
    Ok(Change::from_edit(proposal, "", content, 0..1))
}

/// Two changes to the same code cannot both apply, so the later one keeps only its words.
fn withdraw_overlapping(changes: &mut [Change]) {
    for later in 1..changes.len() {
        let Change {
            proposal, replaced, ..
        } = &changes[later];
        let overlaps = |other: &Change| {
            other.proposal.path == proposal.path
                && other.replaced.start < replaced.end
                && replaced.start < other.replaced.end
        };
        if changes[..later].iter().any(overlaps) {
            changes[later] = Change::in_words(proposal.clone());
        }
    }
}

fn require_text(field: &str, text: &str) -> Result<(), String> {
    if !text.contains(char::is_alphanumeric) {
        return Err(format!("{field} is empty, or holds no word."));
    }
    Ok(())
}

fn open(snapshot: &Snapshot, path: &str) -> Result<Source, String> {
    require_text("path", path)?;
    let file = snapshot.find(path).ok_or_else(|| {
        let nearest = snapshot
            .nearest(path)
            .first()
            .map(|path| format!(" The nearest is {path}."));
        format!(
            "{} is not a file in the repository.{}",
            text::clip(path, 300),
            nearest.unwrap_or_default()
        )
    })?;
    snapshot
        .read(file)
        .map(Source::new)
        .map_err(|why| format!("{path} is {why}."))
}

/// The error says how often the text stands in the file instead.
fn find_once(source: &Source, text: &str) -> Result<Span, &'static str> {
    let mut spans = source.find_from(1, text);
    match (spans.next(), spans.next()) {
        (Some(span), None) => Ok(span),
        (None, _) => Err("nowhere"),
        (Some(_), Some(_)) => Err("more than once"),
    }
}

fn require_shown(
    source: &Source,
    span: &Span,
    path: &str,
    shown: Option<&Shown>,
) -> Result<(), String> {
    let is_unseen = |&line: &u32| {
        shown.is_some_and(|shown| !shown.contains(path, line))
            && !source.lines(line, line).trim().is_empty()
    };
    match (span.first_line..=span.last_line).find(is_unseen) {
        Some(line) => Err(format!(
            "the investigator was never shown line {line} of {path}, so it cannot be quoted."
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
pub mod tests;
