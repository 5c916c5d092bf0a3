//! What single words say about a complaint, and how much.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::index::terms::{Analyzer, Term};
use crate::triage::topics::{CIRCUMSTANCE, FILLER, PRAISE, usual_name};
use crate::util::text::WordList;

/// The weight of a word that is not in [`WEIGHTS`].
pub const ORDINARY: u8 = 10;

/// The heavy words name a whole problem, so that one of them in common can be enough. The light ones
/// fit any part of any app.
static WEIGHTS: LazyLock<HashMap<Term, u8>> = LazyLock::new(|| {
    let generic = "ability access add allow arrive button click display feature find function load \
                   open option page press push receive screen see select show stuck take tap view";
    let mut analyzer = Analyzer::default();
    [("battery launch", 20), ("login", 15), (generic, 7)]
        .into_iter()
        .flat_map(|(words, weight)| words.split(' ').map(move |word| (word, weight)))
        .map(|(word, weight)| (analyzer.stem(word), weight))
        .collect()
});

/// Everyday English that names no part of an app, beyond the lists in `topics`.
static CHATTER: WordList = WordList::new(
    "above across adore afternoon against air along alot angry anybody anyone anyway anywhere \
     aren arent attempt attempting attempts attention away badly basis became began begin behind \
     believe below beside besides better between big boo both bother bring brought bunch cause \
     caused causes causing coming complete consider considering constant cool correct couldnt \
     couples crap crappy crazy current damn dear decide depend dev developer developers devs \
     didnt different dislike downside dozen due during each earlier early easy eight entire etc \
     everybody everyday everyone expect expected experienced experiencing failure fair fantastic \
     fault fifth figure first fixes fixing flaw found four freaking frustrate frustration fun \
     further garbage gave general giant given gives glad glitch glitches glitchy goddamn gonna \
     gotten guess hadn half happy hard hardly hasn hasnt haven havent he hear heard heck hello \
     helpful her here hey hi him his hoping hour htc huawei huge id ill impossible improve \
     improvement insane installed ios7 ipads iphones irritating itself ive junk knew know known \
     lame later lets lg lol long mad main mean means mention min mini mins mobile moment morning \
     mostly motorola multiple myself nearly newer newest next nine nobody none nor notice noticed \
     occasions oh okay older omg onto others our ours ourselves overall own particular per pixel \
     pleas pointless poor possible prefer prior put puts rarely real realize recommend regular \
     reinstall reinstalled reinstalling released releases releasing rely remain remains require \
     resolve resolved ridiculous rubbish ruin ruined ruins sadly saying sec second seconds seeing \
     seen serious seven shame she shit shouldn simple single situation six small solve solved \
     somebody somehow someone sometime somewhere sony sorry specific starting starts strange \
     stupid sudden suppose supposed tell telling tells ten tend tends test testing thats theres \
     thinking third those thought three through throughout thru thx tiny together told tomorrow \
     tonight took toward trash tries trouble true unacceptable under understand unhappy unless \
     unreliable unstable upgraded upgrades upgrading upset ur us useful uses usual various via \
     wait wanna wanted wants wasnt waste wasted weird went weren whatever whatsoever where \
     whether who whom whose within wonder worse worth worthless wouldnt wow xiaomi yeah year \
     years yes youre yours yourself",
);

/// With one of these, a clause that has kind words is still a complaint or a wish.
static FAULT_OR_WISH: WordList = WordList::new(
    "blank broke broken bug buggy bugs cannot cant could crash crashed crashes crashing d didnt \
     doesnt dont error errors fail failed failing fails failure freeze freezes glitch glitches if \
     isnt issue issues never no none not nothing please problem problems slow stop stopped stops \
     stuck t trouble unable wish wont would wrong",
);

/// After "open", these show that no other thing than the app is named as what is opened.
static NO_OBJECT: WordList = WordList::new(
    "after again and anymore at because crash crashes even every fix i it just now on or please \
     since so then when",
);

pub fn weight(term: Term) -> u8 {
    WEIGHTS.get(&term).copied().unwrap_or(ORDINARY)
}

pub fn is_generic(term: Term) -> bool {
    weight(term) < ORDINARY
}

pub fn is_chatter(word: &str) -> bool {
    // The short words with this ending are often no adverbs: "reply", "family".
    let is_adverb = word.len() > 6 && word.ends_with("ly");
    word.len() == 1 || is_adverb || CHATTER.contains(word)
}

pub fn is_praise(clause: &[&str]) -> bool {
    clause.iter().any(|word| PRAISE.contains(word))
        && !clause.iter().any(|word| FAULT_OR_WISH.contains(word))
}

fn is_filler(word: &str) -> bool {
    FILLER.contains(word) || CIRCUMSTANCE.contains(word) || word.starts_with(char::is_numeric)
}

/// The usual name for what a word of a clause means, or nothing if any complaint has the word.
/// `has_subject` says whether a telling word came before it in the clause.
pub fn name<'a>(
    before: &[&str],
    word: &'a str,
    after: &[&str],
    has_subject: bool,
) -> Option<&'a str> {
    let previous = before.last().copied().unwrap_or_default();
    let next = after.first().copied().unwrap_or_default();
    Some(match word {
        "open" | "opens" | "opening" | "start" | "launch" | "launches" | "launching" => {
            match word {
                _ if is_launch(previous, after, has_subject) => "launch",
                "launch" | "launches" | "launching" => "open",
                _ => word,
            }
        }
        // "Since the update" tells when it began, and "it won't update" what fails.
        "update" | "updating"
            if matches!(
                previous,
                "to" | "t" | "cant" | "cannot" | "wont" | "me" | "not"
            ) =>
        {
            "update"
        }
        "disappear" | "disappears" | "disappeared" | "disappearing" | "vanish" | "vanishes"
        | "vanished" | "gone" | "lose" | "loses" | "losing" | "lost" => "missing",
        "slowly" | "slower" | "sluggish" | "lag" | "lags" | "laggy" | "lagging" | "forever" => {
            "slow"
        }
        "reboot" | "reboots" | "rebooted" | "rebooting" => "restart",
        "freezes" | "freezing" | "hanging" | "unresponsive" => "freeze",
        "remove" | "removing" | "erase" | "erases" | "erased" | "wipe" | "wipes" | "wiped" => {
            "delete"
        }
        // The stemmer would make an "ad" of the first two, and keep the last two apart.
        "added" | "adding" => "add",
        "ad" | "ads" => "ads",
        _ => return usual_name(previous, word, next).or((!is_filler(word)).then_some(word)),
    })
}

/// Whether it is the app that is opened, and not something in it as in "my notes won't open".
fn is_launch(previous: &str, after: &[&str], has_subject: bool) -> bool {
    match after.strip_prefix(&["up"]).unwrap_or(after) {
        ["app" | "application" | "program", ..] | [_, "app" | "application" | "program", ..] => {
            true
        }
        [next, ..] if !NO_OBJECT.contains(next) => false,
        _ => !has_subject || matches!(previous, "on" | "upon" | "at" | "after"),
    }
}
