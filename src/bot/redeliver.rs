//! GitHub never resends a webhook by itself, so we ask again for those that we did not take.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{Bot, post};
use crate::github::{App, Attempt, event};

/// How long Enterprise Server keeps deliveries; github.com keeps them three days.
const RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// An attempt can show in the list some time after it was made.
const OVERLAP: SignedDuration = SignedDuration::from_mins(30);
const MAX_ATTEMPTS: usize = 20;
/// Up to this time, every delivery has been taken or given up.
const SETTLED: &str = "deliveries settled";

pub async fn work(bot: Arc<Bot>, app: App) {
    let every = bot.rules.redeliver_every;
    let mut is_start = true;
    while !every.is_zero() {
        let is_our_turn = bot
            .store
            .take_turn("redelivery", every)
            .await
            .unwrap_or(false);
        if (is_our_turn || is_start)
            && let Err(error) = sweep(&bot, &app).await
        {
            tracing::warn!("cannot look for missed deliveries: {error:#}");
        }
        is_start = false;
        tokio::time::sleep(every).await;
    }
}

async fn sweep(bot: &Bot, app: &App) -> anyhow::Result<()> {
    let now = Timestamp::now();
    let settled = bot
        .store
        .mark(SETTLED)
        .await?
        .map(Timestamp::from_millisecond)
        .transpose()?;
    let attempts = app
        .attempts(settled.map_or(now - RETENTION, |settled| settled - OVERLAP))
        .await?;
    let missed = missed(&attempts);
    for attempt in &missed {
        post::pace(bot, App::NO_INSTALLATION).await?;
        match app.redeliver(attempt.id).await {
            Ok(()) => tracing::info!(delivery = attempt.guid, "asked for a missed delivery again"),
            Err(error) if error.retry_after().is_some() => return Err(error.into()),
            Err(error) => tracing::warn!(
                delivery = attempt.guid,
                "GitHub will not deliver it again: {error}"
            ),
        }
    }
    let settled = missed.first().map_or(now, |oldest| oldest.delivered_at);
    Ok(bot
        .store
        .set_mark(SETTLED, settled.as_millisecond())
        .await?)
}

/// The first attempt of each delivery that we want and have never taken, oldest first.
fn missed(attempts: &[Attempt]) -> Vec<&Attempt> {
    let mut by_delivery: HashMap<&str, Vec<&Attempt>> = HashMap::default();
    for attempt in attempts {
        by_delivery.entry(&attempt.guid).or_default().push(attempt);
    }
    // A malformed or oversized delivery would be refused again.
    let is_final = |attempt: &&Attempt| matches!(attempt.status_code, 200..300 | 400 | 413);
    let mut missed: Vec<_> = by_delivery
        .into_values()
        .filter(|attempts| attempts.len() < MAX_ATTEMPTS && !attempts.iter().any(is_final))
        .filter_map(|attempts| attempts.into_iter().min_by_key(|attempt| attempt.id))
        .filter(|first| event::is_used(&first.event, first.action.as_deref().unwrap_or_default()))
        .collect();
    missed.sort_by_key(|attempt| (attempt.delivered_at, attempt.id));
    missed
}
