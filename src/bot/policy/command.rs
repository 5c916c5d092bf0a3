//! The commands: a line of a comment that starts with `/diagnose` or `/bugsleuth`.
//!
//! Quoting someone's command, or showing it as code, must not run it. So the line counts only
//! where Markdown makes it plain text outside a quote.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::trigger::{CommandForm, Trigger};

const NAMES: [(&str, CommandForm); 2] = [
    ("/diagnose", CommandForm::Diagnose),
    ("/bugsleuth", CommandForm::Bugsleuth),
];
const VERBS: [&str; 9] = [
    "ask", "diagnose", "dismiss", "fix", "forget", "help", "publish", "remember", "wrong",
];
/// Phones turn two dashes into a long one.
const REF_OPTION: [&str; 3] = ["--ref", "—ref", "–ref"];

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
    Fix,
    Ask(&'a str),
    /// With the reason, which may be empty.
    Wrong(&'a str),
    Remember(&'a str),
    /// With a note's number, some of its words, or nothing.
    Forget(&'a str),
    /// With what is unknown or incomplete.
    Unknown(&'a str),
}

impl<'a> SlashCommand<'a> {
    /// A trigger without a command asks for a plain run.
    pub fn from_trigger(trigger: &'a Trigger) -> Self {
        match &trigger.command {
            Some(command) => Self::new(command.form, &command.text),
            None => Self::parse(""),
        }
    }

    /// Any text after `/diagnose` is a hint. A mention that is left as one is a question.
    pub fn new(form: CommandForm, text: &'a str) -> Self {
        match form {
            CommandForm::Diagnose => Self::parse(text),
            CommandForm::Mention => Self::Ask(text),
            CommandForm::Bugsleuth => Self::after_name(text),
        }
    }

    /// After `/bugsleuth` the text must start with a verb, so that a mistyped one costs no run.
    pub fn after_name(text: &'a str) -> Self {
        let line = first_line(text);
        let verb = first_word(line);
        let rest = text[verb.len()..]
            .trim_start_matches([':', ',', '.', '!'])
            .trim();
        match &*verb.to_lowercase() {
            "ask" if !rest.is_empty() => Self::Ask(rest),
            // With more words it would seem to heed them, and it asks no model.
            "fix" if line[verb.len()..].trim_matches([' ', '.', '!']).is_empty() => Self::Fix,
            "wrong" => Self::Wrong(rest),
            "remember" if !rest.is_empty() => Self::Remember(rest),
            "forget" => Self::Forget(first_line(rest)),
            "diagnose" => Self::parse(first_line(
                text[verb.len()..].trim_start_matches([':', ' ']),
            )),
            _ => match Self::parse(line) {
                Self::Run {
                    reference: None,
                    hint,
                } if !hint.is_empty() => Self::Unknown(line),
                command => command,
            },
        }
    }

    pub fn needs_a_run(self) -> bool {
        matches!(self, Self::Run { .. } | Self::Ask(_) | Self::Wrong(_))
    }

    /// A word is a command only when it stands alone: "help me with the cart" is a hint, and so is
    /// any other text that starts with a dash, such as "--verbose prints nothing".
    fn parse(line: &'a str) -> Self {
        let split = |text: &'a str| {
            text.split_once(char::is_whitespace)
                .map_or((text, ""), |(word, rest)| (word, rest.trim()))
        };
        let option = REF_OPTION.iter().find_map(|name| line.strip_prefix(name));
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

/// The first command. After `/diagnose` comes the rest of its line, and after `/bugsleuth` the
/// rest of the comment, since a question may run on.
pub fn find(comment: &str) -> Option<(CommandForm, &str)> {
    let comment = comment.trim_start_matches('\u{feff}');
    own_words(comment).find_map(|(range, _)| command_at(comment, range.start))
}

/// The word of a command, if the text starts with one.
pub fn verb(text: &str) -> Option<&str> {
    let word = first_word(text).trim_end_matches('?');
    let name = word.split('=').next()?.to_lowercase();
    (VERBS.contains(&&*name) || REF_OPTION.contains(&&*name)).then_some(word)
}

/// The text and the code spans outside quotes and code blocks, each with whether it is code.
pub fn own_words(comment: &str) -> impl Iterator<Item = (std::ops::Range<usize>, bool)> {
    let mut enclosing_blocks = 0;
    Parser::new(comment)
        .into_offset_iter()
        .filter_map(move |(event, range)| {
            match event {
                Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => enclosing_blocks += 1,
                Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => enclosing_blocks -= 1,
                Event::Text(_) if enclosing_blocks == 0 => return Some((range, false)),
                Event::Code(_) if enclosing_blocks == 0 => return Some((range, true)),
                _ => {}
            }
            None
        })
}

fn command_at(comment: &str, offset: usize) -> Option<(CommandForm, &str)> {
    let (before, text) = comment.split_at_checked(offset)?;
    let starts_a_line = || {
        matches!(
            before.trim_end_matches(' ').chars().last(),
            None | Some('\n' | '\r')
        )
    };
    NAMES.iter().find_map(|&(name, form)| {
        let (word, rest) = text.split_at_checked(name.len())?;
        let is_command = word.eq_ignore_ascii_case(name)
            && rest.chars().next().is_none_or(char::is_whitespace)
            && starts_a_line();
        let is_one_line = form == CommandForm::Diagnose || first_line(rest).is_empty();
        is_command.then(|| {
            (
                form,
                if is_one_line {
                    first_line(rest)
                } else {
                    rest.trim()
                },
            )
        })
    })
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || ":,.!".contains(c))
        .next()
        .unwrap_or_default()
}

fn first_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default().trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(comment: &str) -> Option<&str> {
        super::find(comment).map(|(_, text)| text)
    }

    #[test]
    fn new_verbs_go_under_the_new_name_and_stay_hints_under_the_old() {
        let run = |reference, hint| SlashCommand::Run { reference, hint };
        for (comment, expected) in [
            ("/diagnose ask why", run(None, "ask why")),
            ("/diagnose wrong", run(None, "wrong")),
            (
                "/bugsleuth ask Why?\r\nAnd how?",
                SlashCommand::Ask("Why?\r\nAnd how?"),
            ),
            ("/Bugsleuth Ask:\nWhy?", SlashCommand::Ask("Why?")),
            ("/bugsleuth wrong.", SlashCommand::Wrong("")),
            (
                "/bugsleuth wrong, it is the tax",
                SlashCommand::Wrong("it is the tax"),
            ),
            (
                "/bugsleuth remember Prices are cents.",
                SlashCommand::Remember("Prices are cents."),
            ),
            ("/bugsleuth forget 3\nThanks", SlashCommand::Forget("3")),
            ("/bugsleuth dismiss\nThanks", SlashCommand::Dismiss),
            ("/bugsleuth\nThanks", run(None, "")),
            ("/bugsleuth --ref v2 the tax", run(Some("v2"), "the tax")),
            ("/bugsleuth diagnose the tax", run(None, "the tax")),
            ("/bugsleuth aks why", SlashCommand::Unknown("aks why")),
            ("/bugsleuth ask", SlashCommand::Unknown("ask")),
        ] {
            let (form, text) = super::find(comment).unwrap();
            assert_eq!(SlashCommand::new(form, text), expected, "{comment}");
        }
    }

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
