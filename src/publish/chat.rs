//! The outgoing webhook. One body serves Slack's, Mattermost's and Discord's incoming hooks, and
//! any program. It names what has happened and where, and never holds code or a result's words.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::forge::Site;
use crate::render::inert;
use crate::store::{DueNotice, News, Store};
use crate::util::{http, signature};

const TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_hours(1);
const GIVE_UP_AFTER: Duration = Duration::from_hours(24);

/// A chat's address is its password, too.
#[derive(Clone)]
pub struct Chat {
    pub url: SecretString,
    pub secret: SecretString,
}

pub struct Notifier {
    /// With none, notices are dropped, so that a chat which is added later gets no old news.
    pub chat: Option<Chat>,
    pub store: Store,
    pub site: Site,
    pub first_wait: Duration,
    /// Chats take about one message a second.
    pub interval: Duration,
}

impl Notifier {
    pub async fn work(self) {
        loop {
            let has_sent = self.send_next().await.unwrap_or(false);
            tokio::time::sleep(if has_sent { self.interval } else { POLL }).await;
        }
    }

    async fn send_next(&self) -> sqlx::Result<bool> {
        let store = &self.store;
        let Some(due) = store.claim_notice(2 * TIMEOUT).await? else {
            return Ok(false);
        };
        let Some(chat) = &self.chat else {
            return store.drop_notices(Duration::ZERO).await.map(|_| false);
        };
        match chat.send(&payload(&due, &self.site)).await {
            Ok(()) => store.end_notice(due.id).await?,
            Err(cause) => {
                tracing::warn!("BUGSLEUTH_NOTIFY_URL did not take a notice: {cause}");
                let wait = self
                    .first_wait
                    .saturating_mul(1 << (due.attempts - 1).min(16));
                store.put_notice_off(due.id, wait.min(MAX_WAIT)).await?;
                if let count @ 1.. = store.drop_notices(GIVE_UP_AFTER).await? {
                    tracing::error!("{count} notices are a day old, and are given up");
                }
            }
        }
        Ok(true)
    }
}

impl Chat {
    async fn send(&self, payload: &Value) -> Result<(), String> {
        let body = payload.to_string();
        let signature = hex::encode(signature::sign(&self.secret, body.as_bytes()));
        let client = http::builder()
            .timeout(TIMEOUT)
            .build()
            .map_err(http::cause)?;
        let request = (client.post(self.url.expose_secret()))
            .header("content-type", "application/json")
            .header("x-bugsleuth-signature-256", format!("sha256={signature}"));
        let status = request
            .body(body)
            .send()
            .await
            .map_err(http::cause)?
            .status();
        (status.is_success().then_some(())).ok_or_else(|| format!("status {status}"))
    }
}

fn payload(
    DueNotice {
        id,
        notice,
        created_at,
        ..
    }: &DueNotice,
    site: &Site,
) -> Value {
    let repository = notice.issue.as_ref().map(|(_, name)| name);
    let issue = (notice.issue.as_ref())
        .map(|(issue, _)| issue.number())
        .filter(|&number| number > 0);
    let page = repository.and_then(|name| site.repository_page(name));
    let url = page
        .zip(issue)
        .map(|(page, number)| format!("{page}/issues/{number}"));
    let words = notice.words.as_deref().map(inert::title);
    let what = match notice.news {
        News::Diagnosis => "A diagnosis is posted",
        News::Held => "A result is held for review",
        News::Failure => "A run has failed",
        News::Cap => "Runs are waiting",
        News::NewCrash => "A new crash",
        News::ReturningCrash => "A crash is back",
    };
    let mut text = what.to_owned();
    text.extend(repository.map(|name| format!(" in {name}")));
    text.extend(
        notice
            .job
            .filter(|_| notice.news != News::Diagnosis)
            .map(|job| format!(" (job {job})")),
    );
    text.extend(words.iter().map(|words| format!(": {words}")));
    text.extend(url.iter().map(|url| format!("\n{url}")));
    json!({
        "id": id, "event": <&str>::from(notice.news), "time": jiff::Timestamp::from_millisecond(*created_at).ok(),
        "repository": repository, "issue": issue, "url": url, "job": notice.job,
        // Slack and Mattermost read the first, and Discord the others.
        "text": text, "content": text, "allowed_mentions": {"parse": []},
    })
}
