//! What has become of a job's result, and what people have decided about it.

use serde::Serialize;
use sqlx::Row;
use sqlx::any::AnyRow;
use strum::{EnumString, IntoStaticStr};

use super::database::{Store, now, storable, word};
use super::issue_key::{IssueKey, on_issue};
use super::lease::{Lease, LeaseError, under_lease};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub kind: DecisionKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DecisionKind {
    Posted,
    Held,
    Draft,
    Silent,
    FailedToPost,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Review {
    /// It is a draft, whatever the repository's `review` says by now.
    Required,
    /// The draft is to be posted, unless it is held.
    Approved,
    /// A maintainer has let it out of a hold.
    Released,
    Discarded,
    /// It was made in shadow mode, or an earlier release kept silent about it.
    Never,
}

/// Whether a job's content has been sent to the forge.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Exposure {
    Never,
    /// In today's comment, or in one of its earlier versions.
    InComment,
    /// In a comment that is gone.
    Earlier,
}

impl Decision {
    pub(super) fn from_row(row: &AnyRow) -> sqlx::Result<Option<Self>> {
        let Some(reason) = row.try_get("decision_reason")? else {
            return Ok(None);
        };
        Ok(Some(Self {
            kind: word(row, "decision")?,
            reason,
        }))
    }
}

impl Store {
    /// For a job under way, where publishing has come to no decision.
    pub async fn save_decision(&self, lease: Lease, decision: &Decision) -> Result<(), LeaseError> {
        let query = lease
            .guard("UPDATE jobs SET decision = $3, decision_reason = $4")
            .bind(<&str>::from(decision.kind))
            .bind(storable(&decision.reason));
        under_lease(query, &self.pool).await
    }

    /// A finished run's state follows the decision. `state` names it where `kind` does not.
    pub async fn decide(&self, job: i64, decision: &Decision, state: &str) -> sqlx::Result<()> {
        let query = sqlx::query("
            UPDATE jobs SET decision = $2, decision_reason = $3,
                posted_at = CASE WHEN $2 = 'posted' THEN coalesce(posted_at, $5) END,
                review = CASE WHEN $2 = 'draft' THEN coalesce(review, 'required') ELSE review END,
                error = CASE WHEN finished_at IS NULL OR status IS NOT NULL THEN error WHEN $2 = 'silent' THEN $3 END,
                state = CASE WHEN finished_at IS NULL OR status IS NOT NULL THEN state ELSE $4 END
            WHERE id = $1 AND (coalesce(decision, '') <> $2 OR decision_reason <> $3)");
        let query = query
            .bind(job)
            .bind(<&str>::from(decision.kind))
            .bind(storable(&decision.reason))
            .bind(state)
            .bind(now());
        query.execute(&self.pool).await.map(drop)
    }

    /// For good, so that it stays so when the job that has withdrawn it expires.
    pub async fn withdraw(&self, job: i64) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE jobs SET is_withdrawn = 1 WHERE id = $1").bind(job);
        query.execute(&self.pool).await.map(drop)
    }

    /// `withdraws` is whether the job rejects or dismisses the issue's results so far.
    pub async fn save_status(
        &self,
        lease: Lease,
        issue: IssueKey,
        status: &str,
        withdraws: bool,
    ) -> Result<(), LeaseError> {
        let mut transaction = self.exclusively().await?;
        let query = lease.guard(
            "UPDATE jobs SET status = $3, written = NULL, withdraws = CASE WHEN $4 = 1 THEN 1 ELSE withdraws END",
        );
        let query = query.bind(storable(status)).bind(i64::from(withdraws));
        under_lease(query, &mut *transaction).await?;
        if withdraws {
            on_issue(issue, "UPDATE jobs SET is_withdrawn = 1 WHERE repository_id = $1 AND issue_number = $2 AND id < $3 AND finding IS NOT NULL")
                .bind(lease.job)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Lets these results out, and gives the command that has asked for it this status.
    pub async fn let_out(
        &self,
        lease: Lease,
        status: &str,
        results: &[(i64, Review)],
    ) -> Result<(), LeaseError> {
        let mut transaction = self.exclusively().await?;
        let query = lease.guard("UPDATE jobs SET status = $3").bind(status);
        under_lease(query, &mut *transaction).await?;
        for &(job, review) in results {
            // It expires as if it had ended now.
            let query = sqlx::query("
                UPDATE jobs SET review = $2, written = NULL, finished_at = CASE WHEN finished_at IS NOT NULL THEN $3 END
                WHERE id = $1");
            let query = query.bind(job).bind(<&str>::from(review)).bind(now());
            query.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
