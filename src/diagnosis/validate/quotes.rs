//! Checks a path, its lines and its quote against the snapshot.

use serde::{Deserialize, Serialize};

use crate::diagnosis::draft::AffectedFile;
use crate::diagnosis::matching::{FileText, Span};
use crate::explore::Shown;
use crate::repo::snapshot::{Snapshot, tidy_path};
use crate::util::text;

/// A range may reach this many lines beyond its quote before it is narrowed.
const MAX_RANGE_SLACK: u32 = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    #[serde(flatten)]
    pub place: AffectedFile,
    /// The line on which the quote starts.
    #[serde(default)]
    pub quote_line: u32,
}

impl Citation {
    /// Whether another quote has one of its lines, wherever that has moved.
    pub fn shares_a_line_with(&self, other: &str) -> bool {
        // A short line such as `return None` stands in many places, so it counts only as a whole quote.
        let is_distinctive = |line: &&str| line.len() > 15 || *line == other.trim();
        let mut lines = self
            .place
            .quote
            .lines()
            .map(str::trim)
            .filter(is_distinctive);
        lines.any(|line| other.lines().any(|theirs| theirs.trim() == line))
    }
}

/// A check that a draft has failed, in words for the structurer.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DraftError {
    /// A cited place is not true of the code.
    #[error("{0}")]
    Citation(String),
    #[error("{0}")]
    Other(String),
}

/// The items that pass. Each of the others adds an error.
pub(super) fn check_each<T, U>(
    field: &str,
    items: Vec<T>,
    allowed: std::ops::RangeInclusive<usize>,
    errors: &mut Vec<DraftError>,
    as_error: fn(String) -> DraftError,
    check: impl Fn(T) -> Result<U, String>,
) -> Vec<U> {
    if !allowed.contains(&items.len()) {
        errors.push(DraftError::Other(format!(
            "{field} must have between {} and {} entries.",
            allowed.start(),
            allowed.end()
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

pub(super) fn cite(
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

pub(super) fn require_text(field: &str, text: &str) -> Result<(), String> {
    if !text.contains(char::is_alphanumeric) {
        return Err(format!("{field} is empty, or holds no word."));
    }
    Ok(())
}

pub(super) fn open(snapshot: &Snapshot, path: &str) -> Result<FileText, String> {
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
        .map(FileText::new)
        .map_err(|why| format!("{path} is {why}."))
}

/// The error says how often the text stands in the file instead.
pub(super) fn find_once(source: &FileText, text: &str) -> Result<Span, &'static str> {
    let mut spans = source.find_from(1, text);
    match (spans.next(), spans.next()) {
        (Some(span), None) => Ok(span),
        (None, _) => Err("nowhere"),
        // Closing brackets differ only in how they are indented.
        (Some(_), Some(_)) => {
            let mut exact = source.find_from(1, text).filter(|span| {
                source
                    .lines(span.first_line, span.last_line)
                    .lines()
                    .eq(text.lines())
            });
            exact
                .next()
                .filter(|_| exact.next().is_none())
                .ok_or("more than once")
        }
    }
}

pub(super) fn require_shown(
    source: &FileText,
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
