//! The comment: its point in the first ten seconds, the rest folded or small.

use super::change;
use super::links::Links;
use super::phrases::Phrases;
use super::wording::{self, Venue, sentence};
use super::{inert, proof, remarks};
use crate::diagnosis::{Citation, Diagnosis, Lead, Outcome, Record, ReportKind};
use crate::util::text;

/// GitHub refuses a comment over 65,536 characters, and the bot adds a status line.
const MAX_BYTES: usize = 60_000;
const MAX_PARAGRAPH_CHARS: usize = 1_200;
const MAX_STEPS: usize = 20;

/// The result on the report.
pub fn markdown(record: &Record, venue: Venue) -> String {
    let page = Page::new(record);
    let Page { phrases, links, .. } = &page;
    let mut blocks = match &record.outcome {
        Outcome::Diagnosed(diagnosis) => page.diagnosed(diagnosis),
        Outcome::Inconclusive { reason, question } => {
            let why = phrases.say(wording::why_inconclusive(*reason));
            let mut blocks = vec![match &record.explanation {
                Some(explanation) => {
                    phrases.fill("**Not in this code.** {}", &[&paragraph(explanation)])
                }
                None => phrases.fill("**Inconclusive.** {}", &[why]),
            }];
            let question = wording::question(*reason, question.as_deref());
            blocks.extend(question.map(|question| page.what_would_help(question)));
            blocks.extend(page.suspects(&record.leads));
            blocks
        }
        Outcome::SuspectsOnly(_) if record.leads.is_empty() && record.suspects.has_no_code => {
            Vec::new()
        }
        Outcome::SuspectsOnly(_) if record.leads.is_empty() => vec![
            phrases.fill("**No suspects.** {}", &[phrases.say(wording::TOO_VAGUE)]),
            page.what_would_help(wording::WHAT_WOULD_HELP),
        ],
        Outcome::SuspectsOnly(_) | Outcome::Answered => page.suspects(&record.leads),
    };
    blocks.extend(
        record
            .suspects
            .notes
            .iter()
            .map(|note| phrases.say(note).to_owned()),
    );
    if wording::lacks_code(record) {
        blocks.push(phrases.say(wording::NO_CODE).into());
    }
    // First, since it may be all that the maintainer needs.
    if let Some(remark) = remarks::possibly_fixed(&record.remarks, links, phrases) {
        blocks.insert(
            0,
            phrases.fill("**Possibly already fixed.** {}", &[&remark]),
        );
    }
    blocks.extend(remarks::closing(record, links, phrases));
    blocks.extend(page.how_it_was_found());
    let mut checked = phrases
        .say(wording::what_was_checked(record, venue))
        .to_owned();
    if venue == Venue::Issue {
        checked += " ";
        checked += match record.explorer {
            Some(_) => phrases.say("Maintainers can comment `/bugsleuth ask QUESTION`, `/bugsleuth wrong WHY` or `/diagnose [hint]`."),
            None => phrases.say("Maintainers can comment `/diagnose [hint]` to run it again."),
        };
    }
    page.finish(blocks, &checked)
}

/// The answer to the record's question, or why there is none.
pub fn reply(record: &Record) -> String {
    let page = Page::new(record);
    let phrases = &page.phrases;
    let Some(reply) = &record.reply else {
        return no_answer(wording::why_unanswered(record), phrases);
    };
    let mut blocks = vec![paragraph(reply.text())];
    blocks.extend(page.places(reply.citations(), None));
    blocks
        .extend(wording::revision(record).map(|revision| format!("**{}**", phrases.say(revision))));
    let checked = if reply.citations().is_empty() {
        wording::NO_CITATION
    } else {
        wording::CITATIONS_CHECKED
    };
    page.finish(blocks, phrases.say(checked))
}

pub fn no_answer(why: &str, phrases: &Phrases) -> String {
    phrases.fill("**No answer.** {}", &[&phrases.translate(why)]) + "\n"
}

struct Page<'a> {
    record: &'a Record,
    links: Links<'a>,
    phrases: Phrases,
}

impl<'a> Page<'a> {
    fn new(record: &'a Record) -> Self {
        Self {
            record,
            links: Links {
                repository: record.web.as_ref(),
                commit: record.commit.as_deref(),
                parts: &record.parts,
            },
            phrases: Phrases::new(record.policy.language.as_deref()),
        }
    }

