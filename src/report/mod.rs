//! A bug report and the clues in it.

mod areas;
mod boilerplate;
mod boxes;
pub mod clues;
pub mod follow_up;
pub mod inflection;
mod listing;
mod log;
pub mod names;
mod passage;
pub mod quoted_code;
pub mod trace;
pub mod version;
pub mod vocabulary;

use self::follow_up::FollowUp;
pub use self::log::Sieve;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde::{Deserialize, Serialize};

use self::trace::Trace;
use crate::util::image::Image;
use crate::util::{secrets, text, tokens};

/// The body and, together, the comments each keep about 300 KB; GitHub's own limit is 65,536
/// characters for each.
const MAX_PART_TOKENS: usize = 100_000;
const MAX_LINE_CHARS: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub title: String,
    pub body: String,
    /// The comments as one text, each under its author's name.
    pub discussion: String,
    /// What the maintainer who asked for this run wants looked at.
    pub hint: Option<String>,
    /// The issue's, but for those that only mark it as a bug.
    pub labels: Vec<String>,
    /// The attached files that were read, each under its name.
    pub logs: String,
    /// The attached files that were not read, each with the reason.
    pub unread: Vec<String>,
    /// What the maintainers want known about the project.
    pub notes: Option<String>,
    /// The language to answer in.
    pub language: Option<String>,
    /// Traces that the report's maker had already parsed. If there are any, `body` is only their
    /// printed form, for people and models, and no clues are taken from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
    /// For the explorer alone. They are not stored.
    #[serde(skip)]
    pub images: Vec<Image>,
    /// A checksum of each trace, log and image from the reporter, by which a new one is known.
    pub evidence: Vec<u32>,
    /// Whether the repository wants changes in words only.
    pub omits_code: bool,
    /// What the regression test is going to be run with. It is for the explorer alone.
    #[serde(skip)]
    pub test_command: Option<String>,
    pub follow_up: FollowUp,
}

pub struct Comment {
    pub author: String,
    pub text: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the report is empty; write a title on its first line and describe the bug below it")]
pub struct EmptyReport;

impl Report {
    pub fn new(
        title: &str,
        body: &str,
        comments: Vec<Comment>,
        hint: Option<&str>,
    ) -> Result<Self, EmptyReport> {
        let discussion: Vec<_> = comments
            .iter()
            .map(|comment| (text::one_line(&comment.author), visible(&comment.text)))
            .filter(|(_, text)| !text.is_empty())
            .map(|(author, text)| format!("[{author} commented]\n{text}"))
            .collect();
        let short = |line: &str| {
            text::clip(&secrets::withhold(text::one_line(line)), MAX_LINE_CHARS).into_owned()
        };
        let report = Self {
            title: short(title),
            body: tokens::shorten(&visible(body), MAX_PART_TOKENS),
            discussion: tokens::shorten(&discussion.join("\n\n"), MAX_PART_TOKENS),
            hint: hint.map(short).filter(|hint| !hint.is_empty()),
            ..Self::default()
        };
        if report.title.is_empty() && report.body.is_empty() {
            return Err(EmptyReport);
        }
        Ok(report)
    }

    pub fn attach(&mut self, name: &str, file: &str) {
        let log = log::reduce(&secrets::withhold(text::plain(file))).replace("```", "'''");
        self.logs += &format!("[{name} attached]\n```\n{}\n```\n", log.trim_end());
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (
            &self.title,
            &self.body,
            &self.discussion,
            &self.logs,
            &self.evidence,
        ) == (
            &other.title,
            &other.body,
            &other.discussion,
            &other.logs,
            &other.evidence,
        )
    }

    /// For images that no model is to see.
    pub fn leave_images_unread(&mut self) {
        match std::mem::take(&mut self.images).len() {
            0 => {}
            1 => self.unread.push("an image".into()),
            count => self.unread.push(text::counted(count, "image")),
        }
    }

    /// Reads a report whose first non-empty line is its title.
    pub fn parse(file: &str) -> Result<Self, EmptyReport> {
        let file = visible(file);
        let (first_line, body) = file.split_once('\n').unwrap_or((&file, ""));
        let title = first_line
            .trim_start_matches('#')
            .strip_prefix(' ')
            .unwrap_or(first_line);
        // A first line too long for a title, such as a pasted log, must not lose its end.
        let body = if title.chars().count() > MAX_LINE_CHARS {
            &file
        } else {
            body
        };
        Self::new(title, body, Vec::new(), None)
    }
}

/// What a reader of the rendered Markdown sees: plain line ends, and no hidden comments.
pub fn visible(markdown: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?(-->|\z)").unwrap());
    let markdown = text::plain(markdown);
    let mut kept = String::new();
    let mut position = 0;
    for html in html_ranges(&markdown) {
        kept += &markdown[position..html.start];
        kept += &HIDDEN.replace_all(&markdown[html.clone()], "");
        position = html.end;
    }
    kept += &markdown[position..];
    let kept = secrets::withhold(kept);
    let lines = kept
        .lines()
        .map(str::trim_end)
        .skip_while(|line| line.is_empty());
    lines.collect::<Vec<_>>().join("\n").trim_end().to_owned()
}

/// The parts that Markdown treats as HTML. Only in these does `<!--` start a comment; in a code
/// span or block it is part of the evidence.
fn html_ranges(markdown: &str) -> impl Iterator<Item = Range<usize>> {
    Parser::new(markdown)
        .into_offset_iter()
        .filter_map(|(event, range)| {
            matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)).then_some(range)
        })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing;

    #[test]
    fn line_ends_marks_and_headings_do_not_change_a_report() {
        let clean = Report::parse("Сумма wrong\n\nline one\nline two").unwrap();
        assert_eq!(
            (&*clean.title, &*clean.body),
            ("Сумма wrong", "line one\nline two")
        );
        for saved in [
            "\u{feff}\r\n\r\n# Сумма wrong\r\n\r\nline one \r\nline two\r\n",
            "Сумма\u{a0}wrong\r\rline \u{1b}[31mone\u{1b}[0m\rline two",
        ] {
            assert_eq!(Report::parse(saved).unwrap(), clean);
        }
    }

    #[test]
    fn hidden_comments_go_but_quoted_ones_stay() {
        let body =
            "<!-- a\n\nb -->\nSeen <!-- c -->here: `<!-- d -->`\n```\n<!-- e -->\n```\n<!-- f";
        let report = Report::new("t", body, Vec::new(), None).unwrap();
        assert_eq!(report.body, "Seen here: `<!-- d -->`\n```\n<!-- e -->\n```");
    }

    #[test]
    fn a_report_with_nothing_to_see_is_empty() {
        assert_eq!(Report::parse(" \r\n<!-- template -->\n"), Err(EmptyReport));
    }

    proptest! {
        #![proptest_config(testing::seeded(300))]

        #[test]
        fn crlf_never_matters(file in "(<!--|-->|```|`|<p>|> |- |\n|\n\n|    |é|word){0,24}") {
            prop_assert_eq!(Report::parse(&file), Report::parse(&file.replace('\n', "\r\n")));
        }
    }
}
