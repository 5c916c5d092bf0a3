//! What a comment that mentions the bot wants of it: a command, an answer, or nothing.
//!
//! An answer costs money and a comment, so the mention must be said to the bot and not about it, and
//! must ask for something. Position and punctuation tell most of that in any language. The words
//! here add the rest for English and for the languages that the bot writes in.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::command::{self, SlashCommand};

/// What may come before an address or a request.
const FILLERS: &str = "hey|hi|hello|ok|okay|so|and|but|also|now|then|well|hmm+|hallo|und|aber|bonjour|salut|et|mais|hola|y|pero|olá|oi|e|mas|ciao|ma|привет|а|и|но";
const THANKS: &str = "thanks?|thank you|thx|danke|dank|merci|gracias|obrigad[oa]|grazie|спасибо";
const UNSPACED_THANKS: &str = "谢|謝|ありがと|감사|고마";
const PLEASE: &str =
    "please|pls|plz|bitte|s['’]il (?:te|vous) pla[iî]t|stp|svp|por favor|per favore|пожалуйста";
const UNSPACED_PLEASE: &str = "请|請|帮我|ください|下さい|お願い|教えて|주세요|해줘|为什么|為什麼";
/// A sentence that starts with one of these asks, whatever mark it ends in.
const REQUESTS: &str = "why|(?:can|could|would|will) you|i(?: want|['’]d like| would like| need) (?:you|to know)|i wonder\
    |explain|tell|show|check|look|take|find|list|describe|give|help|verify|confirm|compare|try|suggest|propose|write\
    |summari[sz]e|review|trace|search|investigate|analy[sz]e|consider|reconsider|recheck|elaborate|clarify|point|walk|double-check\
    |warum|wieso|kannst du|erkläre?|prüfe?|zeige?|schaue?|pourquoi|peux-tu|pouvez-vous|explique[sz]?|vérifiez?|montrez?|regardez?\
    |por qué|puedes|explica|explícame|revisa|comprueba|muestra|dime|por que|pode|verifi(?:ca|que)|mostr[ae]\
    |perché|puoi|spiega(?:mi)?|controlla|почему|зачем|можешь|объясни(?:те)?|проверь(?:те)?|покажи(?:те)?|посмотри(?:те)?";
/// One that starts with these asks unless it ends as a statement or an exclamation does.
const QUESTION_WORDS: &str = "what|how|where|which|who|(?:is|are|was|do|does|did|can|could|would|should|will) (?:it|this|that|there|the|we|you|i)\
    |wie|wo|welche[rs]?|comment|où|quel(?:le)?s?|est-ce|qué|cómo|dónde|cuál|onde|qual|dove|quale|как|где|что|какой";
/// After a mention, these make the bot the subject of a statement.
const STATEMENTS: &str = "said|says|wrote|writes|thinks|thought|found|finds|claims|suggests|seems|means|got|has|had|gave|made|keeps|already|[a-z]+[^e\\W]ed\
    |(?:is|was) (?:not |probably )?(?:right|wrong|correct)\
    |sagte?|meinte?|schreibt|hat|a (?:dit|raison|tort|trouvé)|dit|pense|dice|dijo|tiene|diz|disse|tem|ha|сказал|говорит|пишет|прав";
const UNSPACED_STATEMENTS: &str = "['’]s|说|說|的|认为|が|は|の|に|を|[이가의는은]\\s";
/// Before a mention, these make the bot the object of a sentence.
const GOVERNING: &str = "with|to|from|of|by|about|as|like|than|on|for|at|ask|asked|use|trust|believe|ping|disable|enable|remove";
/// A question with one of these is put to people.
const PEOPLE: &str =
    "(?:some|any)(?:one|body)|jemand|quelqu['’]un|alguien|alguém|qualcuno|кто-нибудь|кто-то";
/// These may follow a command that takes no text.
const PADDING: &str = "it|this|that|now|the|your|comment|diagnosis|result|draft";

/// Anyone's comment is read before their role is known, so the work on one is bounded.
const MAX_MENTIONS: usize = 10;
const MAX_LATER_SENTENCES: usize = 50;

macro_rules! pattern {
    ($($text:tt)*) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!("(?i){}", format!($($text)*))).expect("tested"));
        &*PATTERN
    }};
}

#[derive(Debug, PartialEq)]
pub enum Wish<'a> {
    /// With the text that would follow `/bugsleuth`.
    Command(&'a str),
    Answer,
}

