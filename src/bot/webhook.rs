//! `POST /webhook`. An answer's text shows in the App's list of recent deliveries.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use secrecy::SecretString;

use super::{Bot, trigger};
use crate::github::event::{self, Change, Delivery, Encoding, Event};
use crate::store::Receipt;

#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Answer {
    Stored,
    Noted,
    Ignored(&'static str),
    Malformed(String),
    Unsigned,
    QueueFull,
    NotStored,
}

impl Answer {
    fn to_http(&self) -> (StatusCode, String) {
        let (status, text) = match self {
            Self::Stored => (StatusCode::ACCEPTED, "stored"),
            Self::Noted => (StatusCode::OK, "noted"),
            Self::Ignored(reason) => return (StatusCode::OK, format!("ignored: {reason}")),
            Self::Malformed(kind) => (StatusCode::BAD_REQUEST, &**kind),
            Self::Unsigned => (
                StatusCode::UNAUTHORIZED,
                "bad or missing signature: the App's webhook secret must equal BUGSLEUTH_WEBHOOK_SECRET",
            ),
            Self::QueueFull => (
                StatusCode::TOO_MANY_REQUESTS,
                "not stored: this repository's queue is at BUGSLEUTH_MAX_QUEUE",
            ),
            Self::NotStored => (
                StatusCode::SERVICE_UNAVAILABLE,
                "not stored: the log has the cause",
            ),
        };
        (status, text.into())
    }
}

pub async fn receive(
    State((bot, secret)): State<(Arc<Bot>, Arc<SecretString>)>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, String) {
    let delivery = header(&headers, "x-github-delivery");
    let answer = match read(&secret, &headers, &body) {
        Ok(parsed) => act_on(&bot, delivery, parsed).await,
        Err(answer) => answer,
    };
    bot.metrics.count_delivery((&answer).into());
    let (status, text) = answer.to_http();
    if status == StatusCode::OK {
        tracing::debug!(delivery, "{text}");
    } else {
        tracing::info!(delivery, status = status.as_u16(), "{text}");
    }
    (status, text + "\n")
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn read(secret: &SecretString, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, Answer> {
    let signature = header(headers, "x-hub-signature-256").unwrap_or_default();
    if !event::is_signed(secret, signature, body) {
        return Err(Answer::Unsigned);
    }
    let name = header(headers, "x-github-event")
        .ok_or_else(|| Answer::Malformed("the X-GitHub-Event header is missing".into()))?;
    let encoding = match header(headers, "content-type") {
        Some(kind) if kind.starts_with("application/x-www-form-urlencoded") => Encoding::Form,
        _ => Encoding::Json,
    };
    event::parse(name, encoding, body)
        .map_err(|error| Answer::Malformed(format!("malformed payload: {error}")))?
        .ok_or(Answer::Ignored("bugsleuth does not use this event"))
}

async fn act_on(bot: &Bot, id: Option<&str>, delivery: Delivery) -> Answer {
    let noted = match delivery {
        Delivery::OnIssue(Event {
            change: Change::Deleted,
            repository,
            issue,
            ..
        }) => bot.store.remove_issue(repository.id, issue).await,
        Delivery::OnIssue(event) => return enqueue(bot, id, event).await,
        Delivery::Installed(mut installed) => {
            installed
                .repositories
                .retain(|repository| bot.rules.serves(&repository.name));
            bot.warmer.offer(installed);
            Ok(())
        }
        Delivery::Removed {
            installation_id,
            repositories,
        } => {
            let removed = bot
                .store
                .remove(installation_id, repositories.as_deref())
                .await;
            bot.disk_changed.notify_one();
            removed
        }
    };
    noted.map_or_else(
        |error| {
            tracing::error!(delivery = id, "cannot record the event: {error}");
            Answer::NotStored
        },
        |()| Answer::Noted,
    )
}

async fn enqueue(bot: &Bot, id: Option<&str>, event: Event) -> Answer {
    if !bot.rules.serves(&event.repository.name) {
        return Answer::Ignored("the owner is not in BUGSLEUTH_OWNERS");
    }
    let request = match trigger::request(id, event) {
        Ok(request) => request,
        Err(reason) => return Answer::Ignored(reason),
    };
    let is_plain = trigger::is_plainly_for_us(&request);
    let receipt = bot.inbox.put(request).await;
    bot.queue_changed.notify_waiters();
    match receipt {
        Receipt::Stored if is_plain => Answer::Stored,
        Receipt::Stored => Answer::Noted,
        Receipt::QueueFull => Answer::QueueFull,
        Receipt::Failed => Answer::NotStored,
    }
}
