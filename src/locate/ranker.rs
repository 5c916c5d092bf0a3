//! The learned part: small networks that turn features into scores, and their shipped weights.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::features::Feature;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Weights {
    pub files: Network,
    pub functions: Network,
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

/// A weighted sum of the features, plus one layer of rectified units for how they interact.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Network {
    /// For each feature: its weight in the sum, then in each unit.
    pub inputs: BTreeMap<String, Vec<f32>>,
    pub biases: Vec<f32>,
    pub outputs: Vec<f32>,
}

impl Network {
    /// A feature that the network has no weights for counts for nothing.
    pub fn scores<'a>(
        &self,
        features: &[Feature],
        rows: impl Iterator<Item = &'a [f32]>,
    ) -> Vec<f32> {
        let columns: Vec<_> = features
            .iter()
            .map(|feature| self.inputs.get(feature.name))
            .collect();
        let score = |row: &[f32]| {
            let mut sums = [&[0.0], &self.biases[..]].concat();
            for (value, column) in row.iter().zip(&columns) {
                for (sum, weight) in sums.iter_mut().zip(column.iter().copied().flatten()) {
                    *sum += value * weight;
                }
            }
            let units = sums[1..].iter().zip(&self.outputs);
            sums[0]
                + units
                    .map(|(sum, output)| sum.max(0.0) * output)
                    .sum::<f32>()
        };
        rows.map(score).collect()
    }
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

pub fn softmax(scores: &[f32]) -> Vec<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<_> = scores.iter().map(|score| (score - best).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::locate::features::{FILE_FEATURES, FUNCTION_FEATURES};

    #[test]
    fn the_shipped_weights_were_trained_on_todays_features() {
        let weights = Weights::shipped();
        for (network, features) in [
            (&weights.files, FILE_FEATURES),
            (&weights.functions, FUNCTION_FEATURES),
        ] {
            let mut names: Vec<_> = features.iter().map(|feature| feature.name).collect();
            names.sort_unstable();
            assert_eq!(network.inputs.keys().collect::<Vec<_>>(), names);
        }
    }
}
