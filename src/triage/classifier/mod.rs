//! What kind of feedback a text is, by a small trained model that ships in the binary.
//!
//! The model knows three classes for each source, and rules tell crashes from other bugs.
//! `weights.bin` is what [`train`] writes: retrain after any change to the features or their words.

mod crash;
mod cues;
mod features;
mod fit;
mod model;
mod predict;
#[cfg(test)]
mod tests;
mod train;
mod words;

pub(super) use self::crash::phrase_length as crash_phrase_length;
pub use self::predict::{Classification, SURE_BUG, classify};
pub use self::train::train;
