//! JSON documents and JSON Lines, whose values are pages, reviews, events or plain records.

use anyhow::{Result, bail};
use serde_json::{Deserializer, Value};

use super::nested;
use super::pattern::pattern;
use super::rows::{Columns, ItemField, Rows, TEXT_HINT};
use super::{Mappings, records, sentry, stores};

/// A log may start with a bracket too, and JSON Lines with a bad line.
pub(super) fn starts(text: &str) -> bool {
    pattern!(r#"^\s*(?:(?:\[\s*)*(?:\{\s*["}]|\]\s*$)|\[\s*"(?:[^"\\]|\\.)*"\s*[,\]])"#)
        .is_match(text)
        || is_lines(text)
}

fn is_lines(text: &str) -> bool {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines: Vec<_> = lines.take(20).collect();
    let is_object =
        |line: &&&str| serde_json::from_str::<Value>(line).is_ok_and(|line| line.is_object());
    let is_array = lines.first().is_some_and(|&line| line == "[");
    !is_array && lines.iter().filter(is_object).count() * 2 >= lines.len().max(1)
}

pub(super) fn read(text: &str, mapping: Option<&Mappings>, rows: &mut Rows) -> Result<()> {
    let mut reader = JsonReader {
        mapping,
        rows,
        has_known: false,
        has_log_lines: false,
        unknown: None,
    };
    if is_lines(text) && text.trim().contains('\n') {
        for (row, line) in (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.trim().is_empty())
        {
            match serde_json::from_str(line) {
                Ok(value) => reader.value(&value, &mut std::iter::repeat(row)),
                Err(error) => {
                    let cause = format!("not valid JSON at column {}", error.column());
                    reader.rows.reject(row, cause);
                }
            }
        }
    } else {
        // Pages that a script appended to one file follow each other with nothing between them.
        let mut numbers = 1..;
        for value in Deserializer::from_str(text).into_iter() {
            match value {
                Ok(value) => reader.value(&value, &mut numbers),
                Err(error) if numbers.start == 1 => bail!("not valid JSON: {error}"),
                Err(error) => {
                    let cause = format!("not valid JSON, so the rest is left out: {error}");
                    reader.rows.reject(numbers.start, cause);
                }
            }
        }
    }
    if reader.has_log_lines && !reader.has_known {
        reader.rows.warn_of_file("the log holds no crash");
    } else if let Some(keys) = reader.unknown.filter(|_| !reader.has_known) {
        bail!("the JSON has no text field, only {keys}; {TEXT_HINT}");
    }
    Ok(())
}

struct JsonReader<'a, 'b> {
    mapping: Option<&'a Mappings>,
    rows: &'a mut Rows<'b>,
    has_known: bool,
    has_log_lines: bool,
    /// The keys of the first record that has no text.
    unknown: Option<String>,
}

impl JsonReader<'_, '_> {
    fn value(&mut self, value: &Value, numbers: &mut impl Iterator<Item = usize>) {
        if let Some(members) = members(value) {
            return members
                .iter()
                .for_each(|member| self.value(member, numbers));
        }
        if let Value::String(text) = value {
            return self.value(&serde_json::json!({"text": text}), numbers);
        }
        let is_known_format = stores::is_review(value) || sentry::is_event(value);
        let crash = (!is_known_format)
            .then(|| records::crash_in(value, self.mapping))
            .flatten();
        let is_log_line = !is_known_format && records::is_log_line(value);
        if let Some(records) = nested::records(value).filter(|_| crash.is_none() && !is_log_line) {
            return records
                .into_iter()
                .for_each(|record| self.value(record, numbers));
        }
        let row = numbers.next().unwrap_or_default();
        let flat = value.as_object().and_then(nested::flattened);
        let fields = flat.as_ref().or(value.as_object()).into_iter().flatten();
        let columns = Columns::new(fields.clone().map(|(key, _)| key.as_str()));
        if stores::is_review(value) {
            stores::read(value, row, self.rows);
        } else if sentry::is_event(value) {
            self.rows.push_crash(row, sentry::read(value, self.mapping));
        } else if let Some(item) = crash
            .clone()
            .filter(|_| is_log_line || !is_written_by_a_person(fields.clone()))
        {
            self.rows.push_crash(row, Ok(item));
        } else if is_log_line {
            self.has_log_lines = true;
            return;
        } else if columns.has_text() || columns.has(ItemField::Rating) {
            let cell = |position| fields.clone().nth(position).map(|(_, cell)| cell.clone());
            self.rows.push_record(
                row,
                &columns,
                crash.and_then(|item| item.crash),
                |position| cell(position).unwrap_or_default(),
            );
            // A rating with no text is an item, but a file of nothing else has its text elsewhere.
            if !columns.has_text() {
                self.unknown.get_or_insert_with(|| keys(value));
                return;
            }
        } else {
            self.unknown.get_or_insert_with(|| keys(value));
            return self.rows.reject(row, "no text field; the row is left out");
        }
        self.has_known = true;
    }
}

/// A reporter's event has a message at most.
fn is_written_by_a_person<'a>(mut fields: impl Iterator<Item = (&'a String, &'a Value)>) -> bool {
    fields.any(|(key, value)| {
        let is_text = Columns::new([key.as_str()].into_iter()).has(ItemField::Text);
        is_text && value.is_string() && !key.eq_ignore_ascii_case("message")
    })
}

fn keys(value: &Value) -> String {
    let keys = value.as_object().into_iter().flatten().take(8);
    let quoted: Vec<_> = keys.map(|(key, _)| super::rows::quoted(key)).collect();
    if quoted.is_empty() {
        "values with no names".into()
    } else {
        quoted.join(", ")
    }
}

/// The values in an array, a store's page or a wrapper such as `{"issues": […]}`.
fn members(value: &Value) -> Option<&[Value]> {
    const WRAPPERS: [&str; 9] = [
        "reviews",
        "issues",
        "items",
        "data",
        "results",
        "events",
        "rows",
        "crashDiagnostics",
        "instances",
    ];
    if let Some(members) = value.as_array() {
        return Some(members);
    }
    let keys = value.as_object()?.keys().map(String::as_str);
    let wrapped = WRAPPERS.iter().find_map(|key| value[key].as_array());
    let members = wrapped.map(Vec::as_slice).or_else(|| stores::page(value));
    members.filter(|_| !Columns::new(keys).has(ItemField::Text))
}
