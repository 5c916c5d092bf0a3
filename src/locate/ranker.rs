//! The learned part: a weight for each feature, and the step from scores to chances.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::features::Feature;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Weights {
    pub files: Ranker,
    /// A section's score is the sum of these two: one for its file's features, and one for its own.
    pub file_of_section: Ranker,
    pub sections: Ranker,
    pub calibration: Calibration,
}

impl Weights {
    pub fn shipped() -> &'static Self {
        static SHIPPED: LazyLock<Weights> = LazyLock::new(|| {
            serde_json::from_str(include_str!("weights.json")).expect("a test parses the file")
        });
        &SHIPPED
    }
}

/// Each feature's weight by its name. Neither boosted trees nor a hidden layer put the right file
/// first more often than this weighted sum.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ranker(pub BTreeMap<String, f32>);

impl Ranker {
    /// A feature that has no weight counts for nothing.
    pub fn scores<'a>(
        &self,
        features: &[Feature],
        rows: impl Iterator<Item = &'a [f32]>,
    ) -> Vec<f32> {
        let weight = |feature: &Feature| self.0.get(feature.name).copied().unwrap_or(0.0);
        let weights: Vec<_> = features.iter().map(weight).collect();
        rows.map(|row| weighted_sum(&weights, row)).collect()
    }
}

pub fn weighted_sum(weights: &[f32], row: &[f32]) -> f32 {
    // Eight sums side by side, since one chain of additions cannot be vectorised.
    let (weights, last_weights) = weights.as_chunks::<8>();
    let (values, last_values) = row.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (weights, values) in weights.iter().zip(values) {
        for lane in 0..8 {
            sums[lane] += weights[lane] * values[lane];
        }
    }
    let last = last_weights
        .iter()
        .zip(last_values)
        .map(|(weight, value)| weight * value);
    sums.into_iter().chain(last).sum()
}

/// Turns a file's share of the softmax into the chance that the fix changes it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    pub slope: f32,
    pub intercept: f32,
}

impl Calibration {
    pub fn chance(self, share: f32) -> f32 {
        1.0 / (1.0 + (-self.slope * log_odds(share) - self.intercept).exp())
    }
}

pub fn log_odds(share: f32) -> f32 {
    (share.max(1e-12) / (1.0 - share).max(0.01)).ln()
}

/// The score that has as large a share as all of these together.
pub fn pooled(scores: &[f32]) -> f32 {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    best + scores
        .iter()
        .map(|score| (score - best).exp())
        .sum::<f32>()
        .ln()
}

pub fn softmax(scores: &[f32]) -> Vec<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<_> = scores.iter().map(|score| (score - best).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::locate::features::{FILE_FEATURES, SECTION_FEATURES};

    #[test]
    fn the_shipped_weights_were_trained_on_todays_features() {
        let weights = Weights::shipped();
        for (ranker, features) in [
            (&weights.files, FILE_FEATURES),
            (&weights.file_of_section, FILE_FEATURES),
            (&weights.sections, SECTION_FEATURES),
        ] {
            let mut names: Vec<_> = features.iter().map(|feature| feature.name).collect();
            names.sort_unstable();
            assert_eq!(ranker.0.keys().collect::<Vec<_>>(), names);
        }
    }
}
