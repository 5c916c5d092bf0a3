//! What is to be shown: that a test fails, and that it passes with a change.

use crate::diagnosis::{Diagnosis, Patch};

/// The paths are those of the snapshot. A diff names its files from the top of the repository, of
/// which the snapshot may be a folder.
pub struct Claim<'a> {
    /// Its file, and its diff.
    pub test: Option<(&'a str, &'a str)>,
    pub change: Option<&'a str>,
    pub changed: Vec<&'a str>,
}

impl<'a> From<&'a Diagnosis> for Claim<'a> {
    fn from(diagnosis: &'a Diagnosis) -> Self {
        let text = |patch: &'a Patch| (!patch.is_altered).then_some(&*patch.text);
        let changes = diagnosis
            .proposed_changes
            .iter()
            .filter(|change| change.is_in_patch);
        Self {
            test: (diagnosis.regression_test.as_ref())
                .and_then(|test| Some((&*test.change.proposal.path, text(&test.patch)?))),
            change: diagnosis.patch.as_ref().and_then(text),
            changed: changes.map(|change| &*change.proposal.path).collect(),
        }
    }
}

impl<'a> Claim<'a> {
    pub(super) fn paths(&self) -> impl Iterator<Item = &'a str> {
        (self.changed.iter().copied()).chain(self.test.map(|(file, _)| file))
    }
}
