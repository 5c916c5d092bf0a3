//! The four tools. They read the snapshot and nothing else.

mod find_symbol;
mod grep;
mod list_dir;
mod page;
mod read_file;
mod request;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use self::page::Page;
pub use self::request::{READ_FILE, ToolRequest, specs};
use super::Shown;
use crate::index::Codebase;
use crate::repo::snapshot::{FileId, LeftOut, Snapshot};
use crate::util::text;

pub struct Tools {
    codebase: Arc<Codebase>,
    suspects: Vec<FileId>,
    result_tokens: usize,
    order: OnceLock<Vec<FileId>>,
}

impl Tools {
    pub fn new(codebase: Arc<Codebase>, suspects: &[FileId], result_tokens: usize) -> Self {
        Self {
            codebase,
            suspects: suspects.to_vec(),
            result_tokens,
            order: OnceLock::new(),
        }
    }

    /// The answer, and the lines that it shows.
    pub fn run(&self, request: &ToolRequest) -> (String, Shown) {
        let mut page = Page::new(self.result_tokens);
        let outcome = match request {
            ToolRequest::Grep { pattern, path } => grep::run(self, pattern, path, &mut page),
            ToolRequest::ReadFile {
                path,
                start_line,
                end_line,
            } => read_file::run(&self.codebase, path, *start_line, *end_line, &mut page),
            ToolRequest::ListDir { path } => {
                list_dir::run(self.codebase.snapshot(), path, &mut page)
            }
            ToolRequest::FindSymbol { name } => find_symbol::run(self, name, &mut page),
        };
        if let Err(problem) = outcome {
            page.note(&problem);
        }
        page.finish()
    }

    /// All files, the likeliest first, since a search stops at its cap.
    fn search_order(&self) -> &[FileId] {
        self.order.get_or_init(|| {
            let snapshot = self.codebase.snapshot();
            let mut files: Vec<_> = (0..snapshot.files().len()).collect();
            files.sort_by_cached_key(|&file| {
                let rank = self.suspects.iter().position(|&suspect| suspect == file);
                (rank.unwrap_or(usize::MAX), self.codebase.role(file) as u8)
            });
            files
        })
    }
}

/// The file at `path`, or the files below it.
fn resolve(snapshot: &Snapshot, path: &str) -> Result<Range<FileId>, String> {
    let files = snapshot
        .find(path)
        .map_or_else(|| snapshot.below(path), |file| file..file + 1);
    if !files.is_empty() {
        return Ok(files);
    }
    let mut parents = path.rmatch_indices('/').map(|(slash, _)| &path[..slash]);
    // A path that goes on past a link or a submodule.
    if let Some(file) = parents.clone().find_map(|parent| snapshot.find(parent)) {
        read(snapshot, file)?;
    }
    let mut problem = format!("{} is not in this repository.", text::clip(path, 300));
    let nearest = snapshot.nearest(path);
    if !nearest.is_empty() {
        problem += &format!(" Nearest: {}", nearest.join(", "));
    } else if let Some(folder) = parents.find(|parent| !snapshot.below(parent).is_empty()) {
        problem += &format!(" The nearest folder is {folder}/");
    }
    Err(problem)
}

fn read(snapshot: &Snapshot, file: FileId) -> Result<String, String> {
    snapshot
        .read(file)
        .map_err(|why: LeftOut| format!("{} is left out: it is {why}.", snapshot.path(file)))
}

#[cfg(test)]
mod tests;
