//! What the word index and the paths say about every file, with none of them read.

use foldhash::HashMap;

use super::features::{FileRow, OfFile};
use super::query::{Query, View, saturate};
use crate::index::Codebase;
use crate::index::imports::{import_name, split_folder};
use crate::index::symbols::Language;
use crate::index::terms::{Analyzer, identifiers, parts};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::clues::{Clues, Zone};

const BM25_VIEWS: [(OfFile, View); 8] = [
    (OfFile::Words, View::All),
    (OfFile::TitleWords, View::Title),
    (OfFile::ProseWords, View::Prose),
    (OfFile::CodeWords, View::Code),
    (OfFile::ExactWords, View::Exact),
    (OfFile::RareWords, View::Rare),
    (OfFile::TopicalWords, View::Topical),
    (OfFile::QuotedWords, View::Quoted),
];

pub fn score_words(codebase: &Codebase, query: &Query, rows: &mut [FileRow]) {
    let sources = (0..rows.len()).filter(|&file| codebase.role(file) == Role::Source);
    let total: u64 = sources.map(|file| u64::from(codebase.length(file))).sum();
    let usual_length = (total as f32 / query.source_count.max(1) as f32).max(50.0);
    for term in &query.terms {
        for &(file, count) in &term.holders {
            let row = &mut rows[file];
            let length = codebase.length(file) as f32 / usual_length;
            let frequency = saturate(count, length);
            for (feature, view) in BM25_VIEWS {
                row[feature] += term.weight(view) * frequency;
            }
            let presence = (count as f32 / (0.5 + length).sqrt()).ln_1p();
            row[OfFile::Coverage] += term.weight(View::All) * presence;
        }
        for &(file, count) in &term.definers {
            let frequency = saturate(count, (codebase.length(file) as f32 / usual_length).sqrt());
            rows[file][OfFile::DefinedWords] += term.weight(View::All) * frequency;
        }
    }
}

pub fn score_paths(codebase: &Codebase, query: &Query, rows: &mut [FileRow]) {
    let mut analyzer = Analyzer::default();
    let mut last_folder = ("", 0.0);
    for (file, row) in rows.iter_mut().enumerate() {
        let path = codebase.snapshot().path(file);
        let (folder, name) = split_folder(path);
        if folder != last_folder.0 {
            last_folder = (
                folder,
                query.total(&query.found_in(folder, &mut analyzer), View::All),
            );
        }
        let stem = stem(path);
        let found = query.found_in(stem, &mut analyzer);
        row[OfFile::FolderWords] = last_folder.1;
        row[OfFile::Length] = codebase.length(file) as f32;
        row[OfFile::IsHeader] =
            f32::from(name.ends_with(".h") || name.ends_with(".d.ts") || name.ends_with(".pyi"));
        if !found.is_empty() {
            row[OfFile::StemWords] = query.total(&found, View::All);
            row[OfFile::StemInTitle] = query.share_of(stem, View::Title, &mut analyzer);
        }
    }
}

/// Scores the features that are too slow to work out for every path.
pub fn score_candidates(
    codebase: &Codebase,
    clues: &Clues,
    query: &Query,
    sources: &[FileId],
    candidates: &[FileId],
    rows: &mut [FileRow],
) {
    let path = |file: FileId| codebase.snapshot().path(file);
    let mut sizes: HashMap<Option<Language>, f32> = HashMap::default();
    for &file in sources {
        *sizes.entry(Language::from_path(path(file))).or_default() += codebase.length(file) as f32;
    }
    let largest = sizes.values().copied().fold(1.0, f32::max);
    let letters = |zones: &[Zone]| -> String {
        let passages = clues
            .passages
            .iter()
            .filter(|passage| zones.contains(&passage.zone));
        passages
            .flat_map(|passage| passage.text.chars().filter(|c| c.is_alphanumeric()))
            .take(5_000)
            .flat_map(char::to_lowercase)
            .collect()
    };
    let title = letters(&[Zone::Title]);
    let prose = letters(&[Zone::Span, Zone::Prose]);
    let mut analyzer = Analyzer::default();
    for &file in candidates {
        let words: Vec<_> = identifiers(stem(path(file)))
            .flat_map(|(_, word)| parts(word))
            .map(str::to_lowercase)
            .collect();
        let spelled = |text: &str| {
            let prefixes = (2..=words.len()).rev();
            prefixes
                .into_iter()
                .find(|&count| text.contains(&words[..count].concat()))
                .map_or(0.0, |count| (count * count) as f32 / words.len() as f32)
        };
        let row = &mut rows[file];
        let without_extension = path(file)
            .rsplit_once('.')
            .map_or(path(file), |(rest, _)| rest);
        let found = query.found_in(without_extension, &mut analyzer);
        row[OfFile::PathWords] = query.total(&found, View::All);
        row[OfFile::PathTitleWords] = query.total(&found, View::Title);
        row[OfFile::StemSpelled] = spelled(&prose);
        row[OfFile::StemSpelledInTitle] = spelled(&title);
        row[OfFile::LanguageShare] =
            (sizes.get(&Language::from_path(path(file))).unwrap_or(&0.0) / largest).sqrt();
    }
}

/// What people call a file: its name up to the first dot, or the folder's for the likes of `mod.rs`.
pub fn stem(path: &str) -> &str {
    let name = import_name(path).trim_start_matches('.');
    name.split('.').next().unwrap_or(name)
}
