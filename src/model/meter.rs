//! What a piece of work has spent on models, however it ends: a run that fails or times out
//! returns no usage, but is billed all the same.

use std::cell::Cell;

use super::Usage;

tokio::task_local! {
    static METER: Cell<Spent>;
}

#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// The requests that a provider has billed or may bill.
    pub requests: u64,
    /// Those of them that are on the meter at their maximum, since no answer said what they cost.
    pub unsettled: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// This counts only the models whose price is known.
    pub usd: f64,
}

pub async fn measure<T>(work: impl Future<Output = T>) -> (T, Spent) {
    METER
        .scope(Cell::default(), async {
            (work.await, METER.with(Cell::get))
        })
        .await
}

/// A request that is counted at its highest possible cost until it is settled or cancelled.
pub struct Pending(f64);

impl Pending {
    pub fn book(max_usd: f64) -> Self {
        update(|spent| {
            spent.requests += 1;
            spent.unsettled += 1;
            spent.usd += max_usd;
        });
        Self(max_usd)
    }

    pub fn settle(self, usage: &Usage, usd: f64) {
        update(|spent| {
            spent.input_tokens = spent.input_tokens.saturating_add(usage.input_tokens);
            spent.output_tokens = spent.output_tokens.saturating_add(usage.output_tokens);
            spent.unsettled -= 1;
            spent.usd += usd - self.0;
        });
    }

    pub fn cancel(self) {
        update(|spent| {
            spent.requests -= 1;
            spent.unsettled -= 1;
            spent.usd -= self.0;
        });
    }
}

/// Does nothing outside [`measure`].
fn update(change: impl FnOnce(&mut Spent)) {
    let _ = METER.try_with(|meter| {
        let mut spent = meter.get();
        change(&mut spent);
        meter.set(spent);
    });
}
