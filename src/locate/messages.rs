//! Recognises a program's own words in a report: a message with its placeholders filled in,
//! interface text, or a pasted piece of the source.

use foldhash::{HashMap, HashSet};

use crate::index::terms::{Term, identifiers};
use crate::report::clues::Clues;
use crate::report::vocabulary;

/// So many words in a row, the same in the report and in a file, are no accident.
pub const ECHO_WORDS: usize = 4;
/// Bounds the work for one literal, however often a log repeats a word.
const MAX_PLACES_PER_WORD: usize = 30;
const MAX_LINE_WORDS: usize = 400;

pub struct Matcher {
    lines: Vec<Vec<Term>>,
    /// For each word, the lines that hold it.
    places: HashMap<Term, Vec<usize>>,
    runs: HashSet<[Term; ECHO_WORDS]>,
    quotes: HashSet<Vec<Term>>,
}

impl Matcher {
    pub fn new(clues: &Clues) -> Self {
        let lines: Vec<_> = clues.lines.iter().map(|line| words(line)).collect();
        let mut places: HashMap<_, Vec<_>> = HashMap::default();
        for (index, line) in lines.iter().enumerate() {
            for &word in line {
                let known = places.entry(word).or_default();
                if known.len() < MAX_PLACES_PER_WORD && known.last() != Some(&index) {
                    known.push(index);
                }
            }
        }
        let echoes = clues
            .lines
            .iter()
            .zip(&lines)
            .filter(|(text, _)| !text.contains("import "));
        Self {
            runs: echoes
                .flat_map(|(_, line)| line.array_windows().copied())
                .collect(),
            quotes: clues.quotes.iter().map(|quote| words(quote)).collect(),
            lines,
            places,
        }
    }

    pub fn echoes(&self, run: &[Term; ECHO_WORDS]) -> bool {
        self.runs.contains(run)
    }

    /// The strength of the evidence that the report shows this text: about its number of words, or
    /// 0 if the report does not. Anything may stand where the text has a placeholder.
    pub fn weight(&self, literal: &str) -> f32 {
        let fixed = || {
            fragments(literal)
                .flat_map(identifiers)
                .map(|(_, word)| word)
        };
        let mut rarest: Option<&Vec<usize>> = None;
        for word in fixed() {
            let Some(lines) = self.places.get(&Term::lowercase(word)) else {
                return 0.0;
            };
            rarest = rarest
                .filter(|known| known.len() <= lines.len())
                .or(Some(lines));
        }
        let pieces: Vec<_> = fragments(literal)
            .map(words)
            .filter(|piece| !piece.is_empty())
            .collect();
        let is_shown = rarest
            .into_iter()
            .flatten()
            .any(|&line| holds_in_order(&self.lines[line], &pieces));
        let is_quoted = matches!(&pieces[..], [only] if self.quotes.contains(only));
        let weight: f32 = fixed().map(|word| vocabulary::weight(word).max(0.4)).sum();
        match (is_shown, is_quoted) {
            (true, true) => weight.min(8.0) + 1.0,
            (true, false) if weight >= 2.0 => weight.min(8.0) - 1.0,
            _ => 0.0,
        }
    }
}

fn words(text: &str) -> Vec<Term> {
    identifiers(text)
        .take(MAX_LINE_WORDS)
        .map(|(_, word)| Term::lowercase(word))
        .collect()
}

fn holds_in_order(mut line: &[Term], pieces: &[Vec<Term>]) -> bool {
    pieces.iter().all(|piece| {
        let start = line.windows(piece.len()).position(|run| run == piece);
        start
            .inspect(|start| line = &line[start + piece.len()..])
            .is_some()
    })
}

/// The text between placeholders and escapes: `%s`, `%1$d`, `%(name)s`, `%@`, `{0}`, `${name}`,
/// `#{name}`, `$name`, `\(name)` and `\n`.
fn fragments(literal: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(literal);
    std::iter::from_fn(move || {
        let text = rest?;
        let Some(start) = text.find(['%', '{', '$', '\\']) else {
            return rest.take();
        };
        let after = &text[start + 1..];
        let through = |end: char| after.split_once(end).map_or("", |(_, rest)| rest);
        rest = Some(match text.as_bytes()[start] {
            b'{' => through('}'),
            b'\\' if after.starts_with('(') => through(')'),
            b'\\' => after.strip_prefix(['n', 't', 'r']).unwrap_or(after),
            b'$' => after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'),
            _ => {
                let conversion = if after.starts_with('(') {
                    through(')')
                } else {
                    after
                };
                let conversion = conversion
                    .trim_start_matches(|c: char| c.is_ascii_digit() || "$.-+#*lzh".contains(c));
                conversion
                    .strip_prefix(|c: char| c.is_ascii_alphabetic())
                    .unwrap_or(conversion)
            }
        });
        Some(&text[..start])
    })
}

/// What stands in quotation marks on a line of code, or between the tags of a template.
pub fn literals(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    let quoted = std::iter::from_fn(move || {
        let start = rest
            .bytes()
            .position(|byte| matches!(byte, b'"' | b'\'' | b'`'))?;
        let mark = rest.as_bytes()[start];
        let inside = &rest[start + 1..];
        let mut is_escaped = false;
        let length = inside.bytes().position(|byte| {
            let closes = byte == mark && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            closes
        })?;
        rest = &inside[length + 1..];
        Some(&inside[..length])
    });
    let closed = line.contains("</").then(|| line.rsplit("</").skip(1));
    quoted.chain(
        closed
            .into_iter()
            .flatten()
            .filter_map(|text| Some(text.rsplit_once('>')?.1)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Report;

    #[test]
    fn a_message_is_recognised_through_its_placeholders() {
        let report = Report::parse("Crash\nError: Coupon SPRING expired on 3 May").unwrap();
        let matcher = Matcher::new(&Clues::from_report(&report, ""));
        for literal in [
            "Coupon %s expired on %s",
            "Coupon %1$s expired on %2$d\\n",
            "coupon %(code)r expired on %@",
            "Coupon {} expired on {day:>3}",
            "Coupon ${coupon.code} expired on $day",
            "Coupon #{code} expired on \\(day)",
        ] {
            assert!(matcher.weight(literal) > 0.0, "{literal}");
        }
        for literal in [
            "Coupon expired on",
            "expired on %s coupon",
            "Coupon %s expired today",
            "%s",
        ] {
            assert_eq!(matcher.weight(literal), 0.0, "{literal}");
        }
    }

    #[test]
    fn literals_are_found_in_code_and_markup() {
        let found: Vec<_> = literals(r#"f("a \"b\"", 'c') <b>Pay now</b>"#).collect();
        assert_eq!(found, [r#"a \"b\""#, "c", "Pay now"]);
    }
}