pub fn has_any(comment: &str) -> bool {
    comment.contains('@') && mentions(&prose(comment)).next().is_some()
}

/// GitHub adds `[bot]` to an App's login, and people leave it out.
pub fn wish<'a>(comment: &'a str, login: &str) -> Option<Wish<'a>> {
    let prose = prose(comment);
    let login = login.trim_end_matches("[bot]");
    let (mut ours, others): (Vec<_>, Vec<_>) = mentions(&prose).partition(|mention| {
        prose[mention.start + 1..mention.end]
            .trim_end_matches("[bot]")
            .eq_ignore_ascii_case(login)
    });
    ours.truncate(MAX_MENTIONS);
    let said = Prose {
        sentences: sentences(&prose),
        text: &prose,
        others,
    };
    let command = ours
        .iter()
        .find_map(|mention| said.command(comment, mention));
    let asks = || ours.iter().any(|mention| said.asks(mention));
    match command {
        // "Help me see why" is a question, and "dismiss the second one" gets the list of commands.
        Some(text) if is_unclear(text) && asks() => Some(Wish::Answer),
        Some(text) => Some(Wish::Command(text)),
        None => asks().then_some(Wish::Answer),
    }
}

fn is_unclear(command: &str) -> bool {
    matches!(SlashCommand::after_name(command), SlashCommand::Unknown(_))
}

struct Prose<'a> {
    text: &'a str,
    sentences: Vec<Range<usize>>,
    /// The mentions of anyone but the bot.
    others: Vec<Range<usize>>,
}

impl Prose<'_> {
    /// The place of the mention's sentence, and its text before and after the mention.
    fn around(&self, mention: &Range<usize>) -> (usize, &str, &str) {
        let index = self
            .sentences
            .partition_point(|sentence| sentence.end < mention.end);
        let sentence = &self.sentences[index];
        (
            index,
            self.text[sentence.start..mention.start].trim(),
            self.text[mention.end..sentence.end].trim(),
        )
    }

    fn command<'a>(&self, comment: &'a str, mention: &Range<usize>) -> Option<&'a str> {
        let (_, before, after) = self.around(mention);
        let lead = pattern!(r"^[ \t,:]*(?:(?:{PLEASE})[ ,]+)?").find(&self.text[mention.end..])?;
        let start = mention.end + lead.end();
        let text = comment[start..].trim_end();
        let verb = command::verb(text).filter(|verb| self.text[start..].starts_with(verb))?;
        if !is_lead_in(before) {
            return None;
        }
        let rest = &after[after.find(verb)? + verb.len()..];
        let is_bare = pattern!(r"^\W*(?:(?:{PADDING}|{PLEASE}|{THANKS})\b\W*)*$").is_match(rest);
        match SlashCommand::after_name(text) {
            // "Remember when this broke?" is no note.
            SlashCommand::Remember(_) | SlashCommand::Forget(_) if has_question_mark(after) => None,
            // "Dismiss this" is the bare command, and "forget it" names no note.
            SlashCommand::Unknown(_) | SlashCommand::Forget(_) if is_bare => Some(verb),
            // "Fix the rounding too?" asks something.
            SlashCommand::Unknown(_) if verb.eq_ignore_ascii_case("fix") => None,
            _ => Some(text),
        }
    }

    fn asks(&self, mention: &Range<usize>) -> bool {
        let (index, before, after) = self.around(mention);
        if !is_addressed(before, after) {
            return false;
        }
        let own = format!("{before} {after}");
        let is_thanks = pattern!(r"\b(?:{THANKS})\b|{UNSPACED_THANKS}").is_match(&own);
        // What follows thanks is often said to nobody in particular, so it takes a question mark.
        let is_asking = |sentence: &str| {
            !pattern!(r"\b(?:{PEOPLE})\b").is_match(sentence)
                && (has_question_mark(sentence) || !is_thanks && is_request(sentence))
        };
        let is_for_us = |sentence: &&Range<usize>| {
            !(self.others.iter()).any(|other| sentence.contains(&other.start))
        };
        // A mention by itself may close what it is about.
        let is_alone = !own.contains(char::is_alphanumeric);
        let earlier = self.sentences[..index].last().filter(|_| is_alone);
        let later = self.sentences[index + 1..]
            .iter()
            .take(MAX_LATER_SENTENCES)
            .take_while(is_for_us);
        let mut nearby = earlier.filter(is_for_us).into_iter().chain(later);
        is_asking(&own)
            || starts_a_request(after)
            || nearby.any(|sentence| is_asking(&self.text[sentence.clone()]))
    }
}

