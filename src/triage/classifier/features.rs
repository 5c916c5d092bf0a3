//! A text as hashed features, so that the weights hold none of the training text.

use super::crash::{self, Mention};
use super::cues;
use super::words::{normalize, split, without};
use crate::triage::item::Source;

/// People say what they want early, and paste logs after it.
const OPENING_WORDS: usize = 30;
/// This many words of a line are enough to recognise a template's heading or a ticked box.
const LINE_WORDS: usize = 6;

/// Hashes and their values.
pub type Features = Vec<(u32, f32)>;

pub fn extract(source: Source, title: &str, text: &str) -> Features {
    match source {
        Source::Issues => issue(title, text),
        Source::Reviews => review(title, text),
    }
}

fn review(title: &str, text: &str) -> Features {
    let all = normalize(&[title, text].join(if title.is_empty() { "" } else { "\n" }));
    let tokens = tokens(&all);
    let mut out = Features::new();
    add(&mut out, "word", 0.7, singles(&tokens));
    add(&mut out, "pair", 1.1, pairs(&tokens));
    add(&mut out, "letters", 1.4, letters(&tokens));
    add(&mut out, "cue", 0.5, families(&tokens));
    out
}

fn issue(title: &str, text: &str) -> Features {
    let title = normalize(title);
    let title = tokens(&title);
    let body = normalize(text);
    let body = tokens(&body);
    let prose = normalize(&without(&without(text, "<!--", "-->"), "```", "```"));
    let mut prose = tokens(&prose);
    prose.retain(|&token| token != ".");
    let opening = &prose[..prose.len().min(OPENING_WORDS)];
    let lines = text.lines().map(|line| {
        let line = normalize(line);
        hash(line.split_ascii_whitespace().take(LINE_WORDS))
    });
    let phrases = |tokens| singles(tokens).chain(pairs(tokens));

    let mut out = Features::new();
    add(&mut out, "title", 0.4, phrases(&title));
    add(&mut out, "title letters", 0.5, letters(&title));
    add(&mut out, "title cue", 0.25, families(&title));
    add(&mut out, "body", 0.7, phrases(&body));
    add(&mut out, "prose", 0.8, phrases(&prose));
    add(&mut out, "prose cue", 0.3, families(&prose));
    add(&mut out, "opening", 0.5, phrases(opening));
    add(&mut out, "line", 0.5, lines);
    out
}

/// A denied crash becomes a word of its own, or "never crashes" would read as the surest of bugs.
fn tokens(normalized: &str) -> Vec<&str> {
    let words = split(normalized);
    let token = |at| match crash::mention(&words, at) {
        Some(Mention::Denied) => "STABLE",
        _ => words[at],
    };
    (0..words.len()).map(token).collect()
}

/// Adds a group as a vector of length `weight`, so that a long log cannot outweigh a title.
fn add(out: &mut Features, group: &str, weight: f32, hashes: impl Iterator<Item = u32>) {
    let salt = hash([group]);
    let mut hashes: Vec<_> = hashes.collect();
    hashes.sort_unstable();
    hashes.dedup();
    let value = weight / (hashes.len() as f32).sqrt();
    out.extend(hashes.into_iter().map(|hash| (hash ^ salt, value)));
}

fn singles<'a>(tokens: &'a [&str]) -> impl Iterator<Item = u32> + 'a {
    tokens.iter().map(|&token| hash([token]))
}

fn pairs<'a>(tokens: &'a [&str]) -> impl Iterator<Item = u32> + 'a {
    let previous = std::iter::once(&"^").chain(tokens);
    previous.zip(tokens).map(|(&a, &b)| hash([a, b]))
}

/// Runs of three to five bytes, which match a word across its endings and misspellings.
fn letters(tokens: &[&str]) -> impl Iterator<Item = u32> {
    let mut hashes = Vec::new();
    let mut padded = Vec::new();
    for token in tokens {
        padded.clear();
        padded.extend(b" ".iter().chain(token.as_bytes()).chain(b" "));
        for length in 3..=5 {
            hashes.extend(padded.windows(length).map(|run| mix(FNV_OFFSET, run)));
        }
    }
    hashes.into_iter()
}

/// Each cue's family: alone, and with the family before it.
fn families(tokens: &[&str]) -> impl Iterator<Item = u32> {
    let mut hashes = Vec::new();
    let mut last = "^";
    for (at, token) in tokens.iter().enumerate() {
        let crash = crash::mention(tokens, at).map(|_| "CRASH");
        if let Some(family) = crash.or_else(|| cues::family(token)) {
            hashes.extend([hash([family]), hash([last, family])]);
            last = family;
        }
    }
    if cues::asks(tokens) {
        hashes.push(hash(["QUESTION"]));
    }
    hashes.into_iter()
}

const FNV_OFFSET: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;

/// FNV-1a, because the shipped weights need a hash that no release of a library can change.
pub fn hash<'a>(words: impl IntoIterator<Item = &'a str>) -> u32 {
    let step = |state, word: &str| mix(mix(state, word.as_bytes()), b" ");
    words.into_iter().fold(FNV_OFFSET, step)
}

fn mix(state: u32, bytes: &[u8]) -> u32 {
    let step = |state: u32, &byte| (state ^ u32::from(byte)).wrapping_mul(FNV_PRIME);
    bytes.iter().fold(state, step)
}
