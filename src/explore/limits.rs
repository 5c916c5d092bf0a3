//! The bounds on one exploration.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Limits {
    pub explore_calls: usize,
    pub deep_dive_calls: usize,
    /// With 0, the briefing has no map.
    pub map_tokens: usize,
    pub result_tokens: usize,
    pub time: Duration,
}
