//! CSV and its relatives.

use std::cmp::Reverse;
use std::io::{Cursor, SeekFrom};

use csv::{Position, Reader, ReaderBuilder, StringRecord};
use serde_json::Value;

use super::log::pasted_crash;
use super::mappings::Mappings;
use super::rows::{Columns, ItemField, Rows, TEXT_HINT};
use crate::triage::item::Crash;

const SEPARATORS: [u8; 4] = *b",;\t|";
const BREAKS: [char; 2] = ['\r', '\n'];
/// Titles, notes and `sep=;` may stand above the header.
const LINES_SEARCHED: usize = 30;

pub(super) struct Header {
    /// False for one known name below the first line, which may be part of a log.
    pub is_certain: bool,
    separator: u8,
    columns: Columns,
    width: usize,
    /// The offset of the line break after it.
    end: usize,
}

impl Header {
    /// Picks the line and the separator that give the most known column names.
    pub fn find(text: &str) -> Option<Self> {
        let mut end = 0;
        let lines = text.split(BREAKS).map(|line| {
            end += line.len() + 1;
            (line, end - 1)
        });
        let lines = lines.filter(|(line, _)| !line.trim().is_empty());
        let candidates = lines
            .take(LINES_SEARCHED)
            .enumerate()
            .flat_map(|(index, (line, end))| {
                SEPARATORS.into_iter().filter_map(move |separator| {
                    // Making a reader costs more than reading a whole log, so a plain split looks first.
                    let is_plain = |name: &&str| {
                        name.trim()
                            .trim_matches('"')
                            .chars()
                            .all(|c| c.is_alphanumeric() || " _-()".contains(c))
                    };
                    if !Columns::new(line.split(char::from(separator)).filter(is_plain)).has_text()
                    {
                        return None;
                    }
                    let names = reader(line, separator).into_records().next()?.ok()?;
                    let columns = Columns::new(names.iter());
                    let is_certain = index == 0 || columns.positions().count() > 1;
                    let width = names.len();
                    let named = names.iter().filter(|name| !name.is_empty()).count();
                    let rank = Reverse((columns.positions().count(), named.min(2), width.min(2)));
                    // A lone word further down is a heading in some text, and no header.
                    let has_text = columns.has_text() && (width > 1 || is_certain);
                    has_text.then_some((
                        rank,
                        Self {
                            is_certain,
                            separator,
                            columns,
                            width,
                            end,
                        },
                    ))
                })
            });
        Some(candidates.min_by_key(|(rank, _)| *rank)?.1)
    }
}

/// Whether the first lines have the same number of some separator.
pub(super) fn has_columns(text: &str) -> bool {
    SEPARATORS.into_iter().any(|separator| {
        let records = reader(text, separator).into_records().take(LINES_SEARCHED);
        let widths: Vec<_> = records.flatten().map(|record| record.len()).collect();
        let is_usual = |width: &usize| widths.last() == Some(width) && *width > 1;
        widths.iter().copied().filter(is_usual).count() * 2 > widths.len()
    })
}

fn reader(text: &str, separator: u8) -> Reader<Cursor<&str>> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    builder.from_reader(Cursor::new(text))
}

/// Rows are numbered as a spreadsheet shows them.
pub(super) fn read(text: &str, header: &Header, mapping: Option<&Mappings>, rows: &mut Rows) {
    let mut row = 1 + text[..header.end].matches('\n').count();
    let text = &text[header.end..];
    if text.trim().is_empty() {
        rows.warn(row, "the header has no rows below it");
    } else if !header.columns.has(ItemField::Text) {
        rows.warn(
            row,
            format!("no text column, so only titles are read; {TEXT_HINT}"),
        );
    }
    let mut reader = reader(text, header.separator);
    let mut record = StringRecord::new();
    let mut end = 0;
    let mut reread = 0;
    // The input is valid text in memory, so the reader has nothing to fail on.
    while let Ok(true) = reader.read_record(&mut record) {
        let raw = text[end..reader.position().byte() as usize].trim_end_matches(BREAKS);
        let start = end + raw.len() - raw.trim_start_matches(BREAKS).len();
        row += text[end..start].matches('\n').count().max(1);
        end += raw.len();
        let raw = &text[start..end];
        let is_blank = |cell: &str| cell.trim().is_empty();
        let is_too_wide = !record.iter().skip(header.width).all(is_blank);
        let first_line = raw.find(BREAKS);
        let quoting = quoting(raw.as_bytes(), header.separator);
        if quoting == Quoting::Unclosed || (first_line.is_some() && quoting == Quoting::Stray) {
            rows.reject(row, "a quote is not closed; the row is left out");
            // The lines that the quote swallowed are rows of their own.
            reread += raw.len();
            end = start + first_line.unwrap_or(raw.len());
            let mut position = Position::new();
            position.set_byte(end as u64);
            if reread > 8 * text.len() + 100_000
                || reader
                    .seek_raw(SeekFrom::Start(end as u64), position)
                    .is_err()
            {
                return rows.warn(
                    row,
                    "too many unclosed quotes; the rest of the file is left out",
                );
            }
        } else if !record.iter().all(is_blank) {
            let trace = header
                .columns
                .position(ItemField::Trace)
                .and_then(|position| record.get(position));
            let crash = trace.and_then(|trace| pasted_crash(trace, mapping));
            push(&record, is_too_wide, row, header, crash, rows);
        }
    }
}

fn push(
    record: &StringRecord,
    is_too_wide: bool,
    row: usize,
    header: &Header,
    crash: Option<Crash>,
    rows: &mut Rows,
) {
    let columns = &header.columns;
    let text = columns
        .position(ItemField::Text)
        .or(columns.position(ItemField::Title));
    let cause = |consequence| {
        let cells = crate::util::text::counted(record.len(), "cell");
        format!(
            "{cells} where the header has {}; {consequence}",
            header.width
        )
    };
    if is_too_wide || text.is_some_and(|text| text >= record.len()) {
        return rows.reject(row, cause("the row is left out"));
    }
    if columns.positions().any(|position| position >= record.len()) {
        rows.warn(row, cause("the rest count as empty"));
    }
    let cell = |position| {
        record
            .get(position)
            .map_or(Value::Null, |cell| cell.trim().into())
    };
    // Joined exports repeat their header.
    let is_header = |names: Columns| names.positions().eq(columns.positions());
    let is_short = text.is_some_and(|text| record[text].len() < 16);
    if !(is_short && header.width > 1 && is_header(Columns::new(record.iter()))) {
        rows.push_record(row, columns, crash, cell);
    }
}

#[derive(PartialEq)]
enum Quoting {
    Sound,
    /// A quote closes in the middle of a cell, as when it was meant to open a later one.
    Stray,
    Unclosed,
}

/// The `csv` crate accepts any quoting, so it cannot say when a cell has swallowed rows.
fn quoting(row: &[u8], separator: u8) -> Quoting {
    let mut quoting = Quoting::Sound;
    let mut is_quoted = false;
    let mut is_cell_start = true;
    let mut bytes = row.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if byte == b'"' && !is_quoted {
            is_quoted = is_cell_start;
        } else if byte == b'"' && bytes.next_if_eq(&b'"').is_none() {
            is_quoted = false;
            if bytes.peek().is_some_and(|&next| next != separator) {
                quoting = Quoting::Stray;
            }
        }
        is_cell_start = byte == separator;
    }
    if is_quoted {
        Quoting::Unclosed
    } else {
        quoting
    }
}
