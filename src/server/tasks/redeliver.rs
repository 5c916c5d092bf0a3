//! A forge never resends a webhook by itself, so we ask again for those that we did not take.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::forge::{Grant, Webhook};
use crate::store::Store;

/// How long GitHub Enterprise Server keeps deliveries; github.com keeps them three days.
const RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// An attempt can show in the list some time after it was made.
const OVERLAP: SignedDuration = SignedDuration::from_mins(30);
/// Up to this time, every delivery has been taken or given up.
const SETTLED: &str = "deliveries settled";

pub struct Redelivery {
    pub webhook: Arc<dyn Webhook>,
    pub store: Store,
    pub write_interval: Duration,
}

impl Redelivery {
    /// With no time between the looks, it takes none.
    pub async fn work(self, every: Duration) {
        let mut is_start = true;
        while !every.is_zero() {
            let is_our_turn = self
                .store
                .take_turn("redelivery", every)
                .await
                .unwrap_or(false);
            if (is_our_turn || is_start)
                && let Err(error) = self.ask_for_missed().await
            {
                tracing::warn!("cannot look for missed deliveries: {error:#}");
            }
            is_start = false;
            tokio::time::sleep(every).await;
        }
    }

    async fn ask_for_missed(&self) -> anyhow::Result<()> {
        let now = Timestamp::now();
        let since = match self.store.mark(SETTLED).await? {
            Some(settled) => Timestamp::from_millisecond(settled)? - OVERLAP,
            None => now - RETENTION,
        };
        let missed = self.webhook.missed(since).await?;
        for delivery in &missed {
            self.store
                .wait_to_write(Grant::OWN, self.write_interval)
                .await?;
            match self.webhook.redeliver(delivery).await {
                Ok(()) => {
                    tracing::info!(delivery = delivery.id, "asked for a missed delivery again")
                }
                Err(error) if error.is_transient() => return Err(error.into()),
                Err(error) => tracing::warn!(
                    delivery = delivery.id,
                    "it will not be delivered again: {error}"
                ),
            }
        }
        let settled = missed.first().map_or(now, |oldest| oldest.at);
        Ok(self
            .store
            .set_mark(SETTLED, settled.as_millisecond())
            .await?)
    }
}
