//! Stores deliveries. Those that arrive together share one statement, and so one wait for the disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AssertSqlSafe};
use tokio::sync::{mpsc, oneshot};

use super::{Store, now, storable};
use crate::trigger::Trigger;

const MAX_BATCH: usize = 64;
/// GitHub waits ten seconds, and a failure tells the operator more than no answer does.
const PATIENCE: Duration = Duration::from_secs(8);
/// Counting a long queue costs more than storing a job, so a count is kept this long.
const COUNT_LIFETIME: Duration = Duration::from_secs(1);
/// In a flood, batch follows batch on one connection for this long before the workers get a turn.
const TURN: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receipt {
    /// Durably, now or by an earlier delivery with the same id.
    Stored,
    QueueFull,
    Failed,
}

pub struct Intake {
    sender: mpsc::Sender<(Trigger, oneshot::Sender<Receipt>)>,
    is_failing: Arc<AtomicBool>,
}

impl Intake {
    /// `max_queue` limits one repository's unfinished jobs.
    pub fn open(store: Store, max_queue: u64) -> Self {
        let (sender, receiver) = mpsc::channel(MAX_BATCH * 16);
        let is_failing = Arc::<AtomicBool>::default();
        let writer = Writer {
            store,
            max_queue,
            counts: HashMap::default(),
            counted_at: Instant::now(),
            turn: None,
            is_failing: is_failing.clone(),
        };
        tokio::spawn(writer.run(receiver));
        Self { sender, is_failing }
    }

    pub async fn put(&self, trigger: Trigger) -> Receipt {
        let (answer, receipt) = oneshot::channel();
        let stored = tokio::time::timeout(PATIENCE, async {
            self.sender.send((trigger, answer)).await.ok()?;
            receipt.await.ok()
        });
        stored.await.ok().flatten().unwrap_or(Receipt::Failed)
    }

    /// Whether a delivery could be stored now. A full disk shows only to a write, which is tried
    /// only after one has failed, so that asking costs next to nothing.
    pub async fn is_ready(&self, store: &Store) -> bool {
        let probe = async {
            if self.is_failing.load(Ordering::Relaxed) {
                store.set_mark("probe", now()).await?;
                self.is_failing.store(false, Ordering::Relaxed);
            }
            store.mark("probe").await
        };
        matches!(tokio::time::timeout(PATIENCE, probe).await, Ok(Ok(_)))
    }
}

struct Writer {
    store: Store,
    max_queue: u64,
    /// Unfinished jobs by repository and installation, since `counted_at`.
    counts: HashMap<(u64, u64), u64>,
    counted_at: Instant,
    turn: Option<(PoolConnection<Any>, Instant)>,
    is_failing: Arc<AtomicBool>,
}

impl Writer {
    async fn run(mut self, mut receiver: mpsc::Receiver<(Trigger, oneshot::Sender<Receipt>)>) {
        let mut batch = Vec::new();
        while receiver.recv_many(&mut batch, MAX_BATCH).await > 0 {
            let (triggers, answers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            let written = tokio::time::timeout(PATIENCE, self.write(&triggers)).await;
            let written = written.unwrap_or(Err(sqlx::Error::PoolTimedOut));
            self.is_failing.store(written.is_err(), Ordering::Relaxed);
            let receipts = written.unwrap_or_else(|error| {
                tracing::error!("cannot store the job: {error}");
                self.counts.clear();
                vec![Receipt::Failed; triggers.len()]
            });
            for (answer, receipt) in answers.into_iter().zip(receipts) {
                answer.send(receipt).ok();
            }
            self.turn
                .take_if(|(_, start)| receiver.is_empty() || start.elapsed() > TURN);
        }
    }

    async fn write(&mut self, triggers: &[Trigger]) -> sqlx::Result<Vec<Receipt>> {
        if self.counted_at.elapsed() > COUNT_LIFETIME {
            (self.counts, self.counted_at) = (HashMap::default(), Instant::now());
        }
        let mut receipts = Vec::new();
        let mut accepted = Vec::new();
        for trigger in triggers {
            let key = (trigger.repository.id, trigger.repository.grant.0);
            if !self.counts.contains_key(&key) {
                self.turn = None;
                self.store.register(&trigger.repository).await?;
                self.counts.insert(key, self.store.unfinished(key.0).await?);
            }
            let count = self.counts.entry(key).or_default();
            let has_room = *count < self.max_queue;
            if has_room {
                *count += 1;
                accepted.push(trigger);
            } else {
                self.turn = None;
            }
            receipts.push(if has_room || self.store.has_seen(trigger).await? {
                Receipt::Stored
            } else {
                Receipt::QueueFull
            });
        }
        if !accepted.is_empty() {
            let (mut connection, start) = match self.turn.take() {
                Some(turn) => turn,
                None => (self.store.pool.acquire().await?, Instant::now()),
            };
            insert(&mut connection, &accepted).await?;
            self.turn = Some((connection, start));
        }
        Ok(receipts)
    }
}

impl Store {
    async fn unfinished(&self, repository_id: u64) -> sqlx::Result<u64> {
        let count = sqlx::query_scalar(
            "SELECT count(*) FROM jobs WHERE repository_id = $1 AND state IN ('waiting', 'running') AND priority = 0",
        );
        let count = count.bind(repository_id.cast_signed());
        count.fetch_one(&self.pool).await.map(i64::cast_unsigned)
    }

    async fn has_seen(&self, trigger: &Trigger) -> sqlx::Result<bool> {
        let query = sqlx::query("SELECT id FROM jobs WHERE delivery = $1").bind(&trigger.delivery);
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }
}

async fn insert(connection: &mut AnyConnection, triggers: &[&Trigger]) -> sqlx::Result<()> {
    const COLUMNS: usize = 14;
    let row = |index: usize| {
        let places = (0..COLUMNS).map(|column| format!("${}, ", 2 + index * COLUMNS + column));
        format!(
            "($1, $1, {}'authorize', 'waiting')",
            places.collect::<String>()
        )
    };
    let rows: Vec<_> = (0..triggers.len()).map(row).collect();
    let sql = format!(
        "INSERT INTO jobs (created_at, run_at, delivery, installation_id, repository_id,
                 repository_name, issue_number, cause, labels, actor, command_comment_id, command_hint, command_form, by_reporter, sender, labelled_at, step, state)
             VALUES {} ON CONFLICT (delivery) DO NOTHING",
        rows.join(", ")
    );
    let mut query = sqlx::query(AssertSqlSafe(sql)).bind(now());
    for trigger in triggers {
        let command = trigger.command.as_ref();
        query = query
            .bind(&trigger.delivery)
            .bind(trigger.repository.grant.0.cast_signed())
            .bind(trigger.repository.id.cast_signed())
            .bind(&trigger.repository.name)
            .bind(trigger.issue.cast_signed())
            .bind(<&str>::from(trigger.cause))
            .bind(storable(&trigger.labels.join("\n")))
            .bind(trigger.login_to_check.as_deref().map(storable))
            .bind(trigger.comment.map(u64::cast_signed))
            .bind(command.map(|command| storable(&command.text)))
            .bind(command.map(|command| <&str>::from(command.form)))
            .bind(i64::from(trigger.by_reporter))
            .bind(trigger.sender.as_deref().map(storable))
            .bind(trigger.labelled_at);
    }
    query.execute(connection).await.map(drop)
}
