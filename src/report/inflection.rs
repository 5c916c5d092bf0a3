//! The other forms of a report's words, where it is in a language that is written like English but
//! inflected otherwise. The index cannot stem those, since one word does not show its language.

use rust_stemmers::{Algorithm, Stemmer};
use whatlang::Lang;

/// Those that the stemmer gives the same stem are tried.
const ENDINGS: [&str; 22] = [
    "", "a", "e", "i", "o", "n", "s", "t", "ar", "as", "em", "en", "er", "es", "et", "ir", "os",
    "ern", "ung", "ungen", "ado", "é",
];
const MIN_STEM_CHARS: usize = 4;

pub struct Inflection(Stemmer);

impl Inflection {
    /// `None` for English, and where the language cannot be told.
    pub fn detect(prose: &str) -> Option<Self> {
        let found = whatlang::detect(prose).filter(|found| found.confidence() > 0.3)?;
        let algorithm = match found.lang() {
            Lang::Dan => Algorithm::Danish,
            Lang::Deu => Algorithm::German,
            Lang::Fin => Algorithm::Finnish,
            Lang::Fra => Algorithm::French,
            Lang::Hun => Algorithm::Hungarian,
            Lang::Ita => Algorithm::Italian,
            Lang::Nld => Algorithm::Dutch,
            Lang::Nob => Algorithm::Norwegian,
            Lang::Por => Algorithm::Portuguese,
            Lang::Ron => Algorithm::Romanian,
            Lang::Spa => Algorithm::Spanish,
            Lang::Swe => Algorithm::Swedish,
            Lang::Tur => Algorithm::Turkish,
            _ => return None,
        };
        Some(Self(Stemmer::create(algorithm)))
    }

    pub fn other_forms(&self, word: &str) -> Vec<String> {
        let word = word.to_lowercase();
        let stem = self.0.stem(&word);
        let length = stem.chars().count();
        if length < MIN_STEM_CHARS {
            return Vec::new();
        }
        // A stemmer may take accents off, which the code keeps.
        let spellings = [word.chars().take(length).collect(), stem.to_string()];
        let forms = spellings
            .iter()
            .flat_map(|start| ENDINGS.map(|ending| format!("{start}{ending}")));
        let mut forms: Vec<_> = forms
            .filter(|form| *form != word && self.0.stem(form) == stem)
            .collect();
        forms.sort();
        forms.dedup();
        forms
    }
}
