//! Links into the repository.

use super::{inert, wording};
use crate::repo::parts::Part;
use crate::repo::web::WebPages;
use crate::util::text;

const MAX_EXCERPT_LINES: usize = 20;

/// Every link is built here, from the operator's host, the commit and a path in the snapshot.
pub struct Links<'a> {
    pub repository: Option<&'a WebPages>,
    pub commit: Option<&'a str>,
    /// Their files are linked in their own repositories.
    pub parts: &'a [Part],
}

impl Links<'_> {
    pub const NONE: Self = Self {
        repository: None,
        commit: None,
        parts: &[],
    };

    /// The links of the repository that holds `path`, and the path in it.
    fn holding<'p>(&self, path: &'p str) -> (Links<'_>, &'p str) {
        match Part::holding(self.parts, path) {
            Some((part, inside)) => (
                Links {
                    repository: part.web.as_ref(),
                    commit: part.commit.as_deref(),
                    parts: &[],
                },
                inside,
            ),
            None => (
                Links {
                    parts: &[],
                    ..*self
                },
                path,
            ),
        }
    }

    fn url<'s>(&self, segments: impl IntoIterator<Item = &'s str>) -> Option<String> {
        let mut url = self.repository?.url.clone();
        url.path_segments_mut()
            .ok()?
            .pop_if_empty()
            .extend(segments);
        // A URL may hold these, but Markdown or GitHub's autolinker would act on them.
        let encode = |c: char| {
            if "()[]*@&|!$'".contains(c) {
                format!("%{:02X}", c as u8)
            } else {
                c.into()
            }
        };
        let path: String = url.path().chars().map(encode).collect();
        Some(url.origin().ascii_serialization() + &path)
    }

    fn permalink(&self, path: &str, lines: Option<(u32, u32)>) -> Option<String> {
        let (links, path) = self.holding(path);
        let web = links.repository?;
        let url = links.url(
            web.files
                .split('/')
                .chain([links.commit?])
                .chain(path.split('/')),
        )?;
        let Some((first, last)) = lines else {
            return Some(url);
        };
        // A forge renders these files, and a rendered page has no line anchors.
        const RENDERED: [&str; 9] = [
            "md", "markdown", "mdx", "rst", "adoc", "org", "csv", "tsv", "ipynb",
        ];
        let is_rendered = path
            .rsplit_once('.')
            .is_some_and(|(_, end)| RENDERED.contains(&&*end.to_lowercase()));
        let query = if is_rendered {
            format!("?{}", web.source_query)
        } else {
            String::new()
        };
        Some(if first == last {
            format!("{url}{query}#L{first}")
        } else {
            format!("{url}{query}#L{first}-L{last}")
        })
    }

    pub fn to_commit(&self, commit: &str) -> String {
        let name = inert::code(wording::short_commit(commit));
        match self.holding("").0.url(["commit", commit]) {
            Some(url) => format!("[{name}]({url})"),
            None => name,
        }
    }

    /// Every forge leads from an issue's address to the pull request of that number.
    pub fn to_pull_request(&self, number: u64, name: &str) -> String {
        match self.holding("").0.url(["issues", &number.to_string()]) {
            Some(url) => format!("[{name}]({url})"),
            None => name.into(),
        }
    }

    pub fn link(&self, path: &str, lines: Option<(u32, u32)>) -> String {
        // The files of any other repository already have its name in their path.
        let shown = match Part::holding(self.parts, path) {
            Some((part, _)) if part.folder.is_empty() => format!("{}/{path}", part.name),
            _ => path.into(),
        };
        let name = inert::code(&lines.map_or_else(
            || shown.clone(),
            |(first, last)| wording::place(&shown, first, last),
        ));
        match self.permalink(path, lines) {
            Some(url) => format!("[{name}]({url})"),
            None => name,
        }
    }

    /// A bare permalink, which a forge shows as code; with nothing to link to, the code itself.
    pub fn snippet(
        &self,
        path: &str,
        lines: (u32, u32),
        excerpt_line: u32,
        excerpt: &str,
    ) -> String {
        self.permalink(path, Some(lines)).unwrap_or_else(|| {
            let numbered: String = (excerpt_line..)
                .zip(excerpt.lines().take(MAX_EXCERPT_LINES))
                .map(|(number, line)| format!("{number:>4}  {}\n", text::clip(line, 200)))
                .collect();
            format!(
                "{}\n\n{}",
                self.link(path, Some(lines)),
                inert::block("text", &numbered)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_cannot_break_out_of_a_link() {
        let repository = WebPages::on_github("https://github.example/o/r".parse().unwrap());
        let links = Links {
            parts: &[],
            repository: Some(&repository),
            commit: Some("abc"),
        };
        assert_eq!(
            links.permalink("a (@b)/#1?.md", Some((3, 3))).unwrap(),
            "https://github.example/o/r/blob/abc/a%20%28%40b%29/%231%3F.md?plain=1#L3"
        );
    }
}
