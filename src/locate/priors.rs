//! Hand-set corrections to the learned scores. Training cannot find them, because its answers are
//! all source files and its reports are hardly ever short.

use super::catalogs::is_catalog;
use super::evidence::{Candidate, Evidence};
use super::features::OfFile;
use crate::index::terms::identifiers;
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::clues::Zone;
use crate::util::text::WordList;

/// What a pointer adds to the score in a report that holds nothing else.
const LONE_POINTER: f32 = 6.0;
/// What the innermost frame adds in a report of no more than the first number of words. It falls to
/// nothing at the second, since a long report has usually been thought about.
const INNERMOST: f32 = 8.0;
const SHORT_REPORT: (f32, f32) = (20.0, 45.0);
/// What a text on the screen adds to the code that shows it by a key or in another language, and
/// so has none of the report's words.
const SHOWN_TEXT: f32 = 5.0;
/// For a file in the package that a label or a form names. A trace can still outweigh it.
const NAMED_AREA: f32 = 2.0;
/// A resource has no functions or branches to score with, which this makes up for.
const ABOUT_BONUS: f32 = 4.0;

static OF_TRANSLATIONS: WordList = WordList::new(
    "translation translations translated mistranslated typo typos spelling misspelled misspelt grammar wording",
);
static OF_STYLES: WordList =
    WordList::new("css stylesheet styling margin padding contrast overlaps overlap misaligned");
static OF_TEMPLATES: WordList = WordList::new("template markup typo");
static OF_SETTINGS: WordList =
    WordList::new("config configuration default defaults manifest workflow");

impl Evidence<'_> {
    /// Added to the learned score.
    pub fn prior(&self, candidate: &Candidate) -> f32 {
        let path = self.codebase.snapshot().path(candidate.file);
        let penalty = match candidate.role {
            _ if self.is_unrelated(candidate) => 6.0,
            Role::Source if self.in_named_area.binary_search(&candidate.file).is_ok() => {
                -NAMED_AREA
            }
            Role::Source => 0.0,
            // A report names such a file because it is the reporter's input.
            Role::Resource if is_data(path) => 4.0,
            Role::Resource if self.is_about(path, candidate) => -ABOUT_BONUS,
            Role::Resource if is_given(candidate) => 0.0,
            // Translations and the settings of tools match many reports, and cause few bugs.
            Role::Resource if is_catalog(path) || path.starts_with('.') => 4.0,
            Role::Resource => 1.5,
            Role::Example | Role::Generated | Role::Vendored => 4.0,
            Role::Test | Role::Doc => 5.0,
        };
        let pointer = if (is_catalog(path) || is_data(path)) && penalty > 0.0 {
            0.0
        } else {
            candidate.pointer()
        };
        let value = |feature: OfFile| candidate.features[feature as usize];
        let shown =
            value(OfFile::Shows).min(pointer) * (1.0 - value(OfFile::Words)).max(0.0).powi(4);
        LONE_POINTER * pointer / (1.0 + (self.substance / 3.0).powi(2))
            + SHOWN_TEXT * shown
            + self.for_innermost_frame(candidate.file)
            - penalty
    }

    pub(super) fn for_innermost_frame(&self, file: FileId) -> f32 {
        if self.is_innermost(file) {
            INNERMOST * self.shortness()
        } else {
            0.0
        }
    }

    /// In the first trace that has a frame of the product's own code.
    fn is_innermost(&self, file: FileId) -> bool {
        let own = self
            .frames
            .iter()
            .filter(|frame| self.codebase.role(frame.file) == Role::Source);
        let first = own.clone().next();
        own.take_while(|frame| {
            first.is_some_and(|first| (first.rank, first.line) == (frame.rank, frame.line))
        })
        .any(|frame| frame.file == file)
    }

    fn shortness(&self) -> f32 {
        let (short, long) = SHORT_REPORT;
        ((long - self.clues.prose_words() as f32) / (long - short)).clamp(0.0, 1.0)
    }

    /// Whether it shares nothing at all with the report.
    pub(super) fn is_unrelated(&self, candidate: &Candidate) -> bool {
        let row = &self.table.rows[candidate.file];
        row[OfFile::Words] + row[OfFile::StemWords] + candidate.pointer() == 0.0
    }

    /// Whether the title speaks of this kind of resource, and the file matches as well as any code.
    fn is_about(&self, path: &str, candidate: &Candidate) -> bool {
        let value = |feature: OfFile| candidate.features[feature as usize];
        let (words, matches) = match path.rsplit('.').next().unwrap_or_default() {
            _ if is_catalog(path) => (&OF_TRANSLATIONS, value(OfFile::Shows) > 0.0),
            "css" | "scss" | "sass" | "less" | "styl" => (&OF_STYLES, value(OfFile::Words) >= 1.0),
            "html" | "jinja" | "j2" | "erb" | "hbs" | "twig" | "tmpl" | "ejs" | "mustache" => {
                (&OF_TEMPLATES, value(OfFile::Words) >= 1.0)
            }
            "yml" | "yaml" | "toml" | "ini" | "cfg" | "conf" | "json" | "properties" => {
                (&OF_SETTINGS, value(OfFile::Words) >= 1.0)
            }
            _ => return false,
        };
        let titles = self
            .clues
            .passages
            .iter()
            .filter(|passage| passage.zone == Zone::Title);
        matches
            && titles
                .flat_map(|title| identifiers(&title.text))
                .any(|(_, word)| words.contains(&word.to_lowercase()))
    }
}

/// Whether the report gives its path, which no other file shares.
fn is_given(candidate: &Candidate) -> bool {
    candidate.features[OfFile::Named as usize] > 0.7
        || candidate.features[OfFile::Frame as usize] > 0.0
}

fn is_data(path: &str) -> bool {
    matches!(
        path.rsplit('.').next(),
        Some("csv" | "tsv" | "log" | "jsonl" | "ndjson" | "dat")
    )
}
