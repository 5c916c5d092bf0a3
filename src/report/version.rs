//! Which release of the project a report is about, and which one still worked.

use std::sync::LazyLock;

use regex::Regex;

use super::Report;
use crate::util::text::WordList;

/// Words that may stand before the project's own version. Any other word there is taken for the
/// name of another product, as in "Python 3.9".
static NEUTRAL: WordList = WordList::new(
    "version versions v ver release tag app application library package in on with since from to at of and \
     but is was using use am m running until before after fine ok good bad broken works worked working \
     upgrading upgraded updating updated upgrade update latest current affected the",
);

#[derive(Debug, Default, PartialEq)]
pub struct Versions {
    /// In the order of the report. Only those that match a tag count.
    pub bad: Vec<String>,
    pub good: Vec<String>,
}

impl Versions {
    /// `project` is the repository's name.
    pub fn from_report(report: &Report, project: &str) -> Self {
        static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
            [
                r"\bv?(\d{1,4}(?:\.\d{1,4}){1,3}(?:[-.]?(?:alpha|beta|rc|a|b)\.?\d+)?)\b",
                r"(?i)[,;]|\. |\b(but|while|whereas)\b",
                r"(?i)\b(work(s|ed|ing)?|fine|good|ok|passe[sd]|(up|down)(grad|dat)\w+ from|downgrad\w+ to)\b",
                r"(?i)n't|\b(not|no longer|stop\w*|broke\w*|fail\w*)\b",
                r"(?i)\b(android|ios|os|python|node|java|jdk|kotlin|gradle|browser|compiler|php|ruby|go|rustc?|sdk)\b",
            ]
            .map(|pattern| pattern.parse().expect("tested"))
        });
        let [number, clause_end, good, negation, platform] = &*PATTERNS;
        let mut versions = Self::default();
        let mut heading = "";
        let project = project.to_lowercase();
        for line in report
            .title
            .lines()
            .chain(report.body.lines())
            .filter(|line| (1..500).contains(&line.len()))
        {
            for clause in clause_end.split(line) {
                let mut is_good = good.is_match(clause) && !negation.is_match(clause);
                for found in number.captures_iter(clause) {
                    let before = clause[..found.get_match().start()].to_lowercase();
                    let words = before
                        .rsplit(|c: char| !c.is_alphabetic())
                        .filter(|word| !word.is_empty());
                    let subject = words.take(2).find(|word| !matches!(*word, "version" | "v"));
                    let is_ours = match subject {
                        _ if before.ends_with(['/', '\\']) => false,
                        Some(word) => {
                            NEUTRAL.contains(word)
                                || project.split(['-', '_', '.']).any(|part| part == word)
                        }
                        None if before.contains("version") => true,
                        // A form has the question on one line and the answer on the next.
                        None => {
                            line == report.title
                                || clause != line
                                || !platform.is_match(heading) && {
                                    let heading = heading.to_lowercase();
                                    heading.contains("version")
                                        || heading.contains(&project)
                                        || is_good
                                }
                        }
                    };
                    let is_good_answer =
                        subject.is_none() && heading.len() < 60 && good.is_match(heading);
                    if is_ours {
                        let list = if is_good || is_good_answer {
                            &mut versions.good
                        } else {
                            &mut versions.bad
                        };
                        list.push(found[1].to_owned());
                    }
                    // Only the first version of a clause can be the good one, as in "upgraded from
                    // 1.0 to 1.1" and "works in 1.0 and crashes in 1.1".
                    is_good = false;
                }
            }
            heading = line;
        }
        versions
    }
}

/// The tag of a version: `1.2`, `v1.2.0` or `shop-1.2.0`, but not that of another package.
pub fn tag_of<'a>(
    version: &str,
    project: &str,
    tags: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let plain = |number: &str| {
        number
            .to_lowercase()
            .replace('-', "")
            .trim_end_matches(".0")
            .to_owned()
    };
    let is_match = |tag: &&str| {
        let (prefix, number) = tag.split_at(tag.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let prefix = prefix
            .trim_end_matches(['v', 'V'])
            .trim_end_matches(['-', '_', '/', '@']);
        let is_ours = ["", "r", "rel", "release", "version", project]
            .iter()
            .any(|own| prefix.eq_ignore_ascii_case(own));
        is_ours && number.contains('.') && plain(number) == plain(version)
    };
    tags.filter(is_match)
        .max_by_key(|tag| tag.ends_with(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_projects_versions_are_told_from_others_and_good_from_bad() {
        for (body, bad, good) in [
            (
                "### Android version\n\n3.1\n\n### App version\n\n3.2.0",
                "3.2.0",
                "",
            ),
            ("Python 3.9.1, shop==1.4.2, numpy version 1.26", "1.4.2", ""),
            ("Version: v2.0.0-rc1", "2.0.0-rc1", ""),
            (
                "It worked in v1.0.0 but is broken in v1.1.0.",
                "1.1.0",
                "1.0.0",
            ),
            ("This does not work with 1.1. 1.0 is fine.", "1.1", "1.0"),
            (
                "After upgrading from 1.0.3 to 1.2.0 it crashes",
                "1.2.0",
                "1.0.3",
            ),
            (
                "### Last working version\n\n1.0\n\n### Version\n\n1.1",
                "1.1",
                "1.0",
            ),
            ("File /usr/lib/3.9/a.py\nprice = 1.5\n2.5", "", ""),
        ] {
            let versions =
                Versions::from_report(&Report::parse(&format!("Title\n{body}")).unwrap(), "shop");
            assert_eq!(
                (&*versions.bad.join(" "), &*versions.good.join(" ")),
                (bad, good),
                "{body}"
            );
        }
    }

    #[test]
    fn a_version_finds_its_tag() {
        let tags = ["shop-util-1.2.0", "v1.2.0", "shop-2.0", "v1.20", "v3"];
        let found = ["1.2", "2.0.0", "1.20", "3.0", "1.2.1"]
            .map(|version| tag_of(version, "Shop", tags.into_iter()));
        assert_eq!(
            found,
            [Some("v1.2.0"), Some("shop-2.0"), Some("v1.20"), None, None]
        );
    }

    #[test]
    fn a_mangled_report_yields_only_versions_that_it_holds() {
        crate::util::testing::for_mangled(
            500,
            "Title\nWorks in v1.0, broken in shop 1.1.0-rc1",
            |file| {
                let Versions { bad, good } =
                    Versions::from_report(&Report::parse(file).unwrap(), "shop");
                assert!(
                    bad.iter()
                        .chain(&good)
                        .all(|version| version.starts_with(|c: char| c.is_ascii_digit()))
                );
            },
        );
    }
}
