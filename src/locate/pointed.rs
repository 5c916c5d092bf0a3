//! The lines that the report itself points at: by a link, a frame or a message that it quotes.

use super::evidence::{Candidate, Evidence};
use super::frames::Located;
use super::mentions::frame_reason;
use super::reasons;
use super::suspects::PointedLine;
use crate::repo::role::Role;
use crate::repo::snapshot::FileId;

/// Further out, a trace shows the way in and not the fault.
const MAX_FRAME_RANK: usize = 4;
/// A message is shown only in the best few files, since a short one may be in many.
const FILES_WITH_MESSAGES: usize = 3;

impl Evidence<'_> {
    /// The most telling first. `best` are the suspects in order.
    pub(super) fn pointed_lines(&self, best: &[&Candidate]) -> Vec<PointedLine> {
        let pointed = |file, line, how| PointedLine {
            file,
            line,
            how,
            misfit: None,
        };
        let is_listed = |file: FileId| best.iter().any(|candidate| candidate.file == file);
        let is_frame = |file, line| {
            self.frames
                .iter()
                .any(|frame| frame.file == file && frame.line == Some(line))
        };
        let links = self
            .linked_lines
            .iter()
            .filter(|&&(file, line)| line > 0 && is_listed(file) && !is_frame(file, line));
        let links = links
            .map(|&(file, line)| pointed(file, line, format!("the report points at line {line}")));
        let mut frames: Vec<_> = self
            .frames
            .iter()
            .filter(|frame| {
                frame.rank < MAX_FRAME_RANK && self.codebase.role(frame.file) != Role::Test
            })
            .collect();
        frames.sort_by_key(|frame| frame.rank);
        let frames = frames.into_iter().filter_map(|frame| {
            Some(PointedLine {
                misfit: self.misfit(frame),
                ..pointed(frame.file, frame.line?, frame_reason(frame))
            })
        });
        let messages = best
            .iter()
            .take(FILES_WITH_MESSAGES)
            .filter_map(|candidate| {
                let (line, message) = candidate.matches.best_message(&(0..usize::MAX))?;
                Some(pointed(
                    candidate.file,
                    *line as u32 + 1,
                    reasons::message(message)?,
                ))
            });
        links.chain(messages).chain(frames).collect()
    }

    fn misfit(&self, frame: &Located) -> Option<String> {
        let outline = self.codebase.outline(frame.file);
        let symbol = &outline.symbols[frame.symbol(&outline)?];
        let (first, last) = (symbol.start_line, symbol.end_line);
        (!(first..=last).contains(&frame.line?))
            .then(|| format!("{} is now at lines {first}-{last}", symbol.name))
    }
}
