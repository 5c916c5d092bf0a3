//! The four tools. They read the snapshot, its history and the issues that the run was handed.

mod find_symbol;
mod grep;
mod list_dir;
mod page;
mod paths;
mod read_file;
mod read_past;
mod request;
pub mod users;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use self::page::Page;
use self::read_past::Wanted;
pub use self::request::{READ_FILE, ToolRequest, specs};
use super::Shown;
use crate::history::{Diffs, Past};
use crate::index::Codebase;
use crate::repo::snapshot::FileId;

pub struct Tools {
    codebase: Arc<Codebase>,
    suspects: Vec<FileId>,
    result_tokens: usize,
    range_tokens: usize,
    order: OnceLock<Vec<FileId>>,
    past: Arc<Past>,
    diffs: Diffs,
}

impl Tools {
    pub fn new(codebase: Arc<Codebase>, suspects: &[FileId], result_tokens: usize) -> Self {
        Self {
            codebase,
            suspects: suspects.to_vec(),
            result_tokens,
            range_tokens: result_tokens,
            order: OnceLock::new(),
            past: Arc::default(),
            diffs: Diffs::default(),
        }
    }

    /// For a range of lines that was asked for.
    pub fn with_range_tokens(self, range_tokens: usize) -> Self {
        Self {
            range_tokens,
            ..self
        }
    }

    pub fn knowing(self, past: Arc<Past>) -> Self {
        Self { past, ..self }
    }

    /// The answer, and the lines that it shows.
    pub fn run(&self, request: &ToolRequest) -> (String, Shown) {
        let codebase = &*self.codebase;
        let mut page = Page::new(self.result_tokens);
        let outcome = match request {
            ToolRequest::Grep { pattern, path } => grep::run(
                codebase,
                self.search_order(),
                &self.suspects,
                pattern,
                path,
                &mut page,
            ),
            ToolRequest::ReadFile {
                path,
                start_line,
                end_line,
            } => match Wanted::at(path).filter(|_| codebase.snapshot().find(path).is_none()) {
                Some(Wanted::Commit(hash)) => read_past::commit(
                    codebase,
                    &self.diffs,
                    &self.suspects,
                    hash,
                    start_line.unwrap_or(1),
                    &mut page,
                ),
                Some(Wanted::Issue(number)) => read_past::issue(&self.past, number, &mut page),
                None => {
                    page.allow_more(
                        end_line
                            .map_or(0, |_| self.range_tokens.saturating_sub(self.result_tokens)),
                    );
                    read_file::run(codebase, path, *start_line, *end_line, &mut page)
                }
            },
            ToolRequest::ListDir { path } => list_dir::run(codebase.snapshot(), path, &mut page),
            ToolRequest::FindSymbol { name } => {
                let deadline = Instant::now() + find_symbol::TIME_LIMIT;
                find_symbol::run(codebase, self.search_order(), name, deadline, &mut page)
            }
        };
        if let Err(error) = outcome {
            page.note(&error);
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

#[cfg(test)]
mod tests;
