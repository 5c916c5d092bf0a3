//! The lines of a report that an issue template or an environment dump put there.

use foldhash::HashSet;

use super::vocabulary;
use crate::util::text::WordList;

/// A heading with one of these opens a section about the reporter's set-up.
static SETUP_WORDS: WordList = WordList::new(
    "version versions environment os platform platforms device system compiler browser checklist \
     prerequisites validation installation dependencies occurred doctor hardware specs sysinfo diagnostics",
);
/// Longer lines are sentences, which count even under such a heading.
const MAX_SETUP_WORDS: usize = 12;
const MAX_HEADING_WORDS: usize = 12;

/// Must be given a report's lines in order, because a heading decides about the lines below it.
pub struct Filter {
    template_lines: HashSet<String>,
    in_setup: bool,
}

impl Filter {
    /// `templates` is the text of the repository's issue templates, as Markdown or as forms.
    pub fn new(templates: &str) -> Self {
        let lines = templates.lines().map(|line| {
            let label = line.split_once("label:").map(|(_, label)| label);
            letters(label.unwrap_or(line))
        });
        Self {
            // A short line of a template, such as a form's option, may also be the reporter's answer.
            template_lines: lines.filter(|line| line.len() > 15).collect(),
            in_setup: false,
        }
    }

    pub fn is_boilerplate(&mut self, line: &str, is_fenced: bool) -> bool {
        let line = line.trim();
        self.in_setup &= !line.starts_with("</details>");
        let word_count = line.split_whitespace().count();
        if !is_fenced && is_heading(line) && word_count <= MAX_HEADING_WORDS {
            let has_setup_word = words(line).any(|word| SETUP_WORDS.contains(&word))
                || letters(line).contains("debuginfo");
            // A form's heading can be long and still say nothing about the bug, as in "Where did
            // you get the app from", so only its specific words are counted.
            let is_generic = words(line)
                .filter(|word| vocabulary::weight(word) == 1.0)
                .count()
                < 2;
            let is_template = self.template_lines.contains(&letters(line));
            let says_little = !line.contains('`') && (is_generic || is_template);
            self.in_setup = has_setup_word && (says_little || word_count <= 4);
            return self.in_setup || says_little;
        }
        let ticked = ["- [", "* ["]
            .iter()
            .find_map(|mark| line.strip_prefix(mark));
        let checkbox =
            ticked.and_then(|rest| rest.split_once("] ").filter(|(tick, _)| tick.len() < 3));
        (self.in_setup && (word_count <= MAX_SETUP_WORDS || checkbox.is_some()))
            || checkbox.is_some_and(|(_, text)| text.starts_with("I ") || text.starts_with("I'"))
            || line == "_No response_"
            || (line.starts_with('[')
                && (line.ends_with(" commented]") || line.ends_with(" attached]")))
            || states_a_version(line)
            || (!self.template_lines.is_empty()
                && self
                    .template_lines
                    .contains(&letters(checkbox.map_or(line, |(_, text)| text))))
    }
}

/// For each line, whether it is part of a list of facts about the reporter's machine, such as an
/// app's "copy debug info" gives. Such a list needs no heading.
pub fn inventories(text: &str) -> Vec<bool> {
    const MIN_LINES: usize = 4;
    const MIN_MACHINE_FACTS: usize = 2;
    static MACHINE_WORDS: WordList = WordList::new(
        "os cpu gpu ram kernel processor graphics motherboard bios distro distribution architecture arch \
         platform device manufacturer resolution driver shell terminal locale browser android sdk version",
    );
    let key_of = |line| {
        let (key, _) =
            str::trim_start_matches(line, [' ', '\t', '-', '*', '|']).split_once([':', '|'])?;
        let is_label = key
            .chars()
            .all(|c| c.is_alphanumeric() || " _-*/().".contains(c))
            && key.split_whitespace().count() <= 4;
        (is_label && !key.ends_with("rror") && !key.ends_with("xception") && !key.contains('.'))
            .then_some(key)
    };
    let keys: Vec<Option<&str>> = text.lines().map(key_of).collect();
    let mut marks = Vec::with_capacity(keys.len());
    for run in keys.chunk_by(|a, b| a.is_some() && b.is_some()) {
        let facts = run
            .iter()
            .flatten()
            .filter(|key| words(key).any(|word| MACHINE_WORDS.contains(&word)));
        let is_inventory =
            run.len() >= MIN_LINES && facts.count() >= MIN_MACHINE_FACTS.max(run.len() / 6);
        // A list may take in the title, or the line on which the reporter says what happened.
        let is_own = |key: &Option<&str>| {
            key.is_some_and(|key| {
                words(key).any(|word| {
                    ["expected", "actual", "error", "message", "steps"].contains(&&*word)
                })
            })
        };
        marks.extend(run.iter().map(|key| is_inventory && !is_own(key)));
    }
    marks.iter_mut().take(1).for_each(|title| *title = false);
    marks
}

fn is_heading(line: &str) -> bool {
    let is_summary = line.contains("<summary>") && line.contains("</summary>");
    let bold = line.trim_end_matches(':').strip_prefix("**");
    is_summary
        || (line.starts_with('#') && line.trim_start_matches('#').starts_with(' '))
        || bold
            .and_then(|rest| rest.strip_suffix("**"))
            .is_some_and(|text| !text.contains("**"))
}

/// As in `numpy: 1.26.4`, `flask==3.0.1` or `- Node version: v20.1`.
fn states_a_version(line: &str) -> bool {
    let pieces: Vec<_> = line
        .split([' ', '\t', ':', '=', '@', '|', '`', '*'])
        .filter(|piece| piece.chars().any(char::is_alphanumeric))
        .take(6)
        .collect();
    let dots_in_number = |piece: &&str| {
        let number = piece.trim_start_matches(['v', '^', '~']);
        let is_number = number.starts_with(|c: char| c.is_ascii_digit());
        if is_number {
            number.trim_end_matches('.').matches('.').count()
        } else {
            0
        }
    };
    let dots = pieces.iter().skip(1).map(dots_in_number).max().unwrap_or(0);
    let is_labelled = || words(line).any(|word| SETUP_WORDS.contains(&word));
    (dots >= 2 && pieces.len() <= 3) || (dots >= 1 && pieces.len() <= 5 && is_labelled())
}

fn words(line: &str) -> impl Iterator<Item = String> {
    line.split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

fn letters(line: &str) -> String {
    words(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept<'a>(report: &'a str, templates: &str) -> Vec<&'a str> {
        let mut filter = Filter::new(templates);
        report
            .lines()
            .filter(|line| !filter.is_boilerplate(line, false))
            .collect()
    }

    #[test]
    fn ticked_boxes_set_up_and_stock_headings_go() {
        let report = "- [x] I searched for duplicates\n### Device model\nPixel 8\n\
            ### Steps to reproduce\nOpen the queue\n_No response_\nnumpy==1.26.4\n\
            **Shuffle skips locked items**\nrate = 1.5";
        assert_eq!(
            kept(report, ""),
            [
                "Open the queue",
                "**Shuffle skips locked items**",
                "rate = 1.5"
            ]
        );
    }

    #[test]
    fn the_repositorys_own_template_goes() {
        let form = "- type: textarea\n  attributes:\n    label: Which playlist format is affected?";
        assert_eq!(
            kept("### Which playlist format is affected?\nM3U", form),
            ["M3U"]
        );
    }
}