/// Whether the words before a mention leave it at the head of its sentence.
fn is_lead_in(before: &str) -> bool {
    pattern!(r"^(?:[^\w@]|@[\w./-]+|(?:{FILLERS}|{THANKS}|{PLEASE})\b|{UNSPACED_THANKS})*$")
        .is_match(before)
}

/// Whether a mention between these parts of its sentence speaks to the bot.
fn is_addressed(before: &str, after: &str) -> bool {
    let is_pause = |c: char| ",:;，、：—–".contains(c);
    let is_last = !after.contains(char::is_alphanumeric);
    if is_lead_in(before) {
        return !pattern!(r"^(?:(?:{STATEMENTS})\b|{UNSPACED_STATEMENTS})").is_match(after);
    }
    if before.contains('@') {
        return false;
    }
    if before.ends_with(is_pause) {
        return is_last || after.starts_with(is_pause) || starts_a_request(after);
    }
    // "What do you think @bot?" has no comma, and "do you agree with @bot?" is for someone else.
    is_last
        && pattern!(r"\byour?\b|你").is_match(before)
        && !pattern!(r"\b(?:{GOVERNING})$").is_match(before)
}

fn has_question_mark(sentence: &str) -> bool {
    pattern!(r"(?:[?？؟\u{{37e}}]|[吗嗎呢か까]|나요)\W*$|¿").is_match(sentence)
}

fn starts_a_request(sentence: &str) -> bool {
    pattern!(r"^\W*(?:(?:{FILLERS}|{PLEASE})\b\W*)*(?:{REQUESTS})\b").is_match(sentence)
}

fn is_request(sentence: &str) -> bool {
    starts_a_request(sentence)
        || pattern!(r"\b(?:{PLEASE})\b|{UNSPACED_PLEASE}").is_match(sentence)
        || pattern!(r"^\W*(?:(?:{FILLERS})\b\W*)*(?:{QUESTION_WORDS})\b[^!]*[^.!\s]\s*$")
            .is_match(sentence)
}

/// The comment with blanks for its quotes, code blocks and markup, and letters for its code spans.
/// All that is left keeps its place.
fn prose(comment: &str) -> String {
    let blank = |byte| {
        if matches!(byte, b'\n' | b'\r') {
            '\n'
        } else {
            ' '
        }
    };
    let mut prose: String = comment.bytes().map(blank).collect();
    for (range, is_code) in command::own_words(comment) {
        match is_code {
            true => prose.replace_range(range.clone(), &"x".repeat(range.len())),
            false => prose.replace_range(range.clone(), &comment[range]),
        }
    }
    prose
}

/// Each with its `@`, and without a full stop after it.
fn mentions(prose: &str) -> impl Iterator<Item = Range<usize>> {
    pattern!(r"@(?-u:[\w./-]*[\w/-])(?:\[bot\])?")
        .find_iter(prose)
        .map(|found| found.range())
        .filter(|found| {
            !prose[..found.start].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        })
}

