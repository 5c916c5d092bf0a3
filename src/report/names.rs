//! The names of code, and the files, that a report mentions.

use foldhash::HashMap;

use super::passage::{Passage, Zone};
use super::vocabulary;
use crate::util::text::WordList;

static PLACEHOLDERS: WordList = WordList::new("foo bar baz qux foobar");

/// A log can name thousands of things; those that come first say the most.
const MAX_NAMES: usize = 300;

/// Something written the way that code is: `Cart.total`, `line_total`, `pay()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub name: String,
    /// What stands before the dot.
    pub owner: Option<String>,
    /// The most prominent zone that it appears in.
    pub zone: Zone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// As written, perhaps with the reporter's folders before it.
    pub path: String,
    pub line: Option<u32>,
}

pub fn in_passages(passages: &[Passage]) -> Vec<Name> {
    let mut positions = HashMap::default();
    let mut names: Vec<Name> = Vec::new();
    for Passage { zone, text } in passages {
        for (owner, name) in in_text(text, *zone) {
            let position = *positions.entry((owner, name)).or_insert(names.len());
            match names.get_mut(position) {
                Some(known) => known.zone = known.zone.min(*zone),
                None => names.push(Name {
                    name: name.to_owned(),
                    owner: owner.map(str::to_owned),
                    zone: *zone,
                }),
            }
        }
    }
    names.sort_by_key(|name| name.zone);
    names.truncate(MAX_NAMES);
    names
}

fn in_text(text: &str, zone: Zone) -> Vec<(Option<&str>, &str)> {
    let joins = |gap: &str| matches!(gap, "." | "::" | "#" | "->" | "()." | "\\");
    let mut found = Vec::new();
    let mut previous = "";
    let mut previous_end = 0;
    for word in text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
    {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let gap = &text[previous_end..start];
        let after = &text[start + word.len()..];
        let owner = (joins(gap) && !previous.is_empty()).then_some(previous);
        let is_compound = word.contains('_') || word.chars().skip(1).any(char::is_uppercase);
        let is_capitalised =
            word.starts_with(char::is_uppercase) && vocabulary::weight(word) == 1.0;
        let is_marked = zone == Zone::Span || gap.ends_with('`') || after.starts_with('(');
        let is_empty_word =
            vocabulary::weight(word) == 0.0 && owner.is_none() && !after.starts_with('(')
                || PLACEHOLDERS.contains(&word.to_ascii_lowercase());
        if word.len() > 1
            && !is_empty_word
            && !word.starts_with(char::is_numeric)
            && (is_compound || is_capitalised || is_marked || owner.is_some())
        {
            found.push((owner, word));
        }
        (previous, previous_end) = (word, start + word.len());
    }
    found
}

/// Returns the line without its web addresses, and the addresses that were taken out.
pub fn split_addresses(line: &str) -> (String, Vec<&str>) {
    let mut kept = String::new();
    let mut addresses = Vec::new();
    let mut rest = line;
    while let Some(separator) = rest.find("://") {
        let start = rest[..separator]
            .trim_end_matches(|c: char| c.is_ascii_alphabetic())
            .len();
        let is_end = |c: char| c.is_whitespace() || ")>\"'`]".contains(c);
        let end = rest[separator..]
            .find(is_end)
            .map_or(rest.len(), |length| separator + length);
        kept += &rest[..start];
        // Engines and bundlers put a scheme of their own before a path in the project.
        if matches!(
            &rest[start..separator],
            "res" | "file" | "webpack" | "app" | "resource" | "qrc"
        ) {
            rest = &rest[separator + "://".len()..];
            continue;
        }
        addresses.push(rest[start..end].trim_end_matches(['.', ',']));
        rest = &rest[end..];
    }
    (kept + rest, addresses)
}

/// The last part of a manual page's address names its subject. That of an upload or a thread is
/// only an id, so it gives an empty text.
pub fn subject_of_address(address: &str) -> &str {
    let is_opaque = [
        "/issues",
        "/pull/",
        "/pulls/",
        "/attachments/",
        "/commit/",
        "/assets/",
        "/files/",
        "user-images",
    ]
    .iter()
    .any(|mark| address.contains(mark));
    let segments = address
        .split('/')
        .skip(3)
        .filter(|segment| !segment.is_empty());
    if is_opaque {
        ""
    } else {
        segments.last().unwrap_or_default()
    }
}

