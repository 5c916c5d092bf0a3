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
     upgrading upgraded updating updated upgrade update latest current affected the between or under \
     starting regression pinning pinned pin till",
);

#[derive(Debug, Default, PartialEq)]
pub struct Versions {
    /// In the order of the report. Only those that match a tag count.
    pub bad: Vec<String>,
    pub good: Vec<String>,
    /// Those of the bad ones with which it is said to have begun.
    pub first_bad: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Said {
    Good,
    Bad,
    FirstBad,
}

/// The patterns that end with `$` are of the words before a version.
struct Cues {
    number: Regex,
    clause_end: Regex,
    /// A comma that ends no clause, as in "1.4, 1.5" and "In 1.4, it works".
    listing_comma: Regex,
    opening_comma: Regex,
    platform: Regex,
    /// It is where someone came from, or went back to.
    left_behind: Regex,
    gone_back_to: Regex,
    gone_back_from: Regex,
    onset: Regex,
    arrival: Regex,
    works: Regex,
    fault_is_absent: Regex,
    fails: Regex,
    in_vain: Regex,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    let any_case = |pattern: &str| Regex::new(&format!("(?i-u){pattern}")).expect("tested");
    // A name or the word "version", and quotation marks, may stand between a cue and its version.
    let before = |cue: &str| {
        any_case(&format!(
            r"\b(?:{cue})(?: [a-z][\w.-]*){{0,2}}[ `*'\x22:=<(\[-]*$"
        ))
    };
    let back = r"downgrad\w+|revert\w*|roll\w* ?back|(?:go|going|went|switch\w*) back";
    Cues {
        number: any_case(r"\bv?(\d{1,4}(?:\.\d{1,4}){1,3}(?:[-.]?(?:alpha|beta|rc|a|b)\.?\d+)?)\b"),
        clause_end: any_case(r"[,;]|\. |\b(but|while|whereas|however)\b"),
        listing_comma: any_case(r"(\d`?), (?:and |or )?(`?v?\d+\.)"),
        opening_comma: any_case(
            r"^((?:in|on|with|using|under)(?: [\w.-]+){0,2} `?v?\d+\.[\w.-]+`?),",
        ),
        platform: any_case(
            r"\b(android|ios|os|python|node|java|jdk|kotlin|gradle|browser|compiler|php|ruby|go|rustc?|sdk)\b",
        ),
        left_behind: before(
            r"(?:upgrad|updat|upgrade|migrat|bump|switch|regress|mov)\w*(?: [\w.-]+){0,2} from|(?:regress|broke|introduc)\w*(?: \w+){0,2} between",
        ),
        gone_back_to: before(&format!(r"(?:{back})(?: [\w.-]+){{0,3}} to|pinn(?:ing|ed)")),
        gone_back_from: before(&format!(r"(?:{back})(?: [\w.-]+)? from")),
        onset: before(
            r"since|as of|(?:start|beginn?)\w* (?:in|with|from|at)|(?:introduced|regress\w*|broke|broken|began)(?: \w+)? (?:in|with|from|by)",
        ),
        arrival: before(r"(?:upgrad|updat)\w+(?: [\w.-]+)? to"),
        works: any_case(
            r"\b(work(s|ed|ing)?|fine|good|ok|passe[sd]|correct(ly)?|successfully|as expected|compiles|used to|previously)\b",
        ),
        fault_is_absent: any_case(
            r"(n't|\bnot|\bnever)( \w+)? (happen|occur|crash|fail|reproduc|present|affected|exist|an issue|the case)|\bno (such )?(problem|issue|error|crash)",
        ),
        fails: any_case(
            r"n't|\b(not|no longer|stop\w*|broke\w*|breaks?|fail\w*|incorrect\w*|should|expected:)\b",
        ),
        in_vain: any_case(r"(n't|\bnot) (help|fix|solve|change)|\b(still|no difference|same)\b"),
    }
});

impl Cues {
    /// `at` is where the version stands in its clause.
    fn said_of(&self, clause: &str, at: usize, is_first: bool) -> Said {
        let before = clause[..at].trim_end_matches(['v', 'V']);
        let is_well = self.fault_is_absent.is_match(clause)
            || (self.works.is_match(clause) && !self.fails.is_match(clause));
        if self.gone_back_to.is_match(before) {
            if self.in_vain.is_match(clause) {
                Said::Bad
            } else {
                Said::Good
            }
        } else if self.left_behind.is_match(before) {
            Said::Good
        } else if self.gone_back_from.is_match(before) {
            Said::Bad
        // As in "works in 1.0 and crashes in 1.1".
        } else if is_well && is_first {
            Said::Good
        } else if self.onset.is_match(before) || self.arrival.is_match(before) {
            Said::FirstBad
        } else {
            Said::Bad
        }
    }
}

impl Versions {
    /// `project` is the repository's name.
    pub fn from_report(report: &Report, project: &str) -> Self {
        let mut versions = Self::default();
        let project = project.to_lowercase();
        let mut heading = "";
        let has_a_number = |line: &&str| (1..2_000).contains(&line.len());
        for line in (report.title.lines().chain(report.body.lines())).filter(has_a_number) {
            versions.read(line, line == report.title, heading, &project);
            heading = line;
        }
        // Comments name many versions, such as those to try. Only going back to one is evidence.
        for clause in report
            .discussion
            .lines()
            .filter(has_a_number)
            .flat_map(|line| CUES.clause_end.split(line))
        {
            for found in CUES.number.captures_iter(clause) {
                let before = &clause[..found.get_match().start()];
                if CUES.gone_back_to.is_match(before)
                    && !CUES.in_vain.is_match(clause)
                    && is_ours(before, &project) == Some(true)
                {
                    versions.good.push(found[1].into());
                }
            }
        }
        versions
    }

