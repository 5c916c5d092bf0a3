//! Finding a quote in a file when whitespace may differ.

use std::ops::Range;

pub struct FileText {
    pub text: String,
    /// The text without whitespace.
    squeezed: String,
    /// For each byte of `squeezed`, its offset in `text`.
    offsets: Vec<u32>,
    line_starts: Vec<usize>,
}

/// A match, from its first visible character to its last.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub bytes: Range<usize>,
    pub first_line: u32,
    pub last_line: u32,
}

impl FileText {
    pub fn new(text: String) -> Self {
        let visible = || text.char_indices().filter(|(_, c)| !c.is_whitespace());
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            squeezed: visible().map(|(_, c)| c).collect(),
            offsets: visible()
                .flat_map(|(at, c)| at as u32..(at + c.len_utf8()) as u32)
                .collect(),
            line_starts: std::iter::once(0)
                .chain(line_ends)
                .filter(|&start| start < text.len())
                .collect(),
            text,
        }
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// Where `line` starts; past the last line, the end of the text.
    pub fn line_start(&self, line: u32) -> usize {
        self.line_starts
            .get(line as usize - 1)
            .copied()
            .unwrap_or(self.text.len())
    }

    /// The whole lines `first..=last`, with their line ends.
    pub fn lines(&self, first: u32, last: u32) -> &str {
        &self.text[self.line_start(first)..self.line_start(last + 1)]
    }

    /// The matches that start on `line` or later, overlapping ones included.
    pub fn find_from(&self, line: u32, quote: &str) -> impl Iterator<Item = Span> {
        let quote: String = quote.chars().filter(|c| !c.is_whitespace()).collect();
        let mut from = self
            .offsets
            .partition_point(|&offset| (offset as usize) < self.line_start(line));
        std::iter::from_fn(move || {
            let first_width = quote.chars().next()?.len_utf8();
            let start = from + self.squeezed[from..].find(&quote)?;
            from = start + first_width;
            let bytes =
                self.offsets[start] as usize..self.offsets[start + quote.len() - 1] as usize + 1;
            Some(Span {
                first_line: self.line_of(bytes.start),
                last_line: self.line_of(bytes.end - 1),
                bytes,
            })
        })
    }

    fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_ignores_whitespace_and_knows_its_lines() {
        let source = FileText::new("é = f(\r\n\t1,\r\n)\r\naaa\r\n".into());
        let span = source.find_from(1, "é=f( 1, )").next().unwrap();
        assert_eq!((span.first_line, span.last_line), (1, 3));
        assert_eq!(&source.text[span.bytes], "é = f(\r\n\t1,\r\n)");
        assert_eq!(source.find_from(1, "aa").count(), 2);
        assert_eq!(
            source.find_from(2, "é").count() + source.find_from(1, " ").count(),
            0
        );
        assert_eq!(source.line_count(), 4);
    }
}
