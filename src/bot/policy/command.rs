//! The slash command: a line of a comment that reads `/diagnose [hint]`.
//!
//! Quoting someone's command, or showing it as code, must not run it. So the line counts only
//! where Markdown makes it plain text outside a quote.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::render::inert;
use crate::store::Trigger;
use crate::util::text;

const NAME: &str = "/diagnose";

const HELP: &str = "**Commands:** `/diagnose [hint]` runs again, `/diagnose --ref BRANCH_OR_TAG [hint]` reads \
    other code, `/diagnose dismiss` removes this comment, and `/diagnose publish` posts a held result. \
    Settings are in `.github/bugsleuth.yml`.";

/// What the rest of a command's line asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlashCommand<'a> {
    Run {
        reference: Option<&'a str>,
        hint: &'a str,
    },
    Help,
    Dismiss,
    Publish,
    /// With the option that is incomplete.
    Unknown(&'a str),
}

impl<'a> SlashCommand<'a> {
    /// A trigger without a command asks for a plain run.
    pub fn from_trigger(trigger: &'a Trigger) -> Self {
        let command = trigger.command.as_ref();
        Self::parse(
            command
                .and_then(|command| command.hint.as_deref())
                .unwrap_or_default(),
        )
    }

    /// The branch or tag and the hint of the run that it leads to, if it gives them.
    pub fn run_options(self) -> (Option<&'a str>, Option<&'a str>) {
        match self {
            Self::Run { reference, hint } => (reference, Some(hint)),
            _ => (None, None),
        }
    }

    /// What to say to `help`, or to a command that was not understood.
    pub fn help(self) -> String {
        match self {
            Self::Unknown(option) => format!(
                "**The command was not understood** at {}. {HELP}",
                inert::code(&text::clip(option, 60))
            ),
            _ => HELP.into(),
        }
    }

    /// A word is a command only when it stands alone: "help me with the cart" is a hint, and so is
    /// any other text that starts with a dash, such as "--verbose prints nothing".
    fn parse(line: &'a str) -> Self {
        let split = |text: &'a str| {
            text.split_once(char::is_whitespace)
                .map_or((text, ""), |(word, rest)| (word, rest.trim()))
        };
        // Phones turn two dashes into a long one.
        let option = ["--ref", "—ref", "–ref"]
            .iter()
            .find_map(|name| line.strip_prefix(name));
        let option = option.filter(|rest| {
            rest.is_empty() || rest.starts_with(|c: char| c == '=' || c.is_whitespace())
        });
        match (&*line.trim_end_matches(['.', '!']).to_lowercase(), option) {
            ("help" | "--help" | "-h" | "?", _) => Self::Help,
            ("dismiss", _) => Self::Dismiss,
            ("publish", _) => Self::Publish,
            (_, Some(rest)) => match split(rest.trim_start_matches('=').trim()) {
                ("", _) => Self::Unknown(line),
                (name, hint) => Self::Run {
                    reference: Some(name.trim_matches(['`', '"'])),
                    hint,
                },
            },
            _ => Self::Run {
                reference: None,
                hint: line,
            },
        }
    }
}

/// The first command's hint, which is empty when there is none.
pub fn find(comment: &str) -> Option<&str> {
    let comment = comment.trim_start_matches('\u{feff}');
    let mut enclosing_blocks = 0;
    Parser::new(comment)
        .into_offset_iter()
        .find_map(|(event, range)| {
            match event {
                Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => enclosing_blocks += 1,
                Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => enclosing_blocks -= 1,
                Event::Text(_) if enclosing_blocks == 0 => return hint_at(comment, range.start),
                _ => {}
            }
            None
        })
}

fn hint_at(comment: &str, offset: usize) -> Option<&str> {
    let (before, rest) = comment.split_at_checked(offset)?;
    let (name, rest) = rest.split_at_checked(NAME.len())?;
    let is_command = name.eq_ignore_ascii_case(NAME)
        && rest.chars().next().is_none_or(char::is_whitespace)
        && matches!(
            before.trim_end_matches(' ').chars().last(),
            None | Some('\n' | '\r')
        );
    is_command.then(|| rest.split(['\n', '\r']).next().unwrap_or_default().trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_starts_with_the_command_gives_its_hint() {
        for (comment, hint) in [
            ("/diagnose", ""),
            ("\u{feff}/Diagnose \r\n", ""),
            (
                "  /diagnose see `cart.py` and *tax*\r\nThanks",
                "see `cart.py` and *tax*",
            ),
            ("Still broken.\n/diagnose\u{3000}税の計算", "税の計算"),
            ("> /diagnose old\n\n/diagnose new\n/diagnose newer", "new"),
            ("```\n/diagnose old\n```\n/diagnose new", "new"),
            ("- one\n- two\n/diagnose", ""),
        ] {
            assert_eq!(find(comment), Some(hint), "{comment:?}");
        }
    }

    #[test]
    fn a_command_that_is_only_mentioned_does_nothing() {
        for comment in [
            "",
            "try /diagnose",
            "**bold** /diagnose",
            "/diagnosed",
            "/diagnose.py fails",
            "/diagnos\u{e9}",
            "\\/diagnose",
            "> /diagnose",
            "> a quote that runs on\n/diagnose",
            "`/diagnose`",
            "`a span over\n/diagnose two lines`",
            "```\n/diagnose\n```",
            "~~~\r\n/diagnose",
            "    /diagnose",
            "<!--\n\n/diagnose\n-->",
            "<pre>\n\n/diagnose\n</pre>",
        ] {
            assert_eq!(find(comment), None, "{comment:?}");
        }
    }

    #[test]
    fn a_hint_in_any_comment_is_one_line_of_it() {
        crate::util::testing::for_mangled(
            1000,
            "> a\n\n/diagnose see é\n```\n/diagnose\n```",
            |comment| {
                assert!(
                    find(comment)
                        .is_none_or(|hint| comment.contains(hint) && !hint.contains(['\n', '\r']))
                );
            },
        );
    }

    #[test]
    fn words_and_options_are_told_from_hints() {
        let run = |reference, hint| SlashCommand::Run { reference, hint };
        for (line, command) in [
            ("Dismiss.", SlashCommand::Dismiss),
            ("help", SlashCommand::Help),
            ("help with the cart", run(None, "help with the cart")),
            ("--refresh fails", run(None, "--refresh fails")),
            ("--ref v1.0 the cart", run(Some("v1.0"), "the cart")),
            ("—ref=`release/2`", run(Some("release/2"), "")),
            ("--ref", SlashCommand::Unknown("--ref")),
        ] {
            assert_eq!(SlashCommand::parse(line), command);
        }
    }
}
