//! Decides a text's kind from the model's probabilities and a few rules.

use std::sync::LazyLock;

use super::model::{CLASSES, LinearModel};
use super::words::{self, normalize, split, without};
use super::{crash, cues, features};
use crate::report::trace;
use crate::triage::item::{Kind, Source};

/// From this confidence on, over 90% of the issues called a bug or a crash were labelled bugs in
/// cross-validation.
pub const SURE_BUG: f32 = 0.8;

/// The training issues were cut at this length, so longer texts are cut the same way.
pub(super) const MAX_CHARS: usize = 8_000;
/// The issue model has no class for noise, so an issue of at most `TINY_WORDS` words is called
/// `other` unless the confidence reaches `CLEAR`.
const TINY_WORDS: usize = 2;
const CLEAR: f32 = 0.6;
/// The least confidence of a review that says the app crashes, however rare its words for that are.
const STATED_CRASH: f32 = 0.5;

/// What one to five stars do to the odds of a bug, a feature request and anything else. The
/// training reviews have no ratings, so these are set by hand, and mild enough that clear words win.
const ODDS_BY_RATING: [[f32; CLASSES]; 5] = [
    [2.0, 0.7, 0.8],
    [1.8, 1.0, 0.7],
    [1.3, 1.4, 0.7],
    [0.7, 1.4, 1.0],
    [0.4, 0.9, 1.4],
];

/// The model for issues, then the one for reviews.
static MODELS: LazyLock<(LinearModel, LinearModel)> = LazyLock::new(|| {
    let decode = |bytes| LinearModel::decode(bytes).expect("the weights are as `train` wrote them");
    let (issues, rest) = decode(include_bytes!("weights.bin").as_slice());
    (issues, decode(rest).0)
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Classification {
    pub kind: Kind,
    /// Roughly the probability that the kind is right, with a crash counted as a bug.
    pub confidence: f32,
}

pub fn classify(source: Source, title: &str, text: &str, rating: Option<u8>) -> Classification {
    let model = match source {
        Source::Issues => &MODELS.0,
        Source::Reviews => &MODELS.1,
    };
    classify_with(model, source, title, text, rating)
}

pub(super) fn classify_with(
    model: &LinearModel,
    source: Source,
    title: &str,
    text: &str,
    rating: Option<u8>,
) -> Classification {
    let title = cut(title);
    let text = cut(text);
    // A template's comments speak of crashes whatever the report is about.
    let said = normalize(&format!("{title}\n{}", without(text, "<!--", "-->")));
    let tokens = split(&said);
    let words = tokens.iter().filter(|token| !words::is_mark(token)).count();
    if words == 0 {
        return Classification {
            kind: Kind::Other,
            confidence: 1.0,
        };
    }

    let features = features::extract(source, title, text);
    let probabilities = given_rating(
        model.probabilities(&features),
        rating.filter(|_| source == Source::Reviews),
    );
    let says_crash = crash::is_stated(&tokens);
    if source == Source::Reviews && says_crash {
        let [bug, ..] = probabilities;
        return Classification {
            kind: Kind::Crash,
            confidence: bug.max(STATED_CRASH),
        };
    }
    let candidates = kinds(source).into_iter().zip(probabilities);
    let (kind, confidence) = candidates.fold((Kind::Other, 0.0), |best, next| {
        if next.1 > best.1 { next } else { best }
    });
    let has_trace = || text.contains('\n') && !trace::find(text).is_empty();
    let kind = match kind {
        Kind::Bug if says_crash || has_trace() => Kind::Crash,
        Kind::Other if cues::asks(&tokens) => Kind::Question,
        _ if source == Source::Issues && words <= TINY_WORDS && confidence < CLEAR => Kind::Other,
        _ => kind,
    };
    Classification { kind, confidence }
}

fn given_rating(probabilities: [f32; CLASSES], rating: Option<u8>) -> [f32; CLASSES] {
    let Some(odds) =
        rating.and_then(|stars| ODDS_BY_RATING.get(usize::from(stars).checked_sub(1)?))
    else {
        return probabilities;
    };
    super::model::softmax(std::array::from_fn(|class| {
        (probabilities[class] * odds[class]).ln()
    }))
}

/// What the classes of a source's model stand for.
pub(super) fn kinds(source: Source) -> [Kind; CLASSES] {
    match source {
        Source::Issues => [Kind::Bug, Kind::Feature, Kind::Question],
        Source::Reviews => [Kind::Bug, Kind::Feature, Kind::Other],
    }
}

pub(super) fn cut(text: &str) -> &str {
    let end = text.char_indices().nth(MAX_CHARS);
    end.map_or(text, |(at, _)| &text[..at])
}
