//! Places with a line, in whatever language or tool printed them. A list of them is read as a trace.

use super::names::Place;
use super::trace::{Frame, Trace};

/// How many other lines may stand between two places of one list, such as the source that they echo.
const MAX_GAP: usize = 4;
const MAX_FRAMES: usize = 400;

#[derive(Default)]
pub struct Listings {
    lists: Vec<List>,
    is_innermost_last: bool,
}

struct List {
    frames: Vec<Frame>,
    last_line: usize,
    is_pasted: bool,
    is_innermost_last: bool,
}

impl Listings {
    /// Takes a report's lines in order, each with its index and the places on it.
    pub fn read(&mut self, index: usize, line: &str, places: &[Place], is_pasted: bool) {
        if line.contains("most recent call") {
            self.is_innermost_last = line.contains("call last");
        }
        if is_routine(line) {
            return;
        }
        // A second place on the line is mostly where an anonymous function begins.
        let Some(place) = places.iter().find(|place| place.line.is_some()) else {
            return;
        };
        let frame = Frame::new(&place.path, "", place.line);
        match self
            .lists
            .last_mut()
            .filter(|list| index <= list.last_line + 1 + MAX_GAP)
        {
            Some(list) => {
                list.last_line = index;
                list.frames
                    .extend((list.frames.len() < MAX_FRAMES).then_some(frame));
            }
            None => self.lists.push(List {
                frames: vec![frame],
                last_line: index,
                is_pasted,
                is_innermost_last: std::mem::take(&mut self.is_innermost_last),
            }),
        }
    }

    /// This line does not count as a gap in the list.
    pub fn pass_over(&mut self, index: usize) {
        if let Some(list) = self
            .lists
            .last_mut()
            .filter(|list| list.last_line < index && index <= list.last_line + 1 + MAX_GAP)
        {
            list.last_line = index - 1;
        }
    }

    /// A single place in a sentence is the reporter's own guess, and no trace.
    pub fn into_traces(self) -> impl Iterator<Item = Trace> {
        let lists = self
            .lists
            .into_iter()
            .filter(|list| list.is_pasted || list.frames.len() > 1);
        lists.map(|mut list| {
            if list.is_innermost_last {
                list.frames.reverse();
            }
            Trace {
                frames: list.frames,
                ..Trace::default()
            }
        })
    }
}

/// A logger names the place of every line, also of those that say that all is well.
fn is_routine(line: &str) -> bool {
    let mut words = line
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .take(6);
    words.any(|word| matches!(word, "INFO" | "DEBUG" | "TRACE" | "INF" | "DBG"))
}
