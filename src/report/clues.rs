//! The parts of a report that say something about the bug.

use super::Report;
use super::boilerplate::{self, Filter};
use super::boxes;
use super::listing::Listings;
use super::names::{self, Name, Place};
pub use super::passage::{Passage, Zone};
use super::quoted_code::QuotedCode;
use super::trace::{self, Trace};
use super::vocabulary;

/// A program, a format, and two or three of the error's.
const MIN_PRECISE_WORDS: usize = 5;

#[derive(Debug, Default)]
pub struct Clues {
    /// All that is left to search for, in reading order.
    pub passages: Vec<Passage>,
    /// The same text as whole lines, so that a message can be matched with the code that prints it.
    pub lines: Vec<String>,
    /// Error messages and whatever stands in quotation marks.
    pub quotes: Vec<String>,
    pub names: Vec<Name>,
    pub places: Vec<Place>,
    pub traces: Vec<Trace>,
    pub quoted_code: Vec<QuotedCode>,
}

impl Clues {
    /// `templates` is the text of the issue templates that the reporter may have filled in.
    pub fn from_report(report: &Report, templates: &str) -> Self {
        let mut clues = Self::default();
        let body = if report.traces.is_empty() {
            report.body.as_str()
        } else {
            ""
        };
        let text =
            boxes::unwrapped(&[&report.title, body, &report.discussion, &report.logs].join("\n"));
        let mut traces = trace::find(&text);
        let mut is_frame = vec![false; text.lines().count()];
        for &line in traces.iter().flat_map(|trace| &trace.frame_lines) {
            is_frame[line] = true;
        }
        if let Some(hint) = &report.hint {
            clues.read(hint, Zone::Title);
        }
        let mut filter = Filter::new(templates);
        let mut is_fenced = false;
        let mut listings = Listings::default();
        let mut seen = foldhash::HashSet::default();
        let is_inventory = boilerplate::inventories(&text);
        for (index, line) in text.lines().enumerate() {
            if boxes::is_filling(line) {
                listings.pass_over(index);
            }
            if is_frame[index] || is_inventory[index] {
                continue;
            } else if index == 0 {
                clues.read(line, Zone::Title);
            } else if is_fence(line) {
                is_fenced = !is_fenced;
            } else if !line.is_empty() && !filter.is_boilerplate(line, is_fenced) {
                let is_block = is_fenced || looks_like_code(line);
                // A body that was pasted twice, or a frame that recursion repeats, says no more for that.
                if seen.insert(line.trim()) {
                    let known = clues.places.len();
                    clues.read(line, if is_block { Zone::Block } else { Zone::Prose });
                    let places = if !names::split_addresses(line).1.is_empty() {
                        &[]
                    } else {
                        &clues.places[known..]
                    };
                    listings.read(index, line, places, is_block || is_error(line));
                }
            }
        }
        for error in report.traces.iter().flat_map(|trace| &trace.errors) {
            clues.read(&error.to_string(), Zone::Block);
        }
        traces.extend_from_slice(&report.traces);
        traces.extend(listings.into_traces());
        let errors = traces.iter().flat_map(|trace| &trace.errors);
        clues
            .quotes
            .extend(errors.map(|error| error.message.clone()));
        clues.traces = traces;
        clues.names = names::in_passages(&clues.passages);
        clues
    }

    /// How much the reporter has written in their own words.
    pub fn prose_words(&self) -> usize {
        let prose = self
            .passages
            .iter()
            .filter(|passage| passage.zone != Zone::Block);
        prose
            .map(|passage| passage.text.split_whitespace().count())
            .sum()
    }

