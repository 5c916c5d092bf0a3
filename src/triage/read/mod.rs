//! Reviews, issues and crash logs as `Item`s. A file's content decides its format, never its name.

mod apple;
mod crash;
mod crashlytics;
mod date;
mod header;
mod json;
mod jvm;
mod log;
mod logcat;
mod mappings;
mod nested;
mod packed;
mod pattern;
mod plain;
mod r8;
mod records;
mod rows;
mod scripts;
mod sentry;
mod stores;
mod table;
#[cfg(test)]
mod tests;
mod threads;
mod tombstone;
mod value;
mod wrapper;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

pub use self::log::pasted_crash;
pub use self::mappings::Mappings;
pub use self::packed::MAX_FILE_BYTES;
pub use self::rows::Batch;
use self::rows::Rows;
use super::item::Source;

#[derive(Default)]
pub struct Options<'a> {
    /// What the items are, where the format does not say.
    pub source: Option<Source>,
    pub mapping: Option<&'a Mappings>,
}

/// Reads the items of one file. An error and each of the batch's problems start with `name`.
pub fn file(name: &str, bytes: &[u8], options: &Options) -> Result<Batch> {
    let mut rows = Rows::new(name);
    let read = packed::unzipped(bytes).and_then(|bytes| match packed::is_zip(&bytes) {
        true => read_sheets(&bytes, options, &mut rows),
        false => read(&crate::util::text::decode(&bytes), options, &mut rows),
    });
    read.map_err(|cause| anyhow::anyhow!("{name}: {cause}"))?;
    Ok(rows.finish(options.source))
}

/// A sheet with no text column is taken for a summary or a chart.
fn read_sheets(bytes: &[u8], options: &Options, rows: &mut Rows) -> Result<()> {
    let mut has_table = false;
    for (name, text) in packed::sheets(bytes)? {
        match table::Header::find(&text) {
            Some(header) => {
                table::read(&text, &header, options.mapping, rows);
                has_table = true;
            }
            None if text.is_empty() => {}
            None => rows.warn_of_file(format!(
                "the sheet {} has no text column",
                rows::quoted(&name)
            )),
        }
    }
    ensure!(has_table, "no sheet has a text column; {}", rows::TEXT_HINT);
    Ok(())
}

/// One page of Sentry's events. Those that are only messages are passed over.
pub fn events(name: &str, page: &Value, mapping: Option<&Mappings>) -> Result<Batch> {
    let events = page
        .as_array()
        .with_context(|| format!("{name}: the answer is not a list of events"))?;
    let mut rows = Rows::new(name);
    for (row, event) in (1..)
        .zip(events)
        .filter(|(_, event)| sentry::has_exception(event))
    {
        rows.push_crash(row, sentry::read(event, mapping));
    }
    Ok(rows.finish(None))
}

/// One page of Play's `reviews` or of App Store Connect's `customerReviews`.
pub fn reviews(name: &str, page: &Value) -> Result<Batch> {
    let reviews = stores::page(page)
        .with_context(|| format!("{name}: the answer is not a page of reviews"))?;
    let mut rows = Rows::new(name);
    for (row, review) in (1..).zip(reviews) {
        stores::read(review, row, &mut rows);
    }
    Ok(rows.finish(None))
}

fn read(text: &str, options: &Options, rows: &mut Rows) -> Result<()> {
    let text = without_fence(text);
    ensure!(!text.trim().is_empty(), "the file is empty");
    if let Some(item) = apple::ips(text, options.mapping) {
        rows.push_crash(1, item);
        return Ok(());
    }
    if text.trim_start().starts_with('<') && text.contains("<feed") {
        return stores::atom(text, rows);
    }
    // Tables and JSON come before logs, because their cells may quote a trace.
    if json::starts(text) {
        return json::read(text, options.mapping, rows);
    }
    let header = table::Header::find(text);
    if let Some(header) = header.as_ref().filter(|header| header.is_certain) {
        table::read(text, header, options.mapping, rows);
    } else if let Some(crashes) = log::crashes(text, options.mapping) {
        if crashes.is_empty() {
            rows.warn_of_file("the log holds no crash");
        }
        for (line, item) in crashes {
            rows.push_crash(line, item);
        }
    } else if let Some(header) = header {
        table::read(text, &header, options.mapping, rows);
    } else if let Some(cause) = other_format(text) {
        bail!(cause);
    } else if table::has_columns(text) {
        bail!("the table has no text column; {}", rows::TEXT_HINT);
    } else {
        bail!(
            "no known format: expected CSV or JSON with a text column, a store's reviews or a \
             crash log, in UTF-8 or with a byte-order mark"
        );
    }
    Ok(())
}

/// A file that was copied from a chat or an issue may still have its code fence.
fn without_fence(text: &str) -> &str {
    let inside = text
        .trim()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    inside
        .map(|(_, inside)| inside)
        .filter(|inside| !inside.contains("\n```"))
        .unwrap_or(text)
}

fn other_format(text: &str) -> Option<&'static str> {
    Some(match text.trim_start() {
        text if text.starts_with("%PDF") => "it is a PDF; export CSV or JSON instead",
        text if text.contains('\0') => {
            "it is binary, or UTF-16 with no byte-order mark; save it as UTF-8"
        }
        text if text.starts_with('<') => {
            "it is XML or HTML, and not the App Store's feed; export CSV or JSON instead"
        }
        text if pattern::pattern!(r#"(?m)^\s*"\w+"\s*:"#).is_match(text) => {
            "it holds JSON, but has other text before it; keep the JSON alone"
        }
        _ => return None,
    })
}
