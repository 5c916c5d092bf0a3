//! Bringing one issue to what is wanted.
//!
//! A lock cannot stop a request that is already on its way, and a write that timed out may still
//! land. So we read before we write, again after a new comment, and once more later.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::circumstances::{Circumstances, IssueNow};
use super::comment::{OurComment, Slot};
use super::exit::EarlyExit;
use super::fate::Fate;
use super::history::{Asker, Entry};
use super::journal::Journal;
use super::status::Status;
use super::tracker::{Tracker, our_comments};
use super::wanted::{Wanted, wanted};
use crate::forge::{Comment, ForgeError, Issue, Reaction, Repository};
use crate::investigate::{Retry, RunError};

const LOCK_POLL: Duration = Duration::from_millis(100);
/// What was read longer ago is read again before anything is written.
const FRESH_FOR: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Thread {
    pub tracker: Tracker,
    pub issue: u64,
    pub journal: Arc<dyn Journal>,
    /// In shadow mode nothing is written.
    pub is_shadow: bool,
}

/// What one pass has read, and made of it.
pub struct Published {
    pub issue: Issue,
    pub now: Circumstances,
    pub wanted: Wanted,
    /// As they were before it.
    pub ours: Vec<OurComment>,
    /// The entry that `wanted.result` names.
    pub(super) result: Option<Entry>,
}

