//! A record for the terminal. The output stream drops the colours where they are not wanted.

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, Parser};

use super::links::Links;
use super::phrases::Phrases;
use super::proof;
use super::remarks;
use super::wording::{self, Venue};
use crate::diagnosis::Proof;
use crate::diagnosis::{Change, Citation, Diagnosis};
use crate::diagnosis::{Lead, Outcome, Record};
use crate::diagnosis::{Patch, ReportKind};
use crate::repo::parts::Part;
use crate::util::text;

const HEADING: Style = Style::new().bold();
const PLACE: Style = AnsiColor::Cyan.on_default();
const FAINT: Style = Style::new().dimmed();
const MAX_CODE_CHARS: usize = 160;

pub fn terminal(record: &Record) -> String {
    let mut screen = Screen::default();
    if record.report.follow_up.question.is_some() {
        screen.reply(record);
    }
    if record.is_a_result() {
        screen.result(record);
    }
    let commit = record
        .commit
        .as_deref()
        .map(|commit| format!("Commit {}. ", wording::short_commit(commit)));
    let model = record
        .explorer
        .as_ref()
        .map(|model| format!("From {model}: {}. ", wording::effort_and_cost(record)));
    let checked = wording::what_was_checked(record, Venue::CommandLine);
    screen.prose(
        FAINT,
        "",
        &format!(
            "{}{}{checked}",
            commit.unwrap_or_default(),
            model.unwrap_or_default()
        ),
    );
    screen.0
}

pub fn proof_alone(proof: &Proof, has_patch: bool) -> String {
    let mut screen = Screen::default();
    screen.proof(proof, has_patch);
    screen.0
}

/// A line that was worded for the comment, without its emphasis and escapes.
fn as_text(markdown: &str) -> String {
    let pieces = Parser::new(markdown).filter_map(|event| match event {
        Event::Text(text) => Some(text.into_string()),
        Event::Code(code) => Some(format!("`{code}`")),
        _ => None,
    });
    pieces.collect()
}

#[derive(Default)]
struct Screen(String);

impl Screen {
    fn reply(&mut self, record: &Record) {
        let Some(reply) = &record.reply else {
            return self.section("No answer", wording::why_unanswered(record));
        };
        self.section("Answer", reply.text());
        self.citations(reply.citations());
        if let Some(revision) = wording::revision(record) {
            self.line(HEADING, revision);
            self.gap();
        }
    }

    fn result(&mut self, record: &Record) {
        if let Some(remark) =
            remarks::possibly_fixed(&record.remarks, &Links::NONE, &Phrases::default())
        {
            self.section("Possibly already fixed", &remark);
        }
        match &record.outcome {
            Outcome::Diagnosed(diagnosis) => self.diagnosis(diagnosis),
            Outcome::Inconclusive { reason, question } => {
                match &record.explanation {
                    Some(explanation) => self.section("Not in this code", explanation),
                    None => self.section("Inconclusive", wording::why_inconclusive(*reason)),
                }
                if let Some(question) = wording::question(*reason, question.as_deref()) {
                    self.section("What would help", question);
                }
                self.suspects(&record.leads);
            }
            Outcome::SuspectsOnly(_) if record.leads.is_empty() && record.suspects.has_no_code => {}
            Outcome::SuspectsOnly(_) if record.leads.is_empty() => {
                self.section("No suspects", wording::TOO_VAGUE);
                self.section("What would help", wording::WHAT_WOULD_HELP);
            }
            Outcome::SuspectsOnly(_) | Outcome::Answered => self.suspects(&record.leads),
        }
        if let Some(line) = remarks::similar_issue(&record.remarks, &Phrases::default()) {
            self.remark(&line);
        }
        if wording::lacks_code(record) {
            self.section("Note", wording::NO_CODE);
        }
        for note in &record.suspects.notes {
            self.section("Note", note);
        }
        if !record.parts.is_empty() {
            let lines: Vec<_> = record.parts.iter().map(Part::to_string).collect();
            self.section("Repositories", &lines.join(" "));
        }
        if !record.unread_code.is_empty() {
            self.section("Code that was not read", &record.unread_code.join(", "));
        }
        let unread = wording::unread(record);
        if !unread.is_empty() {
            self.section("Not read", &unread.join(", "));
        }
        let background = remarks::background(record, &Links::NONE, &Phrases::default());
        if !background.is_empty() {
            self.section("Context", &as_text(&background.join(" ")));
        }
    }