    fn diagnosed(&self, diagnosis: &Diagnosis) -> Vec<String> {
        let phrases = &self.phrases;
        let cause = paragraph(&diagnosis.root_cause);
        let mut blocks = vec![match diagnosis.kind {
            ReportKind::Bug => phrases.fill("**Likely cause:** {}", &[&cause]),
            ReportKind::FeatureRequest => {
                phrases.fill("**Reads as a feature request.** {}", &[&cause])
            }
            ReportKind::IntendedBehaviour => {
                phrases.fill("**Seems to work as intended.** {}", &[&cause])
            }
            ReportKind::AlreadyFixed => phrases.fill("**Already fixed.** {}", &[&cause]),
            ReportKind::Duplicate => {
                let number = format!("#{}", diagnosis.duplicate_of.unwrap_or_default());
                phrases.fill("**Duplicate of {}.** {}", &[&number, &cause])
            }
        }];
        let has_patch = diagnosis.patch.is_some();
        blocks.extend(
            (diagnosis.proof.iter())
                .map(|shown| proof::summary(shown, has_patch, &self.links, phrases)),
        );
        blocks.extend(remarks::past(diagnosis, &self.links, phrases));
        blocks.extend(self.places(
            &diagnosis.affected_files,
            Some(phrases.say("Also involved")),
        ));
        blocks.extend(self.list(
            &diagnosis.same_mistake,
            Some(phrases.say("The same mistake elsewhere")),
        ));
        blocks.extend(change::proposal(diagnosis, &self.links, phrases));
        let assessment = &diagnosis.assessment;
        let confidence = wording::confidence(diagnosis, phrases);
        blocks.push(if diagnosis.kind == ReportKind::Bug {
            let [complexity, risk] = [assessment.complexity, assessment.risk]
                .map(|level| wording::level(level, phrases));
            let levels = phrases.fill(
                "**Complexity** {} · **Risk** {} · **Confidence** {}.",
                &[complexity, risk, &confidence],
            );
            format!("{levels} {}", sentence(&assessment.rationale))
        } else {
            phrases.fill("**Confidence** {}.", &[&confidence])
        });
        blocks.extend(
            diagnosis
                .caveat
                .iter()
                .map(|caveat| phrases.fill("**Not verified:** {}", &[&sentence(caveat)])),
        );
        blocks.extend(change::regression_test(diagnosis, &self.links, phrases));
        blocks.extend((diagnosis.proof.iter()).filter_map(|shown| proof::runs(shown, phrases)));
        blocks
    }

    /// The first as code, and the others as links.
    fn places(&self, citations: &[Citation], heading: Option<&str>) -> Vec<String> {
        let Some((Citation { place, quote_line }, others)) = citations.split_first() else {
            return Vec::new();
        };
        let mut blocks = vec![self.links.snippet(
            &place.path,
            (place.start_line, place.end_line),
            *quote_line,
            &place.quote,
        )];
        blocks.extend(self.list(others, heading));
        blocks
    }

    fn list(&self, citations: &[Citation], heading: Option<&str>) -> Option<String> {
        let items = citations.iter().map(|Citation { place, .. }| {
            let link = self
                .links
                .link(&place.path, Some((place.start_line, place.end_line)));
            format!("- {link}: {}", sentence(&place.reason))
        });
        let heading = heading.map(|heading| format!("**{heading}**"));
        let lines: Vec<_> = heading.into_iter().chain(items).collect();
        (!citations.is_empty()).then(|| lines.join("\n"))
    }

    fn what_would_help(&self, question: &str) -> String {
        let phrases = &self.phrases;
        phrases.fill(
            "**What would help:** {}",
            &[&sentence(phrases.say(question))],
        )
    }

    fn suspects(&self, leads: &[Lead]) -> Vec<String> {
        let Self { links, phrases, .. } = self;
        let Some(best) = leads.first() else {
            return Vec::new();
        };
        let items = (1..).zip(leads).map(|(rank, lead)| {
            let place = match &lead.function {
                Some(function) => {
                    let link =
                        links.link(&lead.path, Some((function.start_line, function.end_line)));
                    format!(
                        "{} {} {link}",
                        inert::code(&text::clip(&function.name, wording::MAX_SENTENCE_CHARS)),
                        phrases.say("in")
                    )
                }
                None => links.link(&lead.path, None),
            };
            let reasons: Vec<_> = lead
                .reasons
                .iter()
                .map(|reason| phrases.translate(reason))
                .collect();
            format!("{rank}. {place}: {}", sentence(&reasons.join("; ")))
        });
        let mut blocks = vec![
            phrases.fill("**Suspects.** {}", &[phrases.say(wording::SUSPECTS_CAVEAT)]),
            items.collect::<Vec<_>>().join("\n"),
        ];
        blocks.extend(best.function.as_ref().map(|function| {
            let first = function.excerpt_line;
            let last = first + function.excerpt.lines().skip(1).count() as u32;
            links.snippet(&best.path, (first, last), first, &function.excerpt)
        }));
        blocks
    }

