//! An issue's history in the database, which all replicas share.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use serde_json::Value;

use super::basis::Basis;
use super::circumstances::Circumstances;
use super::comment::{OurComment, Posted, Slot};
use super::fate::{Fate, HELD_FOR};
use super::history::{Asker, Content, Entry, History};
use super::journal::{Journal, Pace};
use super::status::Status;
use super::wanted::Wanted;
use crate::forge::RepositoryRef;
use crate::investigate::{Retry, RunError};
use crate::store::{Decision, DecisionKind, IssueKey, Job, Lease, News, Notice, Review, Store};
use crate::trigger::Cause;

pub struct Stored {
    store: Store,
    repository: RepositoryRef,
    issue: IssueKey,
    /// That of the job, unless this is a later look.
    lease: Option<Lease>,
    pace: Pace,
    /// How long the lock on the comments outlasts a writer that has fallen silent.
    lock_time: Duration,
    writer: i64,
    /// By job, whether it is withdrawn and what was decided, so that only changes are written.
    known: Mutex<HashMap<i64, (bool, Option<Decision>)>>,
}

impl Stored {
    pub fn new(
        store: Store,
        repository: RepositoryRef,
        issue: u64,
        lease: Option<Lease>,
        pace: Pace,
        lock_time: Duration,
    ) -> Self {
        Self {
            store,
            issue: IssueKey::new(repository.id, issue),
            repository,
            lease,
            pace,
            lock_time,
            writer: getrandom::u64()
                .expect("the system has randomness")
                .cast_signed(),
            known: Mutex::default(),
        }
    }

    /// Has the repository's issues looked at if its circumstances have changed.
    pub async fn observe_in(
        store: &Store,
        repository: u64,
        now: &Circumstances,
    ) -> sqlx::Result<()> {
        let is_suspect = now.bars_all_of(&[]) || !now.others.is_empty();
        store.observe(repository, &now.digest(), is_suspect).await
    }

    /// Before the decision is stored, so that no crash loses the notice.
    async fn announce(&self, id: i64, kind: DecisionKind) -> sqlx::Result<()> {
        let news = match kind {
            DecisionKind::Posted => News::Diagnosis,
            DecisionKind::Held => News::Held,
            _ => return Ok(()),
        };
        let Some(job) = self.store.job(id).await? else {
            return Ok(());
        };
        let is_diagnosis = Content::of_job(&job).is_some_and(|content| content.is_diagnosis());
        let is_posted = job
            .decision
            .is_some_and(|it| it.kind == DecisionKind::Posted);
        if news == News::Diagnosis && (is_posted || !is_diagnosis) {
            return Ok(());
        }
        let notice = Notice {
            news,
            subject: format!("job {id}"),
            issue: Some((self.issue, self.repository.name.clone())),
            job: Some(id),
            words: job.title.filter(|_| news != News::Held),
        };
        self.store.add_notice(&notice).await
    }

    async fn save_fate(&self, job: i64, fate: &Fate) -> sqlx::Result<()> {
        let known = self
            .known
            .lock()
            .expect("no panic under this lock")
            .remove(&job);
        let (is_withdrawn, decided) = known.unwrap_or_default();
        if matches!(fate, Fate::Withdrawn | Fate::Superseded(_)) && !is_withdrawn {
            self.store.withdraw(job).await?;
        }
        let (kind, state) = match fate {
            Fate::Posted(_) => (DecisionKind::Posted, "done"),
            Fate::Held(_) => (DecisionKind::Held, "held"),
            Fate::Draft => (DecisionKind::Draft, "draft"),
            Fate::Obstructed(_) => (DecisionKind::Silent, "skipped"),
            _ => (DecisionKind::Silent, "silent"),
        };
        let reason = fate.reason();
        let decision = Decision { kind, reason };
        // That it was posted, or why it was not, stays true of a result that is withdrawn later.
        let stands = decided.is_some_and(|decided| {
            let is_final = matches!(decided.kind, DecisionKind::Posted | DecisionKind::Silent);
            decided == decision || (*fate == Fate::Withdrawn && is_final)
        });
        if !stands {
            self.announce(job, kind).await?;
            self.store.decide(job, &decision, state).await?;
        }
        Ok(())
    }
}

impl Status {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain data")
    }
}

impl Content {
    /// `None` for a job that has nothing to say.
    pub fn of_job(job: &Job) -> Option<Self> {
        let record = job.record().ok().flatten();
        // The first format of the record cannot be rendered, but its job has kept the text.
        let text = || {
            let answer: Value = serde_json::from_str(job.old_answer.as_ref()?).ok()?;
            let texts = [
                &answer["diagnosis"],
                &answer["suspects"],
                &answer["capped"]["suspects"],
            ];
            let text = texts.into_iter().find_map(Value::as_str)?;
            let facts = serde_json::from_str(job.old_facts.as_deref().unwrap_or("null"));
            let facts: Value = facts.unwrap_or_default();
            Some(Self::Text(Posted {
                text: text.into(),
                is_diagnosis: answer["diagnosis"].is_string(),
                basis: Basis {
                    is_sensitive: facts["suggests_vulnerability"] == true,
                    ..Basis::of_text(text, None)
                },
            }))
        };
        let status = || {
            serde_json::from_str(job.status.as_ref()?)
                .ok()
                .map(Self::Status)
        };
        match record {
            Some(record) if record.date.is_some() => Some(Self::Run(record.into())),
            _ => text().or_else(status),
        }
    }
}

fn question_of(slot: Slot) -> u64 {
    match slot {
        Slot::First => 0,
        Slot::ReplyTo(question) => question,
    }
}

