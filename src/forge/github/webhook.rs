//! The App's webhook: its signature, and the deliveries that did not reach us.

use async_trait::async_trait;
use foldhash::HashMap;
use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;

use super::app::{App, DeliveryAttempt};
use super::{checks, event};
use crate::forge::signed::{self, header};
use crate::forge::{
    Check, Delivery, DeliveryError, ForgeError, IsServed, Missed, MissedDelivery, Webhook,
};

/// How long GitHub Enterprise Server keeps deliveries; github.com keeps them three days.
const RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// An attempt can show in the list some time after it was made.
const OVERLAP: SignedDuration = SignedDuration::from_mins(30);
/// After this many, a delivery is given up.
const MAX_ATTEMPTS: usize = 20;

pub struct AppWebhook {
    pub app: App,
    pub secret: SecretString,
}

#[async_trait]
impl Webhook for AppWebhook {
    fn delivery_id<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        header(headers, "x-github-delivery")
    }

    async fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, DeliveryError> {
        let (name, json) = signed::open(&self.secret, headers, body, "X-GitHub-Event")?;
        event::parse(name, &json, None).map_err(DeliveryError::malformed)
    }

    async fn missed(
        &self,
        settled: Option<Timestamp>,
        _: IsServed<'_>,
    ) -> Result<Missed, ForgeError> {
        let since = settled.map_or(Timestamp::now() - RETENTION, |time| time - OVERLAP);
        let attempts = self.app.attempts(since).await?;
        let deliveries = missed(&attempts).into_iter().map(|first| MissedDelivery {
            id: first.guid.clone(),
            at: first.delivered_at,
            attempt: first.id,
        });
        Ok(Missed {
            deliveries: deliveries.collect(),
            events: Vec::new(),
        })
    }

    async fn redeliver(&self, delivery: &MissedDelivery) -> Result<(), ForgeError> {
        self.app.redeliver(delivery.attempt).await
    }

    async fn check(&self) -> Vec<Check> {
        checks::run(&self.app).await
    }
}

/// The first attempt of each delivery that we want and have never taken, oldest first.
fn missed(attempts: &[DeliveryAttempt]) -> Vec<&DeliveryAttempt> {
    let mut by_delivery: HashMap<&str, Vec<&DeliveryAttempt>> = HashMap::default();
    for attempt in attempts {
        by_delivery.entry(&attempt.guid).or_default().push(attempt);
    }
    // A malformed or oversized delivery would be refused again.
    let is_final = |attempt: &&DeliveryAttempt| matches!(attempt.status_code, 200..300 | 400 | 413);
    let mut missed: Vec<_> = by_delivery
        .into_values()
        .filter(|attempts| attempts.len() < MAX_ATTEMPTS && !attempts.iter().any(is_final))
        .filter_map(|attempts| attempts.into_iter().min_by_key(|attempt| attempt.id))
        .filter(|first| event::is_used(&first.event, first.action.as_deref().unwrap_or_default()))
        .collect();
    missed.sort_by_key(|attempt| (attempt.delivered_at, attempt.id));
    missed
}
