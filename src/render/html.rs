//! The parts that all HTML pages share. A page is one file with no script, and `maud` escapes every
//! text that goes into it. [`page`] withholds secrets and drops unseen characters, so no part has to.

use std::sync::LazyLock;

use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd, TextMergeStream};
use regex::{Captures, Regex};
use url::Url;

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
/// our own, and a form must send them back unchanged. A diff is code to copy, and is never rewritten.
fn cleaned(markup: Markup) -> Markup {
    static TEXT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"( data-diff>|>)([^<]+)|( href=")([^"]+)"#).unwrap());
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
        let mut shown = text::printable(&shown);
        if !lead.contains("diff") {
            shown = secrets::withhold(shown);
        }
        html! { (PreEscaped(lead)) (shown) }.into_string()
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

/// One of our comments, much as GitHub shows it. Only addresses below `site` become links.
pub fn comment(markdown: &str, site: Option<&Url>) -> Markup {
    static OWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(</?sub>|</details>|<details><summary>[^<>&]*</summary>)$").unwrap()
    });
    static PERMALINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\S+?/(?:blob|src/commit)/[0-9a-f]{40,64}/(\S+)$").unwrap());
    let base = site.map(|site| format!("{}/", site.as_str().trim_end_matches('/')));
    let is_ours = |address: &str| base.as_ref().is_some_and(|base| address.starts_with(base));
    let mut events = Vec::new();
    let mut is_in_link = false;
    for event in TextMergeStream::new(Parser::new(markdown)) {
        let shown = match event {
            Event::Html(html) | Event::InlineHtml(html) if !OWN.is_match(html.trim()) => {
                Event::Text(html)
            }
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => continue,
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                is_in_link = is_ours(dest_url);
                if is_in_link { event } else { continue }
            }
            Event::End(TagEnd::Link) if !is_in_link => continue,
            // A forge shows the code in place of a permalink that is a paragraph, and a link is the nearest to that.
            Event::Text(ref url)
                if is_ours(url) && matches!(events.last(), Some(Event::Start(Tag::Paragraph))) =>
            {
                match PERMALINK.captures(url) {
                    Some(found) => Event::Html(
                        html! { a href=(&**url) { code { (&found[1]) } } }
                            .into_string()
                            .into(),
                    ),
                    None => event,
                }
            }
            Event::Text(ref lines) if matches!(events.last(), Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))) if &**language == "diff") => {
                Event::Html(diff(lines).into_string().into())
            }
            event => event,
        };
        events.push(shown);
    }
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events.into_iter());
    html! { .box { (PreEscaped(rendered)) } }
}

fn diff(lines: &str) -> Markup {
    html! {
        @for line in lines.split_inclusive('\n') {
            span.good[line.starts_with('+')].bad[line.starts_with('-')] data-diff { (line) }
        }
    }
}

pub fn time(time: Timestamp) -> String {
    time.strftime("%b %-d, %Y, %H:%M UTC").to_string()
}

/// `day` counts from 1970.
pub fn date(day: i64) -> String {
    Timestamp::from_second(day * 86_400)
        .unwrap_or_default()
        .strftime("%b %-d")
        .to_string()
}

/// A labelled list to choose from, whose first choice is no filter. Each other is a value and its name.
pub fn select<'a>(
    name: &str,
    label: &str,
    chosen: Option<&str>,
    choices: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! {
        label {
            (label)
            select name=(name) {
                option value="" { "All" }
                @for (value, text) in choices { option value=(value) selected[chosen == Some(value)] { (text) } }
            }
        }
    }
}

/// A model's sentence, with what it put between backticks as code. Nothing else in it is markup.
pub fn sentence(text: &str) -> Markup {
    let parts: Vec<_> = text.split('`').collect();
    html! {
        @for (at, part) in parts.iter().enumerate() {
            @if at % 2 == 0 { (part) } @else if at + 1 < parts.len() { code { (part) } } @else { "`" (part) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_has_code_and_no_other_markup() {
        assert_eq!(
            sentence("`<a>` and **b** `c").0,
            "<code>&lt;a&gt;</code> and **b** `c"
        );
    }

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
    fn a_page_leaves_the_code_of_a_diff_as_it_is() {
        let line = "+get('http://user:pass@example.com')";
        let page = page("", comment(&format!("```diff\n{line}\n```"), None));
        assert!(page.contains("user:pass@"), "{page}");
    }

    #[test]
    fn only_our_own_permalinks_are_links() {
        let site = "https://git.example".parse().unwrap();
        let links = |markdown: &str| {
            comment(markdown, Some(&site))
                .into_string()
                .matches("<a href")
                .count()
        };
        let commit = "a".repeat(40);
        for files in ["blob", "src/commit"] {
            let ours = format!("https://git.example/a/b/{files}/{commit}/c_d_e.py#L3");
            assert_eq!(
                [
                    links(&ours),
                    links(&format!("[c]({ours})")),
                    links(&format!("`x`{ours}"))
                ],
                [1, 1, 0]
            );
        }
        for foreign in [
            "`x`http:git.example/blob/a/b.py".into(),
            format!("https://git.example.org/a/b/blob/{commit}/c.py"),
            "[c](https://other.example/blob/a/b.py)".into(),
            "<https://other.example>".into(),
        ] {
            assert_eq!(links(&foreign), 0, "{foreign}");
        }
    }

    #[test]
    fn no_comment_brings_markup_of_its_own() {
        crate::util::testing::for_mangled(
            500,
            "**a** [b](javascript:c) <script>d</script>\n\n<sub>e</sub> ![f](http://g)",
            |text| {
                let html = comment(text, None).into_string();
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