/// Those that are not blank. A line's end is a sentence's too.
fn sentences(prose: &str) -> Vec<Range<usize>> {
    let ends = pattern!(r#"[.!?؟]+[)"”]*(?:\s|$)|[。！？]+|\n|$"#).find_iter(prose);
    let mut start = 0;
    ends.map(|end| std::mem::replace(&mut start, end.end())..end.end())
        .filter(|sentence| !prose[sentence.clone()].trim().is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wish(comment: &str) -> Option<Wish<'_>> {
        super::wish(comment, "sleuth[bot]")
    }

    #[track_caller]
    fn assert_all(comments: &[&str], expected: Option<Wish>) {
        let wrong: Vec<_> = (comments.iter().map(|comment| (comment, wish(comment))))
            .filter(|(_, wish)| *wish != expected)
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn a_commands_word_after_the_mention_is_that_command() {
        use SlashCommand::*;
        let run = |reference, hint| Run { reference, hint };
        for (comment, expected) in [
            ("@sleuth dismiss", Dismiss),
            ("Thanks. @Sleuth[bot], please dismiss this.\nBye", Dismiss),
            ("@ada can you look?\n\n**@sleuth** publish it", Publish),
            ("@sleuth help", Help),
            ("@sleuth help?", Help),
            (
                "@sleuth wrong, it is `tax`\nSee?",
                Wrong("it is `tax`\nSee?"),
            ),
            ("@sleuth diagnose", run(None, "")),
            ("@sleuth: diagnose the tax", run(None, "the tax")),
            ("@sleuth --ref v2 the tax", run(Some("v2"), "the tax")),
            ("@sleuth ask the tax", Ask("the tax")),
            (
                "@sleuth remember Prices are cents.",
                Remember("Prices are cents."),
            ),
            ("@sleuth forget 3", Forget("3")),
            ("@sleuth forget it", Forget("")),
            ("@sleuth publish fails here", Unknown("publish fails here")),
        ] {
            let Some(Wish::Command(text)) = wish(comment) else {
                panic!("{comment}");
            };
            assert_eq!(SlashCommand::after_name(text), expected, "{comment}");
        }
    }

    #[test]
    fn what_is_said_to_the_bot_and_asks_is_a_question() {
        let questions = [
            "@Sleuth why?",
            "Why, @sleuth.",
            "@sleuth[bot] is it the rounding",
            "Hey @sleuth, and the invoices?",
            "@sleuth explain the second change.",
            "@sleuth help me see why `total` is off",
            "@sleuth publish fails on Windows, why?",
            "@sleuth remember when this broke?",
            "@sleuth the tax comes later. Does that matter?",
            "@sleuth\r\n\r\n```\r\nlog\r\n```\r\nPlease look again.",
            "Who else calls it? @sleuth",
            "What do you think @sleuth?",
            "Thanks @sleuth! Can you check the tests too?",
            "Thanks @sleuth, please check the tests too",
            "Good find, @sleuth, but is that all?",
            "@ada can you look?\n@sleuth where is it called?",
            "@sleuth erkläre bitte die Änderung.",
            "@sleuth pourquoi cette ligne",
            "@sleuth ¿y las facturas?",
            "@sleuth объясни подробнее",
            "@sleuth 这是舍入的问题吗",
            "@sleuth 丸めが原因ですか。",
            "@sleuth 테스트도 확인해 주세요.",
            "@sleuth هل هذا هو السبب؟",
            "@sleuth czy to zaokrąglenie?",
        ];
        assert_all(&questions, Some(Wish::Answer));
    }

    #[test]
    fn thanks_and_talk_about_the_bot_ask_for_nothing() {
        let remarks = [
            "@sleuth",
            "Thanks @sleuth",
            "@sleuth thanks, that was it!",
            "@sleuth what a find!",
            "@sleuth good bot",
            "Thanks @sleuth! Please assign this to me.",
            "Thanks @sleuth. Can someone write the fix?",
            "@sleuth thanks. @ada can you take it?",
            "As @sleuth said, it is the rounding. Shall we fix it?",
            "@sleuth said it is the tax, do you agree?",
            "@sleuth pointed at the tax. Is that so?",
            "@sleuth's change looks right, no?",
            "@sleuth is right, can you fix it?",
            "Do you agree with @sleuth?",
            "@ada what do you make of it, and of @sleuth?",
            "Who installed @sleuth?",
            "You can write @sleuth dismiss to remove it.",
            "I think @sleuth wrong here",
            "@sleuth `dismiss` is the word",
            "@sleuth fixed in https://example.com/a?b=1, with `a?.b`",
            "@sleuth thanks\n> Why?\n```\nwhy?\n```",
            "Danke @sleuth!",
            "@sleuth hat recht, oder?",
            "Merci @sleuth",
            "@sleuth спасибо",
            "谢谢@sleuth",
            "@sleuth 说得对吗？",
            "@sleuth ありがとうございます。",
            "Dzięki @sleuth",
        ];
        assert_all(&remarks, None);
    }

    #[test]
    fn only_a_plain_mention_of_the_whole_login_counts() {
        let others = [
            "> @sleuth why?",
            "`@sleuth` why?",
            "@sleuth-two why?",
            "me@sleuth why?",
            "@sleuth/team why?",
            "```\n@sleuth dismiss\n```",
        ];
        assert_all(&others, None);
    }

    #[test]
    fn a_command_in_any_comment_is_a_part_of_it() {
        let sample = "> é\n\n&amp; `ü`? @sleuth wrong 税。 @ada\n- \\@sleuth, why?";
        crate::util::testing::for_mangled(1000, sample, |comment| {
            assert_eq!(prose(comment).len(), comment.len());
            if let Some(Wish::Command(text)) = wish(comment) {
                assert!(comment.contains(text));
            }
        });
    }
}
