//! Shrinks a section of the map until it fits its tokens.

use crate::util::tokens;

/// The text of the greatest size from 0 to `most` that fits the budget, or nothing.
/// `text_of` must, by and large, grow with its argument.
pub(super) fn largest_fitting(
    most: usize,
    budget: usize,
    text_of: impl Fn(usize) -> String,
) -> String {
    let fitting = |size| Some(text_of(size)).filter(|text| tokens::estimate(text) <= budget);
    if let Some(whole) = fitting(most) {
        return whole;
    }
    let mut best = String::new();
    let mut low = 0;
    let mut high = most;
    while low < high {
        let middle = low + (high - low) / 2;
        match fitting(middle) {
            Some(text) => {
                best = text;
                low = middle + 1;
            }
            None => high = middle,
        }
    }
    best
}