    /// Whether it gives an error to the letter, and names what that came from. The repository need have
    /// none of these words, as when a library reads the file.
    pub fn is_precise(&self) -> bool {
        let telling = |text: &str| {
            let words = text
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| word.len() > 2);
            foldhash::HashSet::from_iter(
                words
                    .filter(|word| vocabulary::weight(word) == 1.0)
                    .map(str::to_lowercase),
            )
        };
        let messages = self.quotes.iter().chain(
            self.lines
                .iter()
                .filter(|line| line.contains(": ") && line.to_lowercase().contains("error")),
        );
        let longest = messages
            .filter(|text| text.split_whitespace().count() >= 3)
            .map(|text| telling(text).len())
            .max();
        longest >= Some(2) && telling(&self.lines.join(" ")).len() >= MIN_PRECISE_WORDS
    }

    fn read(&mut self, line: &str, zone: Zone) {
        let without_media = names::without_media(line);
        let (line, addresses) = names::split_addresses(&without_media);
        for address in addresses {
            self.places.extend(Place::from_permalink(address));
            self.push(Zone::Block, names::subject_of_address(address));
        }
        self.places.extend(names::places(&line));
        self.quoted_code.extend(QuotedCode::on(&line));
        if is_error(&line) {
            self.quotes.push(line.clone());
        } else if zone != Zone::Block {
            self.quotes.extend(quoted(&line).map(str::to_owned));
        }
        if zone == Zone::Prose {
            let pieces = line.split('`').filter(|piece| !piece.is_empty());
            let mut zones = [Zone::Prose, Zone::Span].into_iter().cycle();
            if line.starts_with('`') {
                zones.next();
            }
            pieces
                .zip(zones)
                .for_each(|(piece, zone)| self.push(zone, piece));
        } else {
            self.push(zone, &line);
        }
        self.lines.push(line);
    }

    fn push(&mut self, zone: Zone, text: &str) {
        if !text.trim().is_empty() {
            let text = text.to_owned();
            self.passages.push(Passage { zone, text });
        }
    }
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '>']);
    line.starts_with("~~~")
        || (line.starts_with("```") && !line.trim_start_matches('`').contains('`'))
}

/// Many people paste code without a fence, and some trackers have no fences at all.
fn looks_like_code(line: &str) -> bool {
    let text = line.trim_start();
    let symbols = text
        .bytes()
        .filter(|byte| b"=(){}[];<>_".contains(byte))
        .count();
    let spaces = text.bytes().filter(|&byte| byte == b' ').count();
    !text.contains('`')
        && (["\t", "    "].iter().any(|indent| line.starts_with(indent))
            || [">>>", "$ ", "import ", "#include"]
                .iter()
                .any(|start| text.starts_with(start))
            || (text.starts_with("from ") && text.contains(" import "))
            || text.ends_with([';', '{', '}'])
            || (symbols >= 2 && symbols >= spaces))
}

fn is_error(line: &str) -> bool {
    [
        "rror:",
        "xception:",
        "arning:",
        "ERROR",
        "WARN",
        "panic",
        "fatal",
        "failed:",
    ]
    .iter()
    .any(|mark| line.contains(mark))
}

/// The texts between quotation marks. An apostrophe inside a word is not such a mark.
fn quoted(line: &str) -> impl Iterator<Item = &str> {
    let is_mark = |&(at, mark): &(usize, char)| {
        let in_word = line[..at].ends_with(char::is_alphanumeric)
            && line[at + mark.len_utf8()..].starts_with(char::is_alphanumeric);
        "\"“”„«»「」".contains(mark) || ("'‘’".contains(mark) && !in_word)
    };
    let mut marks = line.char_indices().filter(is_mark);
    std::iter::from_fn(move || {
        let (start, mark) = marks.next()?;
        let (end, _) = marks.next()?;
        Some(&line[start + mark.len_utf8()..end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clues(report: &str) -> Clues {
        Clues::from_report(&Report::parse(report).unwrap(), "")
    }

    #[test]
    fn text_is_sorted_into_zones() {
        let found = clues("Wrong total\n`Cart.add` drops it\n```py\ncart\n```\nx = f(y);");
        let zones: Vec<_> = found
            .passages
            .iter()
            .map(|p| (p.zone, p.text.trim()))
            .collect();
        assert_eq!(
            zones,
            [
                (Zone::Title, "Wrong total"),
                (Zone::Span, "Cart.add"),
                (Zone::Prose, "drops it"),
                (Zone::Block, "cart"),
                (Zone::Block, "x = f(y);"),
            ]
        );
    }

    #[test]
    fn parsed_traces_take_the_place_of_the_body() {
        let mut report = Report::parse("Crash\nPrinted\n\tat shop.Till.open(Till.java:3)").unwrap();
        report.traces = trace::find("shop.TaxError: no rate\n\tat shop.Cart.total(Cart.java:9)");
        let found = Clues::from_report(&report, "");
        assert_eq!(found.traces, report.traces);
        assert_eq!(found.lines, ["Crash", "shop.TaxError: no rate"]);
    }

    #[test]
    fn messages_and_interface_text_are_quotes() {
        let found = clues("Stuck\nI can't tap “Pay now” or 'Don't pay'\nValueError: no card");
        assert_eq!(
            found.quotes[..3],
            ["Pay now", "Don't pay", "ValueError: no card"]
        );
    }
}
