//! The Play reviews API, App Store Connect, and the App Store's public feed.

use anyhow::{Result, ensure};
use roxmltree::{Document, Node};
use serde_json::Value;

use super::rows::{ItemField, Rows};
use super::value::list;

/// No review is this long, and the XML parser's time grows with the square of a tag's attributes.
const MAX_ENTRY_BYTES: usize = 100_000;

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
            ItemField::Link | ItemField::App | ItemField::Trace => Value::Null,
        });
    } else if let attributes @ Value::Object(_) = &review["attributes"] {
        rows.push_review(row, |field| match field {
            ItemField::Id => review["id"].clone(),
            ItemField::Title => attributes["title"].clone(),
            ItemField::Text => attributes["body"].clone(),
            ItemField::Rating => attributes["rating"].clone(),
            ItemField::Date => attributes["createdDate"].clone(),
            ItemField::Link
            | ItemField::Version
            | ItemField::Language
            | ItemField::App
            | ItemField::Trace => Value::Null,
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
        ItemField::Link | ItemField::Language | ItemField::App | ItemField::Trace => None,
    }
}

/// Each entry is parsed as a document of its own, so that a damaged entry, a download that was cut
/// off or several pages in one file do not lose the other reviews.
pub(super) fn atom(text: &str, rows: &mut Rows) -> Result<()> {
    ensure!(
        text.contains("itunes.apple.com"),
        "the XML is not the App Store's review feed"
    );
    for (row, entry) in (1..).zip(text.split("<entry").skip(1)) {
        let Some((entry, _)) = entry.split_once("</entry>") else {
            rows.reject(row, "the entry is cut off");
            continue;
        };
        if entry.len() > MAX_ENTRY_BYTES {
            rows.reject(row, "the entry is too long to be a review");
            continue;
        }
        let xml =
            format!(r#"<feed xmlns:im="http://itunes.apple.com/rss"><entry{entry}</entry></feed>"#);
        match Document::parse(&xml) {
            // Such an entry describes the app.
            Ok(_) if entry.contains("<im:name") => {}
            Ok(document) => rows.push_review(row, |field| {
                feed_name(field)
                    .and_then(|name| element_text(&document, name))
                    .into()
            }),
            Err(error) => {
                // The error's position is not one in the user's file.
                let cause = error
                    .to_string()
                    .replace(&format!(" at {}", error.pos()), "");
                rows.reject(row, format!("the entry is not valid XML: {cause}"));
            }
        }
    }
    Ok(())
}

/// A review's content is given twice, as text and as HTML, and only the text is wanted.
fn element_text<'a>(entry: &'a Document, name: &str) -> Option<&'a str> {
    let is_html = |node: &Node| {
        node.attribute("type")
            .is_some_and(|kind| kind.contains("html"))
    };
    entry
        .descendants()
        .find(|node| node.tag_name().name() == name.trim_start_matches("im:") && !is_html(node))?
        .text()
}
