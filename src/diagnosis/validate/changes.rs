//! Checks a draft's changes against the snapshot, and makes one patch of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::past::{Undone, undone};
use super::quotes::{Citation, find_once, open, require_shown, require_text};
use crate::diagnosis::draft::ProposedChange;
use crate::diagnosis::edit;
use crate::diagnosis::formats::breaks_format;
use crate::diagnosis::matching::{FileText, Span};
use crate::diagnosis::patch::{EditedFile, Patch};
use crate::diagnosis::warnings;
use crate::explore::Shown;
use crate::history::WholeChange;
use crate::index::Codebase;
use crate::repo::snapshot::{Snapshot, tidy_path};

/// Models count lines a little wrong.
const MAX_LINES_OFF: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    #[serde(flatten)]
    pub proposal: ProposedChange,
    /// Whether the patch makes it. Otherwise it is in words only.
    #[serde(default)]
    pub is_in_patch: bool,
    /// Whether it brings an existing test in line with the other changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub updates_a_test: bool,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<Undone>,
    /// What `before` matched.
    #[serde(skip)]
    replaced: Option<Span>,
}

impl Change {
    fn new(proposal: ProposedChange, replaced: Option<Span>) -> Self {
        Self {
            proposal,
            is_in_patch: false,
            updates_a_test: false,
            warnings: Vec::new(),
            undoes: Vec::new(),
            replaced,
        }
    }

    /// In English, with those of what it undoes.
    pub fn all_warnings(&self) -> Vec<String> {
        let undone = self.undoes.iter().map(Undone::to_string);
        undone.chain(self.warnings.iter().cloned()).collect()
    }

    pub(super) fn keep_only_words(&mut self) {
        let updates_a_test = self.updates_a_test;
        *self = Self::new(
            ProposedChange {
                before: None,
                after: None,
                ..self.proposal.clone()
            },
            None,
        );
        self.updates_a_test = updates_a_test;
    }

    fn has_code(&self) -> bool {
        self.proposal.after.is_some()
            && (self.replaced.is_some() || self.proposal.new_file.is_some())
    }

    /// Two changes to the same code cannot both apply.
    fn overlaps(&self, other: &Self) -> bool {
        let spans = self.replaced.as_ref().zip(other.replaced.as_ref());
        self.proposal.path == other.proposal.path
            && spans.is_none_or(|(own, other)| {
                own.bytes.start < other.bytes.end && other.bytes.start < own.bytes.end
            })
    }
}

pub(super) fn propose(
    mut proposal: ProposedChange,
    cited: &[Citation],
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
        return Ok(Change::new(proposal, None));
    };
    let at_its_lines = |count| settle(&source, before, &proposal, cited).ok_or(count);
    let span = find_once(&source, before)
        .or_else(at_its_lines)
        .map_err(|count| {
            format!("`before` must stand exactly once in {path}, or at `line`, but stands {count}.")
        })?;
    require_shown(&source, &span, path, shown)?;
    Ok(Change::new(proposal, Some(span)))
}

/// Of several places that have `before`, the only one at the change's own line, or else in the cited lines.
fn settle(
    source: &FileText,
    before: &str,
    proposal: &ProposedChange,
    cited: &[Citation],
) -> Option<Span> {
    let only = |fits: &dyn Fn(&Span) -> bool| {
        let mut spans = source.find_from(1, before).filter(fits);
        spans.next().filter(|_| spans.next().is_none())
    };
    match proposal.line {
        Some(line) => [0, MAX_LINES_OFF]
            .into_iter()
            .find_map(|off| only(&|span| span.first_line.abs_diff(line) <= off)),
        None => only(&|span| {
            let mut places = cited.iter().map(|citation| &citation.place);
            places.any(|place| {
                place.path == proposal.path
                    && place.start_line <= span.last_line
                    && span.first_line <= place.end_line
            })
        }),
    }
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
    Ok(Change::new(proposal, None))
}