    /// A form has the question on one line, which is `heading`, and the answer on the next.
    fn read(&mut self, line: &str, is_title: bool, heading: &str, project: &str) {
        let cues = &*CUES;
        let line = cues.opening_comma.replace(line, "$1");
        let line = cues.listing_comma.replace_all(&line, "$1 and $2");
        for clause in cues.clause_end.split(&line) {
            for (count, found) in cues.number.captures_iter(clause).enumerate() {
                let at = found.get_match().start();
                let mut said = cues.said_of(clause, at, count == 0 || is_a_list(&clause[..at]));
                let is_named = is_ours(&clause[..at], project);
                let is_asked_for = || {
                    let heading = heading.to_lowercase();
                    !cues.platform.is_match(&heading)
                        && (heading.contains("version")
                            || heading.contains(project)
                            || said == Said::Good)
                };
                if !is_named.unwrap_or_else(|| is_title || clause != line || is_asked_for()) {
                    continue;
                }
                if is_named.is_none()
                    && heading.len() < 60
                    && cues.works.is_match(heading)
                    && !cues.fails.is_match(heading)
                {
                    said = Said::Good;
                }
                let version = found[1].to_owned();
                self.first_bad
                    .extend((said == Said::FirstBad).then(|| version.clone()));
                match said {
                    Said::Good => self.good.push(version),
                    Said::Bad | Said::FirstBad => self.bad.push(version),
                }
            }
        }
    }
}

/// Whether the text ends as "1.0 and " does, so that the next version shares what is said of that.
fn is_a_list(before: &str) -> bool {
    let rest = before.trim_end_matches(['v', '`', ' ']);
    let rest = ["and", "or", "/"]
        .iter()
        .find_map(|word| rest.strip_suffix(word));
    rest.is_some_and(|rest| {
        rest.trim_end_matches(['`', ' '])
            .ends_with(|c: char| c.is_ascii_digit())
    })
}

/// By the words before a version. `None` where there are none.
fn is_ours(before: &str, project: &str) -> Option<bool> {
    let before = before.to_lowercase();
    let mut words = before
        .rsplit(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty());
    let is_own = |word: &str| {
        project.split(['-', '_', '.']).any(|part| part == word)
            || word == project.replace(['-', '_', '.'], "")
    };
    match words
        .by_ref()
        .take(2)
        .find(|word| !matches!(*word, "version" | "v"))
    {
        _ if before.ends_with(['/', '\\']) => Some(false),
        // As in "upgraded Python from 3.9 to 3.10".
        Some("from" | "to") => Some(
            !words
                .take(2)
                .any(|word| CUES.platform.is_match(word) && !is_own(word)),
        ),
        Some(word) => Some(NEUTRAL.contains(word) || is_own(word)),
        None => before.contains("version").then_some(true),
    }
}

/// Those of a version or a tag, by which they are ordered. A pre-release counts as its release.
pub fn numbers(tag: &str) -> Vec<u64> {
    let version = tag.trim_start_matches(|c: char| !c.is_ascii_digit());
    let version = version
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()
        .unwrap_or_default();
    let mut numbers: Vec<_> = version
        .split('.')
        .map_while(|number| number.parse().ok())
        .collect();
    while numbers.pop_if(|number| *number == 0).is_some() {}
    numbers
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
            (
                "Upgrading from 1.4.0 to 1.5.0 broke the cart",
                "1.5.0",
                "1.4.0",
            ),
            (
                "On 1.5.0 it fails. Downgrading to 1.4.0 helps.",
                "1.5.0",
                "1.4.0",
            ),
            (
                "Downgrading from 1.5.0 to `v1.4.0` stops the crash",
                "1.5.0",
                "1.4.0",
            ),
            ("Downgrading to 1.4.0 doesn't help", "1.4.0", ""),
            ("This didn't happen back in v1.3.3:", "", "1.3.3"),
            ("OK on 1.4, 1.5, 1.6", "", "1.4 1.5 1.6"),
            ("In shop 1.0, this works as expected", "", "1.0"),
            ("I upgraded Python from 3.9 to 3.10", "", ""),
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

    /// The figures in `docs/history.md`.
    #[test]
    #[ignore = "reads the reports in the file that BUGSLEUTH_TEST_CASES names"]
    fn count_ranges() {
        let rows = include_str!("../../benches/regression_ranges.tsv").lines();
        let rows: Vec<Vec<_>> = rows.map(|row| row.split('\t').collect()).collect();
        let cases =
            crate::eval::case::read(std::env::var("BUGSLEUTH_TEST_CASES").unwrap().as_ref());
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        for case in cases.unwrap() {
            let project = crate::util::text::file_name(&case.repo);
            let found = Versions::from_report(&case.report().unwrap(), project);
            let has =
                |list: &[String], version| list.iter().any(|it| numbers(it) == numbers(version));
            let (kind, is_found) = match rows
                .iter()
                .find(|row| row[0] == case.id)
                .map(|row| &row[1..])
            {
                Some(&["-", bad]) => ("only the first bad release", has(&found.first_bad, bad)),
                Some(&[good, _]) => ("a good release", has(&found.good, good)),
                _ => (
                    "neither",
                    !found.good.is_empty() || !found.first_bad.is_empty(),
                ),
            };
            if is_found == (kind == "neither") {
                println!("{} names {kind}: {found:?}", case.id);
            }
            *counts.entry((kind, is_found)).or_default() += 1;
        }
        println!("{counts:#?}");
        assert!(counts[&("a good release", true)] > counts[&("a good release", false)]);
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
                let Versions { bad, good, .. } =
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