impl Place {
    pub fn from_permalink(address: &str) -> Option<Self> {
        let (_, rest) = ([
            "/blob/",
            "/blame/",
            "/src/commit/",
            "/src/branch/",
            "/src/tag/",
        ]
        .iter())
        .find_map(|mark| address.split_once(mark))?;
        let (path, anchor) = rest.split_once("#L").unwrap_or((rest, ""));
        Some(Self {
            path: path.split(['?', '#']).next()?.to_owned(),
            line: leading_number(anchor),
        })
    }
}

/// Whatever looks like a file's name; only the repository can tell `cart.py` from `cart.total`. A
/// name with no extension counts if it has a line.
pub fn places(line: &str) -> impl Iterator<Item = Place> {
    let is_path_char = |c: char| c.is_alphanumeric() || "._-/\\:+@".contains(c);
    line.split(move |c| !is_path_char(c)).filter_map(|token| {
        let name_start = token.rfind(['/', '\\']).map_or(0, |slash| slash + 1);
        let name_end = token[name_start..]
            .find(':')
            .map_or(token.len(), |colon| name_start + colon);
        let path = token[..name_end].trim_end_matches('.');
        let name = path.get(name_start..)?;
        let number = line_after(&line[token.as_ptr().addr() - line.as_ptr().addr() + name_end..]);
        let is_file = match name.rsplit_once('.') {
            Some((_, end)) => {
                end.len() <= 10
                    && (end.starts_with(|c: char| c.is_ascii_lowercase())
                        || (end.len() == 1
                            && end != "0"
                            && number.is_some()
                            && name.starts_with(char::is_alphabetic)))
            }
            None => {
                number.is_some() && name.contains(char::is_alphabetic) && token.len() > name_end
            }
        };
        is_file.then(|| Place {
            path: path.to_owned(),
            line: number,
        })
    })
}

/// As in `:12`, `(12)`, `(12,4)`, `: line 12`, `", line 12` and ` on line 12`.
fn line_after(rest: &str) -> Option<u32> {
    let close = rest.strip_prefix([':', '(']).and_then(leading_number);
    close.or_else(|| {
        let words = rest.trim_start_matches([':', ',', '"', '\'', '`', ' ', '(', '[', '}', '{']);
        let words = words.trim_start_matches("on ").trim_start_matches("at ");
        leading_number(
            words
                .strip_prefix("line")?
                .trim_start_matches([' ', ':', ',']),
        )
    })
}

/// Takes out the markup of images and videos, whose sizes and stock captions match code by chance.
pub fn without_media(line: &str) -> String {
    let mut kept = line.to_owned();
    for (start, end) in [("<img ", '>'), ("<video ", '>'), ("![", ')')] {
        let mut pieces = kept.split(start);
        let first = pieces.next().unwrap_or_default().to_owned();
        // Without an address it is code that the reporter has typed.
        kept = pieces.fold(first, |kept, piece| match piece.split_once(end) {
            Some((inside, rest)) if inside.contains("://") || inside.contains("attachments/") => {
                kept + rest
            }
            _ => kept + start + piece,
        });
    }
    kept
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_from_words() {
        assert_eq!(
            in_text(
                "The line_total of a Cart breaks in shop::pay and refund().",
                Zone::Prose
            ),
            [
                (None, "line_total"),
                (None, "Cart"),
                (Some("shop"), "pay"),
                (None, "refund")
            ]
        );
    }

    #[test]
    fn paths_and_permalinks_keep_their_line() {
        let place = |path: &str, line| Place {
            path: path.into(),
            line,
        };
        assert_eq!(
            places(r"See C:\shop\cart.py:12:4, or (tax.rs). Since 1.2").collect::<Vec<_>>(),
            [place(r"C:\shop\cart.py", Some(12)), place("tax.rs", None)]
        );
        let (rest, addresses) = split_addresses("at https://git.test/o/r/blob/main/a.go#L7-L9.");
        assert_eq!(rest, "at ");
        assert_eq!(
            Place::from_permalink(addresses[0]),
            Some(place("main/a.go", Some(7)))
        );
    }
}
