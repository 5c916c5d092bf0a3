//! Puts texts that share distinctive words together, in time that is linear in their number.

use foldhash::HashMap;

use crate::index::terms::Term;

/// The least cosine at which a text joins a cluster.
const JOINS: f32 = 0.4;
/// The least cosine at which two clusters merge.
const MERGES: f32 = 0.45;
/// A text is compared with this many clusters for each of its words, which keeps the work linear.
const CLUSTERS_PER_TERM: usize = 8;
const CENTRE_TERMS: usize = 24;

type Vector = Vec<(Term, f32)>;

/// The texts' positions, by cluster.
pub fn cluster(texts: &[Vec<Term>]) -> Vec<Vec<usize>> {
    let mut counts: HashMap<Term, f32> = HashMap::default();
    texts
        .iter()
        .flatten()
        .for_each(|&term| *counts.entry(term).or_default() += 1.0);
    // Unlike in a search, a word that occurs once weighs little, because it joins no two texts.
    let weight =
        |term| counts[&term].ln_1p().min(3.0) * (texts.len() as f32 / counts[&term]).ln_1p().sqrt();
    let vectors: Vec<_> = texts
        .iter()
        .map(|terms| unit(terms.iter().map(|&term| (term, weight(term))).collect()))
        .collect();
    // The most typical texts go first, so that they start the clusters.
    let typicality: Vec<f32> = vectors
        .iter()
        .map(|vector| {
            vector
                .iter()
                .map(|(term, share)| counts[term] * share * share)
                .sum()
        })
        .collect();
    let mut order: Vec<_> = (0..texts.len()).collect();
    order.sort_by(|&a, &b| typicality[b].total_cmp(&typicality[a]));
    let mut first = gather(
        order
            .into_iter()
            .map(|text| (vectors[text].clone(), vec![text])),
        JOINS,
    );
    first.sort_by_key(|cluster| std::cmp::Reverse(cluster.members.len()));
    let merged = gather(
        first
            .into_iter()
            .map(|cluster| (cluster.centre(), cluster.members)),
        MERGES,
    );
    merged.into_iter().map(|cluster| cluster.members).collect()
}

#[derive(Default)]
struct Cluster {
    sum: HashMap<Term, f32>,
    squared_length: f32,
    members: Vec<usize>,
}

impl Cluster {
    fn cosine(&self, vector: &Vector) -> f32 {
        vector
            .iter()
            .filter_map(|(term, weight)| Some(weight * self.sum.get(term)?))
            .sum::<f32>()
            / self.squared_length.sqrt()
    }

    fn centre(&self) -> Vector {
        let mut terms: Vector = self
            .sum
            .iter()
            .map(|(&term, &weight)| (term, weight))
            .collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        terms.truncate(CENTRE_TERMS);
        unit(terms)
    }
}

fn unit(mut vector: Vector) -> Vector {
    let length = vector
        .iter()
        .map(|(_, weight)| weight * weight)
        .sum::<f32>()
        .sqrt();
    vector.iter_mut().for_each(|(_, weight)| *weight /= length);
    vector
}

/// Each part joins the nearest cluster so far, or starts a new one. Parts with no words share one.
fn gather(parts: impl Iterator<Item = (Vector, Vec<usize>)>, least: f32) -> Vec<Cluster> {
    let mut clusters = vec![Cluster::default()];
    let mut by_term = HashMap::<Term, Vec<usize>>::default();
    for (vector, members) in parts {
        let mut near: Vec<_> = vector
            .iter()
            .filter_map(|(term, _)| by_term.get(term))
            .flatten()
            .copied()
            .collect();
        near.sort_unstable();
        near.dedup();
        let scored = near
            .into_iter()
            .map(|index| (clusters[index].cosine(&vector), index));
        let index = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((cosine, index)) if cosine >= least => index,
            _ if vector.is_empty() => 0,
            _ => {
                clusters.push(Cluster::default());
                clusters.len() - 1
            }
        };
        let cluster = &mut clusters[index];
        for (term, weight) in vector {
            let sum = cluster.sum.entry(term).or_default();
            let added = weight * members.len() as f32;
            cluster.squared_length += added * (2.0 * *sum + added);
            *sum += added;
            let listed = by_term.entry(term).or_default();
            if *sum * *sum >= 0.04 * cluster.squared_length && !listed.contains(&index) {
                if listed.len() == CLUSTERS_PER_TERM {
                    // The oldest half stays, since those clusters tend to be the large ones.
                    listed.remove(CLUSTERS_PER_TERM / 2);
                }
                listed.push(index);
            }
        }
        cluster.members.extend(members);
    }
    clusters.retain(|cluster| !cluster.members.is_empty());
    clusters
}
