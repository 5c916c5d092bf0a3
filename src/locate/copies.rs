//! Finds the candidates that are made of others, such as a library bundled into one file. A fix
//! goes into the parts.

use foldhash::HashMap;

use super::line_matches::LineMatches;

/// A line that more candidates share than this is an idiom or a licence.
const MAX_SHARERS: usize = 4;
const MIN_SHARE_OF_PART: f32 = 0.8;
/// With one part, it is as often the original of which the other is an excerpt.
const MIN_PARTS: usize = 2;

/// For each candidate, whether it holds nearly all the lines of smaller ones.
pub fn find(candidates: &[LineMatches]) -> Vec<bool> {
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::default();
    for (index, candidate) in candidates.iter().enumerate() {
        for &line in &candidate.line_hashes {
            holders.entry(line).or_default().push(index);
        }
    }
    let mut shared: HashMap<(usize, usize), usize> = HashMap::default();
    for files in holders
        .values()
        .filter(|files| (2..=MAX_SHARERS).contains(&files.len()))
    {
        for &whole in files {
            files
                .iter()
                .for_each(|&part| *shared.entry((whole, part)).or_default() += 1);
        }
    }
    let size = |index: usize| candidates[index].line_hashes.len();
    let mut parts = vec![0; candidates.len()];
    for ((whole, part), lines) in shared {
        if lines as f32 >= MIN_SHARE_OF_PART * size(part) as f32
            && size(whole) * 2 >= size(part) * 3
        {
            parts[whole] += 1;
        }
    }
    parts.into_iter().map(|count| count >= MIN_PARTS).collect()
}
