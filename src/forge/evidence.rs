//! Telling when a reporter has added a trace, a log or an image.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::attachments::Attachment;
use super::ci;
use super::issue::IssueText;
use super::repository::Repository;
use crate::report::{self, trace};

/// A checksum of each one that the reporter has given. Nothing is downloaded.
pub fn evidence(repository: &dyn Repository, issue: &IssueText) -> Vec<u32> {
    let own = issue
        .comments
        .iter()
        .filter(|comment| comment.author.login == issue.author);
    let posts = own
        .map(|comment| (&*comment.text, &*comment.files))
        .chain([(issue.body, issue.files)]);
    let mut pieces = Vec::new();
    for (text, files) in posts {
        let text = report::visible(text);
        pieces.extend(pasted(&text));
        pieces.extend(
            ci::runs_in(repository.site(), &text)
                .iter()
                .map(|run| format!("{run:?}")),
        );
        let attached = repository
            .attachments(&text)
            .into_iter()
            .chain(files.iter().cloned());
        pieces.extend(attached.filter_map(|attachment| match attachment {
            Attachment::File { url, .. } | Attachment::Image(url) => Some(url.into()),
            Attachment::Media => None,
        }));
    }
    pieces
        .iter()
        .map(|piece| crc32fast::hash(piece.as_bytes()))
        .collect()
}

fn pasted(text: &str) -> Vec<String> {
    static LOG_LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(ERROR|FATAL|WARN|WARNING)\b|\w(Error|Exception):|^\W*(error|panic)\b.*:")
            .unwrap()
    });
    let blocks = Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))));
    let mut pieces: Vec<_> = blocks
        .map(|(_, range)| text[range].trim().to_owned())
        .collect();
    pieces.extend(
        text.lines()
            .filter(|line| LOG_LINE.is_match(line))
            .map(Into::into),
    );
    pieces.extend(
        trace::find(text)
            .iter()
            .filter_map(|trace| serde_json::to_string(trace).ok()),
    );
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces_and_logs_count_with_or_without_a_fence_and_talk_does_not() {
        for text in [
            "```\nexit 3\n```",
            "12:00 ERROR no total",
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f",
        ] {
            assert!(!pasted(text).is_empty(), "{text}");
        }
        assert_eq!(
            pasted("Any news? I still get the error with `cart_total`."),
            [""; 0]
        );
    }
}