    fn how_it_was_found(&self) -> Option<String> {
        let Self {
            record, phrases, ..
        } = self;
        record.explorer.as_ref().filter(|_| !record.is_outside)?;
        let steps: String = (1..)
            .zip(record.steps.iter().take(MAX_STEPS))
            .map(|(number, step)| format!("\n{number}. {}", inert::code(step)))
            .collect();
        let effort = phrases.translate(&wording::effort(record));
        let method = phrases.fill(
            "A search ranked the files against the report, then the model read the code: {}.",
            &[&effort],
        );
        Some(inert::folded(
            phrases.say("How this was found"),
            &format!("{method}\n{steps}"),
        ))
    }

    /// Adds the footer, which ends with `checked`.
    fn finish(&self, mut blocks: Vec<String>, checked: &str) -> String {
        let Self {
            record,
            links,
            phrases,
        } = self;
        let mut parts = vec!["bugsleuth".to_owned()];
        parts.extend(
            links
                .commit
                .map(|commit| phrases.fill("commit {}", &[&links.to_commit(commit)])),
        );
        parts.extend(record.date.map(|date| date.to_string()));
        let model = record.explorer.as_ref().filter(|_| !record.is_outside);
        parts.extend(model.map(|model| phrases.fill("written by {}", &[&inert::code(model)])));
        parts.push(checked.into());
        let footer = format!("<sub>{}</sub>", parts.join(" · "));
        // Whole blocks go, never part of one, so that no fence or tag is left open.
        while blocks.iter().map(|block| block.len() + 2).sum::<usize>() + footer.len() >= MAX_BYTES
        {
            blocks.pop();
        }
        blocks.push(footer);
        blocks.join("\n\n") + "\n"
    }
}

fn paragraph(foreign: &str) -> String {
    inert::text(&text::clip(foreign, MAX_PARAGRAPH_CHARS))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnosis::tests::check;
    use crate::model::Usage;

    fn render(diagnosis: Diagnosis) -> String {
        let record = Record {
            outcome: Outcome::Diagnosed(diagnosis),
            commit: Some("0123456789".repeat(4)),
            explorer: Some("big".into()),
            steps: vec!["read_file cart.py".into()],
            usage: Usage {
                tool_calls: 1,
                ..Usage::default()
            },
            web: Some(crate::repo::web::WebPages::on_github(
                "https://github.example/o/r".parse().unwrap(),
            )),
            date: Some(jiff::civil::date(2026, 1, 2)),
            ..Record::default()
        };
        let comment = markdown(&record, Venue::Issue);
        let read_back = Record::from_json(&record.to_json()).unwrap();
        assert_eq!(markdown(&read_back, Venue::Issue), comment);
        comment
    }

    #[test]
    fn a_diagnosis_reads_in_the_designed_order() {
        insta::assert_snapshot!(render(check(&[]).unwrap()));
    }

    #[test]
    fn the_largest_diagnosis_fits_a_comment_and_keeps_its_footer() {
        let noise = "<".repeat(50_000).replace('<', "a & ");
        let change = json!({"path": "cart.py", "description": noise, "before": "price * 2", "after": "x".repeat(3_800)});
        let comment = render(
            check(&[
                ("/root_cause", json!(noise)),
                ("/proposed_changes", json!(vec![change; 10])),
            ])
            .unwrap(),
        );
        assert!(comment.len() <= MAX_BYTES && comment.ends_with("</sub>\n"));
    }

    #[test]
    fn a_mangled_draft_is_refused_or_renders_as_text() {
        let sample = crate::diagnosis::tests::sound_draft();
        crate::util::testing::for_mangled_json(500, &sample, |draft| {
            if let Ok(diagnosis) = check(&[("", draft.clone())]) {
                crate::util::testing::assert_inert(
                    &render(diagnosis),
                    "https://github.example/o/r/",
                );
            }
        });
    }
}