fn entry(job: &Job) -> Option<Entry> {
    let trigger = &job.trigger;
    let content = match Content::of_job(job)? {
        Content::Status(status) if status.is_passing() && job.is_finished => {
            Content::Status(Status::Done)
        }
        content => content,
    };
    let held = job
        .decision
        .as_ref()
        .filter(|decided| decided.kind == DecisionKind::Held);
    let asker = Asker::new(trigger.cause, job.by_maintainer);
    Some(Entry {
        id: job.lease.job,
        follows_reporter: trigger.cause == Cause::Addition && trigger.by_reporter,
        withdraws: job.withdraws,
        is_withdrawn: job.is_withdrawn,
        review: job.review,
        held_for: held.map(|held| held.reason.trim_start_matches(HELD_FOR).into()),
        exposure: job.exposure,
        is_written: job.written.is_some(),
        posted_at: (job.posted_at).and_then(|time| jiff::Timestamp::from_millisecond(time).ok()),
        ..Entry::new(Slot::for_trigger(trigger), asker, content)
    })
}

#[async_trait]
impl Journal for Stored {
    async fn history(&self, thread: &[OurComment]) -> Result<History, RunError> {
        let stored = self.store.history(self.issue).await?;
        let entries: Vec<_> = stored.jobs.iter().filter_map(entry).collect();
        // Taking a comment down must not take the only memory of its sign with it.
        let is_sensitive = |ours: &OurComment| {
            ours.result()
                .is_some_and(|result| result.basis.is_sensitive)
        };
        let is_only_in_thread = thread.iter().any(is_sensitive)
            && !entries.iter().any(|entry| entry.content.is_result());
        let is_released = entries
            .iter()
            .any(|entry| entry.review == Some(Review::Released));
        let had_sign = (stored.had_sign || is_only_in_thread) && !is_released;
        if had_sign != stored.had_sign {
            self.store.save_sign(self.issue, had_sign).await?;
        }
        let lists_notes = |entry: &Entry| matches!(entry.content, Content::Status(Status::Notes));
        let notes = match entries.iter().any(lists_notes) {
            true => self.store.notes(Some(self.repository.id)).await?,
            false => Vec::new(),
        };
        *self.known.lock().expect("no panic under this lock") = (stored.jobs.into_iter())
            .map(|job| (job.lease.job, (job.is_withdrawn, job.decision)))
            .collect();
        Ok(History {
            entries,
            has_spoken: stored.has_spoken,
            doomed: stored.doomed,
            is_held: false,
            had_sign,
            tells_of_private_code: stored.told_in == Some(self.issue.number()),
            notes,
        })
    }

    async fn set_status(&self, status: &Status) -> Result<(), RunError> {
        let lease = self.lease.expect("only a job has a status");
        let json = status.to_json();
        let saved = self
            .store
            .save_status(lease, self.issue, &json, status.withdraws());
        Ok(saved.await?)
    }

    async fn wait_for_turn(&self) -> Result<(), RunError> {
        let (grant, interval) = (self.repository.grant, self.pace.write_interval);
        Ok(self.store.wait_to_write(grant, interval).await?)
    }

    async fn lock(&self) -> Result<Option<Duration>, RunError> {
        let time = self.lock_time;
        let is_ours = self
            .store
            .lock_comments(self.issue, self.writer, time)
            .await?;
        Ok(is_ours.then_some(time))
    }

    /// If this fails, the lock runs out by itself.
    async fn unlock(&self) {
        self.store
            .unlock_comments(self.issue, self.writer)
            .await
            .ok();
    }

    async fn observe(&self, now: &Circumstances) -> Result<(), RunError> {
        Ok(Self::observe_in(&self.store, self.repository.id, now).await?)
    }

    async fn start_telling(&self) -> Result<bool, RunError> {
        Ok(self.store.start_telling(self.issue).await?)
    }

    async fn start_afresh(&self) -> Result<(), RunError> {
        Ok(self.store.start_afresh(self.issue).await?)
    }

    async fn forget_comment(&self, slot: Slot) -> Result<(), RunError> {
        Ok(self
            .store
            .forget_comment(self.issue, question_of(slot))
            .await?)
    }

    async fn doom(&self, comment: u64) -> Result<(), RunError> {
        Ok(self.store.doom_comment(self.issue, comment).await?)
    }

    async fn before_write(&self, shown: &[i64], may_miss: Option<Slot>) -> Result<(), RunError> {
        let (delay, may_miss) = (self.pace.recheck_after, may_miss.map(question_of));
        let intent = self
            .store
            .intend_to_write(self.issue, self.writer, delay, shown, may_miss);
        match intent.await? {
            true => Ok(()),
            false => Err(RunError::internal(
                Retry::Service,
                "another worker has taken the issue's comments over",
            )),
        }
    }

    /// The request may have taken longer than the wait for the look that was asked for before it.
    async fn after_write(&self, _: bool) -> Result<(), RunError> {
        Ok(self
            .store
            .look_after(self.issue, self.pace.recheck_after)
            .await?)
    }

    async fn settle(&self, wanted: &Wanted) -> Result<(), RunError> {
        let store = &self.store;
        for comment in wanted.comments.values() {
            if let Some(text) = &comment.text {
                for &job in comment.shows.iter().chain(&comment.mentions) {
                    store.save_written(job, text).await?;
                }
            }
        }
        let has_spoken = wanted.is_silenced || wanted.comments[&Slot::First].text.is_some();
        let asking = wanted.result.filter(|_| wanted.is_asking);
        store.save_spoken(self.issue, has_spoken, asking).await?;
        if wanted.result.is_some() {
            store
                .score_as_posted(self.issue, &self.repository.name)
                .await?;
        }
        for (&job, fate) in &wanted.fates {
            self.save_fate(job, fate).await?;
        }
        Ok(())
    }
}
