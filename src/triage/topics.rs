//! What a complaint is about: its words, less those that any complaint has.

use crate::index::terms::{Analyzer, Term, identifiers};
use crate::util::text::WordList;

/// Only this many terms are taken, because a long text names its subject at the start.
const MAX_TERMS: usize = 24;

pub(super) static FILLER: WordList = WordList::new(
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

/// How often, how badly and on which device it happens does not say what is broken.
pub(super) static CIRCUMSTANCE: WordList = WordList::new(
    "able actually ago ahead already although amazing android annoyed another around awesome awhile barely basically become \
     becomes bit came certain come comes complaint complaints completely concept consistently continually continue continues \
     continuously couple currently definitely device devices difficult disappointed disappointing either else enjoy enough \
     entirely especially everything except excellent experience extremely far favorite feel few five frequent frequently \
     frustrated galaxy guys hope hopefully however idea ios ipad iphone ipod isnt kind lately least less likes literally little \
     look looking looks loved loving lots made makes making many may maybe might mine minute minutes month months must \
     needed needs nexus occasion occasional occasionally often old once ones pain past perfect perfectly plz pretty previous \
     program quite random randomly rather reason recently regularly release repeatedly sad said samsung say seem seemed seems \
     several should simply started sucks sure tablet things think though totally twice two u ugh unfortunately upgrade upon \
     usually versions wasn weeks whole without wonderful wouldn yet",
);
pub(super) static PRAISE: WordList =
    WordList::new("love loved loving like great good nice awesome amazing enjoy favorite best");
pub(super) static TURN: WordList = WordList::new("but however except although though");

/// In "I love the filters, but sharing fails" the subject comes after the turn.
fn without_praise<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    match words.iter().position(|word| TURN.contains(word)) {
        Some(turn)
            if words[..turn]
                .iter()
                .take(6)
                .any(|word| PRAISE.contains(word))
                && words.len() > turn + 3 =>
        {
            &words[turn..]
        }
        _ => words,
    }
}

/// People name the same few things in several ways.
pub(super) fn usual_name(previous: &str, word: &str, next: &str) -> Option<&'static str> {
    if matches!(
        previous,
        "on" | "upon" | "at" | "not" | "t" | "wont" | "cant" | "cannot"
    ) && matches!(word, "open" | "opening" | "start")
        && (FILLER.contains(next) || CIRCUMSTANCE.contains(next))
        && !matches!(next, "a" | "an" | "any" | "my" | "the")
    {
        return Some("launch");
    }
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
    let words = without_praise(&words);
    for (at, pair) in words.windows(2).enumerate() {
        let previous = words[..at].last().unwrap_or(&"");
        let word = usual_name(previous, pair[0], pair[1]).unwrap_or(pair[0]);
        let is_subject = !FILLER.contains(word)
            && !CIRCUMSTANCE.contains(word)
            && !word.starts_with(char::is_numeric);
        if terms.len() < MAX_TERMS && is_subject {
            let term = analyzer.stem(word);
            if terms.iter().all(|(known, _)| *known != term) {
                terms.push((term, word.into()));
            }
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_neither_praise_nor_circumstance() {
        let cases: [(_, &[&str]); 5] = [
            (
                "I love the filters, but the export fails quite often on my iPad",
                &["export"],
            ),
            (
                "The export fails, but I love the filters",
                &["export", "filters"],
            ),
            ("It crashes upon opening since yesterday", &["launch"]),
            ("I can't open my notes", &["open", "notes"]),
            ("Occasionally it crashes for no reason", &[]),
        ];
        for (text, subject) in cases {
            let words: Vec<_> = in_text(text, &mut Analyzer::default())
                .into_iter()
                .map(|(_, word)| word)
                .collect();
            assert_eq!(words, subject, "{text}");
        }
    }
}
