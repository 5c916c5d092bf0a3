//! What an issue's earlier runs have left in the database.

use crate::diagnosis::Record;
use crate::publish::{Basis, Circumstances};
use crate::store::{Job, Review, Store};
use crate::trigger::Trigger;

/// Newest first, each with whether it has been withdrawn.
pub struct EarlierRuns(Vec<(Record, bool)>);

impl EarlierRuns {
    /// A record that a newer replica wrote is passed over.
    pub async fn load(store: &Store, trigger: &Trigger) -> sqlx::Result<Self> {
        let jobs = store.runs(trigger).await?;
        let is_withdrawn = |job: &Job| job.is_withdrawn || job.review == Some(Review::Discarded);
        Ok(Self(
            jobs.iter()
                .filter_map(|job| Some((job.record().ok()??, is_withdrawn(job))))
                .collect(),
        ))
    }

    pub fn all(&self) -> impl Iterator<Item = &Record> {
        self.0.iter().map(|(record, _)| record)
    }

    /// The latest result, whatever has become of it.
    pub fn last(&self) -> Option<&Record> {
        self.all().find(|record| record.is_a_result())
    }

    /// Those that a model may be reminded of. What was written from code that this audience may not
    /// read, or that is hidden by now, must not reach a later run.
    pub fn allowed(mut self, now: &Circumstances) -> Self {
        self.0
            .retain(|(record, _)| now.allows(&Basis::of_record(record)));
        self
    }

    pub fn standing(&self) -> Option<&Record> {
        Record::standing(
            self.0
                .iter()
                .filter(|(_, is_withdrawn)| !is_withdrawn)
                .map(|(record, _)| record),
        )
    }
}
