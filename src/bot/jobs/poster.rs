//! Posting a job's answer if that is the thing to do, and storing what was done and why.

use std::time::Duration;

use tracing::Instrument;

use super::task::persist;
use crate::bot::Metrics;
use crate::bot::exit::EarlyExit;
use crate::bot::policy::comment::Slot;
use crate::bot::policy::comment::{self, Answer};
use crate::bot::policy::posting::{self, OurComment, PostDecision, PostingFacts, Situation};
use crate::bot::thread::Thread;
use crate::forge::Reaction;
use crate::investigate::{Retry, RunError};
use crate::store::Cause;
use crate::store::Review;
use crate::store::{Decision, DecisionKind, Job, Store};

const WRITER_POLL: Duration = Duration::from_millis(100);

pub struct Poster<'a> {
    pub thread: &'a Thread,
    pub job: &'a Job,
    pub store: &'a Store,
    pub metrics: &'a Metrics,
}

impl Poster<'_> {
    pub async fn our_comment(&self) -> Result<OurComment, RunError> {
        // A question gets its reply whatever has become of the first comment.
        if self.job.trigger.cause == Cause::Question
            || !self.store.has_spoken(&self.job.trigger).await?
        {
            Ok(OurComment::NoneYet)
        } else if self.thread.our_comments().await?.is_empty() {
            Ok(OurComment::Removed)
        } else {
            Ok(OurComment::Present)
        }
    }

    /// Decides, writes what has been decided, and stores the decision however that went.
    pub async fn post(&self, answer: &Answer, facts: &PostingFacts) -> Result<Decision, EarlyExit> {
        let posted = self.decide_and_write(answer, facts).await;
        let unwritten = |kind, reason: String| Decision {
            kind,
            reason,
            written: None,
        };
        let decision = match &posted {
            Ok(decision) => decision.clone(),
            Err(EarlyExit::Skip(reason)) => unwritten(DecisionKind::Silent, reason.to_string()),
            Err(EarlyExit::Error(error)) => {
                unwritten(DecisionKind::FailedToPost, error.to_string())
            }
        };
        persist(|| self.store.save_decision(self.job.lease, &decision)).await?;
        posted
    }

    /// Judges by the issue as it is now: it may have been locked, or labelled as a vulnerability,
    /// during the run.
    async fn decide_and_write(
        &self,
        answer: &Answer,
        facts: &PostingFacts,
    ) -> Result<Decision, EarlyExit> {
        let issue = self.thread.issue().await?;
        // What one run has seen, the next may overlook.
        let earlier = self.store.held(&self.job.trigger).await?;
        let sign = facts.vulnerability(&issue).or(earlier
            .iter()
            .find(|job| {
                job.decision
                    .as_ref()
                    .is_none_or(|decision| decision.kind != DecisionKind::Draft)
            })
            .map(|held| format!("job {} is still held", held.lease.job)));
        let needs_review = match self.job.review {
            Some(review) => review == Review::Required,
            None => self.thread.wants_review().await?,
        };
        let decision = posting::decide(Situation {
            needs_review,
            would_leak: facts.would_leak(self.thread.repository.info()),
            is_commanded: self.job.trigger.cause.is_command(),
            is_background: self.job.trigger.cause.is_background(),
            is_shadow: self.thread.is_shadow,
            comment: self.our_comment().await?,
            by_maintainer: self.job.by_maintainer,
            found: facts.found,
            is_capped: matches!(answer, Answer::Capped { .. }),
            is_sensitive: sign.is_some() && !self.thread.repository.info().is_private,
        });
        let written = match decision.to_write(answer) {
            Some(answer) => Some(
                self.write(
                    answer,
                    facts.is_asking && matches!(decision, PostDecision::Post(_)),
                )
                .await?,
            ),
            None => None,
        };
        let (kind, reason) = match decision {
            PostDecision::Post(_) if self.job.review == Some(Review::Approved) => (
                DecisionKind::Posted,
                "the operator published the draft".into(),
            ),
            PostDecision::Post(reason) => (DecisionKind::Posted, reason.into()),
            PostDecision::Draft { .. } => (DecisionKind::Draft, "it waits for review".into()),
            PostDecision::Withhold { .. } => (
                DecisionKind::Silent,
                "it rests on private code, and the issue is public".into(),
            ),
            PostDecision::PostSuspects => (
                DecisionKind::Posted,
                "over a cap, with confident suspects".into(),
            ),
            PostDecision::Hold { .. } => (
                DecisionKind::Held,
                format!("a possible vulnerability: {}", sign.unwrap_or_default()),
            ),
            PostDecision::Silence(reason) => (DecisionKind::Silent, reason.into()),
        };
        Ok(Decision {
            kind,
            reason,
            written,
        })
    }

    /// Returns the comment's whole text. `is_asking` is whether the answer asks the reporter something.
    pub async fn write(&self, answer: Answer, is_asking: bool) -> Result<String, RunError> {
        let is_result = matches!(answer, Answer::Diagnosis(_) | Answer::Suspects(_));
        let is_revision = matches!(answer.for_first_comment(), Some(Answer::Diagnosis(_)));
        let has_spoken = answer.slot() == Slot::Result || is_revision;
        // A write reads the comment and then replaces it. A command's job runs beside a diagnosis,
        // so without turns one could put back what the other has just replaced.
        while !self.store.start_writing(self.job).await? {
            tokio::time::sleep(WRITER_POLL).await;
        }
        // Losing the lease ends the attempt, but must not part a write from the check after it.
        let thread = self.thread.clone();
        let task = tokio::spawn(async move { thread.write(&answer).await }.in_current_span());
        let joined = self.metrics.time("post", task).await;
        // If this fails, the end of the attempt frees the comment.
        self.store.stop_writing(self.job.lease).await.ok();
        let written = joined.map_err(|panic| RunError::internal(Retry::Never, panic))??;
        // A diagnosis stays in place of a later question, which nobody then sees.
        let is_asking = is_result.then_some(is_asking && !comment::holds_diagnosis(&written));
        if has_spoken {
            self.store
                .set_spoken(&self.job.trigger, true, is_asking)
                .await?;
        }
        Ok(written)
    }

    /// To the job's own command, and to those that were merged into it.
    pub async fn react_to_commands(&self, reaction: Reaction) {
        for comment in self.store.commands_of(self.job).await.unwrap_or_default() {
            self.thread.react(comment, reaction).await;
        }
    }
}
