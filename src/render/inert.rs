//! Foreign text inside our Markdown. Whatever it says, it becomes no mention, issue reference,
//! link, image, HTML or command, and gives away no credential.

use std::sync::LazyLock;

use regex::Regex;

use crate::diagnosis::Patch;
use crate::util::{secrets, text};

const MAX_TITLE_CHARS: usize = 150;
const TO_FULL_WIDTH: u32 = 0xfee0;

/// [`text`] for a table, where a bar would end the cell.
pub fn cell(foreign: &str) -> String {
    text(&foreign.replace('|', "¦"))
}

/// For where nothing can be escaped, as in a title or a chat. What would mention, link or refer
/// gives way to a sign that looks like it.
pub fn title(foreign: &str) -> String {
    let line = secrets::withhold(text::one_line(foreign)).replace("://", "：//");
    let wide = |sign: char| match "@#![]<>&".contains(sign) {
        true => char::from_u32(u32::from(sign) + TO_FULL_WIDTH).unwrap_or(' '),
        false => sign,
    };
    text::clip(&line, MAX_TITLE_CHARS)
        .chars()
        .map(wide)
        .collect()
}

/// One line of prose. Its code spans are kept, and words that GitHub would act on become such spans,
/// since GitHub finds mentions and references after it has undone any escaping.
pub fn text(foreign: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"`([^`]+)`|[^`\s]+|`| ").unwrap());
    let mut output = String::new();
    for piece in PIECE.captures_iter(&secrets::withhold(text::one_line(foreign))) {
        let word = &piece[0];
        match piece.get(1) {
            Some(span) => push_code(&mut output, span.as_str()),
            None if is_active(word) => {
                let core = word
                    .trim_start_matches(['(', '"'])
                    .trim_end_matches(['.', ',', ';', ')', '"']);
                let (lead, trail) = word.split_once(core).unwrap_or_default();
                output += lead;
                push_code(&mut output, core);
                output += trail;
            }
            None => push_escaped(&mut output, word),
        }
    }
    output
}

fn is_active(word: &str) -> bool {
    static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
        // Mentions and addresses, references (Gitea has `!1` and `[[page]]` too), links,
        // commits, emoji, HTML, maths and bot commands.
        Regex::new(
            r"@|#\w|![0-9]|\[\[|[A-Za-z]-[0-9]|//|(?i:www\.)|[0-9a-fA-F]{7}|:[\w+-]+:|<.|\$|^/\w",
        )
        .unwrap()
    });
    ACTIVE.is_match(word)
}

fn push_code(output: &mut String, content: &str) {
    // Two spans side by side would fuse their backticks.
    if output.ends_with('`') {
        output.push(' ');
    }
    *output += &code(content);
}

fn push_escaped(output: &mut String, word: &str) {
    // At the start of a line, these would open a list, a heading or a rule.
    let opens_block = |output: &str| output.bytes().all(|byte| byte.is_ascii_digit());
    for character in word.chars() {
        match character {
            '<' => *output += "&lt;",
            '>' => *output += "&gt;",
            '&' => *output += "&amp;",
            '`' => *output += "&#96;",
            _ => {
                if "\\*_[]~|#".contains(character)
                    || ("-+=.)".contains(character) && opens_block(output))
                {
                    output.push('\\');
                }
                output.push(character);
            }
        }
    }
}

/// A code span on one line.
pub fn code(foreign: &str) -> String {
    let content = secrets::withhold(text::one_line(foreign));
    let ticks = "`".repeat(longest_backtick_run(&content) + 1);
    let padding = if ticks.len() > 1 || content.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{padding}{content}{padding}{ticks}")
}

/// A fenced block that its content cannot close, for code and logs, whose secrets were withheld
/// when they were read.
pub fn block(language: &'static str, foreign: &str) -> String {
    fenced(language, text::printable(foreign).trim_end_matches('\n'))
}

/// A patch must keep its line ends. A blank line follows it, since a forge's copy button drops the
/// last line end, without which git calls the patch corrupt.
pub fn patch(patch: &Patch) -> String {
    fenced("diff", &patch.text)
}

fn fenced(language: &str, content: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(content).max(2) + 1);
    format!("{fence}{language}\n{content}\n{fence}")
}

/// Both are our own Markdown.
pub fn folded(summary: &str, content: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{content}\n\n</details>")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;
    use crate::util::testing;

    const HOSTILE: &str = r"(@a|#1|!1|\[\[a\]\]|GH-1|a/b#2|`|```|<b>|<!--|!\[a\]\(b\)|\[\^1\]|https://a.b|www\.a\.b|&#64;|\\|\*|_|~~~|- |1\. |> |\||=|\$|:x:|/close|\n|\r|\t|    | |\(|\)|\.|é|a){0,12}";

    #[test]
    fn ordinary_prose_reads_as_written() {
        assert_eq!(
            text("`a_b` is\nwrong (see @me, #12)."),
            "`a_b` is wrong (see `@me`, `#12`)."
        );
        assert_eq!(text("1. x < y * 2"), r"1\. x &lt; y \* 2");
    }

    proptest! {
        #![proptest_config(testing::seeded(3000))]

        #[test]
        fn prose_is_one_paragraph_with_nothing_active_outside_code(foreign in HOSTILE) {
            let markdown = text(&foreign);
            let mut prose = String::new();
            for event in Parser::new_ext(&markdown, Options::all()) {
                match event {
                    Event::Text(text) => prose += &text,
                    Event::Code(_) => prose.push(' '),
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{markdown:?} makes {other:?}"),
                }
            }
            for active in ["@", "#1", "#2", "!1", "[[", "GH-1", "://", "www.", ":x:", "$"] {
                prop_assert!(!prose.contains(active), "{markdown:?}");
            }
            prop_assert!(!markdown.starts_with("/close"));
        }

        #[test]
        fn a_block_holds_all_of_its_content(foreign in HOSTILE) {
            let markdown = block("text", &foreign) + "\n\nend";
            let events: Vec<_> = Parser::new(&markdown).filter(|event| !matches!(event, Event::Text(_))).collect();
            prop_assert_eq!(events.len(), 4, "{:?}", markdown);
            prop_assert_eq!(&events[2], &Event::Start(Tag::Paragraph));
        }
    }
}
