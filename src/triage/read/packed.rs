//! Files that are not text as they stand: gzipped ones, and spreadsheets.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Reader, Xlsx};

/// Of a file, and of what it unpacks to.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_COLUMNS: u32 = 500;

pub(super) fn unzipped(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes.into());
    }
    let mut unpacked = Vec::new();
    let mut reader = flate2::read::MultiGzDecoder::new(bytes).take(MAX_FILE_BYTES + 1);
    reader
        .read_to_end(&mut unpacked)
        .context("its gzip data is damaged or cut short")?;
    ensure!(unpacked.len() as u64 <= MAX_FILE_BYTES, too_large());
    Ok(unpacked.into())
}

fn too_large() -> String {
    format!("it unpacks to over {} MiB; split it", MAX_FILE_BYTES >> 20)
}

pub(super) fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// Each sheet's name, and its cells as CSV with a line for each row.
pub(super) fn sheets(bytes: &[u8]) -> Result<Vec<(String, String)>> {
    const NO_SHEET: &str =
        "it is a zip archive, and no .xlsx that can be read; unpack it, or save it as CSV";
    let size = zip::ZipArchive::new(Cursor::new(bytes))
        .context(NO_SHEET)?
        .decompressed_size();
    ensure!(size <= Some(MAX_FILE_BYTES.into()), too_large());
    let mut book = Xlsx::new(Cursor::new(bytes)).context(NO_SHEET)?;
    let mut sheets = Vec::new();
    for name in book.sheet_names() {
        // Cell by cell, since a sheet may claim to be as large as it likes.
        let mut cells = book.worksheet_cells_reader(&name).context(NO_SHEET)?;
        let mut rows = BTreeMap::<u32, Vec<(u32, String)>>::new();
        while let Some(cell) = cells.next_cell().context(NO_SHEET)? {
            let ((row, column), text) = (cell.get_position(), as_text(cell.get_value()));
            if column < MAX_COLUMNS && !text.is_empty() {
                rows.entry(row).or_default().push((column, text));
            }
        }
        let width = rows.values().flatten().map(|(column, _)| column + 1).max();
        let (mut csv, mut next) = (String::new(), 0);
        for (number, cells) in rows {
            let mut line = vec![String::new(); width.unwrap_or(0) as usize];
            for (column, text) in cells {
                line[column as usize] = format!("\"{}\"", text.replace('"', "\"\""));
            }
            csv += &"\n".repeat((number - next).min(1 << 20) as usize);
            csv += &(line.join(",") + "\n");
            next = number + 1;
            ensure!(csv.len() as u64 <= MAX_FILE_BYTES, too_large());
        }
        sheets.push((name, csv));
    }
    Ok(sheets)
}

fn as_text(cell: &DataRef) -> String {
    match cell {
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
        }
        DataRef::Error(_) => String::new(),
        cell => calamine::Data::from(cell.clone()).to_string(),
    }
}
