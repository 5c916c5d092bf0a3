//! A forge never resends a webhook by itself, so we look for what we did not take.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::webhook::Receiver;
use crate::forge::{Grant, RepositoryRef};
use crate::store::Store;

/// Up to this time, every delivery has been taken or given up.
const SETTLED: &str = "deliveries settled";

pub struct Redelivery {
    pub receiver: Arc<Receiver>,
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
        let settled = self.store.mark(SETTLED).await?;
        let settled = settled.map(Timestamp::from_millisecond).transpose()?;
        let webhook = &self.receiver.webhook;
        let (settings, served) = (&self.receiver.settings, self.store.served().await?);
        let is_served = |repository: &RepositoryRef, owner_id| {
            if settings.owners.is_empty() {
                served.includes(repository.id, owner_id)
            } else {
                settings.serves(repository)
            }
        };
        let missed = webhook.missed(settled, &is_served).await?;
        let mut are_all_stored = true;
        for event in missed.events {
            are_all_stored &= self.receiver.catch_up(event).await;
        }
        anyhow::ensure!(are_all_stored, "not every missed event could be stored");
        for delivery in &missed.deliveries {
            self.store
                .wait_to_write(Grant::OWN, self.write_interval)
                .await?;
            match webhook.redeliver(delivery).await {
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
        let settled = missed.deliveries.first().map_or(now, |oldest| oldest.at);
        Ok(self
            .store
            .set_mark(SETTLED, settled.as_millisecond())
            .await?)
    }
}
