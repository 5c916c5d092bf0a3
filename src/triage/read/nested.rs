//! Records as help desks and trackers export them: listed under any key, with their text a level down.

use serde_json::{Map, Value};

use super::pattern::pattern;
use super::rows::{Columns, ItemField};
use super::{sentry, stores};
use crate::util::text::WordList;

type Fields = Map<String, Value>;

/// GraphQL has its list five levels down.
const MAX_DEPTH: usize = 5;
/// These describe people or the export. Their text is not the record's.
static BESIDE_THE_POINT: WordList = WordList::new(
    "author user users reporter requester assignee creator contact contacts customer \
    status priority issuetype project projects milestone labels tags groups organizations meta error errors names schema",
);

fn columns(fields: &Fields) -> Columns {
    Columns::new(
        fields
            .iter()
            .filter(|(_, value)| !value.is_array())
            .map(|(key, _)| key.as_str()),
    )
}

fn parts(fields: &Fields) -> impl Iterator<Item = &Value> {
    fields
        .iter()
        .filter(|(key, _)| !BESIDE_THE_POINT.contains(key))
        .map(|(_, value)| value)
}

/// The records that an object lists, unless it is one itself.
pub(super) fn records(value: &Value) -> Option<Vec<&Value>> {
    records_within(value, MAX_DEPTH)
}

fn records_within(value: &Value, depth: usize) -> Option<Vec<&Value>> {
    let fields = value
        .as_object()
        .filter(|_| depth > 0 && !stores::is_review(value) && !sentry::is_event(value))?;
    let own = columns(fields);
    if own.has(ItemField::Id) && own.has_text() {
        return None;
    }
    let is_record = |value: &Value| {
        stores::is_review(value)
            || sentry::is_event(value)
            || value
                .as_object()
                .is_some_and(|fields| columns(fields).has_text() || flattened(fields).is_some())
    };
    let lists = parts(fields)
        .filter_map(Value::as_array)
        .filter(|list| list.iter().take(5).any(is_record));
    if let Some(longest) = lists.max_by_key(|list| list.len()) {
        // A record's own text outweighs a list beside it, but an export's `message` does not.
        let is_page = ["count", "total", "status", "next_page", "pages"]
            .iter()
            .any(|key| fields.contains_key(*key));
        return (is_page || !own.has(ItemField::Text)).then(|| longest.iter().collect());
    }
    if own.has_text() || own.has(ItemField::Id) {
        None
    } else if fields.len() > 1 && fields.values().all(is_record) {
        // A database may key its records by their ids.
        Some(fields.values().collect())
    } else {
        parts(fields).find_map(|part| records_within(part, depth - 1))
    }
}

/// The record's fields with those of the part that has its text. `None` if it has no such part.
pub(super) fn flattened(fields: &Fields) -> Option<Fields> {
    let own = columns(fields);
    let inner = match own.position(ItemField::Text).and_then(|position| {
        fields
            .values()
            .filter(|value| !value.is_array())
            .nth(position)
    }) {
        Some(text) if text["type"] == "doc" => fields,
        Some(text) => text.as_object().filter(|part| columns(part).has_text())?,
        None => parts(fields)
            .filter_map(Value::as_object)
            .find(|part| columns(part).has_text())?,
    };
    let mut flat = Fields::new();
    for (key, value) in fields.iter().chain(inner) {
        if let Some(value) = as_scalar(value) {
            flat.entry(key).or_insert(value);
        }
    }
    // Jira lists the versions that an issue affects.
    let affected = inner
        .get("versions")
        .and_then(|versions| versions.as_array()?.last()?.get("name"));
    flat.extend(affected.map(|name| ("version".into(), name.clone())));
    Some(flat)
}

fn as_scalar(value: &Value) -> Option<Value> {
    match value {
        Value::Number(_) => Some(value.clone()),
        Value::String(html) if pattern!(r"^\s*<(?:p|div|html)[ >]").is_match(html) => {
            let lines = pattern!(r"<br\s*/?>|</(?:p|div|li|h[1-6])>").replace_all(html, "\n");
            Some(
                html_escape::decode_html_entities(
                    pattern!("<[^<>]*>").replace_all(&lines, "").trim(),
                )
                .into(),
            )
        }
        Value::String(text) if !text.is_empty() => Some(value.clone()),
        Value::Object(_) if value["type"] == "doc" => Some(document_text(value).trim().into()),
        _ => None,
    }
}

/// The words of a node in Atlassian's document format. A mention has none, which keeps its name out.
fn document_text(node: &Value) -> String {
    let inner: String = node["content"]
        .as_array()
        .into_iter()
        .flatten()
        .map(document_text)
        .collect();
    match node["type"].as_str() {
        Some("text") => node["text"].as_str().unwrap_or_default().into(),
        Some("paragraph" | "heading" | "codeBlock" | "hardBreak") => inner + "\n",
        _ => inner,
    }
}
