//! Checks a draft against the snapshot, with no model. Only this file can make a [`Diagnosis`].

use serde::Serialize;

use super::draft::{AffectedFile, Assessment, Draft, Level, ProposedChange};
use super::edit;
use super::matching::{Source, Span};
use crate::explore::Shown;
use crate::repo::snapshot::{Snapshot, tidy_path};
use crate::text;

const MAX_ITEMS: usize = 10;
/// A range may reach this many lines beyond its quote before it is narrowed.
const MAX_RANGE_SLACK: u32 = 10;

/// A draft whose every path, line and quote is true of the snapshot.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Diagnosis(Checked);

#[derive(Debug, Serialize)]
pub struct Checked {
    pub root_cause: String,
    /// Never empty. Each quote is the file's own whole lines.
    pub affected_files: Vec<Citation>,
    pub proposed_changes: Vec<Change>,
    pub assessment: Assessment,
    pub confidence: Level,
}

#[derive(Debug, Serialize)]
pub struct Citation {
    #[serde(flatten)]
    pub place: AffectedFile,
    /// The line on which the quote starts.
    #[serde(skip)]
    pub quote_line: u32,
}

#[derive(Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub proposal: ProposedChange,
    #[serde(skip)]
    pub diff: Option<String>,
}

impl std::ops::Deref for Diagnosis {
    type Target = Checked;

    fn deref(&self) -> &Checked {
        &self.0
    }
}

/// The errors are written for the structurer, which gets a chance to mend them.
pub fn validate(
    draft: Draft,
    snapshot: &Snapshot,
    shown: &Shown,
) -> Result<Diagnosis, Vec<String>> {
    let mut errors = Vec::new();
    errors.extend(require_text("root_cause", &draft.root_cause).err());
    errors.extend(require_text("assessment.rationale", &draft.assessment.rationale).err());
    let mut affected_files = check_each(
        "affected_files",
        draft.affected_files,
        &mut errors,
        |place| cite(place, snapshot, shown),
    );
    let proposed_changes = check_each(
        "proposed_changes",
        draft.proposed_changes,
        &mut errors,
        |change| propose(change, snapshot, shown),
    );
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut seen = std::collections::HashSet::new();
    affected_files.retain(|Citation { place, .. }| {
        seen.insert((place.path.clone(), place.start_line, place.end_line))
    });
    let Draft {
        root_cause,
        assessment,
        confidence,
        ..
    } = draft;
    Ok(Diagnosis(Checked {
        root_cause,
        affected_files,
        proposed_changes,
        assessment,
        confidence,
    }))
}

fn check_each<T, U>(
    field: &str,
    items: Vec<T>,
    errors: &mut Vec<String>,
    check: impl Fn(T) -> Result<U, String>,
) -> Vec<U> {
    if !(1..=MAX_ITEMS).contains(&items.len()) {
        errors.push(format!(
            "{field} must have between 1 and {MAX_ITEMS} entries."
        ));
        return Vec::new();
    }
    let checked = items
        .into_iter()
        .map(check)
        .enumerate()
        .filter_map(|(index, result)| {
            result
                .map_err(|error| errors.push(format!("{field}[{index}]: {error}")))
                .ok()
        });
    checked.collect()
}

fn cite(mut place: AffectedFile, snapshot: &Snapshot, shown: &Shown) -> Result<Citation, String> {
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
    let (first, last) = (*start_line, *end_line);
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
    shown: &Shown,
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
        return Ok(Change {
            proposal,
            diff: None,
        });
    };
    let span = find_once(&source, before).map_err(|count| {
        format!("`before` must stand exactly once in {path}, but stands {count}.")
    })?;
    require_shown(&source, &span, path, shown)?;
    let edited = proposal
        .after
        .as_ref()
        .map(|after| edit::apply(&source, &span, before, after));
    let diff = edited.and_then(|edited| edit::diff(&source.text, &edited));
    Ok(Change { proposal, diff })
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
    let diff = proposal
        .after
        .as_ref()
        .and_then(|content| edit::diff("", content));
    Ok(Change { proposal, diff })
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

