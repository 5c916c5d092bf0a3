//! Bringing the labels for outcomes to what is wanted. People's own labelling always stands.

use super::comment::Slot;
use super::thread::{Published, Thread};
use crate::forge::{ForgeError, is_same_label};
use crate::investigate::RunError;

impl Thread {
    /// It comes before the comment is written, whose marker then says that it is done.
    pub(super) async fn bring_labels_up_to_date(&self, seen: &Published) -> Result<(), RunError> {
        let is_among =
            |label: &str, labels: &[&String]| labels.iter().any(|it| is_same_label(it, label));
        let present = seen.ours.iter().find(|ours| ours.slot == Slot::First);
        let earlier = present.map(|ours| ours.beside().labels).unwrap_or_default();
        let (earlier, wanted) = (
            Vec::from_iter(earlier.values()),
            Vec::from_iter(seen.wanted.labels.values()),
        );
        let mapped = seen.now.labels.iter().flat_map(|labels| labels.values());
        let ours_perhaps: Vec<_> = mapped.chain(earlier.iter().copied()).collect();
        let surplus: Vec<_> = (seen.issue.labels.iter())
            .filter(|label| is_among(label, &ours_perhaps) && !is_among(label, &wanted))
            .collect();
        let repository = self.repository();
        if !surplus.is_empty() {
            for label in repository.own_labels_on(self.issue).await? {
                if is_among(&label, &surplus) {
                    self.journal.wait_for_turn().await?;
                    forgiving(repository.remove_label(self.issue, &label).await)?;
                }
            }
        }
        // One that we have put on and is gone, a person has taken off.
        let is_new = |label: &&&String| !seen.issue.has_label(label) && !is_among(label, &earlier);
        for label in indexmap::IndexSet::<_>::from_iter(wanted.iter().filter(is_new)) {
            self.journal.wait_for_turn().await?;
            forgiving(repository.add_label(self.issue, label).await)?;
        }
        Ok(())
    }
}

/// A label that the forge will never take must not keep the comment back.
fn forgiving(written: Result<(), ForgeError>) -> Result<(), ForgeError> {
    match written {
        Err(error) if !error.is_transient() => {
            tracing::warn!("cannot change a label: {error}");
            Ok(())
        }
        written => written,
    }
}
