//! Which of a thread's comments a model gets, where there is no room for all.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;

use crate::report::{Report, trace};
use crate::util::text::counted;
use crate::util::tokens;

/// One long comment may take this share of the room, so that it does not crowd out the rest.
const LARGEST_SHARE: usize = 3;

pub struct Chosen {
    /// In the order of the thread.
    pub text: String,
    pub left_out: usize,
}

/// Maintainers' words come first, then comments with a trace, then the newest.
pub fn choose(report: &Report, budget: usize) -> Chosen {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\A|\n\n)\[(.+) commented\]\n").unwrap());
    let discussion = &report.discussion;
    let headings: Vec<_> = HEADING.captures_iter(discussion).collect();
    if tokens::estimate(discussion) <= budget || headings.len() < 2 {
        return Chosen {
            text: tokens::shorten(discussion, budget),
            left_out: 0,
        };
    }
    let starts = headings.iter().map(|heading| heading.get_match().start());
    let ends = starts.clone().skip(1).chain([discussion.len()]);
    let comments: Vec<_> = (starts.zip(ends))
        .map(|(start, end)| discussion[start..end].trim_start())
        .collect();
    let maintainers = &report.follow_up.from_maintainers;
    let mut by_worth: Vec<_> = (0..comments.len()).collect();
    by_worth.sort_by_cached_key(|&index| {
        let author = &headings[index][1];
        let is_maintainers = maintainers.iter().any(|words| words.author == author);
        let has_trace = !trace::find(comments[index]).is_empty();
        Reverse((is_maintainers, has_trace, index))
    });

    let mut kept = vec![None; comments.len()];
    let mut room = budget;
    for index in by_worth {
        let comment = tokens::shorten(comments[index], budget / LARGEST_SHARE);
        if let Some(left) = room.checked_sub(tokens::estimate(&comment) + 1) {
            room = left;
            kept[index] = Some(comment);
        }
    }
    let mut kept: Vec<_> = kept.into_iter().flatten().collect();
    let left_out = comments.len() - kept.len();
    if left_out > 0 {
        kept.push(format!("[{} left out]", counted(left_out, "comment")));
    }
    Chosen {
        text: kept.join("\n\n"),
        left_out,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Comment;
    use crate::report::follow_up::Statement;

    #[test]
    fn a_maintainer_a_trace_and_the_newest_outlast_the_rest() {
        let trace =
            "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\nKeyError: 1";
        let comments = (0..30).map(|number| Comment {
            author: if number == 9 { "owner" } else { "user" }.into(),
            text: format!(
                "No. {number}.\n{}\n{}",
                if number == 14 { trace } else { "" },
                "Me too. ".repeat(30)
            ),
        });
        let mut report = Report::new("Title", "", comments.collect(), None).unwrap();
        report.follow_up.from_maintainers = vec![Statement::new("owner", "No. 9.")];

        let Chosen { text, left_out } = choose(&report, 420);
        let kept = (0..30).filter(|number| text.contains(&format!("No. {number}.")));
        assert_eq!(kept.collect::<Vec<_>>(), [9, 14, 28, 29]);
        assert!(left_out == 26 && text.ends_with("[26 comments left out]"));
        assert_eq!(choose(&report, 10_000).text, report.discussion);
    }
}
