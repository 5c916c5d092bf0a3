//! An earlier result, as the model is reminded of it.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::links::Links;
use super::{Phrases, remarks, wording};
use crate::diagnosis::{Outcome, Record};
use crate::report::follow_up::{EarlierResult, Place};

pub fn earlier_result(record: &Record) -> EarlierResult {
    let Some(diagnosis) = record.diagnosis() else {
        let mut text = match &record.outcome {
            Outcome::Inconclusive { reason, .. } => record
                .explanation
                .as_deref()
                .unwrap_or(wording::why_inconclusive(*reason))
                .to_owned(),
            _ => "No model read the code.".into(),
        };
        let suspects = record
            .named_files()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", ");
        if !suspects.is_empty() {
            let _ = write!(text, " A search suspected {suspects}.");
        }
        return EarlierResult {
            text,
            places: Vec::new(),
        };
    };
    let mut text = format!("{}\n", diagnosis.root_cause);
    let mut places = Vec::new();
    for citation in &diagnosis.affected_files {
        let place = &citation.place;
        let _ = writeln!(
            text,
            "- {}: {}",
            wording::place(&place.path, place.start_line, place.end_line),
            place.reason
        );
        places.push(Place {
            path: place.path.clone(),
            lines: (citation.quote_line, place.end_line),
            quote: place.quote.clone(),
        });
    }
    for change in &diagnosis.proposed_changes {
        let _ = writeln!(
            text,
            "Proposed in {}: {}",
            change.proposal.path, change.proposal.description
        );
    }
    text.extend(diagnosis.patch.iter().map(|patch| &*patch.text));
    if let Some(test) = &diagnosis.regression_test {
        let _ = write!(text, "Its regression test:\n{}", test.patch.text);
    }
    for line in remarks::past(diagnosis, &Links::NONE, &Phrases::default()) {
        let _ = writeln!(text, "{line}");
    }
    if let Some(number) = diagnosis.duplicate_of {
        let _ = writeln!(text, "It is the bug of issue/{number}.");
    }
    if let Some(proof) = &diagnosis.proof {
        let failure = proof.failure.as_deref().unwrap_or_default();
        let _ = writeln!(
            text,
            "Running that test gave the status {}. {failure}",
            proof.status
        );
    }
    if let Some(change) = record
        .remarks
        .last_change
        .as_ref()
        .filter(|change| !change.is_boundary)
    {
        let _ = writeln!(
            text,
            "The cited lines last changed in commit {} ({}).",
            change.named.commit, change.named.date
        );
    }
    let _ = write!(
        text,
        "Confidence: {}. {}",
        diagnosis.confidence,
        diagnosis.caveat.as_deref().unwrap_or_default()
    );
    let patches = diagnosis
        .patch
        .iter()
        .chain(diagnosis.regression_test.iter().map(|test| &test.patch));
    places.extend(patches.flat_map(|patch| edited_places(&patch.text)));
    EarlierResult { text, places }
}

/// Where a diff's hunks are. A model may propose them again only once it has been shown the lines.
fn edited_places(diff: &str) -> Vec<Place> {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(?:diff --git a/.* b/(.+)|@@ -(\d+),(\d+) )").unwrap());
    let mut path = String::new();
    let mut places = Vec::new();
    for header in HEADER.captures_iter(diff) {
        let number = |group| header.get(group)?.as_str().parse::<u32>().ok();
        if let Some(name) = header.get(1) {
            path = name.as_str().into();
        } else if let (Some(first), Some(count @ 1..)) = (number(2), number(3)) {
            let middle = first + count / 2;
            places.push(Place {
                path: path.clone(),
                lines: (middle, middle),
                quote: String::new(),
            });
        }
    }
    places
}

/// Whether the footer of what we posted says that a model read this commit.
pub fn is_by_a_model_at(posted: &str, commit: &str) -> bool {
    let footer = posted.rsplit_once("<sub>").map_or("", |(_, footer)| footer);
    let says = |english| Phrases::is_said_in(footer, english);
    footer.contains(commit) && !says(wording::NO_MODEL) && !says(wording::NO_MODEL_NAMED)
}

/// Where no record is kept, what we posted serves, with the places of its permalinks.
pub fn earlier_result_in(comment: &str) -> EarlierResult {
    static PERMALINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"https?://[^\s)]+?/[0-9a-f]{40,64}/([^\s)#?]+)[^\s)#]*(?:#L(\d+)(?:-L(\d+))?)?")
            .unwrap()
    });
    let open = comment.split("\n<details>").next().unwrap_or_default();
    let open = open.split("\n<sub>").next().unwrap_or_default();
    let places = PERMALINK.captures_iter(open).filter_map(|link| {
        let line = |group: usize| link.get(group)?.as_str().parse().ok();
        let path = percent_encoding::percent_decode_str(&link[1])
            .decode_utf8_lossy()
            .into_owned();
        Some(Place {
            path,
            lines: (line(2)?, line(3).or(line(2))?),
            quote: String::new(),
        })
    });
    EarlierResult {
        places: places.collect(),
        text: PERMALINK.replace_all(open, "$1").trim().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hunk_of_an_existing_file_is_a_place() {
        let diff = "diff --git a/a.py b/a.py\n@@ -10,5 +10,5 @@\n-x\n@@ -30,4 +30,6 @@\n+y\ndiff --git a/new.py b/new.py\n@@ -0,0 +1,2 @@\n";
        let places: Vec<_> = edited_places(diff)
            .into_iter()
            .map(|place| (place.path, place.lines.0))
            .collect();
        assert_eq!(places, [("a.py".to_owned(), 12), ("a.py".to_owned(), 32)]);
    }
}
