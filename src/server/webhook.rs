//! `POST /webhook`. A response's text shows in the forge's list of recent deliveries.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use foldhash::HashSet;
use tokio::sync::Notify;

use super::tasks::warm;
use crate::bot::policy::trigger;
use crate::bot::{BotSettings, Metrics};
use crate::forge::{Delivery, DeliveryError, Event, EventKind, Webhook};
use crate::store::{Intake, Receipt, Store};
use crate::trigger::Cause;

/// The forge waits for our answer, and the next delivery can try again.
const MARK_PATIENCE: Duration = Duration::from_secs(1);

pub struct Receiver {
    pub webhook: Arc<dyn Webhook>,
    pub intake: Intake,
    pub store: Store,
    pub settings: BotSettings,
    pub metrics: Arc<Metrics>,
    pub to_warm: warm::Sender,
    /// The repositories that this process has marked as served.
    pub heard_from: Mutex<HashSet<u64>>,
    pub queue_changed: Arc<Notify>,
    pub disk_changed: Arc<Notify>,
}

/// The names are labels in the metrics.
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum DeliveryStatus {
    Stored,
    Noted,
    Ignored(&'static str),
    Malformed(String),
    Unsigned(String),
    QueueFull,
    NotStored,
}

impl DeliveryStatus {
    fn is_lost(&self) -> bool {
        matches!(self, Self::QueueFull | Self::NotStored)
    }

    fn into_http(self) -> (StatusCode, String) {
        match self {
            Self::Stored => (StatusCode::ACCEPTED, "stored".into()),
            Self::Noted => (StatusCode::OK, "noted".into()),
            Self::Ignored(reason) => (StatusCode::OK, format!("ignored: {reason}")),
            Self::Malformed(cause) => (StatusCode::BAD_REQUEST, cause),
            Self::Unsigned(remedy) => (StatusCode::UNAUTHORIZED, remedy),
            Self::QueueFull => (
                StatusCode::TOO_MANY_REQUESTS,
                "not stored: this repository's queue is at BUGSLEUTH_MAX_QUEUE".into(),
            ),
            Self::NotStored => (
                StatusCode::SERVICE_UNAVAILABLE,
                "not stored: the log has the cause".into(),
            ),
        }
    }
}

pub async fn receive(
    State(receiver): State<Arc<Receiver>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, String) {
    let delivery_id = receiver.webhook.delivery_id(&headers);
    let status = match receiver.webhook.read(&headers, &body).await {
        Ok(delivery) => receiver.act_on(delivery_id, delivery).await,
        Err(DeliveryError::Malformed(cause)) => DeliveryStatus::Malformed(cause),
        Err(error @ DeliveryError::Unclear(_)) => {
            tracing::error!(delivery = delivery_id, "{error}");
            DeliveryStatus::NotStored
        }
        Err(unsigned) => DeliveryStatus::Unsigned(unsigned.to_string()),
    };
    receiver.metrics.count_delivery((&status).into());
    let (status, text) = status.into_http();
    if status == StatusCode::OK {
        tracing::debug!(delivery = delivery_id, "{text}");
    } else {
        tracing::info!(delivery = delivery_id, status = status.as_u16(), "{text}");
    }
    (status, text + "\n")
}

impl Receiver {
    async fn act_on(&self, id: Option<&str>, delivery: Delivery) -> DeliveryStatus {
        let noted = match delivery {
            Delivery::OnIssue(events) => {
                let mut status = DeliveryStatus::Ignored("the event asks for nothing");
                for event in events {
                    let repository = event.repository.clone();
                    status = self.enqueue(id, event).await;
                    if self.settings.serves(&repository) {
                        self.mark_as_served(repository.id).await;
                    }
                    if status.is_lost() {
                        break;
                    }
                }
                return status;
            }
            Delivery::Ignored(reason) => return DeliveryStatus::Ignored(reason),
            Delivery::IssueDeleted {
                repository_id,
                issue,
            } => self.store.remove_issue(repository_id, issue).await,
            Delivery::RepositoryChanged { repository_id } => {
                self.store.check_soon(repository_id).await
            }
            Delivery::Added(repositories) => {
                for repository in repositories
                    .into_iter()
                    .filter(|added| self.settings.serves(added))
                {
                    // One that finds the queue full is fetched for its first issue instead.
                    self.to_warm.try_send(repository).ok();
                }
                Ok(())
            }
            Delivery::Removed {
                grant,
                repositories,
            } => {
                let removed = self.store.remove(grant, repositories.as_deref()).await;
                self.disk_changed.notify_one();
                self.heard_from().clear();
                removed.and(
                    self.store
                        .stop_serving(grant, repositories.as_deref())
                        .await,
                )
            }
        };
        if let Err(error) = noted {
            tracing::error!(delivery = id, "cannot record the event: {error}");
            return DeliveryStatus::NotStored;
        }
        DeliveryStatus::Noted
    }

    /// Only someone who was given the webhook's secret can have a signed delivery sent.
    async fn mark_as_served(&self, repository_id: u64) {
        if !self.heard_from().insert(repository_id) {
            return;
        }
        let mark = self.store.serve_repository(repository_id);
        if !matches!(tokio::time::timeout(MARK_PATIENCE, mark).await, Ok(Ok(()))) {
            self.heard_from().remove(&repository_id);
        }
    }

    fn heard_from(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.heard_from
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores an event that was not delivered. Returns whether that is the end of it.
    pub async fn catch_up(&self, event: Event) -> bool {
        // A reply that asked for nothing leaves no trace, so it could not be told from a new one.
        let is_reply = matches!(&event.kind, EventKind::Commented(comment) if trigger::in_comment(comment).0 == Cause::Addition);
        is_reply || !self.enqueue(None, event).await.is_lost()
    }

    async fn enqueue(&self, id: Option<&str>, event: Event) -> DeliveryStatus {
        if !self.settings.serves(&event.repository) {
            return DeliveryStatus::Ignored("the owner is not in BUGSLEUTH_OWNERS");
        }
        let trigger = match trigger::from_event(id, event) {
            Ok(trigger) => trigger,
            Err(reason) => return DeliveryStatus::Ignored(reason),
        };
        // Every trigger is stored, since only the repository's configuration can tell whether it asks
        // for a run. This only chooses the response.
        let is_plain = trigger::is_plainly_for_us(&trigger);
        let receipt = self.intake.put(trigger).await;
        self.queue_changed.notify_waiters();
        match receipt {
            Receipt::Stored if is_plain => DeliveryStatus::Stored,
            Receipt::Stored => DeliveryStatus::Noted,
            Receipt::QueueFull => DeliveryStatus::QueueFull,
            Receipt::Failed => DeliveryStatus::NotStored,
        }
    }
}