enum Write<'a> {
    Create(&'a str),
    Edit(u64, &'a str),
    /// The slot's comment.
    Delete(u64),
    /// A second one in the slot.
    DeleteDouble(u64),
}

/// Of each slot, the oldest comment is kept. What must not be read goes before anything is added.
fn difference(Published { wanted, ours, .. }: &Published) -> Vec<(Slot, Write<'_>)> {
    let mut writes = Vec::new();
    for (&slot, comment) in &wanted.comments {
        let mut present = ours.iter().filter(|ours| ours.slot == slot);
        let mut oldest = present.next();
        writes.extend(present.map(|double| (slot, Write::DeleteDouble(double.id))));
        if let Some(gone) = oldest.take_if(|_| comment.is_tainted || comment.text.is_none()) {
            writes.push((slot, Write::Delete(gone.id)));
        }
        match (oldest, &comment.text) {
            (None, Some(text)) => writes.push((slot, Write::Create(text))),
            (Some(oldest), Some(text)) if !reads_the_same(&oldest.text, text) => {
                writes.push((slot, Write::Edit(oldest.id, text)));
            }
            _ => {}
        }
    }
    writes.sort_by_key(|(_, write)| matches!(write, Write::Create(_) | Write::Edit(..)));
    writes
}

/// A forge or a browser may change the ends of lines, and each write brings on another look.
fn reads_the_same(one: &str, other: &str) -> bool {
    one.trim().lines().eq(other.trim().lines())
}

impl Thread {
    pub fn repository(&self) -> &dyn Repository {
        &*self.tracker.repository
    }

    /// For after a run, during which anything may have changed.
    pub async fn reopen(&self) -> Result<Self, ForgeError> {
        Ok(Self {
            tracker: self.tracker.reopen().await?,
            ..self.clone()
        })
    }

    /// The issue as it stands, unless nothing at all can be written to it.
    pub async fn issue(&self) -> Result<Issue, EarlyExit> {
        match self.repository().issue(self.issue).await {
            Err(error) if error.is_gone() => {
                Err(EarlyExit::Skip("the issue was deleted or transferred"))
            }
            Ok(issue) if issue.has_moved => Err(EarlyExit::Skip("the issue was transferred")),
            Ok(_) if self.repository().info().is_archived => {
                Err(EarlyExit::Skip("the repository is archived"))
            }
            issue => Ok(issue?),
        }
    }

    /// Oldest first.
    pub async fn our_comments(&self, issue: &Issue) -> Result<Vec<OurComment>, ForgeError> {
        let comments = self.repository().comments(issue.number).await?;
        our_comments(self.repository(), issue, &comments).await
    }

    /// Notes how the job stands. What is noted in shadow mode would be posted after it.
    pub async fn note(&self, status: &Status) -> Result<(), RunError> {
        match self.is_shadow && !status.withdraws() {
            true => Ok(()),
            false => self.journal.set_status(status).await,
        }
    }

    pub async fn report(&self, status: Status) -> Result<Published, EarlyExit> {
        self.note(&status).await?;
        self.publish().await
    }

    pub async fn publish(&self) -> Result<Published, EarlyExit> {
        self.alone(Self::converge).await
    }

    /// Ends the silence that follows when our comment is dismissed or deleted.
    pub async fn speak_again(&self) -> Result<(), EarlyExit> {
        self.alone(async |thread| {
            if thread.read().await?.wanted.is_silenced {
                thread.journal.start_afresh().await?;
            }
            Ok(())
        })
        .await
    }

    /// Does the work with the issue's lock, in a task of its own: an attempt that is cut off must
    /// not part a write from the note that it has to be looked at.
    pub(super) async fn alone<T, Work>(
        &self,
        work: impl FnOnce(Self) -> Work + Send + 'static,
    ) -> Result<T, EarlyExit>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, EarlyExit>> + Send,
    {
        let thread = self.clone();
        let task = async move {
            let journal = thread.journal.clone();
            let time = loop {
                match journal.lock().await? {
                    Some(time) => break time,
                    None => tokio::time::sleep(LOCK_POLL).await,
                }
            };
            let keep_lock = async {
                loop {
                    tokio::time::sleep(time / 4).await;
                    journal.lock().await.ok();
                }
            };
            let done = tokio::select! {
                done = work(thread) => done,
                never = keep_lock => never,
            };
            journal.unlock().await;
            done
        };
        match tokio::spawn(task.in_current_span()).await {
            // Only shutting down cancels a task. That is no failure, so the job must not end.
            Err(error) if error.is_cancelled() => std::future::pending().await,
            joined => joined.map_err(|panic| RunError::internal(Retry::Never, panic))?,
        }
    }

    async fn converge(mut self) -> Result<Published, EarlyExit> {
        let mut seen = self.read().await?;
        if self.is_shadow {
            return Ok(seen);
        }
        self.bring_labels_up_to_date(&seen).await?;
        let mut is_second_pass = false;
        while !difference(&seen).is_empty() {
            self.journal.wait_for_turn().await?;
            if self.tracker.age() > FRESH_FOR {
                self = self.reopen().await?;
                seen = self.read().await?;
            }
            self.write_all(&seen).await?;
            if is_second_pass || !self.was_overtaken(&seen).await? {
                break;
            }
            (seen, is_second_pass) = (self.read().await?, true);
        }
        self.journal.settle(&seen.wanted).await?;
        Ok(seen)
    }

    /// What is there and what should be, with nothing written.
    pub async fn read(&self) -> Result<Published, EarlyExit> {
        let issue = self.issue().await?;
        let comments = self.repository().comments(self.issue).await?;
        let ours = our_comments(self.repository(), &issue, &comments).await?;
        self.journal
            .observe(&self.tracker.circumstances().await?)
            .await?;
        let mut history = self.journal.history(&ours).await?;

        let kept = history
            .entries
            .iter()
            .filter_map(|entry| entry.content.basis());
        let posted = ours.iter().filter_map(|ours| Some(ours.result()?.basis));
        let bases: Vec<_> = kept.chain(posted).collect();
        let mut now = self.tracker.circumstances_of(&bases).await?;
        let authors = comments.iter().map(|Comment { author, .. }| author);
        let people: Vec<_> = authors.chain([&issue.author]).collect();
        now.audience = self.repository().audience_with(&people).await?;
        let state = IssueNow::from(&issue);
        let mut derived = wanted(&history, &ours, &state, &now);
        let is_worth_telling = history.entries.iter().any(|entry| {
            derived.fates.get(&entry.id) == Some(&Fate::PrivateCode)
                && (entry.slot, state.obstacle(false)) == (Slot::First, None)
                && entry.asker != Asker::Operator
        });
        if is_worth_telling && !self.is_shadow && self.journal.start_telling().await? {
            history.tells_of_private_code = true;
            derived = wanted(&history, &ours, &state, &now);
        }
        Ok(Published {
            result: (history.entries.into_iter()).find(|entry| Some(entry.id) == derived.result),
            wanted: derived,
            issue,
            now,
            ours,
        })
    }

    /// The first write has its turn already.
    async fn write_all(&self, seen: &Published) -> Result<(), RunError> {
        for (position, (slot, write)) in difference(seen).into_iter().enumerate() {
            if position > 0 {
                self.journal.wait_for_turn().await?;
            }
            self.write(seen, slot, &write).await?;
        }
        Ok(())
    }

    /// Whether another comment has appeared beside one that we have created. A forge's lists lag,
    /// so ours may be missing.
    async fn was_overtaken(&self, seen: &Published) -> Result<bool, ForgeError> {
        let created = Vec::from_iter(difference(seen).into_iter().filter_map(
            |write| match write {
                (slot, Write::Create(text)) => Some((slot, text)),
                _ => None,
            },
        ));
        if created.is_empty() {
            return Ok(false);
        }
        let mut new = self.our_comments(&seen.issue).await?;
        new.retain(|ours| seen.ours.iter().all(|earlier| earlier.id != ours.id));
        Ok(created.into_iter().any(|(slot, text)| {
            let mut present = new.iter().filter(|ours| ours.slot == slot).enumerate();
            present.any(|(position, ours)| position > 0 || !reads_the_same(&ours.text, text))
        }))
    }

    async fn write(&self, seen: &Published, slot: Slot, write: &Write<'_>) -> Result<(), RunError> {
        let repository = self.repository();
        let shown = &seen.wanted.comments[&slot].shows;
        match write {
            Write::Create(_) => self.journal.before_write(shown, Some(slot)).await?,
            Write::Edit(..) => self.journal.before_write(shown, None).await?,
            Write::Delete(_) => self.journal.before_write(&[], Some(slot)).await?,
            Write::DeleteDouble(_) => {}
        }
        let written = match *write {
            Write::Create(text) => repository.create_comment(self.issue, text).await,
            Write::Edit(id, text) => repository.edit_comment(id, text).await,
            Write::Delete(id) | Write::DeleteDouble(id) => {
                let deleted = repository.delete_comment(id).await;
                deleted.or_else(|error| if error.is_gone() { Ok(()) } else { Err(error) })
            }
        };
        let is_in_doubt = written.as_ref().is_err_and(ForgeError::may_have_landed);
        self.journal.after_write(is_in_doubt).await?;
        match (written, write) {
            (Ok(()), Write::DeleteDouble(_)) => {
                tracing::warn!("deleted a second comment of ours");
                Ok(())
            }
            (Ok(()), Write::Delete(_)) => {
                // A revised diagnosis whose reply someone has deleted was only in the first comment.
                let is_absent = |slot| seen.ours.iter().all(|ours| ours.slot != slot);
                for (&other, comment) in &seen.wanted.comments {
                    if other == slot || (comment.text.is_none() && is_absent(other)) {
                        self.journal.forget_comment(other).await?;
                    }
                }
                Ok(())
            }
            (Err(error), Write::Delete(id)) if is_in_doubt => {
                self.journal.doom(*id).await?;
                Err(error.into())
            }
            // It went since we read it, which the next attempt will make sense of.
            (Err(error), Write::Edit(..)) if error.is_gone() => {
                Err(RunError::internal(Retry::Service, error))
            }
            (written, _) => Ok(written?),
        }
    }

    /// A courtesy, so a deleted comment or a failed call does not stop the job.
    pub async fn react(&self, comments: impl IntoIterator<Item = u64>, reaction: Reaction) {
        for comment in Vec::from_iter(comments.into_iter().filter(|_| !self.is_shadow)) {
            let reacted = async {
                self.journal.wait_for_turn().await?;
                Ok::<_, RunError>(self.repository().react(comment, reaction).await?)
            };
            if let Err(error) = reacted.await {
                tracing::warn!("cannot react to the comment: {error}");
            }
        }
    }

    pub async fn add_label(&self, label: &str) -> Result<(), RunError> {
        if !self.is_shadow {
            self.journal.wait_for_turn().await?;
            self.repository().add_label(self.issue, label).await?;
        }
        Ok(())
    }
}