fn require_shown(source: &Source, span: &Span, path: &str, shown: &Shown) -> Result<(), String> {
    let is_unseen =
        |&line: &u32| !shown.contains(path, line) && !source.lines(line, line).trim().is_empty();
    match (span.first_line..=span.last_line).find(is_unseen) {
        Some(line) => Err(format!(
            "the investigator was never shown line {line} of {path}, so it cannot be quoted."
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing;

    /// Lines 1 to 6 and 30 have been shown.
    fn cart() -> String {
        let start = "def total(items):\n    price = sum(items)\n\n    return price * 2\n\nlog(price)\nlog(price)\nhidden = 1\n";
        format!("{start}{}last = 1\n", "\n".repeat(21))
    }

    /// A sound draft, with the value at each JSON pointer replaced.
    pub fn check(replacements: &[(&str, Value)]) -> Result<Diagnosis, Vec<String>> {
        let mut draft = json!({
            "root_cause": "`total` doubles the price.",
            "affected_files": [{"path": "cart.py", "start_line": 3, "end_line": 4, "quote": "return price*2", "reason": "Doubles."}],
            "proposed_changes": [{"path": "cart.py", "description": "Do not double.", "before": "price * 2", "after": "price", "new_file": false}],
            "assessment": {"complexity": "low", "risk": "low", "rationale": "One line."},
            "confidence": "high",
        });
        for (pointer, value) in replacements {
            *draft.pointer_mut(pointer).unwrap() = value.clone();
        }
        let folder = testing::folder(&[("cart.py", &cart()), ("logo.png", "\0")]);
        let mut shown = Shown::default();
        shown.add("cart.py", 1, 6);
        shown.add("cart.py", 30, 30);
        validate(
            serde_json::from_value(draft).unwrap(),
            &Snapshot::of_folder(folder.path()).unwrap(),
            &shown,
        )
    }

    fn cited(first: u32, last: u32, quote: &str) -> Result<(u32, u32), Vec<String>> {
        let place = json!({"path": "./cart.py", "start_line": first, "end_line": last, "quote": quote, "reason": "r"});
        let diagnosis = check(&[("/affected_files/0", place)])?;
        let place = &diagnosis.affected_files[0].place;
        Ok((place.start_line, place.end_line))
    }

    #[test]
    fn a_sound_draft_gets_the_files_own_lines_and_a_diff() {
        let diagnosis = check(&[]).unwrap();
        assert_eq!(
            diagnosis.affected_files[0].place.quote,
            "    return price * 2"
        );
        let diff = diagnosis.proposed_changes[0].diff.as_ref().unwrap();
        assert!(
            diff.contains("-    return price * 2\n+    return price\n"),
            "{diff}"
        );
    }

    #[test]
    fn ranges_are_kept_moved_or_narrowed() {
        assert_eq!(
            cited(1, 6, "price = sum(items)\nreturn price * 2"),
            Ok((1, 6))
        );
        assert_eq!(cited(1, 2, "return price * 2"), Ok((4, 4)));
        assert_eq!(cited(1, 2, "sum(items) return"), Ok((2, 4)));
        assert_eq!(cited(1, 30, "last = 1"), Ok((30, 30)));
        assert_eq!(cited(6, 6, "log(price)"), Ok((6, 6)));
    }

    #[test]
    fn false_citations_fail() {
        for (first, last, quote, expected) in [
            (0, 4, "return price", "is no range"),
            (4, 3, "return price", "is no range"),
            (4, 31, "return price", "has lines 1-30"),
            (4, 4, "return price * 3", "stands nowhere"),
            (1, 2, "log(price)", "stands more than once"),
            (1, 1, "):", "holds no word"),
            (7, 7, "log(price)", "never shown line 7"),
            (1, 1, "hidden = 1", "never shown line 8"),
        ] {
            let errors = cited(first, last, quote).unwrap_err();
            assert!(errors[0].contains(expected), "{errors:?}");
        }
    }

    #[test]
    fn empty_fields_and_false_changes_fail() {
        for (pointer, value, expected) in [
            ("/root_cause", json!(" "), "root_cause is empty"),
            ("/assessment/rationale", json!(""), "rationale is empty"),
            ("/affected_files/0/reason", json!(""), "reason is empty"),
            (
                "/affected_files/0/path",
                json!("src/cart.py"),
                "The nearest is cart.py",
            ),
            ("/affected_files/0/path", json!("logo.png"), "a binary file"),
            ("/proposed_changes", json!([]), "between 1 and 10"),
            (
                "/proposed_changes/0/description",
                json!(""),
                "description is empty",
            ),
            ("/proposed_changes/0/path", json!("new.py"), "is not a file"),
            (
                "/proposed_changes/0/before",
                json!("price"),
                "stands more than once",
            ),
            (
                "/proposed_changes/0/before",
                json!("cost"),
                "stands nowhere",
            ),
            ("/proposed_changes/0/before", json!("hidden"), "never shown"),
            (
                "/proposed_changes/0/new_file",
                json!(true),
                "that path is taken",
            ),
        ] {
            let errors = check(&[(pointer, value)]).unwrap_err();
            assert!(errors[0].contains(expected), "{errors:?}");
        }
    }

    #[test]
    fn a_new_file_must_be_new_and_inside_the_repository() {
        let add = |path| {
            let change =
                json!({"path": path, "description": "Add.", "after": "a = 1\n", "new_file": true});
            check(&[("/proposed_changes/0", change)])
        };
        assert_eq!(
            add("tax/rates.py").unwrap().proposed_changes[0]
                .diff
                .as_deref(),
            Some("@@ -0,0 +1 @@\n+a = 1\n")
        );
        for path in [
            "../x.py",
            "/etc/x",
            ".git/hooks/x",
            "cart.py/x",
            "",
            "C:\\x",
        ] {
            assert!(add(path).is_err(), "{path}");
        }
    }
}
