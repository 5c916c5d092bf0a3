//! A second model for reviews, on word vectors. It lets a word that training never saw count like
//! its neighbours. It is linear, so it is folded into one weight for each word, and no vector ships.

use std::array::from_fn;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

use super::features::{self, Features};
use super::fit::{balance, shuffled};
use super::model::{BIAS, CLASSES, softmax};
use crate::util::text;

const EPOCHS: usize = 8;
const RATE: f32 = 0.1;

/// By the hash of the word's feature, less the mean of all.
pub struct WordVectors {
    by_hash: HashMap<u32, Vec<f32>>,
    width: usize,
}

impl WordVectors {
    /// Each line has a word and its numbers, as GloVe writes them.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let mut rows: Vec<(u32, Vec<f32>)> = Vec::new();
        for (number, line) in (1..).zip(text::decode(&bytes).lines()) {
            let mut parts = line.split_whitespace();
            let Some(word) = parts.next() else { continue };
            let vector: Vec<f32> = parts
                .map(str::parse)
                .collect::<Result<_, _>>()
                .unwrap_or_default();
            let fits = !vector.is_empty()
                && rows
                    .first()
                    .is_none_or(|(_, first)| first.len() == vector.len());
            ensure!(
                fits,
                "{name}, line {number}: expected a word, and as many numbers as on the first line"
            );
            rows.push((features::meaning_hash(word), vector));
        }
        let width = rows
            .first()
            .with_context(|| format!("{name} is empty"))?
            .1
            .len();
        for column in 0..width {
            let mean =
                rows.iter().map(|(_, vector)| vector[column]).sum::<f32>() / rows.len() as f32;
            rows.iter_mut()
                .for_each(|(_, vector)| vector[column] -= mean);
        }
        Ok(Self {
            by_hash: rows.into_iter().collect(),
            width,
        })
    }

    /// Examples are what [`features::meanings`] gives, and a class.
    pub fn fit(&self, examples: &[(&Features, usize)]) -> Vec<(u32, [f32; CLASSES])> {
        let rows: Vec<_> = examples.iter().map(|(words, _)| self.sum(words)).collect();
        let balance = balance(examples);
        let mut weights: [Vec<f32>; CLASSES] = from_fn(|_| vec![0.0; self.width]);
        let mut bias = [0.0; CLASSES];
        for (step, at) in (0..EPOCHS)
            .flat_map(|epoch| shuffled(rows.len(), epoch))
            .enumerate()
        {
            let truth = examples[at].1;
            let rate = RATE * balance[truth] * (1.0 - step as f32 / (EPOCHS * rows.len()) as f32);
            let mut errors = softmax(from_fn(|class| {
                bias[class] + dot(&weights[class], &rows[at])
            }));
            errors[truth] -= 1.0;
            for (class, error) in errors.into_iter().enumerate() {
                bias[class] -= 0.1 * rate * error;
                weights[class]
                    .iter_mut()
                    .zip(&rows[at])
                    .for_each(|(weight, value)| *weight -= rate * error * value);
            }
        }
        let folded = self
            .by_hash
            .iter()
            .map(|(&hash, vector)| (hash, from_fn(|class| dot(&weights[class], vector))));
        folded.chain([(BIAS, bias)]).collect()
    }

    fn sum(&self, words: &Features) -> Vec<f32> {
        let mut sum = vec![0.0; self.width];
        for (hash, value) in words {
            let vector = self.by_hash.get(hash).into_iter().flatten();
            sum.iter_mut()
                .zip(vector)
                .for_each(|(total, part)| *total += part * value);
        }
        sum
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
