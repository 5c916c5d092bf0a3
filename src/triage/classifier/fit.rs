//! Softmax regression on features scaled by their naive Bayes ratios (Wang and Manning, 2012).

use std::array::from_fn;

use foldhash::HashMap;

use super::features::{Features, hash};
use super::model::{BIAS, CLASSES, softmax};

/// Stopping early is the only regularisation.
const EPOCHS: usize = 12;
/// The intercept is updated by every example, so its steps are scaled down. At full size it would
/// reflect only the last few examples.
const BIAS_VALUE: f32 = 0.3;
/// How strongly rare classes are weighted up. At 1 every class would count the same, as it does in
/// macro F1; a little less keeps the rare classes' precision up.
const BALANCE: f32 = 0.8;

type PerClass = [f32; CLASSES];

pub struct FitSettings {
    /// In how many examples a feature must be to get weights.
    pub min_examples: f32,
    /// The first step's size, which falls evenly to nothing.
    pub rate: f32,
}

/// Examples are features and a class. The same examples always give the same model.
pub fn fit(examples: &[(&Features, usize)], settings: &FitSettings) -> Vec<(u32, PerClass)> {
    let counts = count(examples, settings.min_examples);
    let mut scales = scales(&counts);
    let mut hashes: Vec<_> = counts.iter().map(|&(hash, _)| hash).collect();
    let columns: HashMap<u32, usize> = hashes.iter().copied().zip(0..).collect();
    let bias = (hashes.len(), 1.0);
    hashes.push(BIAS);
    scales.push([BIAS_VALUE; CLASSES]);

    let known = |(hash, value): &(u32, f32)| Some((*columns.get(hash)?, *value));
    let rows: Vec<Vec<_>> = examples
        .iter()
        .map(|(features, _)| features.iter().filter_map(known).chain([bias]).collect())
        .collect();
    let balance = balance(examples);
    let mut weights = vec![[0.0; CLASSES]; hashes.len()];
    let order = (0..EPOCHS).flat_map(|epoch| shuffled(rows.len(), epoch));
    for (step, at) in order.enumerate() {
        let row = &rows[at];
        let truth = examples[at].1;
        let left = 1.0 - step as f32 / (EPOCHS * rows.len()) as f32;
        let rate = settings.rate * left * balance[truth];
        let mut errors = softmax(from_fn(|class| {
            let term = |&(column, value): &(usize, f32)| weights[column][class] * value;
            row.iter().map(term).sum()
        }));
        errors[truth] -= 1.0;
        for &(column, value) in row {
            for (class, weight) in weights[column].iter_mut().enumerate() {
                // Squared, because the scale is folded into the weight and not into the feature.
                *weight -= rate * errors[class] * value * scales[column][class].powi(2);
            }
        }
    }
    hashes.into_iter().zip(weights).collect()
}

/// What an example of each class weighs.
fn balance(examples: &[(&Features, usize)]) -> PerClass {
    from_fn(|class| {
        let size = examples.iter().filter(|example| example.1 == class).count();
        (examples.len() as f32 / (CLASSES * size.max(1)) as f32).powf(BALANCE)
    })
}

/// For each feature that is common enough, how many examples of each class have it.
fn count(examples: &[(&Features, usize)], min_examples: f32) -> Vec<(u32, PerClass)> {
    let mut counts: HashMap<u32, PerClass> = HashMap::default();
    for &(features, class) in examples {
        for &(hash, _) in features {
            counts.entry(hash).or_default()[class] += 1.0;
        }
    }
    counts.retain(|_, row| row.iter().sum::<f32>() >= min_examples);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(hash, _)| hash);
    counts
}

/// How well each feature tells each class from the others.
fn scales(counts: &[(u32, PerClass)]) -> Vec<PerClass> {
    let sides = |row: &PerClass, class: usize| {
        (row[class] + 1.0, row.iter().sum::<f32>() - row[class] + 1.0)
    };
    let priors: PerClass = from_fn(|class| {
        let all = counts.iter().map(|(_, row)| sides(row, class));
        let (inside, outside) = all.fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        inside / outside
    });
    let scale = |row, class: usize| {
        let (inside, outside) = sides(row, class);
        (inside / outside / priors[class]).ln().abs().sqrt()
    };
    counts
        .iter()
        .map(|(_, row)| from_fn(|class| scale(row, class)))
        .collect()
}

/// `0..length` in an order that `seed` fixes.
pub fn shuffled(length: usize, seed: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..length).collect();
    order.sort_by_cached_key(|at| hash([format!("{seed} {at} {seed}").as_str()]));
    order
}
