//! Deletes what must not or need not be kept: removed repositories, old runs, and mirrors over the cap.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Bot;
use crate::github::App;
use crate::util::blocking;

/// Another replica may have taken the delivery that removed a repository.
const INTERVAL: Duration = Duration::from_secs(60);
const MIN_REST: Duration = Duration::from_millis(500);

pub async fn work(bot: Arc<Bot>, app: App) {
    loop {
        let start = Instant::now();
        let removed = async {
            bot.store.expire(bot.rules.keep_runs).await?;
            bot.store.removed().await
        };
        // A full disk fails the database too, and that is when the rest matters most.
        let removed = removed.await.unwrap_or_else(|error| {
            tracing::warn!("cannot tidy the database: {error}");
            Vec::new()
        });
        let shared = bot.clone();
        let host = app.hosts().name().to_owned();
        blocking::run(move || tidy_disk(&shared, &host, &removed)).await;
        // Measuring a large data folder takes a while, and must not keep a core busy.
        tokio::time::sleep(MIN_REST.max(start.elapsed() * 20).min(INTERVAL)).await;
        tokio::time::timeout(INTERVAL.min(bot.rules.lease), bot.disk_changed.notified())
            .await
            .ok();
    }
}

fn tidy_disk(bot: &Bot, host: &str, removed: &[u64]) {
    for &id in removed {
        if bot.data.discard(host, id) {
            tracing::info!(
                repository = id,
                "deleted the mirror of a removed repository"
            );
        }
    }
    let bytes = bot.data.shrink_to(bot.rules.max_disk_bytes);
    bot.metrics.disk.set(bytes.cast_signed());
}
