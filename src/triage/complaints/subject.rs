//! Reads what a complaint is about from its text.

use super::wording::Wording;
use super::words;
use crate::index::terms::{Analyzer, Term, identifiers};
use crate::triage::classifier::crash_phrase_length;
use crate::triage::topics::TURN;
use crate::util::text;

const MAX_CHARS: usize = 2_000;
const MAX_WORDS: usize = 24;

/// What a complaint is about.
#[derive(Clone, Default)]
pub struct Subject {
    words: Vec<(Term, String)>,
    pub(super) wording: Wording,
    /// Whether it speaks of a crash, which is not among its words.
    pub(super) crashes: bool,
}

impl Subject {
    pub fn of(text: &str, analyzer: &mut Analyzer) -> Self {
        let text = text::clip(text, MAX_CHARS).to_lowercase();
        let mut reading = Reading::default();
        for sentence in text.split(['.', '!', '?', ';', '\n']) {
            let words: Vec<_> = identifiers(sentence).map(|(_, word)| word).collect();
            for clause in words.split(|word| TURN.contains(word)) {
                // In "I love the filters, but sharing fails" the filters are not the subject.
                let is_aside = clause.len() < words.len() && words::is_praise(clause);
                reading.read(clause, is_aside);
            }
        }
        // A vague complaint is never filed, so weak words are better than none. A crash has said
        // what is wrong without them.
        let chosen = if reading.telling.is_empty() && !reading.crashes {
            reading.weak
        } else {
            reading.telling
        };
        let mut words: Vec<(Term, String)> = Vec::new();
        for word in chosen {
            let term = analyzer.stem(word);
            if words.len() < MAX_WORDS && words.iter().all(|(known, _)| *known != term) {
                words.push((term, word.into()));
            }
        }
        if reading.crashes && words.iter().all(|(term, _)| words::is_generic(*term)) {
            words.clear();
        }
        Self {
            wording: Wording::new(words.iter().map(|(term, _)| *term)),
            words,
            crashes: reading.crashes,
        }
    }

    /// Its telling words, each with a spelling that people can read. A vague complaint has none.
    pub fn words(&self) -> &[(Term, String)] {
        &self.words
    }
}

#[derive(Default)]
struct Reading<'a> {
    telling: Vec<&'a str>,
    /// Chatter, and the words of an aside.
    weak: Vec<&'a str>,
    crashes: bool,
}

impl<'a> Reading<'a> {
    fn read(&mut self, clause: &[&'a str], is_aside: bool) {
        let told_before = self.telling.len();
        let mut at = 0;
        while at < clause.len() {
            let (before, rest) = clause.split_at(at);
            let has_subject = self.telling.len() > told_before;
            let name = words::name(before, rest[0], &rest[1..], has_subject);
            let crash = crash_phrase_length(before, rest).filter(|_| name != Some("freeze"));
            match name {
                _ if crash.is_some() => self.crashes = true,
                Some(name) if is_aside || words::is_chatter(name) => self.weak.push(name),
                Some(name) => self.telling.push(name),
                None => {}
            }
            at += crash.unwrap_or(1);
        }
    }
}
