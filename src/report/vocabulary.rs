//! How much a word of a report can say about the place of a bug, whatever the repository.

use crate::util::text::WordList;

static STOP_WORDS: WordList = WordList::new(
    "a about above actually after again all already also although always am an and another any \
     anyone anything are aren as at be because been before being below between both bug but by \
     can cannot could couldn crash crashed crashes crashing d did didn do does doesn doing don e eg either else etc even for from \
     g get gets getting got had has hasn have haven having he hello her here hey hi his how \
     however i ie if im in instead into is isn issue issues it its itself just know let like ll m \
     may maybe me might more most much must my no nor not now of oh ok on one only or other our \
     out own please pr pretty probably problem quite rather re really s same see seem seemed seems \
     she should shouldn since so some someone something sorry still such sure t than thank thanks \
     that the their them then there therefore these they thing things think this those though \
     through thus to too us use used uses using ve very via want was wasn way we well were what \
     when where whether which while who why will with without won would wouldn yes yet you your \
     perhaps possibly apparently basically currently unfortunately obviously indeed anyway whatever \
     foo bar baz qux foobar \
     的 了 是 在 不 我 有 和 也 就 都 时 时候 没有 一个 这 这个 会 后 但是 可以 무엇 안 않습니다 됩니다 있습니다 합니다 없습니다 입니다",
);

/// Words that describe reporting a bug more often than they describe the program.
static WEAK_WORDS: WordList = WordList::new(
    "able actual add added additional alternative alternatives app appear appears apparently \
     behavior behaviour believe better broken case cases cause caused causes change changed \
     changes click code com consider considered context correct correctly current \
     currently describe description detail details different doc docs documentation error errors \
     example examples expect expected fail failed failing fails failure feature file fine first \
     fix fixed follow following found function github give gives go good great guess happen \
     happens help http https idea implement incorrect incorrectly information instance last \
     latest line little log logs look looks make makes master method minimal need needed needs new \
     nice note noticed occur occurred occurs open output people possible possibly problems project \
     properly proposal propose proposed provide py question recent regression related report \
     repro reproduce reproduced reproducer reproducible reproduction request response result \
     results return returns run running sample screenshot screenshots second see show shows simple \
     simply solution step steps suggest suggested summary support test tested tests traceback \
     tried try trying two unexpected useful user users version versions work workaround worked \
     working works wrong www",
);

const WEAK_WEIGHT: f32 = 0.3;

/// From 0, for a word that any report may use, to 1.
pub fn weight(word: &str) -> f32 {
    let word = word.to_ascii_lowercase();
    // In Japanese, a word in hiragana alone is mostly grammar.
    let is_grammar = || word.chars().all(|c| matches!(c, '\u{3040}'..='\u{309f}'));
    if STOP_WORDS.contains(&word) || (!word.is_ascii() && is_grammar()) {
        0.0
    } else if WEAK_WORDS.contains(&word) {
        WEAK_WEIGHT
    } else {
        1.0
    }
}