/// The patch of the changes, and that of the test, which applies after it or alone. Code that
/// overlaps earlier code, breaks a file's syntax or touches a withheld line is left out, and the rest
/// gets its warnings.
pub(super) fn make_patches(
    changes: &mut [Change],
    test: Option<&mut Change>,
    codebase: &Codebase,
) -> (Option<Patch>, Option<Patch>) {
    let snapshot = codebase.snapshot();
    let count = changes.len();
    let mut whole = WholeChange::default();
    for change in changes.iter().filter(|change| change.has_code()) {
        for file in edited_files(&[change], snapshot) {
            whole.add(file.old.as_deref().unwrap_or_default(), &file.new);
        }
    }
    let mut all: Vec<_> = changes.iter_mut().chain(test).collect();
    for index in 0..all.len() {
        let (earlier, rest) = all.split_at_mut(index);
        let change = &mut *rest[0];
        if !change.has_code() {
            continue;
        }
        let [file] = &edited_files(&[change], snapshot)[..] else {
            continue;
        };
        let old = file.old.as_deref().unwrap_or_default();
        change.is_in_patch = old != file.new;
        let made = (earlier.iter().map(|other| &**other))
            .filter(|other| other.is_in_patch && other.proposal.path == file.path);
        let together: Vec<_> = made.clone().chain([&*change]).collect();
        if made.clone().any(|other| other.overlaps(change))
            || breaks_format(&file.path, file.old.as_deref(), &file.new)
            || (change.is_in_patch
                && Patch::new(&edited_files(&together, snapshot), snapshot).is_none())
        {
            change.keep_only_words();
        } else if index < count && !change.updates_a_test {
            change.undoes = undone(codebase, file, &whole).unwrap_or_default();
        }
    }
    let edited = |changes: &[&mut Change]| {
        let made: Vec<_> = changes
            .iter()
            .map(|change| &**change)
            .filter(|change| change.is_in_patch)
            .collect();
        edited_files(&made, snapshot)
    };
    let fixed = edited(&all[..count]);
    let mut tested = edited(&all);
    let found = if tested.is_empty() {
        Vec::new()
    } else {
        warnings::find(&tested, codebase)
    };
    for warning in found {
        let in_file = all
            .iter_mut()
            .filter(|change| change.is_in_patch && change.proposal.path == warning.path);
        let lacks_name = |change: &&mut &mut Change| {
            !change
                .proposal
                .after
                .as_ref()
                .is_some_and(|after| after.contains(&warning.name))
        };
        if let Some(change) = in_file.min_by_key(lacks_name) {
            change.warnings.push(warning.text);
        }
    }
    for file in &mut tested {
        if let Some(before) = fixed.iter().find(|other| other.path == file.path) {
            file.old = Some(before.new.clone());
        }
    }
    (Patch::new(&fixed, snapshot), Patch::new(&tested, snapshot))
}

fn edited_files(changes: &[&Change], snapshot: &Snapshot) -> Vec<EditedFile> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        by_path
            .entry(&change.proposal.path)
            .or_default()
            .push(change);
    }
    let edit_file = |(path, mut changes): (&String, Vec<&&Change>)| {
        let old = snapshot
            .find(path)
            .and_then(|file| snapshot.read(file).ok());
        // The last comes first, so that the others' places stay as they were found.
        changes.sort_by_key(|change| {
            std::cmp::Reverse(change.replaced.as_ref().map(|span| span.bytes.start))
        });
        let new = changes
            .iter()
            .fold(old.clone().unwrap_or_default(), |text, change| {
                let ProposedChange { before, after, .. } = &change.proposal;
                let after = after.as_deref().unwrap_or_default();
                match change.replaced.as_ref().zip(before.as_ref()) {
                    Some((span, before)) => edit::apply(&FileText::new(text), span, before, after),
                    None if after.is_empty() || after.ends_with('\n') => after.into(),
                    None => format!("{after}\n"),
                }
            });
        EditedFile {
            path: path.clone(),
            old,
            new,
        }
    };
    by_path.into_iter().map(edit_file).collect()
}
