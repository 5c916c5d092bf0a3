//! The parts that all HTML pages share. A page is one file with no script, and `maud` escapes every
//! text that goes into it.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// Nothing can run or be loaded, even if some text did get through as markup.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'";

pub fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                title { (title) " · bugsleuth" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// On a phone each row wraps, and each cell carries its heading.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        table {
            thead { tr { @for heading in headings { th { (heading) } } } }
            tbody { @for row in rows { tr { @for (name, cell) in headings.iter().zip(row) { td data-name=(name) { (cell) } } } } }
        }
    }
}

pub struct Bar {
    pub name: String,
    /// From 0 to 1.
    pub share: f64,
    pub figure: String,
}

pub fn bars(bars: impl IntoIterator<Item = Bar>) -> Markup {
    html! {
        .bars {
            @for bar in bars {
                span { (bar.name) }
                svg aria-hidden="true" { rect height="100%" width=(format!("{:.1}%", 100.0 * bar.share)) {} }
                span { (bar.figure) }
            }
        }
    }
}

/// One of our comments, much as GitHub shows it.
pub fn comment(markdown: &str) -> Markup {
    const OWN: [&str; 5] = [
        "<sub>",
        "</sub>",
        "</details>",
        "<details><summary>Context</summary>",
        "<details><summary>How this was found</summary>",
    ];
    let events = Parser::new(markdown).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) if !OWN.contains(&html.trim()) => {
            Some(Event::Text(html))
        }
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::Start(Tag::Link { ref dest_url, .. }) if !dest_url.starts_with("http") => None,
        // GitHub shows the code in place of a bare permalink, and a link is the nearest to that.
        Event::Text(url)
            if url.starts_with("http")
                && url.contains("/blob/")
                && !url.contains(char::is_whitespace) =>
        {
            let place = url
                .split_once("/blob/")
                .and_then(|(_, rest)| rest.split_once('/'))
                .map_or(&*url, |(_, place)| place);
            Some(Event::Html(
                html! { a href=(&*url) { code { (place) } } }
                    .into_string()
                    .into(),
            ))
        }
        event => Some(event),
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! { .box { (PreEscaped(rendered)) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_comment_brings_markup_of_its_own() {
        crate::util::testing::for_mangled(
            500,
            "**a** [b](javascript:c) <script>d</script>\n\n<sub>e</sub> ![f](http://g)",
            |text| {
                let html = comment(text).into_string();
                assert!(
                    !["<script", "<img", "href=\"j"]
                        .iter()
                        .any(|active| html.contains(active)),
                    "{html}"
                );
            },
        );
    }
}
