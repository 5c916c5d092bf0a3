//! The bounds on one exploration.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Limits {
    pub explore_calls: usize,
    pub deep_dive_calls: usize,
    /// With 0, the briefing has no map.
    pub map_tokens: usize,
    pub result_tokens: usize,
    /// In percent of that, the most for a range of lines that was asked for.
    pub range_share: usize,
    pub time: Duration,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        explore_calls: 7,
        deep_dive_calls: 5,
        map_tokens: 3000,
        result_tokens: 4000,
        range_share: 250,
        time: Duration::MAX,
    };

    pub fn range_tokens(&self) -> usize {
        self.result_tokens * self.range_share / 100
    }

    /// A question or a second try starts from the diagnosis and its code, so it needs few calls.
    pub fn short(self) -> Self {
        Self {
            explore_calls: self.explore_calls.min(3),
            deep_dive_calls: self.deep_dive_calls.min(2),
            ..self
        }
    }
}
