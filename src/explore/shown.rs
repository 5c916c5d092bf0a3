//! The lines that an explorer has seen whole, and so may quote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// For each path, inclusive line ranges that are sorted and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown(BTreeMap<String, Vec<(u32, u32)>>);

impl Shown {
    pub fn add(&mut self, path: &str, first: u32, last: u32) {
        let ranges = self.0.entry(path.to_owned()).or_default();
        let start = ranges.partition_point(|&(_, end)| end + 1 < first);
        let end = ranges.partition_point(|&(start, _)| start <= last + 1);
        let merged = ranges[start..end]
            .iter()
            .fold((first, last), |merged, range| {
                (merged.0.min(range.0), merged.1.max(range.1))
            });
        ranges.splice(start..end, [merged]);
    }

    pub fn extend(&mut self, other: Self) {
        for (path, ranges) in other.0 {
            ranges
                .into_iter()
                .for_each(|(first, last)| self.add(&path, first, last));
        }
    }

    pub fn ranges(&self) -> impl Iterator<Item = (&str, (u32, u32))> {
        self.0
            .iter()
            .flat_map(|(path, ranges)| ranges.iter().map(move |range| (&**path, *range)))
    }

    pub fn contains(&self, path: &str, line: u32) -> bool {
        let ranges = self.0.get(path).map_or(&[][..], Vec::as_slice);
        ranges
            .iter()
            .any(|&(first, last)| (first..=last).contains(&line))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing;

    proptest! {
        #![proptest_config(testing::seeded(200))]

        #[test]
        fn holds_exactly_the_added_lines(added in prop::collection::vec((1..30u32, 0..5u32), 0..8)) {
            let mut shown = Shown::default();
            for &(first, more) in &added {
                shown.add("a", first, first + more);
            }
            for line in 0..40 {
                let expected = added.iter().any(|&(first, more)| (first..=first + more).contains(&line));
                prop_assert_eq!(shown.contains("a", line), expected);
                prop_assert!(!shown.contains("b", line));
            }
        }
    }
}
