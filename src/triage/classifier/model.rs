//! A linear model over hashed features, and its form on disk.

use foldhash::HashMap;

use super::features::Features;

/// Bug, feature, and the rest: questions among issues, anything else among reviews.
pub const CLASSES: usize = 3;
/// Weights are kept as whole multiples of this.
const STEP: f32 = 1.0 / 512.0;
/// The size in bytes of one record on disk: a hash and its weights, little-endian.
const RECORD: usize = 4 + 2 * CLASSES;
/// The hash under which the intercept is kept.
pub const BIAS: u32 = 0;

pub struct LinearModel(HashMap<u32, [i16; CLASSES]>);

impl LinearModel {
    /// Adds up the weights of one hash. Rounds at once, so that cross-validation measures the weights as they ship.
    pub fn new(weights: impl Iterator<Item = (u32, [f32; CLASSES])>) -> Self {
        let round = |weight: f32| (weight / STEP).round() as i16;
        let mut sums = HashMap::<u32, [f32; CLASSES]>::default();
        for (hash, row) in weights {
            sums.entry(hash)
                .or_default()
                .iter_mut()
                .zip(row)
                .for_each(|(sum, weight)| *sum += weight);
        }
        Self(
            sums.into_iter()
                .map(|(hash, row)| (hash, row.map(round)))
                .collect(),
        )
    }

    pub fn probabilities(&self, features: &Features) -> [f32; CLASSES] {
        let mut scores = [0.0; CLASSES];
        for (hash, value) in features.iter().chain(&[(BIAS, 1.0)]) {
            for (score, &weight) in scores
                .iter_mut()
                .zip(self.0.get(hash).into_iter().flatten())
            {
                *score += f32::from(weight) * STEP * value;
            }
        }
        softmax(scores)
    }

    /// Appends the number of records, then the records in the order of their hashes.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_unstable();
        out.extend((rows.len() as u32).to_le_bytes());
        for (hash, row) in rows {
            out.extend(hash.to_le_bytes());
            out.extend(row.iter().flat_map(|weight| weight.to_le_bytes()));
        }
    }

    /// The model at the start of `bytes`, and what follows it.
    pub fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (count, rest) = bytes.split_first_chunk()?;
        let (records, rest) =
            rest.split_at_checked(u32::from_le_bytes(*count) as usize * RECORD)?;
        let rows = records.as_chunks::<RECORD>().0.iter().map(|record| {
            let [a, b, c, d, row @ ..] = *record;
            let weight = |class: usize| i16::from_le_bytes([row[2 * class], row[2 * class + 1]]);
            (
                u32::from_le_bytes([a, b, c, d]),
                std::array::from_fn(weight),
            )
        });
        Some((Self(rows.collect()), rest))
    }
}

pub fn softmax(scores: [f32; CLASSES]) -> [f32; CLASSES] {
    let top = scores.into_iter().fold(f32::MIN, f32::max);
    let odds = scores.map(|score| (score - top).exp());
    let total: f32 = odds.iter().sum();
    odds.map(|share| share / total)
}
