//! A draft of the answer to a maintainer's question becomes one by passing these checks.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::quotes::{Citation, DraftError, check_each, cite, require_text};
use crate::diagnosis::draft::ReplyDraft;
use crate::explore::Shown;
use crate::index::symbols::Language;
use crate::repo::snapshot::Snapshot;

const MAX_CITATIONS: usize = 5;

/// An answer whose every path, line and quote is true of the snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    text: String,
    citations: Vec<Citation>,
    pub revises_diagnosis: bool,
    pub possible_vulnerability: bool,
}

impl Reply {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn citations(&self) -> &[Citation] {
        &self.citations
    }
}

/// `thread` is what people have written. A file that they name need not be in the repository.
pub fn validate_reply(
    draft: ReplyDraft,
    snapshot: &Snapshot,
    shown: &Shown,
    thread: &str,
) -> Result<Reply, Vec<DraftError>> {
    let mut errors: Vec<_> = require_text("answer", &draft.answer)
        .err()
        .into_iter()
        .map(DraftError::Other)
        .collect();
    if draft.answer.contains("```") {
        errors.push(DraftError::Other(
            "answer holds a code block; quote code in citations only.".into(),
        ));
    }
    errors.extend(false_places(&draft.answer, snapshot, thread).map(DraftError::Citation));
    errors.extend(false_commits(&draft.answer, shown, thread).map(DraftError::Citation));
    let citations = check_each(
        "citations",
        draft.citations,
        0..=MAX_CITATIONS,
        &mut errors,
        DraftError::Citation,
        |place| cite(place, snapshot, Some(shown)),
    );
    if !errors.is_empty() {
        return Err(errors);
    }
    Ok(Reply {
        text: draft.answer,
        citations,
        revises_diagnosis: draft.revises_diagnosis == Some(true),
        possible_vulnerability: draft.possible_vulnerability == Some(true),
    })
}

/// The commits that the prose names and that nobody has shown to its author.
fn false_commits<'a>(
    prose: &'a str,
    shown: &'a Shown,
    thread: &'a str,
) -> impl Iterator<Item = String> + 'a {
    static COMMIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\bcommit[ /]`?([0-9a-f]{7,40})\b").unwrap());
    COMMIT.captures_iter(prose).filter_map(move |found| {
        let path = format!("commit/{}", found[1].to_lowercase());
        let is_known =
            thread.contains(&found[1]) || shown.ranges().any(|(shown, _)| shown.starts_with(&path));
        (!is_known).then(|| {
            format!(
                "answer: the investigator was never shown commit {}.",
                &found[1]
            )
        })
    })
}

/// The source files and lines that the prose names and that are not there.
fn false_places<'a>(
    prose: &'a str,
    snapshot: &'a Snapshot,
    thread: &'a str,
) -> impl Iterator<Item = String> + 'a {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w.-]+(?:/[\w.-]+)*\.\w+)(?::(?:\d+-)?(\d+))?").unwrap());
    PLACE.captures_iter(prose).filter_map(move |place| {
        let path = place[1].trim_start_matches("./");
        let line: Option<usize> = place.get(2).and_then(|line| line.as_str().parse().ok());
        // Without a folder or a line it may be a product, such as Node.js, or a field, such as `self.c`.
        if Language::from_path(path).is_none() || (line.is_none() && !path.contains('/')) {
            return None;
        }
        let is_meant = |file: &usize| {
            snapshot
                .path(*file)
                .strip_suffix(path)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let meant: Vec<_> = (0..snapshot.files().len()).filter(is_meant).collect();
        let has_line = |&file: &usize| {
            line.is_none_or(|line| {
                snapshot
                    .read(file)
                    .is_ok_and(|text| text.lines().count() >= line)
            })
        };
        match meant.is_empty() {
            true => (!thread.contains(path))
                .then(|| format!("answer: {path} is not a file in the repository.")),
            false => (!meant.iter().any(has_line))
                .then(|| format!("answer: there is no line {}.", &place[0])),
        }
    })
}
