//! The Play reviews API, App Store Connect, and the App Store's public feed.

use anyhow::{Result, ensure};
use regex::Captures;
use serde_json::Value;

use super::pattern::pattern;
use super::rows::{ItemField, Rows};
use super::value::list;

pub(super) fn page(page: &Value) -> Option<&[Value]> {
    let fields = page.as_object()?;
    if let Some(reviews) = page["reviews"].as_array().or(page["data"].as_array()) {
        return Some(reviews);
    }
    if page["data"]["type"] == "customerReviews" {
        return Some(std::slice::from_ref(&page["data"]));
    }
    if page["feed"].is_object() {
        // The feed has no array around a single entry, and may describe the app in its first.
        let entries = match &page["feed"]["entry"] {
            entry @ Value::Object(_) => std::slice::from_ref(entry),
            entries => list(entries),
        };
        let is_app = entries
            .first()
            .is_some_and(|entry| entry.get("im:name").is_some());
        return Some(&entries[usize::from(is_app)..]);
    }
    // Play leaves an empty list out.
    let is_paging = |key: &String| key == "pageInfo" || key == "tokenPagination";
    fields.keys().all(is_paging).then_some(&[])
}

pub(super) fn is_review(value: &Value) -> bool {
    (value["reviewId"].is_string() && value["comments"].is_array())
        || value["type"] == "customerReviews"
        || value["im:rating"].is_object()
}

pub(super) fn read(review: &Value, row: usize, rows: &mut Rows) {
    let comment = list(&review["comments"])
        .iter()
        .find_map(|comment| comment.get("userComment"));
    if let Some(comment) = comment {
        let text = comment["text"].as_str().unwrap_or_default();
        let (title, text) = text.split_once('\t').unwrap_or(("", text));
        rows.push_review(row, |field| match field {
            ItemField::Id => review["reviewId"].clone(),
            ItemField::Title => title.into(),
            ItemField::Text => text.into(),
            ItemField::Rating => comment["starRating"].clone(),
            ItemField::Version => comment["appVersionName"].clone(),
            ItemField::Date => comment["lastModified"]["seconds"].clone(),
            // The language is the original's, and `text` is then its translation.
            ItemField::Language if comment["originalText"].is_string() => Value::Null,
            ItemField::Language => comment["reviewerLanguage"].clone(),
            ItemField::Link => Value::Null,
        });
    } else if let attributes @ Value::Object(_) = &review["attributes"] {
        rows.push_review(row, |field| match field {
            ItemField::Id => review["id"].clone(),
            ItemField::Title => attributes["title"].clone(),
            ItemField::Text => attributes["body"].clone(),
            ItemField::Rating => attributes["rating"].clone(),
            ItemField::Date => attributes["createdDate"].clone(),
            ItemField::Link | ItemField::Version | ItemField::Language => Value::Null,
        });
    } else if review["im:rating"].is_object() {
        rows.push_review(row, |field| {
            feed_name(field).map_or(Value::Null, |name| review[name]["label"].clone())
        });
    } else {
        rows.reject(row, "the review has no user's comment or attributes");
    }
}

fn feed_name(field: ItemField) -> Option<&'static str> {
    match field {
        ItemField::Id => Some("id"),
        ItemField::Title => Some("title"),
        ItemField::Text => Some("content"),
        ItemField::Rating => Some("im:rating"),
        ItemField::Version => Some("im:version"),
        ItemField::Date => Some("updated"),
        ItemField::Link | ItemField::Language => None,
    }
}

/// The feed's entries are flat and escape all markup, so they need no XML parser.
pub(super) fn atom(text: &str, rows: &mut Rows) -> Result<()> {
    ensure!(
        text.contains("itunes.apple.com"),
        "the XML is not the App Store's review feed"
    );
    for (row, entry) in (1..).zip(text.split("<entry").skip(1)) {
        match entry.split_once("</entry>") {
            Some((entry, _)) if entry.contains("<im:name") => {}
            Some((entry, _)) => rows.push_review(row, |field| {
                feed_name(field)
                    .and_then(|name| element(entry, name))
                    .into()
            }),
            None => rows.reject(row, "the entry is cut off"),
        }
    }
    Ok(())
}

fn element(entry: &str, name: &str) -> Option<String> {
    let (_, rest) = entry
        .split(&format!("<{name}"))
        .skip(1)
        .filter_map(|rest| rest.split_once('>'))
        .find(|(attributes, _)| !attributes.contains("html"))?;
    let (text, _) = rest.split_once(&format!("</{name}>"))?;
    let escape = pattern!(r"(?s)<!\[CDATA\[(.*?)\]\]>|&(#?[0-9A-Za-z]+);");
    let unescaped = escape.replace_all(text, |found: &Captures| match found.get(2) {
        Some(name) => entity(name.as_str()).map_or_else(|| found[0].to_owned(), String::from),
        None => found[1].to_owned(),
    });
    Some(unescaped.into_owned())
}

fn entity(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}
