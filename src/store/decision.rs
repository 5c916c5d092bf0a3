//! What the bot did with a job's answer, and why.

use serde::Serialize;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Store, storable, word};
use super::lease::{Lease, LeaseError, under_lease};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub kind: DecisionKind,
    pub reason: String,
    /// The whole comment as this job left it on the forge, if it wrote one. A held result may have
    /// a notice here.
    pub written: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DecisionKind {
    Posted,
    Held,
    Draft,
    Silent,
    FailedToPost,
}

impl Decision {
    pub(super) fn from_row(row: &AnyRow) -> sqlx::Result<Option<Self>> {
        let Some(reason) = row.try_get("decision_reason")? else {
            return Ok(None);
        };
        Ok(Some(Self {
            kind: word(row, "decision")?,
            reason,
            written: row.try_get("written")?,
        }))
    }
}

impl Store {
    /// What an earlier attempt has written stays on record if this one wrote nothing.
    pub async fn save_decision(&self, lease: Lease, decision: &Decision) -> Result<(), LeaseError> {
        let query = lease
            .guard("UPDATE jobs SET decision = $3, decision_reason = $4, written = coalesce($5, written)")
            .bind(<&str>::from(decision.kind))
            .bind(storable(&decision.reason))
            .bind(decision.written.as_deref().map(storable));
        under_lease(query, &self.pool).await
    }
}
