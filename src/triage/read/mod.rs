//! Reviews, issues and crash logs as `Item`s. A file's content decides its format, never its name.

mod apple;
mod crash;
mod date;
mod json;
mod jvm;
mod logcat;
mod mapping;
mod pattern;
mod plain;
mod rows;
mod sentry;
mod stores;
mod table;
#[cfg(test)]
mod tests;
mod tombstone;
mod value;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use self::crash::Crashes;
pub use self::mapping::Mapping;
pub use self::rows::Batch;
use self::rows::Rows;
use super::item::Source;

#[derive(Default)]
pub struct Options<'a> {
    /// What the items are, where the format does not say.
    pub source: Option<Source>,
    pub mapping: Option<&'a Mapping>,
}

/// Reads the items of one file. An error and each of the batch's problems start with `name`.
pub fn file(name: &str, bytes: &[u8], options: &Options) -> Result<Batch> {
    let text = crate::util::text::decode(bytes);
    let mut rows = Rows::new(name);
    let read = read(&text, options, &mut rows);
    read.map_err(|cause| anyhow::anyhow!("{name}: {cause}"))?;
    Ok(rows.finish(options.source))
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
    ensure!(!text.trim().is_empty(), "the file is empty");
    if let Some(item) = apple::ips(text) {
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
        table::read(text, header, rows);
    } else if let Some(crashes) = log(text, options.mapping) {
        if crashes.is_empty() {
            rows.warn_of_file("the log holds no crash");
        }
        for (line, item) in crashes {
            rows.push_crash(line, item);
        }
    } else if let Some(header) = header {
        table::read(text, &header, rows);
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

fn log(text: &str, mapping: Option<&Mapping>) -> Option<Crashes> {
    let found = |crashes: Crashes| (!crashes.is_empty()).then_some(crashes);
    found(apple::reports(text))
        .or_else(|| found(tombstone::find(text)))
        .or_else(|| logcat::find(text, mapping))
        .or_else(|| found(plain::find(text, mapping)))
}
