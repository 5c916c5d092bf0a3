//! The parts that all HTML pages share. A page is one file with no script, and `maud` escapes every
//! text that goes into it. [`page`] withholds secrets and drops unseen characters, so no part has to.

use std::sync::LazyLock;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use crate::util::{secrets, text};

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
                (cleaned(html! { title { (title) " · bugsleuth" } }))
                style { (PreEscaped(include_str!("style.css"))) }
            }
            (cleaned(html! { body { (body) } }))
        }
    };
    page.into_string()
}

/// Cleans each text and each link as the reader gets it, without its escapes. Other attributes are
/// our own, and a form must send them back unchanged.
fn cleaned(markup: Markup) -> Markup {
    static TEXT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(>)([^<]+)|( href=")([^"]+)"#).unwrap());
    // The ampersand comes last, or undoing it could make another escape.
    const ESCAPES: [(&str, &str); 5] = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#x27;", "'"),
        ("&amp;", "&"),
    ];
    let markup = markup.into_string();
    let cleaned = TEXT.replace_all(&markup, |found: &Captures| {
        let (_, [lead, escaped]) = found.extract();
        let shown = ESCAPES
            .iter()
            .fold(escaped.to_owned(), |shown, (escape, character)| {
                shown.replace(escape, character)
            });
        html! { (PreEscaped(lead)) (secrets::withhold(text::printable(&shown))) }.into_string()
    });
    PreEscaped(cleaned.into_owned())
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
    static OWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(</?sub>|</details>|<details><summary>[^<>&]*</summary>)$").unwrap()
    });
    let events = Parser::new(markdown).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) if !OWN.is_match(html.trim()) => {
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
    fn a_page_shows_no_secret_and_nothing_unseen_and_keeps_its_escapes() {
        let value = ["x7$(&q", "Lm2!v9Rt"].concat();
        let foreign = format!("<pass\u{200b}word>{value}</password>\u{202e} &lt;");
        let link = format!("https://a.example/?a=1&token={}", "9f2c4e7a1b8d".repeat(2));
        let page = page(&foreign, html! { (foreign) a href=(link) { (foreign) } });
        let shown = "&lt;password&gt;[secret withheld]&lt;/password&gt; &amp;lt;";
        assert_eq!(page.matches(shown).count(), 3, "{page}");
        assert!(
            page.contains("?a=1&amp;token=[secret withheld]\">"),
            "{page}"
        );
    }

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
