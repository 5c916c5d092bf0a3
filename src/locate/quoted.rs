//! Where a trace has no frame of ours, the code that its error quotes stands in for one.

use super::frames::Located;
use crate::index::terms::{Analyzer, identifiers};
use crate::index::{Codebase, Field};
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;
use crate::report::quoted_code::QuotedCode;

const MAX_QUOTES: usize = 5;
const MAX_READS: usize = 60;
/// Code that stands in more files says nothing about any of them.
const MAX_FILES: usize = 2;

pub fn locate(codebase: &Codebase, quotes: &[QuotedCode]) -> Vec<Located> {
    let places = quotes.iter().take(MAX_QUOTES).map(|quote| {
        let in_file = |file: FileId| {
            let text = codebase.snapshot().read(file).ok()?;
            let (line, _) = (1..)
                .zip(text.lines())
                .find(|(_, code)| quote.is_on(code))?;
            Some(Located {
                file,
                rank: 0,
                function: None,
                line: Some(line),
                quote: Some(quote.text().into()),
            })
        };
        Vec::from_iter(
            holders(codebase, quote.text())
                .into_iter()
                .filter_map(in_file)
                .take(MAX_FILES + 1),
        )
    });
    places
        .into_iter()
        .find(|places| (1..=MAX_FILES).contains(&places.len()))
        .unwrap_or_default()
}

/// The source files with all of its words that the index has, unless they are too many to read.
fn holders(codebase: &Codebase, text: &str) -> Vec<FileId> {
    let mut analyzer = Analyzer::default();
    let mut files = Vec::from_iter(
        (0..codebase.snapshot().files().len()).filter(|&file| codebase.role(file) == Role::Source),
    );
    for (_, word) in
        identifiers(text).filter(|(_, word)| word.len() > 2 && analyzer.whole(word).is_some())
    {
        let holders = codebase.files_with(Field::Text, word);
        files.retain(|file| holders.binary_search(file).is_ok());
    }
    if files.len() > MAX_READS {
        Vec::new()
    } else {
        files
    }
}
