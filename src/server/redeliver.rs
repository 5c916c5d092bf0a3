//! A forge never resends a webhook by itself, so we look for what we did not take.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::webhook::Receiver;
use crate::forge::{ForgeErrorKind, Grant, Reading, RepositoryRef, Scope};
use crate::store::Store;

/// Up to this time, every delivery has been taken or given up, or lies in a stored gap.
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
        for gap in self.store.gaps().await? {
            let open = self
                .take_in(webhook.read_gap(gap, &is_served).await)
                .await?;
            if !open.contains(&gap.scope) {
                self.store.close_gap(gap).await?;
            }
        }
        let missed = webhook.missed(settled, &is_served).await?;
        self.take_in(missed.events).await?;
        for delivery in &missed.deliveries {
            self.store
                .wait_to_write(Grant::OWN, self.write_interval)
                .await?;
            match webhook.redeliver(delivery).await {
                Ok(()) => {
                    tracing::info!(delivery = delivery.id, "asked for a missed delivery again")
                }
                Err(error) if matches!(error.kind, ForgeErrorKind::RateLimited(_)) => {
                    return Err(error.into());
                }
                Err(error) if error.is_transient() => tracing::warn!(
                    delivery = delivery.id,
                    "it will be asked for at the next look: {error}"
                ),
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

    /// Stores the events. What cannot be read or stored is kept as a gap, so that all else can go
    /// on without it. Returns where those gaps are.
    async fn take_in(&self, readings: Vec<Reading>) -> sqlx::Result<Vec<Scope>> {
        let mut open = Vec::new();
        for Reading { gap, events } in readings {
            let stored = async {
                for event in events? {
                    let is_stored = self.receiver.catch_up(event).await;
                    anyhow::ensure!(is_stored, "an event could not be stored");
                }
                Ok(())
            };
            if let Err(error) = stored.await {
                tracing::warn!(
                    repository_id = gap.scope.repository_id,
                    issue = gap.scope.issue,
                    "cannot catch up here, and will try again at the next look: {error}"
                );
                self.store.open_gap(gap).await?;
                open.push(gap.scope);
            }
        }
        Ok(open)
    }
}
