//! Learns a ranker's weights by gradient descent on a softmax over each list. Nothing is random,
//! so the same cases give the same weights.

use crate::locate::ranker::{Calibration, log_odds, softmax, weighted_sum};

const STEPS: usize = 120;
const LEARNING_RATE: f32 = 0.3;
const MOMENTUM: f32 = 0.9;
/// Many features say nearly the same; this spreads the weight among them.
const WEIGHT_DECAY: f32 = 0.01;

/// Rows that are ranked against each other, of which at least one is right.
#[derive(Default)]
pub struct RankingList {
    pub rows: Vec<Vec<f32>>,
    pub is_gold: Vec<bool>,
}

impl RankingList {
    pub fn push(&mut self, row: Vec<f32>, is_gold: bool) {
        self.rows.push(row);
        self.is_gold.push(is_gold);
    }
}

/// One for each column. Those that `is_used` rules out stay at zero.
pub fn weights(is_used: &[bool], lists: &[&RankingList]) -> Vec<f32> {
    let mut weights = vec![0.0; is_used.len()];
    let mut velocity = weights.clone();
    for _ in 0..STEPS {
        for (speed, weight) in velocity.iter_mut().zip(&weights) {
            *speed = MOMENTUM * *speed + WEIGHT_DECAY * weight;
        }
        for list in lists {
            let scores: Vec<_> = list
                .rows
                .iter()
                .map(|row| weighted_sum(&weights, row))
                .collect();
            let shares = softmax(&scores);
            for ((row, share), target) in list
                .rows
                .iter()
                .zip(&shares)
                .zip(targets(&shares, &list.is_gold))
            {
                let error = (share - target) / lists.len() as f32;
                // Most rows are plainly wrong, and teach nothing more.
                if (share - target).abs() < 1e-5 {
                    continue;
                }
                velocity
                    .iter_mut()
                    .zip(row)
                    .for_each(|(speed, value)| *speed += error * value);
            }
        }
        for ((weight, speed), &is_used) in weights.iter_mut().zip(&velocity).zip(is_used) {
            *weight -= f32::from(is_used) * LEARNING_RATE * speed;
        }
    }
    weights
        .iter()
        .map(|weight| (weight * 1e3).round() / 1e3)
        .collect()
}

/// Where a fix changes several files, finding one is what counts, so those that already score
/// well get more of the credit.
fn targets(shares: &[f32], is_gold: &[bool]) -> Vec<f32> {
    let credit: Vec<_> = shares
        .iter()
        .zip(is_gold)
        .map(|(share, &is_gold)| f32::from(is_gold) * (share + 1e-9).sqrt())
        .collect();
    let total: f32 = credit.iter().sum();
    credit.into_iter().map(|credit| credit / total).collect()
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

    #[test]
    fn it_learns_which_feature_tells_and_which_misleads() {
        let list = |noise: f32| RankingList {
            rows: vec![vec![1.0, 0.0, noise], vec![0.0, 1.0, 1.0 - noise]],
            is_gold: vec![true, false],
        };
        let weights = weights(&[true; 3], &[&list(0.0), &list(1.0)]);
        let [tells, misleads, noise] = [0, 1, 2].map(|at| weights[at]);
        assert!(
            tells > 1.0 && misleads < -1.0 && noise.abs() < 0.01,
            "{weights:?}"
        );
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
