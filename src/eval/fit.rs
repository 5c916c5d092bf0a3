//! Learns a ranker's weights by gradient descent on a softmax over each list. Seeded, so the same
//! cases give the same weights.

use crate::locate::features::Feature;
use crate::locate::ranker::{Calibration, Network, log_odds, softmax};

const UNITS: usize = 16;
const EPOCHS: usize = 30;
const BATCH: usize = 32;
const LEARNING_RATE: f32 = 0.02;
const WEIGHT_DECAY: f32 = 0.002;

/// Rivals, of which at least one is right.
#[derive(Clone)]
pub struct List {
    pub rows: Vec<Vec<f32>>,
    pub is_gold: Vec<bool>,
    pub weight: f32,
}

/// The weights in one vector. Each feature, and then the constant 1, has a column: its weight in
/// the sum and in each unit. The units' outputs come last.
struct Parameters(Vec<f32>);

const COLUMN: usize = 1 + UNITS;

pub fn network(features: &[Feature], lists: &[&List]) -> Network {
    let mut random = fastrand::Rng::with_seed(7);
    let size = (features.len() + 1) * COLUMN + UNITS;
    let mut parameters = Parameters((0..size).map(|_| (random.f32() - 0.5) * 0.4).collect());
    let mut adam = Adam {
        means: vec![0.0; size],
        squares: vec![0.0; size],
        steps: 0,
    };
    let mut order = lists.to_vec();
    for epoch in 0..EPOCHS {
        random.shuffle(&mut order);
        for batch in order.chunks(BATCH) {
            let mut gradient: Vec<_> = parameters
                .0
                .iter()
                .map(|weight| weight * WEIGHT_DECAY)
                .collect();
            for list in batch {
                parameters.add_gradient(list, list.weight / BATCH as f32, &mut gradient);
            }
            adam.step(
                &mut parameters.0,
                &gradient,
                LEARNING_RATE * (1.0 - epoch as f32 / EPOCHS as f32),
            );
        }
    }
    let rounded: Vec<_> = parameters
        .0
        .iter()
        .map(|weight| (weight * 1e3).round() / 1e3 + 0.0)
        .collect();
    let (columns, rest) = rounded.split_at(features.len() * COLUMN);
    Network {
        inputs: (features.iter().zip(columns.chunks(COLUMN)))
            .map(|(feature, column)| (feature.name.into(), column.into()))
            .collect(),
        biases: rest[1..COLUMN].into(),
        outputs: rest[COLUMN..].into(),
    }
}

impl Parameters {
    fn add_gradient(&self, list: &List, scale: f32, gradient: &mut [f32]) {
        let (columns, outputs) = self.0.as_chunks::<COLUMN>();
        let (column_slopes, output_slopes) = gradient.as_chunks_mut::<COLUMN>();
        let sums: Vec<_> = (list.rows.iter())
            .map(|row| {
                let mut sums = [0.0; COLUMN];
                for (value, column) in row.iter().chain([&1.0]).zip(columns) {
                    (0..COLUMN).for_each(|at| sums[at] += value * column[at]);
                }
                sums
            })
            .collect();
        let score = |sums: &[f32; COLUMN]| {
            sums[0]
                + (0..UNITS)
                    .map(|unit| sums[1 + unit].max(0.0) * outputs[unit])
                    .sum::<f32>()
        };
        let shares = softmax(&sums.iter().map(score).collect::<Vec<_>>());
        for (((row, sums), share), target) in list
            .rows
            .iter()
            .zip(&sums)
            .zip(&shares)
            .zip(targets(&shares, &list.is_gold))
        {
            let error = scale * (share - target);
            let mut slopes = [error; COLUMN];
            for unit in 0..UNITS {
                output_slopes[unit] += error * sums[1 + unit].max(0.0);
                slopes[1 + unit] *= if sums[1 + unit] > 0.0 {
                    outputs[unit]
                } else {
                    0.0
                };
            }
            for (value, column) in row.iter().chain([&1.0]).zip(&mut *column_slopes) {
                (0..COLUMN).for_each(|at| column[at] += value * slopes[at]);
            }
        }
    }
}

/// Where a fix changes several files, finding one is what counts, so those that already score
/// well get more of the credit.
fn targets(shares: &[f32], is_gold: &[bool]) -> Vec<f32> {
    let credit: Vec<_> = (shares.iter().zip(is_gold))
        .map(|(share, &is_gold)| f32::from(is_gold) * (share + 1e-9).sqrt())
        .collect();
    let total: f32 = credit.iter().sum();
    credit.into_iter().map(|credit| credit / total).collect()
}

/// Kingma and Ba's optimiser.
struct Adam {
    means: Vec<f32>,
    squares: Vec<f32>,
    steps: i32,
}

impl Adam {
    fn step(&mut self, weights: &mut [f32], gradient: &[f32], rate: f32) {
        self.steps += 1;
        let rate =
            rate * (1.0 - 0.999_f32.powi(self.steps)).sqrt() / (1.0 - 0.9_f32.powi(self.steps));
        for (at, slope) in gradient.iter().enumerate() {
            self.means[at] += 0.1 * (slope - self.means[at]);
            self.squares[at] += 0.001 * (slope * slope - self.squares[at]);
            weights[at] -= rate * self.means[at] / (self.squares[at].sqrt() + 1e-6);
        }
    }
}

/// Logistic regression on pairs of a softmax share and whether that file was right.
pub fn calibration(outcomes: &[(f32, bool)]) -> Calibration {
    let mut fitted = Calibration {
        slope: 1.0,
        intercept: 0.0,
    };
    for _ in 0..2_000 {
        let before = fitted;
        for &(share, is_right) in outcomes {
            let error = (before.chance(share) - f32::from(is_right)) / outcomes.len() as f32;
            fitted.slope -= 0.5 * error * log_odds(share);
            fitted.intercept -= 0.5 * error;
        }
        // A higher share must stay a higher chance, however few the cases.
        fitted.slope = fitted.slope.clamp(0.3, 3.0);
    }
    fitted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::locate::features::FUNCTION_FEATURES;

    #[test]
    fn it_learns_what_no_weighted_sum_can() {
        // Right is the row in which exactly one of two features is set.
        let row = |a: f32, b: f32| [&[a, b][..], &vec![0.0; FUNCTION_FEATURES.len() - 2]].concat();
        let list = |gold| List {
            rows: vec![row(0.0, 0.0), row(1.0, 1.0), gold],
            is_gold: vec![false, false, true],
            weight: 1.0,
        };
        let lists = [list(row(1.0, 0.0)), list(row(0.0, 1.0))];
        let network = network(
            FUNCTION_FEATURES,
            &lists.iter().cycle().take(300).collect::<Vec<_>>(),
        );
        for list in &lists {
            let shares =
                softmax(&network.scores(FUNCTION_FEATURES, list.rows.iter().map(Vec::as_slice)));
            assert!(shares[2] > 0.6, "{shares:?}");
        }
    }

    #[test]
    fn calibration_corrects_overconfidence() {
        let outcomes: Vec<_> = (0..100)
            .flat_map(|index| [(0.9, index < 70), (0.1, index < 20)])
            .collect();
        let fitted = calibration(&outcomes);
        assert_eq!(
            [0.9, 0.1].map(|share| (fitted.chance(share) * 100.0).round()),
            [70.0, 20.0]
        );
    }
}
