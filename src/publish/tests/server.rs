//! A history on the server: the real queue, commands and journal, driven as `bot/jobs/` drives them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::events::{PACE, asking, ordering};
use super::forge::{Fake, ISSUE};
use super::oracle::{Oracle, comment_id, shown};
use super::records::{canary, record};
use super::steps::{By, Found, Order, Step, Switch, Topic, Which};
use crate::bot::commands;
use crate::bot::policy::command::SlashCommand;
use crate::investigate::Retry;
use crate::publish::{Content, EarlyExit, Fate, IssueNow, Status, Stored, Thread};
use crate::store::{
    self, Address, BacklogIssue, Intake, IssueKey, Job, JobResult, Lease, Review, State, Store,
};
use crate::trigger::{Cause, Trigger};

const LONG: Duration = Duration::from_hours(1);
const PLAIN: Found = Found::Diagnosis(Topic::Plain);

struct Server {
    forge: Fake,
    oracle: Oracle,
    address: Address,
    store: Store,
    intake: Intake,
    /// The run of each job that has not expired.
    runs: BTreeMap<i64, usize>,
    under_way: Option<Job>,
    is_capped: bool,
    aged_at: Option<Instant>,
    /// The runs before this one have been through a `publish`, which ends what they have to hold.
    published_to: usize,
    /// No event tells us of some changes, so they show only when we next come by.
    has_unnoticed_change: bool,
}

pub async fn play(steps: &[Step]) -> Result<()> {
    // Waiting for a disk would take most of the time.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
    let address = Address::Sqlite(folder.path().join("test.db"));
    let store = Store::open(&address).await?;
    let mut server = Server {
        forge: Fake::new(),
        oracle: Oracle::default(),
        address,
        intake: Intake::open(store.clone(), 1000),
        store,
        runs: BTreeMap::new(),
        under_way: None,
        is_capped: false,
        aged_at: None,
        published_to: 0,
        has_unnoticed_change: false,
    };
    for &step in steps.iter().chain(&[Step::Settle]) {
        server.take(step).await?;
        server.check().await?;
    }
    Ok(())
}

/// As the worker does, but with no wait.
fn ended(result: Result<JobResult, EarlyExit>) -> Result<JobResult> {
    Ok(match result {
        Ok(result) => result,
        Err(EarlyExit::Skip(reason)) => JobResult::Skipped {
            reason: reason.into(),
        },
        Err(EarlyExit::Error(error)) if error.retry == Retry::Never => bail!("{error}"),
        Err(EarlyExit::Error(error)) => JobResult::Retry {
            wait: Duration::ZERO,
            error: error.to_string(),
        },
    })
}

impl Server {
    fn thread(&self, lease: Option<Lease>) -> Thread {
        let (store, repository) = (self.store.clone(), self.forge.reference());
        Thread {
            tracker: self.forge.tracker(),
            issue: ISSUE,
            journal: Arc::new(Stored::new(store, repository, ISSUE, lease, PACE, LONG)),
            is_shadow: false,
        }
    }

    fn key(&self) -> IssueKey {
        IssueKey::new(self.forge.reference().id, ISSUE)
    }

