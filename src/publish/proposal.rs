//! The change that a posted result shows, read back from the comment. So what is pushed or applied
//! is what people have read, and it takes no database and no model.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;
use sha2::{Digest, Sha256};

use crate::render::{self, Phrases};

#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// Each is a diff, and either may be empty.
    pub change: String,
    pub test: String,
    /// Whether some of the change is in words only, or cannot be shown as it is.
    pub is_partial: bool,
    /// Whether a diff is for a repository beside the one that was read first.
    pub is_elsewhere: bool,
    /// The one that was read.
    pub commit: Option<String>,
    /// The cause, the proof, the warnings and the like, as Markdown.
    pub account: String,
}

impl Proposal {
    pub fn in_result(result: &str) -> Self {
        let mut proposal = Self::default();
        let (mut is_test, mut depth) = (false, 0);
        let mut account = Vec::new();
        let mut previous = "";
        for (event, range) in Parser::new(result).into_offset_iter() {
            let source = &result[range];
            let says = |english| Phrases::is_said_in(source, english);
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                    if &*language == "diff" =>
                {
                    proposal.is_elsewhere |= is_repository_heading(previous);
                    *match is_test {
                        true => &mut proposal.test,
                        false => &mut proposal.change,
                    } += inside_fence(source);
                }
                Event::Start(Tag::HtmlBlock) if source.starts_with("<details>") => {
                    depth += 1;
                    is_test = says(render::TEST) || says(render::UNRUN_TEST);
                }
                Event::Start(Tag::HtmlBlock) if source.starts_with("</details>") => {
                    (depth, is_test) = (depth - 1, false);
                }
                Event::Start(Tag::Paragraph) if source.starts_with("<sub>") => {
                    proposal.commit = commit_in(source);
                }
                Event::Start(Tag::Paragraph) => {
                    proposal.is_partial |= render::INCOMPLETE.into_iter().any(says);
                    // A heading says nothing without its list.
                    let is_statement = source.starts_with("**") && !source.trim().ends_with("**");
                    account.extend((is_statement && depth == 0).then(|| source.trim()));
                    previous = source;
                }
                _ => {}
            }
        }
        proposal.account = account.join("\n\n");
        proposal
    }

    pub fn diffs(&self) -> String {
        format!("{}{}", self.test, self.change)
    }

    /// The same for two that a forge would show alike.
    pub fn digest(&self) -> String {
        let diffs = format!("{}\0{}", self.test, self.change).replace('\r', "");
        hex::encode(&Sha256::digest(diffs)[..8])
    }

    /// The test and then the change, each with its message. A message holds no foreign words, since
    /// forges and CI act on them.
    pub fn commits(&self, issue: u64) -> Vec<(String, &str)> {
        let commits = [
            ("Add a test for", &self.test),
            ("Change the code for", &self.change),
        ];
        let commits = commits.into_iter().filter(|(_, diff)| !diff.is_empty());
        let with_message = |(what, diff)| {
            let message =
                format!("{what} issue {issue}\n\nA model wrote this, and bugsleuth proposed it.\n");
            (message, String::as_str(diff))
        };
        commits.map(with_message).collect()
    }
}

/// The one branch that is ever written for an issue.
pub fn branch_for(issue: u64) -> String {
    format!("bugsleuth/issue-{issue}")
}

/// From the source, since the parser drops carriage returns. A blank line may follow the diff.
fn inside_fence(block: &str) -> &str {
    let after_start = block.split_once('\n').map_or("", |(_, rest)| rest);
    let content = after_start.trim_end().trim_end_matches('`');
    let without_blank = content
        .strip_suffix('\n')
        .filter(|rest| rest.ends_with('\n'));
    without_blank.unwrap_or(content)
}

/// Such as "In `acme/core`:". Every other paragraph above a diff starts in bold, or is a sentence.
fn is_repository_heading(paragraph: &str) -> bool {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[^`*]{0,12}`[\w.-]+/[\w.-]+`[^`]{0,6}[:：]\s*$").unwrap());
    HEADING.is_match(paragraph)
}

fn commit_in(footer: &str) -> Option<String> {
    static COMMIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"/commit/([0-9a-f]{40})\)").unwrap());
    Some(COMMIT.captures(footer)?[1].into())
}