    fn diagnosis(&mut self, diagnosis: &Diagnosis) {
        let heading = match diagnosis.kind {
            ReportKind::Bug => "Likely cause",
            ReportKind::FeatureRequest => "Reads as a feature request",
            ReportKind::IntendedBehaviour => "Seems to work as intended",
            ReportKind::AlreadyFixed => "Already fixed",
            ReportKind::Duplicate => &format!(
                "Duplicate of #{}",
                diagnosis.duplicate_of.unwrap_or_default()
            ),
        };
        self.section(heading, &diagnosis.root_cause);
        if let Some(shown) = &diagnosis.proof {
            self.proof(shown, diagnosis.patch.is_some());
        }
        for line in remarks::past(diagnosis, &Links::NONE, &Phrases::default()) {
            self.remark(&line);
        }
        self.citations(&diagnosis.affected_files);
        if !diagnosis.same_mistake.is_empty() {
            self.line(HEADING, "The same mistake elsewhere");
            self.citations(&diagnosis.same_mistake);
        }
        for change in &diagnosis.proposed_changes {
            self.change("Proposed change in", change);
        }
        if diagnosis.has_partial_patch() {
            self.line(
                HEADING,
                "The diff is partial. The rest is to be done by hand.",
            );
        }
        diagnosis.patch.iter().for_each(|patch| self.patch(patch));
        if let Some(test) = &diagnosis.regression_test {
            let heading = match diagnosis.has_run_its_test() {
                true => "Regression test in",
                false => "Regression test (not run) in",
            };
            self.change(heading, &test.change);
            self.patch(&test.patch);
        }
        let assessment = &diagnosis.assessment;
        let confidence = format!(
            "Confidence {}",
            wording::confidence(diagnosis, &Phrases::default())
        );
        if diagnosis.kind == ReportKind::Bug {
            self.section(
                &format!(
                    "Complexity {} · Risk {} · {confidence}",
                    assessment.complexity, assessment.risk
                ),
                &assessment.rationale,
            );
        } else {
            self.line(HEADING, &confidence);
            self.gap();
        }
        if let Some(limits) = &diagnosis.limits {
            self.section("Limits", limits);
        }
        if let Some(caveat) = &diagnosis.caveat {
            self.section("Not verified", caveat);
        }
    }

    fn proof(&mut self, shown: &Proof, has_patch: bool) {
        let phrases = Phrases::default();
        let summary = proof::summary(shown, has_patch, &Links::NONE, &phrases);
        self.section("Proof", &as_text(&summary));
        for run in &shown.runs {
            self.line(
                PLACE,
                &format!("  {} · {}", run.command, proof::ending(run, &phrases)),
            );
            for line in &run.output {
                self.line(FAINT, &format!("    {line}"));
            }
        }
        self.gap();
    }

    fn citations(&mut self, citations: &[Citation]) {
        for Citation { place, quote_line } in citations {
            self.line(
                PLACE,
                &wording::place(&place.path, place.start_line, place.end_line),
            );
            self.prose(Style::new(), "  ", &place.reason);
            self.code(*quote_line, &place.quote);
            self.gap();
        }
    }

    fn change(&mut self, heading: &str, change: &Change) {
        let proposal = &change.proposal;
        let new = if proposal.new_file.is_some() {
            "a new file, "
        } else {
            ""
        };
        self.line(HEADING, &format!("{heading} {new}{}", proposal.path));
        self.prose(Style::new(), "  ", &proposal.description);
        for warning in change.all_warnings() {
            self.prose(
                AnsiColor::Yellow.on_default(),
                "  ",
                &format!("Warning: {warning}"),
            );
        }
        self.gap();
    }

    fn patch(&mut self, patch: &Patch) {
        for line in patch
            .text
            .lines()
            .filter(|line| !line.starts_with("diff --git "))
        {
            let style = match line.chars().next() {
                Some('+') if !line.starts_with("+++ ") => AnsiColor::Green.on_default(),
                Some('-') if !line.starts_with("--- ") => AnsiColor::Red.on_default(),
                _ => FAINT,
            };
            self.line(style, &format!("  {line}"));
        }
        self.gap();
    }

    fn suspects(&mut self, leads: &[Lead]) {
        if !leads.is_empty() {
            self.section("Suspects", wording::SUSPECTS_CAVEAT);
        }
        for (
            rank,
            Lead {
                path,
                function,
                reasons,
                ..
            },
        ) in (1..).zip(leads)
        {
            let place = function.as_ref().map_or_else(
                || path.clone(),
                |function| {
                    format!(
                        "{}  {}",
                        function.name,
                        wording::place(path, function.start_line, function.end_line)
                    )
                },
            );
            self.line(PLACE, &format!("{rank}. {place}"));
            self.prose(Style::new(), "   ", &reasons.join("; "));
            if let Some(function) = function {
                self.code(function.excerpt_line, &function.excerpt);
            }
            self.gap();
        }
    }

    fn remark(&mut self, markdown: &str) {
        self.prose(Style::new(), "", &as_text(markdown));
        self.gap();
    }

    fn section(&mut self, heading: &str, prose: &str) {
        self.line(HEADING, heading);
        self.prose(Style::new(), "  ", prose);
        self.gap();
    }

    fn prose(&mut self, style: Style, indent: &str, prose: &str) {
        let options = textwrap::Options::new(88)
            .initial_indent(indent)
            .subsequent_indent(indent)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        textwrap::wrap(&text::one_line(prose), options)
            .iter()
            .for_each(|line| self.line(style, line));
    }

    fn code(&mut self, first_line: u32, code: &str) {
        for (number, line) in (first_line..).zip(textwrap::dedent(code).lines()) {
            self.0 += &format!("{FAINT}{number:>7} │{FAINT:#}");
            self.line(
                Style::new(),
                format!(" {}", text::clip(line, MAX_CODE_CHARS)).trim_end(),
            );
        }
    }

    /// All foreign text passes here, and loses what would steer the terminal.
    fn line(&mut self, style: Style, line: &str) {
        self.0 += &format!(
            "{style}{}{style:#}\n",
            text::printable(line).replace('\n', " ")
        );
    }

    fn gap(&mut self) {
        self.0.push('\n');
    }
}
