//! What an issue's earlier runs have left in the database.

use crate::diagnosis::Record;
use crate::forge::Repository;
use crate::store::{Store, Trigger};

/// Newest first, each with whether it has been withdrawn.
pub struct EarlierRuns(Vec<(Record, bool)>);

impl EarlierRuns {
    /// A record that a newer replica wrote is passed over.
    pub async fn load(store: &Store, trigger: &Trigger) -> sqlx::Result<Self> {
        let jobs = store.runs(trigger).await?;
        Ok(Self(
            jobs.iter()
                .filter_map(|job| Some((job.record().ok()??, job.is_withdrawn)))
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

    /// Those that a model may be reminded of. What was written from private code must not reach a
    /// later run whose answer is public.
    pub fn fit_for(mut self, repository: &dyn Repository) -> Self {
        self.0
            .retain(|(record, _)| repository.info().is_private || !record.has_private_code());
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
