//! The App's webhook: its signature, and the deliveries that did not reach us.

use std::borrow::Cow;

use async_trait::async_trait;
use foldhash::HashMap;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use super::app::{App, DeliveryAttempt};
use super::{checks, event};
use crate::forge::{Check, Delivery, DeliveryError, ForgeError, MissedDelivery, Webhook};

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

    fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, DeliveryError> {
        let signature = header(headers, "x-hub-signature-256").unwrap_or_default();
        if !is_signed(&self.secret, signature, body) {
            return Err(DeliveryError::Unsigned);
        }
        let name = header(headers, "x-github-event").ok_or_else(|| {
            DeliveryError::Malformed("the X-GitHub-Event header is missing".into())
        })?;
        let delivery = payload(headers, body).and_then(|json| event::parse(name, &json, None));
        delivery.map_err(|error| DeliveryError::Malformed(format!("malformed payload: {error}")))
    }

    async fn missed(&self, since: Timestamp) -> Result<Vec<MissedDelivery>, ForgeError> {
        let attempts = self.app.attempts(since).await?;
        let missed = missed(&attempts).into_iter();
        Ok(missed
            .map(|first| MissedDelivery {
                id: first.guid.clone(),
                at: first.delivered_at,
                attempt: first.id,
            })
            .collect())
    }

    async fn redeliver(&self, delivery: &MissedDelivery) -> Result<(), ForgeError> {
        self.app.redeliver(delivery.attempt).await
    }

    async fn check(&self) -> Vec<Check> {
        checks::run(&self.app).await
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Checks `X-Hub-Signature-256` against the body as it was sent, in constant time.
fn is_signed(secret: &SecretString, signature: &str, body: &[u8]) -> bool {
    let Some(Ok(claimed)) = signature.strip_prefix("sha256=").map(hex::decode) else {
        return false;
    };
    Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
        .is_ok_and(|mac| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

/// The JSON, which is the body itself or a field of a form.
fn payload<'a>(headers: &HeaderMap, body: &'a [u8]) -> anyhow::Result<Cow<'a, [u8]>> {
    let kind = header(headers, "content-type").unwrap_or_default();
    if !kind.starts_with("application/x-www-form-urlencoded") {
        return Ok(body.into());
    }
    match url::form_urlencoded::parse(body).find(|(field, _)| field == "payload") {
        Some((_, json)) => Ok(json.into_owned().into_bytes().into()),
        None => anyhow::bail!("the form has no `payload` field"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_matches_githubs_published_test_vector() {
        let secret = "It's a Secret to Everybody".into();
        let digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_signed(
            &secret,
            &format!("sha256={digest}"),
            b"Hello, World!"
        ));
        assert!(!is_signed(
            &secret,
            &format!("sha256={digest}"),
            b"Hello, World?"
        ));
        for bad in [
            "",
            "sha256=",
            "sha256=zz",
            digest,
            &format!("sha256={}", &digest[..32]),
        ] {
            assert!(!is_signed(&secret, bad, b"Hello, World!"), "{bad}");
        }
    }
}
