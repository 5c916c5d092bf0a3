//! What a complaint is about: its words, less those that any complaint has.

use crate::index::terms::{Analyzer, Term, identifiers};
use crate::util::text::WordList;

/// Only this many terms are taken, because a long text names its subject at the start.
const MAX_TERMS: usize = 24;

static FILLER: WordList = WordList::new(
    "a about absolutely after again all almost also always am an and annoying any anymore anything app application apps are \
     as asap at awful back bad be because been before being best broke broken bug buggy bugs but by can cannot cant constantly \
     could couldn crash crashed crashes crashing day days did didn do does doesn doesnt doing don dont down error errors even ever \
     every everytime fail failed failing fails fine fix fixed for from frustrating get gets getting give go goes going good got great \
     had happen happening happens has hate have having help horrible how i if im immediately in into is isn issue issues it its \
     just keep keeps last latest let like ll longer lot love m make me more most much my need never new nice no not nothing now \
     of off ok on one only or other otherwise out over phone please pls problem problems properly re really recent removed right s same \
     says since so some something sometimes soon star stars still stop stopped stops such t terrible than thank thanks that the their \
     them then there these they thing this time times to today too tried try trying unable uninstall uninstalled uninstalling unusable \
     until up update updated updates updating use used useless using ve version very want was way we week well were what when \
     whenever which while why will wish with won wont work worked working works worst would wrong yesterday you your",
);

/// People name the same few things in several ways.
fn usual_name(word: &str, next: &str) -> Option<&'static str> {
    Some(match (word, next) {
        (
            "log" | "sign" | "logging" | "signing" | "logged" | "signed",
            "in" | "into" | "on" | "me",
        )
        | ("signin" | "logon", _) => "login",
        ("picture" | "pictures" | "pic" | "pics" | "image" | "images", _) => "photo",
        ("launch" | "launching" | "startup", _)
        | ("start", "up")
        | ("open" | "opening", "it" | "") => "launch",
        ("synchronise" | "synchronize" | "synchronization" | "synch", _) => "sync",
        ("pay" | "paying" | "payments", _) => "payment",
        ("alert" | "alerts", _) => "notification",
        ("hang" | "hangs" | "frozen" | "froze", _) => "freeze",
        ("audio", _) => "sound",
        _ => return None,
    })
}

/// Each term once, with the word that it came from.
pub fn in_text(text: &str, analyzer: &mut Analyzer) -> Vec<(Term, String)> {
    let text = crate::util::text::clip(text, 2_000).to_lowercase();
    let words: Vec<_> = identifiers(&text)
        .map(|(_, word)| word)
        .chain([""])
        .collect();
    let mut terms: Vec<(Term, String)> = Vec::new();
    for pair in words.windows(2) {
        let word = usual_name(pair[0], pair[1]).unwrap_or(pair[0]);
        if terms.len() < MAX_TERMS && !FILLER.contains(word) && !word.starts_with(char::is_numeric)
        {
            let term = analyzer.stem(word);
            if terms.iter().all(|(known, _)| *known != term) {
                terms.push((term, word.into()));
            }
        }
    }
    terms
}
