//! From features to shares. Ranking and training both go through here, so they cannot differ.

use super::features::{FILE_FEATURES, SECTION_FEATURES};
use super::ranker::{Weights, pooled, softmax};

/// Parsing is the slowest step, and functions in the files after these hardly ever make the list.
pub const SHORTLIST: usize = 10;
/// How far a file's score comes from its sections, and not from the first ranker.
const SHARE_OF_SECTIONS: f32 = 0.5;

#[derive(Clone, Copy)]
pub struct FileInput<'a> {
    pub features: &'a [f32],
    /// What is learned is multiplied by this.
    pub trust: f32,
    /// And then this is added.
    pub prior: f32,
}

/// Each file's score by the first ranker, which knows no sections.
pub fn first_scores(weights: &Weights, files: &[FileInput]) -> Vec<f32> {
    let learned = weights
        .files
        .scores(FILE_FEATURES, files.iter().map(|file| file.features));
    learned
        .into_iter()
        .zip(files)
        .map(|(score, file)| score * file.trust + file.prior)
        .collect()
}

/// Each file's share of the whole, and each section's share of its file. `sections` has a list of
/// rows for each of the first files, the shortlist.
pub fn shares(
    weights: &Weights,
    files: &[FileInput],
    sections: &[Vec<&[f32]>],
) -> (Vec<f32>, Vec<Vec<f32>>) {
    let first = first_scores(weights, files);
    let of_files = weights
        .file_of_section
        .scores(FILE_FEATURES, files.iter().map(|file| file.features));
    let mut second = Vec::new();
    let mut within_files = Vec::new();
    for (index, rows) in sections.iter().enumerate() {
        let own = weights
            .sections
            .scores(SECTION_FEATURES, rows.iter().copied());
        let by_sections =
            (of_files[index] + pooled(&own)) * files[index].trust + files[index].prior;
        second.push(SHARE_OF_SECTIONS * by_sections + (1.0 - SHARE_OF_SECTIONS) * first[index]);
        within_files.push(softmax(&own));
    }
    // The shortlist shares out anew what the first ranker gave it as a whole.
    let mut shares = softmax(&first);
    let (shortlisted, rest) = shares.split_at_mut(sections.len());
    let total: f32 = shortlisted.iter().sum();
    shortlisted
        .iter_mut()
        .zip(softmax(&second))
        .for_each(|(share, new)| *share = new * total);
    // No file that was passed over comes before one that was looked into.
    let least = shortlisted.iter().copied().fold(1.0, f32::min);
    rest.iter_mut().for_each(|share| *share = share.min(least));
    (shares, within_files)
}
