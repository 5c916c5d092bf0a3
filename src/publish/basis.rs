//! What a result rests on, which decides who may read it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::diagnosis::Record;
use crate::repo::parts::Part;

/// Where some code is kept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// The repository that has the issue.
    Own,
    /// Another on the same forge, as OWNER/REPO in lower case.
    Other(String),
    /// A folder on someone's machine, whose readers nobody can tell.
    Folder,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Basis {
    /// Of the code that it may quote or retell.
    pub homes: BTreeSet<Home>,
    /// The files that it names, each under the `never_read` that has a say on it.
    pub files: BTreeSet<(Home, String)>,
    /// Whether it may describe a vulnerability that no maintainer has let out.
    pub is_sensitive: bool,
}

impl Home {
    pub fn other(name: &str) -> Self {
        Self::Other(name.to_lowercase())
    }

    fn of(part: &Part) -> Self {
        match part.web {
            Some(_) => Self::other(&part.name),
            None => Self::Folder,
        }
    }
}

impl Basis {
    pub fn of_record(record: &Record) -> Self {
        let mut paths = record.named_paths();
        // A call may have asked in vain for a file that was hidden even then.
        let was_hidden = record.policy.hidden();
        let asked_for = record.steps.iter().flat_map(|step| step.split(' ').nth(1));
        paths.extend(asked_for.filter(|path| !was_hidden(path)));

        // What was open to all and is not named gives nothing away, and need not be asked about.
        let private = record.parts.iter().filter(|part| part.is_private);
        let mut homes: BTreeSet<_> = private.map(Home::of).collect();
        homes.extend(
            Part::holding(&record.parts, "")
                .is_none()
                .then_some(Home::Own),
        );
        let mut files = BTreeSet::new();
        for path in paths {
            files.insert((Home::Own, path.to_owned()));
            if let Some((part, inside)) = Part::holding(&record.parts, path) {
                homes.insert(Home::of(part));
                files.insert((Home::of(part), inside.to_owned()));
            }
        }
        Self {
            homes,
            files,
            is_sensitive: false,
        }
    }

    /// Of a comment for which no record is left: its links and diffs, and its marker's words if it has any.
    pub fn of_text(markdown: &str, words: Option<&str>) -> Self {
        let files = named_in(markdown);
        let linked = files.iter().map(|(home, _)| home.clone());
        let mut homes: BTreeSet<_> = linked.filter(|home| *home != Home::Own).collect();
        if let Some(words) = words {
            let home = |word| match word {
                "own" => Some(Home::Own),
                "folder" => Some(Home::Folder),
                _ => word.contains('/').then(|| Home::other(word)),
            };
            homes = words.split(' ').filter_map(home).collect();
        } else if homes.is_empty() {
            homes.insert(Home::Own);
        }
        Self {
            homes,
            files,
            is_sensitive: words
                .is_some_and(|words| words.split(' ').any(|word| word == "sensitive")),
        }
    }

    /// For the comment's marker, unless it rests on the issue's own repository and nothing more.
    pub fn to_words(&self) -> Option<String> {
        let mut words: Vec<_> = (self.homes.iter())
            .map(|home| match home {
                Home::Own => "own",
                Home::Other(name) => name,
                Home::Folder => "folder",
            })
            .collect();
        words.extend(self.is_sensitive.then_some("sensitive"));
        (words != ["own"]).then(|| words.join(" "))
    }

    /// Whether the issue's own repository, which has this name, is among those read.
    pub(super) fn is_at_home_in(&self, name: &str) -> bool {
        self.homes.contains(&Home::Own) || self.homes.contains(&Home::other(name))
    }

    pub fn other_repositories(&self) -> impl Iterator<Item = &str> {
        let homes = self
            .homes
            .iter()
            .chain(self.files.iter().map(|(home, _)| home));
        homes.filter_map(|home| match home {
            Home::Other(name) => Some(&**name),
            _ => None,
        })
    }
}

/// An address within quoted code is not one of our links.
fn named_in(markdown: &str) -> BTreeSet<(Home, String)> {
    static PERMALINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^https?://\S*?/([^/]+/[^/]+)/(?:blob|src/commit)/[0-9a-f]{40,64}/([^#?]+)")
            .unwrap()
    });
    let linked = |address: &str| {
        let link = PERMALINK.captures(address)?;
        let path = percent_encoding::percent_decode_str(&link[2]).decode_utf8_lossy();
        Some((Home::other(&link[1]), path.into_owned()))
    };
    let mut files = BTreeSet::new();
    let mut is_code = false;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) => files.extend(linked(&dest_url)),
            Event::Start(Tag::Paragraph) => files.extend(linked(markdown[range].trim())),
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(code) if is_code => {
                let changed = code.lines().filter_map(|line| line.strip_prefix("+++ b/"));
                files.extend(changed.map(|path| (Home::Own, path.trim_end().to_owned())));
            }
            _ => {}
        }
    }
    files
}
