//! Deletes what must not or need not be kept: removed repositories, old runs, and mirrors over the cap.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::bot::Metrics;
use crate::store::Store;
use crate::util::blocking;
use crate::util::data_dir::DataDir;

/// Another replica may have taken the delivery that removed a repository, so we also look unasked.
const INTERVAL: Duration = Duration::from_secs(60);
const MIN_REST: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Janitor {
    pub store: Store,
    pub data: DataDir,
    pub host: String,
    pub keep_runs: Duration,
    pub max_disk_bytes: u64,
    pub metrics: Arc<Metrics>,
}

impl Janitor {
    pub async fn work(self, disk_changed: Arc<Notify>, longest_wait: Duration) {
        loop {
            let start = Instant::now();
            let removed = async {
                self.store.expire(self.keep_runs).await?;
                self.store.removed().await
            };
            // A full disk fails the database too, and that is when the rest matters most.
            let removed = removed.await.unwrap_or_else(|error| {
                tracing::warn!("cannot tidy the database: {error}");
                Vec::new()
            });
            let janitor = self.clone();
            blocking::run(move || janitor.tidy_disk(&removed)).await;
            // Measuring a large data folder takes a while, and must not keep a core busy.
            tokio::time::sleep(MIN_REST.max(start.elapsed() * 20).min(INTERVAL)).await;
            tokio::time::timeout(INTERVAL.min(longest_wait), disk_changed.notified())
                .await
                .ok();
        }
    }

    fn tidy_disk(&self, removed: &[u64]) {
        for &id in removed {
            if self.data.discard(&self.host, id) {
                tracing::info!(
                    repository = id,
                    "deleted the mirror of a removed repository"
                );
            }
        }
        let bytes = self.data.shrink_to(self.max_disk_bytes);
        self.metrics.disk.set(bytes.cast_signed());
    }
}
