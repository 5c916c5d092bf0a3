//! What the bot has put beside its comment: a pull request, and labels for the outcome. The first
//! comment ends with a marker for them, so that they are known with no database and after runs expire.

use std::collections::BTreeMap;

use url::form_urlencoded;

use crate::config::{LabelFor, Labels};
use crate::diagnosis::{ProofStatus, Record, ReportKind};

pub(super) const MARKER: &str = "<!-- bugsleuth:beside ";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Beside {
    /// Its number, and the digest of the change that it has.
    pub pull: Option<(u64, String)>,
    pub labels: Labels,
}

impl Beside {
    pub fn from_words(words: &str) -> Self {
        let pairs: BTreeMap<_, _> = form_urlencoded::parse(words.as_bytes())
            .into_owned()
            .collect();
        let number = pairs.get("pull").and_then(|number| number.parse().ok());
        Self {
            pull: number.zip(pairs.get("change").cloned()),
            labels: (pairs.into_iter())
                .filter_map(|(outcome, label)| Some((outcome.parse().ok()?, label)))
                .collect(),
        }
    }

    pub fn marker(&self) -> Option<String> {
        let mut words = form_urlencoded::Serializer::new(String::new());
        if let Some((number, digest)) = &self.pull {
            words.extend_pairs([("pull", &number.to_string()), ("change", digest)]);
        }
        words.extend_pairs(
            self.labels
                .iter()
                .map(|(outcome, label)| (<&str>::from(outcome), label)),
        );
        // Two dashes may end a comment in HTML.
        let words = words.finish().replace('-', "%2D");
        (!words.is_empty()).then(|| format!("{MARKER}{words} -->"))
    }
}

pub(super) fn outcomes(record: &Record) -> Vec<LabelFor> {
    let kind = record.diagnosis().map(|diagnosis| diagnosis.kind);
    let proof = record.proof();
    let is_fixed = proof.is_some_and(|proof| proof.shows_it_fixed_already());
    let outcomes = [
        (LabelFor::NeedsInformation, record.is_asking()),
        (
            LabelFor::Diagnosed,
            kind == Some(ReportKind::Bug) && !is_fixed,
        ),
        (
            LabelFor::Reproduced,
            proof.is_some_and(|proof| proof.status >= ProofStatus::Reproduced),
        ),
        (
            LabelFor::AlreadyFixed,
            kind == Some(ReportKind::AlreadyFixed) || is_fixed,
        ),
        (LabelFor::Duplicate, kind == Some(ReportKind::Duplicate)),
    ];
    outcomes
        .into_iter()
        .filter_map(|(outcome, holds)| holds.then_some(outcome))
        .collect()
}