    async fn take(&mut self, step: Step) -> Result<()> {
        self.forge.world().take(step);
        let is_locked = self.forge.world().is(Switch::Locked);
        match step {
            // A command on a locked issue ends before it changes anything.
            Step::Run(By::Command | By::Wrong | By::Question, _)
            | Step::Queue(By::Command | By::Wrong | By::Question)
            | Step::Obey(Order::Publish | Order::Help)
                if is_locked => {}
            Step::Run(by, found) => {
                self.queue(by).await?;
                self.finish(found).await?;
            }
            Step::Queue(by) => self.queue(by).await?,
            Step::Begin => drop(self.begin().await?),
            Step::Finish(found) => drop(self.finish(found).await?),
            Step::Obey(order) => self.obey(order).await?,
            Step::Approve(which) | Step::Discard(which) | Step::Restore(which) => {
                self.review(step, which).await?;
            }
            Step::Cap => self.is_capped = true,
            Step::Restart => self.restart().await?,
            Step::Toggle(Switch::SecurityLabel) if self.forge.world().is(Switch::SecurityLabel) => {
                self.store.look_after(self.key(), Duration::ZERO).await?;
            }
            Step::Toggle(Switch::NeverRead | Switch::NoChanges | Switch::Broken) => {}
            Step::Toggle(_) | Step::Edit => self.has_unnoticed_change = true,
            Step::DeleteFirst => self.oracle.silence(),
            Step::Look => drop(self.look().await?),
            Step::Settle => self.settle().await?,
            Step::Age => {
                tokio::time::sleep(Duration::from_millis(5)).await;
                self.aged_at = Some(Instant::now());
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            Step::Expire => {
                // Ninety days do not pass with a write on its way.
                self.settle().await?;
                tokio::time::sleep(Duration::from_millis(2)).await;
                let age = self.aged_at.take().map(|at| at.elapsed());
                self.store.expire(age.unwrap_or_default()).await?;
                // A status line goes with its job.
                self.has_unnoticed_change = true;
            }
            _ => {}
        }
        if step == Step::DeleteReply || is_locked {
            let runs = self.oracle.runs.iter_mut();
            runs.for_each(|run| run.may_lack_reply = true);
        }
        Ok(())
    }

    /// Tells the oracle what people have decided and what has expired, and has it judge the writes.
    async fn check(&mut self) -> Result<()> {
        let jobs = self.store.history(self.key()).await?.jobs;
        let mut has_sign = false;
        for (&id, &number) in &self.runs {
            let run = &mut self.oracle.runs[number];
            let Some(job) = jobs.iter().find(|job| job.lease.job == id) else {
                run.is_forgotten = run.found.is_some();
                run.follows_hold = false;
                continue;
            };
            run.is_draft |= job.review == Some(Review::Required);
            run.is_discarded = job.review == Some(Review::Discarded);
            run.is_released = job.review == Some(Review::Released);
            run.is_approved = run.is_released || job.review == Some(Review::Approved);
            run.follows_hold = has_sign;
            has_sign |= run.topic() == Some(Topic::Vulnerability) && number >= self.published_to;
            has_sign &= !run.is_released;
        }
        self.oracle.check_sent(&mut self.forge.world())
    }

    async fn queue(&mut self, by: By) -> Result<()> {
        let run = self.oracle.ask(by);
        let id = if by == By::Backlog {
            let (number, title) = (ISSUE, String::new());
            let issues = [BacklogIssue { number, title }];
            let repository = self.forge.reference();
            self.store.queue_backlog(&repository, &issues, true).await?;
            let jobs = self.store.list(None, None).await?;
            jobs.iter().map(|job| job.id).max().unwrap_or_default()
        } else {
            let trigger = asking(&self.forge, by, comment_id(run));
            self.admit(trigger, by != By::Stranger).await?
        };
        self.runs.entry(id).or_insert(run);
        self.check().await
    }

    async fn obey(&mut self, order: Order) -> Result<()> {
        if order == Order::Dismiss {
            self.oracle.withdraw();
            self.oracle.silence();
            // A question that is still to be answered may end it.
            let mut runs = self.oracle.runs.iter();
            self.oracle.must_be_silent = !runs.any(|run| run.is_question && !run.was_sent);
        } else {
            self.oracle.end_silence();
        }
        if order == Order::Publish {
            self.published_to = self.oracle.runs.len();
        }
        self.admit(ordering(&self.forge, order), true).await?;
        if order == Order::Publish {
            let jobs = self.store.list(None, None).await?;
            let waits = |job: &&store::JobSummary| job.state == State::Held;
            let left = jobs.iter().find(waits).map(|job| job.id);
            ensure!(left.is_none(), "job {left:?} is still held");
        }
        Ok(())
    }

    async fn admit(&mut self, trigger: Trigger, by_maintainer: bool) -> Result<i64> {
        self.intake.put(trigger).await;
        let mut id = 0;
        while let Some(job) = self.store.claim(store::Step::Admit, LONG).await? {
            id = job.lease.job;
            let (thread, trigger) = (self.thread(Some(job.lease)), &job.trigger);
            let attempt = async {
                let command = SlashCommand::from_trigger(trigger);
                if !command.needs_a_run() {
                    commands::obey(
                        &thread,
                        trigger,
                        command,
                        Some((&self.store, &job)),
                        &super::unused_data_dir(),
                    )
                    .await?;
                    return Ok(JobResult::Done);
                }
                if let SlashCommand::Wrong(why) = command {
                    commands::reject(&thread, trigger, why, Some(&self.store)).await?;
                }
                if trigger.cause == Cause::Command {
                    thread.speak_again().await?;
                }
                if let SlashCommand::Wrong(_) = command {
                    thread.publish().await?;
                }
                Ok(JobResult::Admitted { by_maintainer })
            };
            self.store.end_attempt(&job, &ended(attempt.await)?).await?;
        }
        Ok(id)
    }

    /// Returns whether there was a job to take up.
    async fn begin(&mut self) -> Result<bool> {
        if self.under_way.is_some() {
            return Ok(true);
        }
        let Some(job) = self.store.claim(store::Step::Diagnose, LONG).await? else {
            return Ok(false);
        };
        let (thread, cause) = (self.thread(Some(job.lease)), job.trigger.cause);
        let attempt = async {
            if has_ended(&job) {
                return Ok(None);
            }
            let seen = thread.publish().await?;
            let obstacle = IssueNow::from(&seen.issue).obstacle(cause.is_command());
            let is_silenced = seen.wanted.is_silenced && cause != Cause::Question;
            if let Some(reason) = obstacle.or(is_silenced.then_some("silence")) {
                return Err(EarlyExit::Skip(reason));
            }
            if !self.is_capped || cause == Cause::Question {
                return Ok(None);
            }
            let scope = crate::diagnosis::CapScope::Overall;
            thread.report(Status::Waiting(scope)).await?;
            let (wait, reason) = (LONG, String::new());
            Ok(Some(JobResult::Deferred { wait, reason }))
        };
        match attempt.await.transpose() {
            Some(result) => self.store.end_attempt(&job, &ended(result)?).await?,
            None => self.under_way = Some(job),
        }
        self.check().await.map(|()| true)
    }

    async fn finish(&mut self, found: Found) -> Result<bool> {
        let has_job = self.begin().await?;
        let Some(job) = self.under_way.take() else {
            return Ok(has_job);
        };
        let (thread, number) = (self.thread(Some(job.lease)), self.runs[&job.lease.job]);
        let run = &mut self.oracle.runs[number];
        if !has_ended(&job) {
            run.found = Some(found);
            match record(number, found, run.is_question) {
                Some(record) => self.store.save_record(job.lease, &record, None).await?,
                None => thread.note(&Status::Failure("No model.".into())).await?,
            }
        }
        let attempt = async {
            if (run.is_question && run.is_diagnosis()) || job.review == Some(Review::Approved) {
                thread.speak_again().await?;
            }
            let fate = thread.publish().await?.wanted.fates.remove(&job.lease.job);
            let reason = fate.as_ref().map(Fate::reason).unwrap_or_default();
            Ok(match fate {
                _ if run.found == Some(Found::Failure) => JobResult::Failed { error: reason },
                Some(Fate::Posted(_)) => JobResult::Done,
                Some(Fate::Held(_)) => JobResult::Held,
                Some(Fate::Draft) => JobResult::Draft,
                Some(Fate::Obstructed(_)) => JobResult::Skipped { reason },
                _ => JobResult::Silent { reason },
            })
        };
        let result = ended(attempt.await)?;
        self.store.end_attempt(&job, &result).await?;
        self.check().await.map(|()| true)
    }

    async fn review(&mut self, step: Step, which: Which) -> Result<()> {
        let mut jobs = Vec::from_iter(self.runs.clone());
        if which == Which::Newest {
            jobs.reverse();
        }
        for (id, run) in jobs {
            let is_changed = match step {
                Step::Approve(_) => self.store.approve_draft(id).await?,
                Step::Discard(_) => self.store.discard(id).await?,
                _ => self.store.restore(id).await?,
            };
            if is_changed {
                if step == Step::Approve(which) {
                    self.oracle.must_be_silent = false;
                    self.oracle.runs[run].is_excused = false;
                }
                break;
            }
        }
        Ok(())
    }

    async fn restart(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_capped) | self.under_way.take().is_some() {
            Store::open_to_serve(&self.address).await?;
        }
        Ok(())
    }

    /// Returns whether a look was due. By then every late write has landed.
    async fn look(&mut self) -> Result<bool> {
        let now = self.forge.tracker().circumstances().await?;
        Stored::observe_in(&self.store, self.forge.reference().id, &now).await?;
        self.forge.world().take(Step::Land);
        let Some(looks) = self.store.claim_looks(LONG).await? else {
            return Ok(false);
        };
        match self.thread(None).publish().await {
            Ok(_) => self.store.looked(&looks, ISSUE).await?,
            // A claim would run out in the same way.
            Err(_) => self.store.look_after(self.key(), Duration::ZERO).await?,
        }
        self.check().await.map(|()| true)
    }

    async fn settle(&mut self) -> Result<()> {
        if self.is_capped {
            self.restart().await?;
        }
        if std::mem::take(&mut self.has_unnoticed_change) {
            self.store.look_after(self.key(), Duration::ZERO).await?;
        }
        let mut rounds = 0;
        while self.finish(PLAIN).await? || self.look().await? {
            rounds += 1;
            ensure!(rounds < 50, "it never comes to rest");
        }
        self.oracle.check_settled(&self.forge.world())?;
        self.check_states().await?;
        let again = self.thread(None).publish().await;
        let sent = std::mem::take(&mut self.forge.world().sent);
        ensure!(sent.is_empty(), "publishing again wrote {sent:?}");
        again.map(drop).map_err(|exit| anyhow!("{exit}"))
    }

    async fn check_states(&self) -> Result<()> {
        let jobs = self.store.list(None, None).await?;
        let world = self.forge.world();
        for job in jobs {
            let Some(&number) = self.runs.get(&job.id) else {
                continue;
            };
            let (run, canary) = (&self.oracle.runs[number], canary(number));
            let is_there = (world.comments.iter()).any(|ours| ours.text().contains(&canary));
            let is_true = match job.state {
                State::Waiting | State::Running => false,
                // A run that found little may only have marked a diagnosis as unconfirmed.
                State::Done => {
                    run.was_sent || run.may_lack_reply || !(run.is_diagnosis() || run.is_question)
                }
                _ => !is_there,
            };
            let (state, shown) = (job.state, shown(&world));
            ensure!(is_true, "run {number} is {state:?} beside:\n{shown}");
        }
        Ok(())
    }
}

fn has_ended(job: &Job) -> bool {
    let content = Content::of_job(job);
    job.has_result() || matches!(content, Some(Content::Status(Status::Failure(_))))
}
